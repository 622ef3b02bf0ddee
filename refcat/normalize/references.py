"""Normalises references for matching."""

import polars as pl

from refcat.normalize import characters, editions, journals, numbers, text, titles
from refcat.normalize.identifiers import DOI_START, NEW_ARXIV, OLD_ARXIV
from refcat.normalize.names import publisher_word
from refcat.normalize.pieces import SIGNAL
from refcat.normalize.text import evaluate_where

# A piece is a reference, or the part of its string that cites one work. Text is in the normal form.
PIECE = pl.Schema(
    {
        "piece": pl.UInt32(),
        "cited_in": pl.Int32(),
        "raw": pl.String(),  # the string, without its identifiers, URLs and dates
        "title": pl.String(),
        "authors": pl.String(),
        "container": pl.String(),
        "journal": pl.String(),  # the significant words of the container, or of a string of only journal and place
        "section": pl.String(),  # the D of Phys. Rev. D, or of volume D95
        "year": pl.Int32(),
        "volume": pl.UInt32(),
        "issue": pl.UInt32(),
        "page": pl.UInt32(),
        "last_page": pl.UInt32(),
        "page_letter": pl.String(),
        "edition": pl.String(),
        "han": pl.String(),  # all its Chinese characters
        "han_name": pl.String(),
        "author_count": pl.Int32(),
        "publisher": pl.String(),  # its first significant word
        "has_publisher": pl.Boolean(),
        "other_script": pl.Boolean(),
    }
)

# Matching reads no further than this into a field, which bounds the keys and the work for any one reference.
MAX_CHARACTERS = 3000
MAX_AUTHORS = 10

_CHINESE_MARKS = {"[D]": ". Thesis.", "[M]": ". Books."}  # the kind of work, by the standard GB/T 7714
_DESCRIPTIVE = ("unstructured", "title", "authors", "container", "volume", "pages")
_SCANNED_YEAR = r"([ (])[il](9[0-9]{2}[).,])"  # OCR reads an old-style 1 as a letter
_ENTRY_NUMBER = r"[ \[(]*[0-9]{1,3}[\]).] "
_UP_TO_A_YEAR = "[ -/:-~]{0,20}(?:[0-9]{1,2}[ -/:-~]{1,12}){0,2}[0-9]{4}"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_SEASON = f"(?:{MONTH}|spring|summer|autumn|fall|winter)"
_DAYS = r"[0-3]?[0-9](?:st|nd|rd|th)?(?: ?-+ ?[0-3]?[0-9](?:st|nd|rd|th)?)?\b"
_NOT_DESCRIPTION = "|".join(
    [
        rf"^(?:{_ENTRY_NUMBER})?{SIGNAL} |^{_ENTRY_NUMBER}",
        r"\[(?:erratum|addendum|corrigendum|published (?:erratum|correction))[ -\\^-~]*\]",
        rf"(?:https?://|www\.|{DOI_START})[!-~]+",
        r"\b(?:pmid|pmcid|pmc|issn|isbn(?:-1[03])?)[: ]*(?:pmc)?[0-9][0-9x-]+",
        rf"(?:arxiv[: ]*|abs/){NEW_ARXIV}|{OLD_ARXIV}",
        rf"(?:\[cited|\b(?:accessed|retrieved|last visited|epub))\b{_UP_TO_A_YEAR}",
        rf"\b{_SEASON}(?: {_DAYS})?(?:[-/]{_SEASON}(?: {_DAYS})?)?;",  # PubMed's `1997 Jul-Aug;`
        rf"\b{MONTH} {_DAYS}[,:]|[ (]{_DAYS} {MONTH}",
        r"\b(?:in (?:the )?press|forthcoming)\b|\bpii: ?[!-~]+",
    ]
)
# A journal and numbers, with no author but perhaps a group: `VELA Collaboration, Phys. Lett. B 716 (2012) 30`.
_JOURNAL_AND_PLACE = (
    r"^(?:[^0-9]{0,60}(?:Collaborations?|Collab|Consortium|Group)\b)?[^A-Za-z0-9]*"
    r"([A-Za-z][^0-9,]+(?:, (?:Ser|Sect|Part)[^0-9,]+)?)(?:, *)?[0-9]"
    r"(?:[^A-Za-z]|\([^()]{1,20}\)|[A-Za-z]{1,3}\b|[A-Za-z]{1,3}[0-9]|(?i:suppl|discussion|quiz)[a-z]*)*$"
)


