"""Finds what a user means by a DOI, an ident, an Open Library key or a Wikipedia article."""

import polars as pl

from refcat.candidates.exact import one_release_each
from refcat.catalog.tables import IDENTIFIER_KEY
from refcat.engine.lookup import select
from refcat.normalize import identifiers
from refcat.storage import Product


def resolve(names: pl.Series, catalog: Product) -> pl.DataFrame:
    """For each name: its `book` or `article`, or else its `ident`, with the `work` and `year` if the catalog has it."""
    name = pl.col("name").str.strip_chars()
    kinds = pl.DataFrame({"name": names, "doi": identifiers.doi(names)}).select(
        "doi",
        book=name.str.extract(r"(?i)(?:^|/)(OL[0-9]+[WM])(?:$|/)").str.to_uppercase(),
        article=pl.when(pl.col("doi").is_null() & name.str.contains("^[a-z-]{2,12}:[^/]")).then(
            name.str.replace_all("_", " ")
        ),
        plain=name.str.to_lowercase().str.replace(r"^(?:https?://.*/release/|release_)", ""),
    )
    is_release = pl.col("book").is_null() & pl.col("article").is_null()
    kinds = kinds.with_columns(
        scheme=pl.when(pl.col("doi").is_null()).then(pl.lit("target")).otherwise(pl.lit("doi")),
        value=pl.when(is_release).then(pl.coalesce("doi", "plain")),
    )
    keys = kinds.drop_nulls("value").select(IDENTIFIER_KEY).to_series()
    known = pl.concat(one_release_each(select(catalog[scheme], keys), scheme) for scheme in ("target", "doi"))
    found = kinds.join(known, on=["scheme", "value"], how="left", maintain_order="left")
    return found.select(
        "book", "article", "work", "year", "stage", ident=pl.coalesce("ident", "doi:" + pl.col("doi"), "value")
    )
