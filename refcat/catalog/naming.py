"""Finds the works that a user names in the catalog."""

import polars as pl

from refcat.candidates.exact import one_release_each
from refcat.catalog.tables import IDENTIFIER_KEY
from refcat.engine.lookup import select
from refcat.normalize.typed_names import read_names
from refcat.schema import doi_ident
from refcat.storage import Product


def resolve(names: pl.Series, catalog: Product) -> pl.DataFrame:
    """For each name: its `book` or `article`, or else its `ident`, with the `work` and `year` if the catalog has it."""
    kinds = read_names(names.to_list()).select(
        "article",
        "book",
        "doi",
        scheme=pl.when(pl.col("doi").is_null()).then(pl.lit("target")).otherwise(pl.lit("doi")),
        value=pl.coalesce("doi", "ident"),
    )
    keys = kinds.drop_nulls("value").select(IDENTIFIER_KEY).to_series()
    known = pl.concat(one_release_each(select(catalog[scheme], keys), scheme) for scheme in ("target", "doi"))
    found = kinds.join(known, on=["scheme", "value"], how="left", maintain_order="left")
    return found.select(
        "book", "article", "work", "year", "stage", ident=pl.coalesce("ident", doi_ident(pl.col("doi")), "value")
    )
