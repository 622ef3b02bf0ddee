"""Finds the identifiers that a reference mentions: in its fields, in its string and in its URL.

Damaged text can be read in several ways, so a mention has `readings`. The first that the catalog knows is taken.
"""

from collections.abc import Callable

import polars as pl

from refcat.normalize import identifiers
from refcat.normalize.identifiers import DOI_START, ISBN, NEW_ARXIV, OLD_ARXIV

SCHEMES = ("target", "doi", "pmid", "pmcid", "arxiv", "isbn")  # most reliable first

MENTION = pl.Schema(
    {
        "piece": pl.UInt32(),
        "scheme": pl.Enum(SCHEMES),
        "place": pl.UInt8(),  # 0 for the identifier's own field, then 1, 2... for those in the text
        "reading": pl.UInt8(),
        "value": pl.String(),
        "cut_short": pl.Boolean(),  # it may be just the first line of the identifier
    }
)
MAX_PER_SCHEME = 20

_IN_TEXT = {
    "pmid": r"(?:pmid|pubmed(?: id)?|medline)[: =]+[0-9]{1,9}\b|(?:/pubmed|pubmed\.ncbi\.nlm\.nih\.gov|/med)/[0-9]{1,9}\b",
    "pmcid": r"\bpmc(?:id)?[: ]*[0-9]{4,9}\b",
    "arxiv": rf"(?:arxiv(?:\.org/(?:abs|pdf)| preprints?| e-?prints?| id)?|\babs)[\s:.,/\[(]*{NEW_ARXIV}|\b{OLD_ARXIV}",
    "isbn": rf"isbn(?:-?1[03])?[\s:=]*{ISBN}|\b97[89][- ]?(?:[0-9][- ]?){{9}}[0-9]\b",
}
_URL_TAIL = (
    r"[?#&;].*$|(?:v[0-9]+)?[/.](?:abstract|full|fulltext|full-text|e?pdf|html?|xml|meta|summary|short|long|asset|"
    r"references|suppinfo|metrics|download|pmid|pmcid|epub|accessed|available)\b.*$|/$"
)
_ANY = r"10\.[0-9]{4}|pm[ic]|pubmed|medline|/med/|arxiv|abs/|/[0-9]{7}|isbn|97[89][- ]?[0-9]"


def find_mentions(pieces: pl.DataFrame) -> pl.DataFrame:
    """`pieces` has `piece`, and the identifier fields, `unstructured` and `url` of REFERENCE."""
    # A DOI field that holds more than a DOI is searched like any other text.
    untidy_doi = pl.when(pl.col("doi").str.contains(r"[\s,;]\D*10\.[0-9]{4}|^\D")).then("doi")
    texts = pieces.select(
        "piece", text=pl.concat_str("unstructured", "url", untidy_doi, separator=" | ", ignore_nulls=True)
    )
    texts = texts.filter(pl.col("text").str.contains(f"(?i-u){_ANY}"))
    texts = texts.with_columns(text=identifiers.plain(texts["text"]))
    dois = pl.concat([_doi_readings(_field(pieces, "doi", identifiers.doi)), _dois_in_text(texts)], how="diagonal")
    outside_dois = texts.with_columns(pl.col("text").str.replace_all(rf"{DOI_START}\S+", " "))
    found = {
        "target": _field(pieces, "target_ident", lambda ident: ident.str.strip_chars().str.to_lowercase()),
        "doi": dois,
        "pmid": _both(pieces, outside_dois, "pmid", lambda text: identifiers.pmid(text.str.replace(r"^\D*[ =/:]", ""))),
        "pmcid": _both(pieces, outside_dois, "pmcid", identifiers.pmcid),
        "arxiv": _arxiv_readings(_both(pieces, outside_dois, "arxiv", identifiers.arxiv), dois),
        "isbn": _isbns(pieces, outside_dois),
    }
    defaults = {"reading": 0, "cut_short": False}
    mentions = [
        frame.with_columns(pl.lit(value).alias(name) for name, value in defaults.items() if name not in frame.columns)
        .select(pl.lit(scheme).alias(name) if name == "scheme" else name for name in MENTION)
        .cast(MENTION)
        for scheme, frame in found.items()
    ]
    return (
        pl.concat(mentions)
        .filter(pl.col("value").str.len_bytes() > 0)
        .with_columns(pl.col("cut_short").fill_null(False))
    )


