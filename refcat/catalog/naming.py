"""Finds the works that a user names in the catalog."""

import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY, IDENTIFIERS, one_release_each
from refcat.engine.storage import Product
from refcat.normalize.schemes import canonical_idents, is_fatcat_ident
from refcat.normalize.typed_names import read_identifier, read_names


def typed_idents(names: pl.Series) -> pl.DataFrame:
    """Read each ID that a user typed as a `book`, a Wikipedia `article`, or else an ident in `value`."""
    kinds = read_names(names.to_list())
    name = pl.col("ident").str.replace("^w[0-9]+$", "openalex:$0").str.replace("^pmc[0-9]+$", "pmcid:$0")
    # Names that state their scheme take one call for each scheme. Only the others, such as URLs, are read one by one.
    stated = canonical_idents(kinds.select(pl.when(~is_fatcat_ident(name)).then(name)).to_series())
    known = ("doi:" + kinds["doi"]).fill_null(stated)
    idents = [ident or (given and _as_ident(given)) for ident, given in zip(known, kinds["ident"], strict=True)]
    return kinds.select("article", "book", value=pl.Series(idents, dtype=pl.String))


def _as_ident(name: str) -> str:
    """A bare name is taken for a fatcat ident."""
    return next(iter(read_identifier(name)), name) if ":" in name or "/" in name else name


def resolve(names: pl.Series, catalog: Product) -> pl.DataFrame:
    """For each name: its `book` or `article`, or else its `ident`, with the `work` and `year` if the catalog has it."""
    kinds = typed_idents(names)
    table = IDENTIFIERS["target"]
    keys = kinds.drop_nulls("value").select(IDENTIFIER_KEY).to_series()
    found = kinds.join(
        one_release_each(table.read_rows(catalog[table], keys)), on="value", how="left", maintain_order="left"
    )
    return found.select("book", "article", "work", "year", "stage", ident=pl.coalesce("ident", "value"))
