"""Finds the works that were merged, split or renamed, from the releases that moved between them."""

import polars as pl

from refcat.engine.keys import by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.publish.changes.releases import MOVES, STAYED
from refcat.schema import FLAG, TEXT

col = pl.col

WORK_CHANGES = ("merged", "split", "renamed")
# The work `before` is now wholly or partly the work `after`. Bucketed by `after`.
CHANGED_WORKS = Table("changed-works", pl.Schema({"change": TEXT, "before": TEXT, "after": TEXT}), key=by_text("after"))
# The releases that stayed in a work which others joined or left.
REMAINING = Table("remaining", pl.Schema({"ident": TEXT}), key=by_text("ident"))

_PAIRS = Table("pairs", pl.Schema({**MOVES.schema, "is_split": FLAG}), key=by_text("after"))
_MOVED = col("before") != col("after")


def regroup_works(run: Runner, releases: Product) -> Product:
    if not releases.counts["moves"]:
        return Product()
    splits = run.map(_find_splits, copartition(run, releases[MOVES], releases[STAYED]))
    merges = run.map(_find_merges, copartition(run, splits[_PAIRS], releases[STAYED]))
    return Product.gather([splits, merges]).only(CHANGED_WORKS, REMAINING)


def _find_splits(out: Output, moves: Partition, stayed: Partition) -> None:
    pairs = moves.scan(MOVES.schema).drop("bucket").unique().collect()
    ends = pl.concat([pairs, _staying(out, stayed, pairs.filter(_MOVED)["before"])]).unique()
    out.write(_PAIRS, ends.with_columns(is_split=col("before").is_duplicated()))


def _find_merges(out: Output, pairs: Partition, stayed: Partition) -> None:
    moves = pairs.scan(_PAIRS.schema).collect()
    ends = pl.concat([moves, _staying(out, stayed, moves.filter(_MOVED)["after"])], how="diagonal")
    is_merged = col("before").n_unique().over("after") > 1
    change = (
        pl.when(is_merged).then(pl.lit("merged")).when("is_split").then(pl.lit("split")).otherwise(pl.lit("renamed"))
    )
    changed = ends.select("before", "after", "bucket", change=change).filter(_MOVED)
    out.write(CHANGED_WORKS, changed, pairs)


def _staying(out: Output, stayed: Partition, works: pl.Series) -> pl.DataFrame:
    """A move to itself for each of these works that kept a release. Also writes those releases to REMAINING."""
    releases = stayed.scan(STAYED.schema).filter(col("work").is_in(works.implode())).collect()
    out.write(REMAINING, releases.select("ident"))
    return releases.select(before="work", after="work").unique()