def _field(pieces: pl.DataFrame, name: str, clean: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    given = pieces.select("piece", place=pl.lit(0, pl.UInt8), value=name).drop_nulls()
    return given.with_columns(value=clean(given["value"]))


def _each(texts: pl.DataFrame, matches: pl.Expr) -> pl.DataFrame:
    found = texts.select("piece", value=matches.list.head(MAX_PER_SCHEME)).filter(pl.col("value").list.len() > 0)
    places = pl.int_ranges(1, pl.col("value").list.len() + 1, dtype=pl.UInt8)
    return found.select("piece", places.alias("place"), "value").explode("place", "value")


def _both(
    pieces: pl.DataFrame, texts: pl.DataFrame, scheme: str, clean: Callable[[pl.Series], pl.Series]
) -> pl.DataFrame:
    in_text = _each(texts, pl.col("text").str.extract_all(_IN_TEXT[scheme]))
    return pl.concat([_field(pieces, scheme, clean), in_text.with_columns(value=clean(in_text["value"]))])


def _isbns(pieces: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    given = _field(pieces, "isbn", identifiers.plain)
    in_field = _each(given, pl.col("value").str.extract_all(ISBN))
    found = pl.concat([in_field, _each(texts, pl.col("text").str.extract_all(_IN_TEXT["isbn"]))])
    return found.with_columns(value=identifiers.isbn(found["value"]))


def _arxiv_readings(found: pl.DataFrame, dois: pl.DataFrame) -> pl.DataFrame:
    arxiv_dois = dois.filter(pl.col("value").str.starts_with("10.48550/arxiv.")).select(found.columns)
    found = pl.concat([found, arxiv_dois.with_columns(value=identifiers.arxiv(arxiv_dois["value"].str.slice(15)))])
    return _readings(found, pl.col("value"), identifiers.without_version(pl.col("value")))


def _dois_in_text(texts: pl.DataFrame) -> pl.DataFrame:
    mended = (
        pl.col("text")
        .str.replace_all(r"\b10\.\s*([0-9]{4,9})\s*/\s*", "10.$1/")
        .str.replace_all("10.1037//", "10.1037/", literal=True)
    )
    fragments = mended.str.replace_all(rf"(^|[^0-9])({DOI_START})", "$1\x00$2").str.split("\x00").list.slice(1)
    line = pl.col("value").str.extract_groups(r"^(?<first>\S+)(?<space>\s*)(?<next>\S*)")
    found = _each(texts, fragments).with_columns(line.alias("value")).unnest("value")
    open_end, new_line = pl.col("first").str.contains(r"[-./_(]$"), pl.col("space").str.contains("\n")
    goes_on = pl.col("next").str.contains(r"^[a-z]{0,3}[0-9]") & (new_line | open_end)
    joined = found.filter((pl.col("next") != "") & (open_end | new_line)).select(
        "piece", "place", value=pl.col("first") + pl.col("next")
    )
    alone = _doi_readings(found.select("piece", "place", value="first", cut_short=goes_on))
    return pl.concat([_doi_readings(joined), alone.with_columns(pl.col("reading") + 8)], how="diagonal")


def _doi_readings(found: pl.DataFrame) -> pl.DataFrame:
    value = pl.col("value")
    tidy = value.str.contains(r"^[a-z0-9./_()-]+[0-9]$") & ~value.str.contains("[/.](?:pmid|epub)")
    bare = _without_closing(value.str.replace(r"""</.*|<ref.*|<br.*|\}\}.*|["|“”].*""", ""))
    untailed = _without_closing(bare.str.replace(rf"^({DOI_START}.+?)(?:{_URL_TAIL})", "$1"))
    unlisted = _without_closing(bare.str.replace(r"[,\[].*", ""))
    others = _readings(found.filter(~tidy), value, value.str.strip_suffix("."), bare, untailed, unlisted)
    return pl.concat([found.filter(tidy).with_columns(reading=pl.lit(0, pl.UInt8)), others])


def _without_closing(doi: pl.Expr) -> pl.Expr:
    """Drop the sentence's punctuation and brackets, but no bracket that the DOI itself opened."""
    balanced = r"^((?:[^()\[\]<>{}]|\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>)*)"
    return doi.str.extract(balanced).str.strip_chars_end(".,;:!?'’")


def _readings(found: pl.DataFrame, *values: pl.Expr) -> pl.DataFrame:
    readings = [found.with_columns(value=value, reading=pl.lit(rank, pl.UInt8)) for rank, value in enumerate(values)]
    return pl.concat(readings).unique(["piece", "place", "value"], keep="first", maintain_order=True)
