"""Parses an ID that a user typed or pasted, bare or as a URL."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from refcat.normalize import identifiers
from refcat.normalize.schemes import LOCAL, SCHEMES, Scheme

_ARTICLE_URL = re.compile(r"(?:https?://)?([a-z-]+)(?:\.m)?\.wikipedia\.org/wiki/([^?#]+).*")
_PREFIXES = "|".join((*SCHEMES, "https?", "ftp", "urn", "url", "pmc"))
_ARTICLE = re.compile(rf"(?!(?:{_PREFIXES}):)([a-z]{{2,3}}(?:-[a-z]+)*|simple):(.+)", re.IGNORECASE | re.DOTALL)
_ARXIV_DOI = "doi:10.48550/arxiv."
_ONLY_AN_ISBN = re.compile(r"(?i)(?:urn:)?(?:isbn(?:-?1[03])?[:\s]*)?[0-9][0-9x\s\u2010-\u2015-]{9,}")
_ADDRESS = re.compile(r"(?i)\w+://|[\w.-]+\.[a-z]{2,}/")
_BOOK = re.compile(r"(?:\S*/(?:works|books)/)?(OL\d+[WM])(?:/\S*)?", re.IGNORECASE)
_FATCAT_PREFIX = re.compile(r"^(?:\S*fatcat\.wiki/(?:release|work)/|(?:release|work)_)")


class Kind(NamedTuple):
    """One of the three is set."""

    article: str | None = None  # en:Title
    book: str | None = None  # OL45804W
    ident: str | None = None  # anything else, in lower case


def read_names(names: Sequence[str]) -> pl.DataFrame:
    """For each name, one of `article`, `book`, `doi` and `ident`."""
    kinds = pl.DataFrame([read_kind(name) for name in names], dict.fromkeys(Kind._fields, pl.String), orient="row")
    return kinds.with_columns(doi=identifiers.doi(kinds["ident"])).with_columns(
        ident=pl.when(pl.col("doi").is_null()).then("ident")
    )


def read_kind(name: str) -> Kind:
    name = name.strip()
    if url := _ARTICLE_URL.fullmatch(name):
        name = f"{url[1]}:{unquote(url[2])}"
    if article := _ARTICLE.fullmatch(name):
        title = article[2].replace("_", " ").strip()
        return Kind(article=f"{article[1].lower()}:{title[:1].upper()}{title[1:]}")
    if book := _BOOK.fullmatch(name):
        return Kind(book=book[1].upper())
    return Kind(ident=_FATCAT_PREFIX.sub("", name.lower()))


def read_identifier(name: str) -> list[str]:
    """The idents that an identifier may stand for, best first: `arXiv:2101.00001v2` gives it with and without `v2`.

    Without a prefix it is of the first scheme that takes it, so a bare number is a PMID and never a PMCID.
    """
    if name.lower().startswith(LOCAL):
        return [name.lower()]
    prefix, _, rest = name.partition(":")
    if named := SCHEMES.get(prefix.strip().lower()):
        readings = [(named, rest), (named, name)]
    else:
        readings = [(scheme, name) for scheme in sorted(SCHEMES.values(), key=lambda scheme: _rank(scheme, name))]
    for scheme, spelling in readings:
        if (named or _may_be(scheme, name)) and (value := scheme.canonical(pl.Series([spelling.strip()])).item()):
            return _with_other_forms(scheme, value)
    return []


def _rank(scheme: Scheme, name: str) -> bool:
    """Ten digits with the right check digit are an ISBN, though other schemes would take them."""
    return not (scheme.name == "isbn" and _ONLY_AN_ISBN.fullmatch(name))


def _may_be(scheme: Scheme, name: str) -> bool:
    """Whether the name can belong to the scheme. Its parser alone would accept the number in any URL."""
    if scheme.name == "isbn":
        return bool(_ONLY_AN_ISBN.fullmatch(name))
    if scheme.in_text and _ADDRESS.match(name):
        return pl.Series([unquote(name).lower()]).str.contains(scheme.in_text).item()
    return True


def _with_other_forms(scheme: Scheme, value: str) -> list[str]:
    ident = f"{scheme.name}:{value}"
    if scheme.doi_prefix:
        return [ident, f"doi:{scheme.doi_prefix}{value}"]
    if ident.startswith(_ARXIV_DOI):
        return [ident, *_with_other_forms(SCHEMES["arxiv"], ident.removeprefix(_ARXIV_DOI))]
    if scheme.name == "arxiv":
        return list(dict.fromkeys([ident, re.sub(r"v[0-9]+$", "", ident)]))
    # A DOI is often pasted with its sentence's full stop, though a few do end in one.
    return list(dict.fromkeys([ident, ident.rstrip(".,;")]))
