"""The tables that another graph is read into. Only counts are wanted of it, so each name is kept as a 64-bit hash."""

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.storage import Table

# A citation between two DOIs.
PAIRS = Table("pairs", pl.Schema({"key": pl.UInt64}), key=BY_HASH)
# A citation between the graph's own ids: `key` is the cited work, and `other` the citing.
LINKS = Table("links", pl.Schema({"key": pl.UInt64, "other": pl.UInt64}), key=BY_HASH)
# One of the graph's own ids, with its DOI. A row without a DOI says that the work was deleted.
NAMINGS = Table("namings", pl.Schema({"key": pl.UInt64, "doi": pl.UInt64}), key=BY_HASH)


def pair_key(citing_hash: pl.Expr, cited_hash: pl.Expr) -> pl.Expr:
    return (citing_hash.hash(1) + cited_hash.hash(2) * pl.lit(3, pl.UInt64)).alias("key")


def pairs(dois: pl.DataFrame) -> pl.DataFrame:
    """From DOIs in `citing` and `cited`."""
    return dois.select(pair_key(pl.col("citing").hash(), pl.col("cited").hash()))


def links(ids: pl.DataFrame) -> pl.DataFrame:
    """From ids in `citing` and `cited`."""
    return ids.select(key=pl.col("cited").hash(), other=pl.col("citing").hash())


def namings(works: pl.DataFrame) -> pl.DataFrame:
    """From `id` and `doi`. A work that lacks either is left out."""
    named = works.drop_nulls(["id", "doi"])
    return named.select(key=pl.col("id").hash(), doi=pl.col("doi").hash())


def deletions(works: pl.DataFrame) -> pl.DataFrame:
    """From `id`."""
    return works.select(key=pl.col("id").hash(), doi=pl.lit(None, pl.UInt64))
