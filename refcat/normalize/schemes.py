"""The registry of identifier schemes. Columns, catalog tables, rules and tasks all follow from it."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from refcat.normalize import identifiers
from refcat.normalize.identifiers import HANDLE, ISBN, NEW_ARXIV, OLD_ARXIV
from refcat.normalize.text import where

Canonical = Callable[[pl.Series], pl.Series]


@dataclass(frozen=True)
class Scheme:
    name: str  # its column in records and references, its step, and the `match_reason` of its links
    label: str  # in a sentence
    canonical: Canonical  # gives a value's canonical spelling, or null if it is invalid
    csl: str  # its field in an unmatched row's `target_csl`
    in_text: str = ""  # a pattern that finds it in a lower-case string
    names_release: bool = False  # records that share a value are one release
    is_second_hand: bool = False  # its links come from another service's matcher, so ours take precedence
    doi_prefix: str = ""  # a record has the identifier if its DOI is that with this in front


_PUBMED_URL = r"/pubmed|pubmed\.ncbi\.nlm\.nih\.gov|europepmc\.org/(?:abstract|article)/med"
_ARXIV_LABEL = r"(?:arxiv(?:\.org/(?:abs|pdf)| preprints?| e-?prints?| id|: ?[a-z.-]+/)?|\babs)[\s:.,/\[(]*"
_UNLABELLED_ARXIV = r"(?:^|[\s\[(])[0-3][0-9](?:0[1-9]|1[0-2])\.[0-9]{4,5}(?:v[0-9]+)?\b"
_JSTOR = r"jstor(?:\.org/ ?(?:stable|pss)/ ?(?:pdf/|pdfplus/|info/)?|:? ?)(?:[0-9]{5,10}|j\.[a-z0-9]+(?:\.[0-9]+)?)\b"
_HANDLE = rf"(?:hdl\. ?handle\. ?net/|\bhdl:|/handle/) ?{HANDLE}"
_SSRN_URL = r"ssrn\. ?com/ ?(?:sol3/ ?papers\. ?cfm ?\? ?)?abstract(?:[_ ]?id)?"
_SSRN = rf"(?:{_SSRN_URL}|\bssrn(?: (?:abstract|working paper|paper))?[ -]?(?:id|no\.?|#|:))[ =:]*[0-9]{{3,8}}\b"

# Most reliable first. That is also the order in which they name a release that fatcat lacks.
SCHEMES = {
    scheme.name: scheme
    for scheme in (
        Scheme("doi", "DOI", identifiers.doi, "DOI", names_release=True),
        Scheme(
            "pmid",
            "PMID",
            identifiers.pmid,
            "PMID",
            rf"(?:(?:pmid|pubmed(?: id)?|medline)[: =]+|(?:{_PUBMED_URL})/)[0-9]{{1,9}}\b",
            names_release=True,
        ),
        Scheme("pmcid", "PMCID", identifiers.pmcid, "PMCID", r"\bpmc(?:id)?[: ]*[0-9]{4,9}\b", names_release=True),
        Scheme(
            "arxiv",
            "arXiv identifier",
            identifiers.arxiv,
            "arxiv",
            rf"{_ARXIV_LABEL}{NEW_ARXIV}|\b{OLD_ARXIV}|{_UNLABELLED_ARXIV}",
            names_release=True,
        ),
        Scheme(
            "openalex", "OpenAlex identifier", identifiers.openalex, "openalex", names_release=True, is_second_hand=True
        ),
        Scheme("jstor", "JSTOR identifier", identifiers.jstor, "jstor", _JSTOR, doi_prefix="10.2307/"),
        Scheme("hdl", "Handle", identifiers.handle, "hdl", _HANDLE),
        Scheme("ssrn", "SSRN identifier", identifiers.ssrn, "ssrn", _SSRN, doi_prefix="10.2139/ssrn."),
        Scheme("wikidata", "Wikidata identifier", identifiers.wikidata, "wikidata"),
        Scheme(
            "isbn",
            "ISBN",
            identifiers.isbn,
            "ISBN",
            rf"isbn(?:-?1[03])?[\s:=|]*{ISBN}|\b97[89][- ]?(?:[0-9][- ]?){{9}}[0-9]\b",
        ),
    )
}

# A record has at most one value of each of these. It lists its ISBNs apart, as `isbns`.
RECORD_SCHEMES = tuple(name for name in SCHEMES if name != "isbn")
RELEASE_SCHEMES = tuple(name for name, scheme in SCHEMES.items() if scheme.names_release)
# A reference may also name its `target` by an ident.
MENTIONED_SCHEMES = ("target", *SCHEMES)
# The prefix of the ident of a citing document that has no identifier, such as a manuscript.
LOCAL = "local:"


def ident_of(scheme: str, value: pl.Expr) -> pl.Expr:
    """An identifier as an ident, such as `pmid:123`. A fatcat ident is the only kind without a prefix."""
    return f"{SCHEMES[scheme].name}:" + value


def is_fatcat_ident(ident: pl.Expr) -> pl.Expr:
    return ~ident.str.contains(f"^(?:{':|'.join(SCHEMES)}:|{LOCAL})")


def local_name(label: str) -> str:
    """`My Paper.tei.xml` gives `local:my-paper`. A document's ident is this, a `~` and a checksum of its content."""
    label = unicodedata.normalize("NFC", label)  # macOS stores the accents in a file's name apart from their letters
    stem = re.sub(r"(?:\.(?:grobid|tei|jats|n?xml|gz|zst|bz2|xz))+$", "", label.strip().lower()[:255])
    return LOCAL + "-".join(re.findall(r"[\w.]+", stem))[:80]


def canonical_idents(idents: pl.Series) -> pl.Series:
    """`doi:https://doi.org/10.5555/A` gives `doi:10.5555/a`. A value that is invalid for its scheme gives null."""
    for scheme in SCHEMES.values():
        prefix = f"{scheme.name}:"

        def canonical(some: pl.Series, scheme: Scheme = scheme, prefix: str = prefix) -> pl.Series:
            return prefix + scheme.canonical(some.str.strip_prefix(prefix))

        idents = where(idents, idents.str.starts_with(prefix), canonical)
    return idents
