"""References in the form that matching reads."""

import polars as pl

from refcat.normalize import text
from refcat.normalize.identifiers import DOI_START, NEW_ARXIV, OLD_ARXIV
from refcat.normalize.numbers import first_number
from refcat.normalize.pieces import SIGNAL
from refcat.schema import NUMBER, TEXT

# A piece is a reference, or the part of its string that cites one work. Text is in the normal form.
PIECE = pl.Schema(
    {
        "piece": pl.UInt32(),
        "cited_in": NUMBER,
        "raw": TEXT,  # the string, without its identifiers, URLs and dates
        "title": TEXT,
        "authors": TEXT,
        "container": TEXT,
        "year": NUMBER,
        "volume": pl.UInt32(),
        "issue": pl.UInt32(),
        "page": pl.UInt32(),
        "author_count": NUMBER,
        "has_publisher": pl.Boolean(),
        "other_script": pl.Boolean(),
    }
)

# Matching reads no further than this into a field, which bounds the keys and the work for any one reference.
MAX_CHARACTERS = 3000
MAX_AUTHORS = 10

_DESCRIPTIVE = ("unstructured", "title", "authors", "container", "volume", "pages")
_ENTRY_NUMBER = r"[ \[(]*[0-9]{1,3}[\]).] "
_UP_TO_A_YEAR = "[ -/:-~]{0,20}(?:[0-9]{1,2}[ -/:-~]{1,12}){0,2}[0-9]{4}"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAYS = r"[0-3]?[0-9](?:st|nd|rd|th)?(?: ?-+ ?[0-3]?[0-9](?:st|nd|rd|th)?)?\b"
_NOT_DESCRIPTION = "|".join(
    [
        rf"^(?:{_ENTRY_NUMBER})?{SIGNAL} |^{_ENTRY_NUMBER}",
        r"\[(?:erratum|addendum|corrigendum|published (?:erratum|correction))[ -\\^-~]*\]",
        rf"(?:https?://|www\.|{DOI_START})[!-~]+",
        r"\b(?:pmid|pmcid|pmc|issn|isbn(?:-1[03])?)[: ]*(?:pmc)?[0-9][0-9x-]+",
        rf"(?:arxiv[: ]*|abs/){NEW_ARXIV}|{OLD_ARXIV}",
        rf"(?:\[cited|\b(?:accessed|retrieved|last visited|epub))\b{_UP_TO_A_YEAR}",
        rf"\b{_MONTH} {_DAYS}[,;]|[ (]{_DAYS} {_MONTH}",
    ]
)


def normalize_references(pieces: pl.DataFrame) -> pl.DataFrame:
    """The pieces that describe what they cite. `pieces` has `piece` and the fields of REFERENCE, `authors` as text."""
    described = pieces.filter(pl.any_horizontal(pl.col(_DESCRIPTIVE).is_not_null()))
    texts = described.select(
        raw="unstructured",
        title=pl.when(pl.col("title").is_not_null()).then(
            pl.concat_str("title", "subtitle", separator=": ", ignore_nulls=True)
        ),
        authors="authors",
        container="container",
    )
    plain = {column.name: text.to_ascii(_shortened(column)) for column in texts}
    plain["raw"] = plain["raw"].str.replace_all(f"(?i-u){_NOT_DESCRIPTION}", ". ")
    return described.select(
        "piece",
        "year",
        *(text.from_ascii(column) for column in plain.values()),
        cited_in="source_year",
        volume=first_number(pl.col("volume")),
        issue=first_number(pl.col("issue")),
        page=first_number(pl.col("pages")),
        author_count=(pl.col("authors").str.count_matches("; ", literal=True) + 1).cast(NUMBER),
        other_script=text.is_other_script(pl.coalesce("title", "unstructured")),
        has_publisher=pl.col("publisher").is_not_null(),
    ).select(PIECE.names())


def _shortened(column: pl.Series) -> pl.Series:
    # Long author lists come first, so it is the middle that goes.
    half = MAX_CHARACTERS // 2
    too_long = column.str.len_bytes() > MAX_CHARACTERS
    return text.where(column, too_long, lambda long: long.str.head(half) + " " + long.str.slice(half).str.tail(half))
