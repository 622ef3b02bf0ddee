"""Finds the identifiers that a reference mentions: in its fields, in its string and in its URL.

Damaged text can be read in several ways, so a mention has ranked readings. The first that is in the catalog is used.
"""

import polars as pl

from refcat.normalize import dois, identifiers
from refcat.normalize.identifiers import DOI_START, ISBN
from refcat.normalize.schemes import MENTIONED_SCHEMES, SCHEMES, Canonical, Scheme

MENTION = pl.Schema(
    {
        "piece": pl.UInt32(),
        "scheme": pl.Enum(MENTIONED_SCHEMES),
        "position": pl.UInt8(),  # 0 for the identifier's own field, then 1, 2... for those in the text
        "reading": pl.UInt8(),
        "value": pl.String(),
        "unsure": pl.Boolean(),  # the value may be truncated, or not an identifier at all
    }
)
MAX_PER_SCHEME = 20

# A cheap prefilter that rules out most strings. A DOI may start with full-width digits, or have invisible characters.
_MAY_HAVE_ONE = (
    r"(?i-u:10\. ?[0-9]{4}|pm[ic]|pubmed|medline|/\s*[0-9]{7}|[0-9]{4}\.[0-9]{4}|isbn|97[89][- ]?[0-9]"
    r"|jstor|handle[./]|hdl:|ssrn)|１０[.．]|10\p{Cf}*[.．]\p{Cf}|10\p{Cf}|10．"
)


def find_mentions(pieces: pl.DataFrame) -> pl.DataFrame:
    """`pieces` has `piece`, and the identifier fields, `unstructured` and `url` of REFERENCE."""
    # A DOI field that holds more than a DOI is searched like any other text.
    untidy_doi = pl.when(pl.col("doi").str.contains(r"\s|[,;]\D*10\.[0-9]{4}|^\D")).then("doi")
    text = pl.concat_str("unstructured", "url", untidy_doi, separator=" | ", ignore_nulls=True)
    texts = pieces.select("piece", text=text).filter(pl.col("text").str.contains(_MAY_HAVE_ONE))
    texts = texts.with_columns(text=identifiers.plain(texts["text"]))
    in_field = _field(pieces, "doi", identifiers.doi).with_columns(unsure=False, reading=pl.lit(0, pl.UInt8))
    in_text = dois.read_fragments(_each(texts, dois.fragments(pl.col("text"))))
    found_dois = dois.with_double_hyphens(pl.concat([dois.readings(in_field), in_text], how="diagonal"), pieces)
    stable = pl.col("text").str.replace_all(r"jstor\.org/(?:stable|discover)/10\.2307/", "jstor.org/stable/")
    others = texts.with_columns(stable.str.replace_all(rf"{DOI_START}\S+", " "))
    found = {
        "target": _field(pieces, "target_ident", lambda ident: ident.str.strip_chars().str.to_lowercase()),
        "doi": found_dois,
        "arxiv": _arxiv_ids(pieces, others, found_dois),
        "isbn": _isbns(pieces, others),
    }
    found |= {name: _in_field_and_text(pieces, others, scheme) for name, scheme in SCHEMES.items() if name not in found}
    by_scheme = [found[name].with_columns(scheme=pl.lit(name, MENTION["scheme"])) for name in MENTIONED_SCHEMES]
    mentions = pl.concat([MENTION.to_frame(), *by_scheme], how="diagonal_relaxed").select(MENTION.names()).cast(MENTION)
    return mentions.filter(pl.col("value") != "").with_columns(
        pl.col("reading").fill_null(0), pl.col("unsure").fill_null(False)
    )


def _field(pieces: pl.DataFrame, name: str, clean: Canonical) -> pl.DataFrame:
    given = pieces.select("piece", position=pl.lit(0, pl.UInt8), value=name).drop_nulls()
    return _cleaned(given, clean)


def _cleaned(found: pl.DataFrame, clean: Canonical) -> pl.DataFrame:
    """Most schemes have no mention at all, and compiling their patterns is slow."""
    return found.with_columns(value=clean(found["value"])) if found.height else found


def _each(texts: pl.DataFrame, matches: pl.Expr) -> pl.DataFrame:
    found = texts.select("piece", value=matches.list.head(MAX_PER_SCHEME)).filter(pl.col("value").list.len() > 0)
    positions = pl.int_ranges(1, pl.col("value").list.len() + 1, dtype=pl.UInt8)
    return found.select("piece", positions.alias("position"), "value").explode("position", "value")


def _in_text(texts: pl.DataFrame, scheme: str) -> pl.DataFrame:
    return _each(texts, pl.col("text").str.extract_all(SCHEMES[scheme].in_text))


def _in_field_and_text(pieces: pl.DataFrame, texts: pl.DataFrame, scheme: Scheme) -> pl.DataFrame:
    in_field = _field(pieces, scheme.name, scheme.canonical)
    if not scheme.in_text:
        return in_field
    return pl.concat([in_field, _cleaned(_in_text(texts, scheme.name), scheme.canonical)])


def _isbns(pieces: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    in_field = _each(_field(pieces, "isbn", identifiers.plain), pl.col("value").str.extract_all(ISBN))
    return _cleaned(pl.concat([in_field, _in_text(texts, "isbn")]), identifiers.isbn)


def _arxiv_ids(pieces: pl.DataFrame, texts: pl.DataFrame, found_dois: pl.DataFrame) -> pl.DataFrame:
    value = pl.col("value")
    # The pattern is slow on text that is not ASCII, so it sees only those with the digits of an identifier.
    texts = texts.filter(pl.col("text").str.contains(r"[0-9]{4}\.[0-9]{4}|[0-9]{7}"))
    unbroken = texts.with_columns(pl.col("text").str.replace_all(r"([a-z][-/])\s+([a-z]{2,3}/|[0-9]{7})", "$1$2"))
    in_text = _in_text(unbroken, "arxiv").with_columns(unsure=value.str.contains(r"^\W?[0-9]"))
    in_dois = found_dois.filter(value.str.starts_with("10.48550/arxiv.")).select(
        "piece", "position", value.str.slice(15)
    )
    found = pl.concat([_field(pieces, "arxiv", lambda given: given), in_text, in_dois], how="diagonal")
    found = found.with_columns(value=identifiers.arxiv(found["value"]), reading=pl.lit(0, pl.UInt8))
    versioned = found.filter(value != identifiers.without_version(value))
    return pl.concat([found, versioned.with_columns(identifiers.without_version(value), pl.col("reading") + 1)])
