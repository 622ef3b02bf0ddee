"""Counts each reference once, by what became of it."""

import functools
from collections import Counter

import numpy as np
import polars as pl

from refcat.graph.outcomes import STEP_RANK, STEPS
from refcat.graph.tables import FIELD_CODES

col = pl.col

_SAME_WORK = col("target_work_ident") == col("source_work_ident")
IS_SELF_LOOP = (_SAME_WORK | (col("target_release_ident") == col("source_release_ident"))).fill_null(False)

# A reference with several rows counts by its best, and one that kept none is a duplicate.
_BEST_FIRST = (*STEPS, "unmatched", "self_loops", "duplicates")


def with_outcomes(references: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Add each reference's `best` outcome. Each of the `rows` has its position in `references` as `reference`."""
    outcome = pl.when(IS_SELF_LOOP).then(_BEST_FIRST.index("self_loops")).otherwise(STEP_RANK).cast(pl.UInt8)
    counted = rows.lazy().filter(col("kept") | IS_SELF_LOOP).select("reference", outcome=outcome).drop_nulls().collect()
    best = np.full(references.height, _BEST_FIRST.index("duplicates"), np.uint8)
    np.minimum.at(best, counted["reference"].to_numpy(), counted["outcome"].to_numpy())
    return references.with_columns(best=best)


def sum_up_lists(references: pl.DataFrame) -> pl.DataFrame:
    """LIST, from references with their outcomes."""
    linked, unmatched = col("best") < len(STEPS), col("best") == _BEST_FIRST.index("unmatched")
    return references.group_by("source", maintain_order=True).agg(
        col("bucket").first(),
        col("source_year").max(),
        linked=linked.sum(),
        unmatched=unmatched.sum(),
        digest=col("digest").sum(),
    )


def count_outcomes(references: pl.DataFrame) -> Counter[str]:
    counts: Counter[str] = Counter()
    for present, number, count in references.group_by("fields", "best").len().iter_rows():
        counts.update(dict.fromkeys(_names(_BEST_FIRST[number], present), count))
    return counts


@functools.cache
def _names(outcome: str, present: int) -> list[str]:
    codes = "|".join(code for bit, code in enumerate(FIELD_CODES) if present >> bit & 1) or "none"
    if outcome in STEPS:
        return ["linked", f"step:{outcome}", f"fields:{codes}:linked"]
    return [outcome, f"fields:{codes}:unmatched"] if outcome == "unmatched" else [outcome]
