"""Ranks the records that share search keys with a piece. The task FindCandidates keeps the best few of them."""

import polars as pl

from refcat.candidates.clues import position
from refcat.candidates.sketches import has_most_of
from refcat.engine.hashes import is_repeated
from refcat.engine.lookup import request_table, write_request
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.schema import KEY

# `rank` counts a piece's records from 0. All that tie for first have 0.
SCORED = Table("scored", pl.Schema({"piece": pl.UInt32(), "record": KEY, "rank": pl.UInt32()}), Packing.DELTAS)
PAIRS = Table("pairs", pl.Schema({"piece": pl.UInt32(), "record": KEY}), Packing.DELTAS)
RECORD_REQUEST = request_table("record-request")

_LONE_KEY_YEARS = 1


def scored_pairs(keys: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """SCORED, from pieces' keys and index entries. Records that share more keys, and rarer ones, are first."""
    hits = _hits(keys, entries)
    # Most pairs share just one loose key and are years apart. That is chance, so they are dropped.
    plausible = (
        hits.filter(pl.col("suffices") | is_repeated(hits["pair"]))
        .group_by("pair")
        .agg(pl.col("piece", "record").first(), pl.col("weight").sum(), pl.col("fits_title").max())
    )
    ranked = plausible.sort("piece", "weight", "record", descending=[False, True, False])
    best = pl.when(position("piece") == 0).then("weight").forward_fill()
    # Records that tie for first must all stay, or a tie would look like a clear winner. The crowd limit bounds them.
    rank = pl.when(pl.col("weight") == best).then(0).otherwise(position("piece")).cast(pl.UInt32)
    return ranked.with_columns(rank=rank).filter("fits_title", 3 * pl.col("weight") >= best).select(*SCORED.schema)


def _hits(keys: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """A row for each key that a piece shares with a record."""
    near = ((pl.col("year") - pl.col("cited_year")).abs() <= _LONE_KEY_YEARS).fill_null(True)
    hits = (
        keys.lazy()
        .join(entries.lazy(), on="key")
        .select(
            "piece",
            "record",
            pair=pl.col("record") + pl.col("piece").hash(),
            weight=60 + 120 // pl.col("crowd").cast(pl.Int32),
            suffices=pl.col("year").is_null() | near & ~(pl.col("is_loose") & pl.col("needs_more")),
            # A word or a phrase of the title is chance too, if the reference lacks the rest of it.
            fits_title=has_most_of(pl.col("words"), pl.col("sketch")).fill_null(True),
        )
    )
    return hits.collect(engine="streaming")


def best_candidates(scored: pl.DataFrame, limit: int) -> pl.DataFrame:
    return scored.filter(pl.col("rank") < limit).select(*PAIRS.schema)


def keep_best_candidates(run: Runner, searched: Product, max_candidates: int) -> Product:
    return run.map(_keep_best, [(scored, max_candidates) for scored in searched[SCORED]])


def _keep_best(out: Output, scored: Part, limit: int) -> None:
    out.write(PAIRS, pairs := best_candidates(scored.read(), limit))
    write_request(out, RECORD_REQUEST, pairs["record"])
    out.counts["pairs"] = pairs.height