def normalize_references(pieces: pl.DataFrame) -> pl.DataFrame:
    """The pieces that describe what they cite. `pieces` has `piece` and the fields of REFERENCE, `authors` as text."""
    described = pieces.filter(pl.any_horizontal(pl.col(_DESCRIPTIVE).is_not_null()))
    titled = pl.concat_str("title", "subtitle", separator=": ", ignore_nulls=True)
    texts = (
        described.lazy()
        .select(
            title=pl.when(pl.col("title").is_not_null()).then(titled),
            foreign_title=text.if_foreign(pl.coalesce("title", "unstructured")),
            foreign_authors=text.if_foreign(pl.coalesce("authors", "unstructured")),
        )
        .collect(engine="in-memory")
    )
    raw = description_in(_plain(described["unstructured"]))
    named = text.once_each(described["container"], _read_containers)
    in_string = text.once_each(_journal_in(raw, described["container"]), journals.read_names)
    volumes = text.once_each(described["volume"], _read_volumes)
    edition = text.view(pl.col("edition").str.head(MAX_CHARACTERS), text.normalize)
    return (
        described.with_columns(*texts)
        .select(
            "piece",
            "year",
            *text.once_each(described["authors"], _read_authors),
            *text.once_each(described["pages"], _read_pages),
            raw=_normal(raw),
            title=_normal(_plain(texts["title"])),
            container=named["container"],
            cited_in="source_year",
            journal=pl.coalesce(named["journal"], in_string["journal"]),
            section=pl.coalesce(named["section"], in_string["section"], volumes["section"]),
            volume=volumes["volume"],
            issue=numbers.first_number(pl.col("issue")),
            edition=evaluate_where(pl.col("edition").is_not_null(), editions.in_field(edition), pl.String),
            han=characters.han(pl.col("foreign_title").str.head(MAX_CHARACTERS)),
            han_name=characters.han_name(pl.col("foreign_authors")),
            other_script=text.is_other_script(pl.col("foreign_title")),
            publisher=publisher_word(pl.col("publisher")),
            has_publisher=pl.col("publisher").is_not_null(),
        )
        .select(PIECE.names())
    )


def _read_containers(containers: pl.Series) -> pl.DataFrame:
    plain = _plain(containers)
    return journals.read_names(plain).with_columns(container=_normal(plain))


def _read_authors(authors: pl.Series) -> pl.DataFrame:
    count = authors.str.count_matches("; ", literal=True).cast(pl.Int32) + 1
    return pl.DataFrame({"authors": text.from_ascii(_plain(authors)), "author_count": count})


def _read_volumes(volumes: pl.Series) -> pl.DataFrame:
    given = pl.col("volume")
    return volumes.to_frame().select(volume=numbers.volume(given), section=numbers.section(given))


def _read_pages(pages: pl.Series) -> pl.DataFrame:
    given = pl.col("pages")
    return pages.to_frame().select(
        page=numbers.first_number(given), last_page=numbers.last_page(given), page_letter=numbers.page_letter(given)
    )


def _normal(plain: pl.Series) -> pl.Series:
    return titles.with_centuries_in_digits(text.from_ascii(plain))


def description_in(plain: pl.Series) -> pl.Series:
    """An ASCII reference string with its damaged signs repaired, and without its identifiers, URLs and dates."""
    mended = text.where(plain, plain.str.contains_any(["?", "...", "&", "i9", "l9", *_CHINESE_MARKS]), _mend_signs)
    return mended.str.replace_all(f"(?i-u){_NOT_DESCRIPTION}", ". ")


def _mend_signs(raw: pl.Series) -> pl.Series:
    """A wrong encoding makes `113?141` of a range. `A&A` is one word, and no pair of initials."""
    ranged = raw.str.replace_all(r"([0-9])(?:\?+|\.\.\.)([0-9])", "$1-$2")
    ranged = ranged.str.replace_all(_SCANNED_YEAR, "${1}1$2")
    return ranged.str.replace_all(r"\b([A-Z])&([A-Z])", "$1$2").str.replace_many(_CHINESE_MARKS)


def _journal_in(raw: pl.Series, container: pl.Series) -> pl.Series:
    # `find` is much faster than `extract`, and few strings match.
    alone = raw.set(container.is_not_null(), None)
    return alone.set(alone.str.find(_JOURNAL_AND_PLACE).is_null(), None).str.extract(_JOURNAL_AND_PLACE)


def _plain(column: pl.Series) -> pl.Series:
    """In ASCII, and no longer than matching reads."""
    # Drop the middle, which is usually part of a long author list, and keep the title and journal at the end.
    half = MAX_CHARACTERS // 2
    too_long = column.str.len_bytes() > MAX_CHARACTERS
    short = text.where(column, too_long, lambda long: long.str.head(half) + " " + long.str.slice(half).str.tail(half))
    return text.to_ascii(short)
