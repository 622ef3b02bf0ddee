"""Finds the works that a user names in the catalog."""

import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY, IDENTIFIERS, one_release_each
from refcat.engine.lookup import select
from refcat.normalize.schemes import canonical_idents, ident_of
from refcat.normalize.typed_names import read_names
from refcat.storage import Product


def typed_idents(names: pl.Series) -> pl.DataFrame:
    """For each name that a user typed: its `book` or `article`, or else its ident as `value`."""
    kinds = read_names(names.to_list()).select(
        "article", "book", value=pl.coalesce(ident_of("doi", pl.col("doi")), "ident")
    )
    return kinds.with_columns(canonical_idents(kinds["value"]).fill_null(kinds["value"]))


def resolve(names: pl.Series, catalog: Product) -> pl.DataFrame:
    """For each name: its `book` or `article`, or else its `ident`, with the `work` and `year` if the catalog has it."""
    kinds = typed_idents(names)
    keys = kinds.drop_nulls("value").select(IDENTIFIER_KEY).to_series()
    found = kinds.join(
        one_release_each(select(catalog[IDENTIFIERS["target"]], keys)), on="value", how="left", maintain_order="left"
    )
    return found.select("book", "article", "work", "year", "stage", ident=pl.coalesce("ident", "value"))
