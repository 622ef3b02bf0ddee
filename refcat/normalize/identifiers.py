"""The canonical form of each kind of identifier. An invalid value becomes null."""

from urllib.parse import unquote

import polars as pl

from refcat.normalize.text import replace_distinct, unescape, where

DOI_START = r"10\.[0-9]{4,9}(?:\.[0-9]+)*/"

_ARCHIVES = (
    "acc-phys|adap-org|alg-geom|ao-sci|astro-ph|atom-ph|bayes-an|chao-dyn|chem-ph|cmp-lg|comp-gas|cond-mat|cs|dg-ga|"
    "funct-an|gr-qc|hep-ex|hep-lat|hep-ph|hep-th|math-ph|math|mtrl-th|nlin|nucl-ex|nucl-th|patt-sol|physics|plasm-ph|"
    "q-alg|q-bio|quant-ph|solv-int|supr-con"
)
OLD_ARXIV = rf"(?:{_ARCHIVES})(?:\.[a-z-]{{2,9}})?/[0-9]{{7}}(?:v[0-9]+)?"
NEW_ARXIV = r"[0-9]{4}\.[0-9]{4,5}(?:v[0-9]+)?"
HANDLE = r"""[0-9]+(?:\.[0-9]+)*/[^\s?#&,;"'<>()\[\]{}|]+"""
ISBN = r"(?:97[89][- ]?)?(?:[0-9][- ]?){9}[0-9x]"


def plain(text: pl.Series) -> pl.Series:
    """Lower case, with entities, typography and the escapes of URLs undone."""
    return where(text, text.str.contains(r"[&%\\]|[^\x00-\x7f]"), _undo_escapes).str.to_lowercase()


def _undo_escapes(text: pl.Series) -> pl.Series:
    # NFKC undoes ligatures and full-width characters. `Cf` are the invisible ones, such as a soft hyphen.
    text = unescape(text).str.normalize("NFKC").str.replace_all(r"[\u2010-\u2015\u2212]", "-")
    text = text.str.replace_all(r"\p{Cf}", "")
    # A DOI may hold a percent sign, so only URLs are decoded.
    in_url = text.str.contains(r"(?i)https?:|doi\.org|www\.|10\.[0-9]+%2f")
    decoded = where(text, in_url, lambda urls: replace_distinct(urls, "%[2-7][0-9A-Fa-f]", unquote))
    return decoded.str.replace_all(r"\_", "_", literal=True)


def doi(text: pl.Series) -> pl.Series:
    lower = plain(text)
    untidy = ~lower.str.contains(rf"^{DOI_START}[!-.0-~][!-~]*$")
    return where(lower, untidy, _tidy_doi)


def _tidy_doi(text: pl.Series) -> pl.Series:
    found = text.str.replace_all(r"\s+", "").str.extract(r"(10\.[0-9.]+/.+)")
    return found.str.replace("10.1037//", "10.1037/", literal=True)


def pmid(text: pl.Series) -> pl.Series:
    return text.str.extract(
        r"(?i)^\s*(?:pmid|pubmed(?: id)?|medline|\S*(?:pubmed\S*|/med)/)?[: =/]*0*([1-9][0-9]{0,8})(?:\.0|[./])?\s*$"
    )


def pmcid(text: pl.Series) -> pl.Series:
    return ("PMC" + text.str.extract(r"(?i)(?:^\s*|pmc(?:id)?[: ]*)([1-9][0-9]{0,8})(?:\.[0-9]+)?/?\s*$")).alias(
        text.name
    )


def arxiv(text: pl.Series) -> pl.Series:
    """The identifier with its version, if it has one, and without the subject class of an old-style identifier."""
    found = text.str.to_lowercase().str.extract(rf"(?:^|[^0-9a-z-])({OLD_ARXIV}|{NEW_ARXIV})(?:[^0-9]|$)")
    return found.str.replace(r"\.[a-z-]+/", "/")


def openalex(text: pl.Series) -> pl.Series:
    return ("W" + text.str.extract(r"(?i)^\s*(?:\S*openalex\.org/(?:works/)?)?w([0-9]+)\s*$")).alias(text.name)


def wikidata(text: pl.Series) -> pl.Series:
    number = text.str.extract(r"(?i)^\s*(?:\S*wikidata\.org/(?:wiki|entity)/)?q([1-9][0-9]*)\s*$")
    return ("Q" + number).alias(text.name)


def jstor(text: pl.Series) -> pl.Series:
    """The `1234` or `j.ctt1abc` of a stable address."""
    pattern = r"(?:^|/|jstor:?)\s*([0-9]{3,10}|j\.[a-z0-9]+(?:\.[0-9]+)?)(?:\.pdf)?(?:[?#].*|/)?\s*$"
    return text.str.to_lowercase().str.extract(pattern)


def handle(text: pl.Series) -> pl.Series:
    """A Handle. DOIs give null, and so does the placeholder prefix that every new DSpace repository starts with."""
    found = text.str.to_lowercase().str.replace_all(r"\s", "").str.extract(rf"(?:^|[/:])({HANDLE})")
    found = found.str.strip_chars_end(".:/")
    return found.set(found.str.contains(r"^(?:10\.|123456789/)").fill_null(False), None)


def ssrn(text: pl.Series) -> pl.Series:
    return text.str.extract(r"(?i)(?:^|ssrn.*?[^0-9])\s*([1-9][0-9]{0,7})(?:\.pdf)?\s*$")


def without_version(arxiv_id: pl.Expr) -> pl.Expr:
    return arxiv_id.str.replace(r"v[0-9]+$", "")


def version_of(arxiv_id: pl.Expr) -> pl.Expr:
    return arxiv_id.str.extract(r"v([0-9]+)$").cast(pl.Int32, strict=False)


def isbn(text: pl.Series) -> pl.Series:
    """Thirteen digits, if the check digit of the ten or thirteen given is right."""
    given = pl.col("given")
    body = pl.when(given.str.len_bytes() == 10).then("978" + given.str.head(9)).otherwise(given.str.head(12))
    sums = pl.DataFrame({"given": plain(text).str.replace_all("isbn(?:-?1[03])?|[^0-9x]", "")}).with_columns(body=body)
    check = (10 - _weighted_sum(pl.col("body"), [1, 3] * 6) % 10) % 10
    thirteen = pl.col("body") + check.cast(pl.String)
    valid_ten = given.str.contains("^[0-9]{9}[0-9x]$") & (_weighted_sum(given, list(range(10, 0, -1))) % 11 == 0)
    valid_thirteen = given.str.contains("^97[89][0-9]{10}$") & (given == thirteen)
    # One repeated digit passes the checksum, and is what people type when they have no ISBN.
    filler = pl.col("body").str.slice(3).is_in([str(digit) * 9 for digit in range(10)] + ["123456789", "012345678"])
    return sums.select(pl.when((valid_ten | valid_thirteen) & ~filler).then(thirteen).alias(text.name)).to_series()


def _weighted_sum(digits: pl.Expr, weights: list[int]) -> pl.Expr:
    values = (digits.str.slice(at, 1).cast(pl.Int32, strict=False).fill_null(10) for at in range(len(weights)))
    return pl.sum_horizontal(value * weight for value, weight in zip(values, weights, strict=True))
