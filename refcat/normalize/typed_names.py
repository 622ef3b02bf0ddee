"""What a user means by an ID that they typed or pasted, bare or as a URL."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import polars as pl

from refcat.normalize import identifiers

_ARTICLE_URL = re.compile(r"(?:https?://)?([a-z-]+)(?:\.m)?\.wikipedia\.org/wiki/([^?#]+).*")
_ARTICLE = re.compile(r"(?!doi:|https?:)([a-z]{2,3}(?:-[a-z]+)*|simple):(.+)", re.IGNORECASE | re.DOTALL)
_BOOK = re.compile(r"(?:\S*/(?:works|books)/)?(OL\d+[WM])(?:/\S*)?", re.IGNORECASE)
_FATCAT_PREFIX = re.compile(r"^(?:\S*fatcat\.wiki/(?:release|work)/|(?:release|work)_)")


def read_names(names: Sequence[str]) -> pl.DataFrame:
    """For each name, one of `article`, `book`, `doi` and `ident`."""
    kinds = pl.DataFrame(
        [_kind(name.strip()) for name in names], dict.fromkeys(("article", "book", "ident"), pl.String), orient="row"
    )
    return kinds.with_columns(doi=identifiers.doi(kinds["ident"])).with_columns(
        ident=pl.when(pl.col("doi").is_null()).then("ident")
    )


def _kind(name: str) -> tuple[str | None, str | None, str | None]:
    if url := _ARTICLE_URL.fullmatch(name):
        name = f"{url[1]}:{unquote(url[2])}"
    if article := _ARTICLE.fullmatch(name):
        title = article[2].replace("_", " ").strip()
        return f"{article[1].lower()}:{title[:1].upper()}{title[1:]}", None, None
    if book := _BOOK.fullmatch(name):
        return None, book[1].upper(), None
    return None, None, _FATCAT_PREFIX.sub("", name.lower())
