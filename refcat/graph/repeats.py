"""Finds the unmatched references that repeat another reference of the same citing work.

Rows have a `source`, and an `identity` that is equal for rows that cite one thing. A repeat takes the identity of
the row that it repeats: a linked one if there is any, and otherwise the one from the better source.
"""

import polars as pl

from refcat.engine.hashes import hash_pair
from refcat.graph.likeness import alike_pairs
from refcat.graph.standing import STANDING

col = pl.col

_UNMATCHED = col("step").is_null()
_IS_FROM_CROSSREF = col("match_provenance").str.contains("crossref", literal=True) & col("ref_key").is_not_null()
_CROSSREF_KEY = pl.when(_IS_FROM_CROSSREF).then(pl.struct("ref_key", "ref_index").hash())


def join_repeats(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` have `row`, their position. The cheap tests come first, and settle nearly all."""
    rank = col("provenance_rank")
    if not rows["provenance_rank"].max():
        return rows
    listed = rows.filter(rank.min().over("source_key") != rank.max().over("source_key")).select(
        "row", STANDING, "provenance_rank", "step", "cited", source="source_key", crossref_key=_CROSSREF_KEY
    )
    repeats = _sharing(listed, col("cited"))
    repeats = pl.concat([repeats, _sharing(_still_open(listed, repeats), col("crossref_key"))])
    if (left := _still_open(listed, repeats)).height:
        repeats = pl.concat([repeats, _alike(left)])
    identity = rows["identity"]
    for _ in range(listed["provenance_rank"].n_unique()):  # a repeat may repeat a repeat
        identity = identity.clone().scatter(repeats["row"], identity.gather(repeats["original"]))
    return rows.with_columns(identity)


def _sharing(rows: pl.DataFrame, signature: pl.Expr) -> pl.DataFrame:
    """Rows of different lists with one signature. The second such row of a list goes with the other's second."""
    signed = rows.filter(signature.is_not_null()).select(
        "row", "step", "standing", "provenance_rank", signature=hash_pair(col("source"), signature)
    )
    signed = signed.sort("standing")
    signed = signed.with_columns(nth=pl.int_range(pl.len()).over("signature", "provenance_rank"))
    paired = signed.select("row", "step", original=col("row").first().over("signature", "nth"))
    return paired.filter(_UNMATCHED, col("row") != col("original")).drop("step")


def _still_open(listed: pl.DataFrame, repeats: pl.DataFrame) -> pl.DataFrame:
    """The rows of the works that have an unmatched reference which no other list is yet known to have."""
    left = listed.join(repeats, on="row", how="anti")
    open_ends = left.filter(_UNMATCHED).join(repeats, left_on="row", right_on="original", how="anti")
    return left.join(open_ends, on="source", how="semi")


def _alike(rows: pl.DataFrame) -> pl.DataFrame:
    standings = rows.select("row", "step", "standing")
    pairs = alike_pairs(rows).join(standings, on="row").join(standings, left_on="row_b", right_on="row", suffix="_b")
    later = pairs.filter(_UNMATCHED, col("standing") > col("standing_b")).sort("standing_b")
    return later.unique("row", keep="first").select("row", original="row_b")
