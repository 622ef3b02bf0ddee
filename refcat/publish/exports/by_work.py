"""Citations counted by work on both ends: a citing paper with two DOIs counts once."""

import polars as pl

from refcat.snapshot.columns import CITING_WORK

IS_BOOK = pl.col("ident").str.contains(r"^OL[0-9]+[WM]$")  # of a row of works/: it is Open Library's, and no release


def count_citations(edges: pl.LazyFrame) -> pl.LazyFrame:
    """The `citations` of each `cited` thing, and how many of them are `from_wikipedia`."""
    pairs = edges.select("cited", "source_wikipedia_article", pair=CITING_WORK.hash(1) ^ pl.col("cited").hash(2))
    distinct = pairs.filter(pl.col("pair").is_first_distinct())
    return distinct.group_by("cited").agg(citations=pl.len(), from_wikipedia=pl.col("source_wikipedia_article").count())
