"""Finds the works that a user names in the catalog."""

import re

import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY, IDENTIFIERS, one_release_each
from refcat.engine.lookup import select
from refcat.normalize.typed_names import read_identifier, read_names
from refcat.storage import Product

_SAYS_ITS_SCHEME = re.compile(r"(?:w|pmc)[0-9]+$|.*[:/]")


def typed_idents(names: pl.Series) -> pl.DataFrame:
    """For each name that a user typed: its `book` or `article`, or else its ident as `value`."""
    kinds = read_names(names.to_list())
    idents = [f"doi:{doi}" if doi else ident and _as_ident(ident) for doi, ident in kinds.select("doi", "ident").rows()]
    return kinds.select("article", "book", value=pl.Series(idents, dtype=pl.String))


def _as_ident(name: str) -> str:
    """`W602` and `PMC9` say what they are. Any other bare name is taken for a fatcat ident."""
    return next(iter(read_identifier(name)), name) if _SAYS_ITS_SCHEME.match(name) else name


def resolve(names: pl.Series, catalog: Product) -> pl.DataFrame:
    """For each name: its `book` or `article`, or else its `ident`, with the `work` and `year` if the catalog has it."""
    kinds = typed_idents(names)
    keys = kinds.drop_nulls("value").select(IDENTIFIER_KEY).to_series()
    found = kinds.join(
        one_release_each(select(catalog[IDENTIFIERS["target"]], keys)), on="value", how="left", maintain_order="left"
    )
    return found.select("book", "article", "work", "year", "stage", ident=pl.coalesce("ident", "value"))
