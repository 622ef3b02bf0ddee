"""Counts each reference once, by what became of it."""

from collections import Counter

import numpy as np
import polars as pl

from refcat.graph.place import FIELD_CODES
from refcat.graph.standing import STEP_RANK, STEPS

col = pl.col

_SAME_WORK = col("target_work_ident") == col("source_work_ident")
IS_SELF_LOOP = (_SAME_WORK | (col("target_release_ident") == col("source_release_ident"))).fill_null(False)

# Best first. A reference with several rows counts by its best, and one that kept none is a duplicate.
_OUTCOMES = (*STEPS, "unmatched", "self_loops", "duplicates")


def account(fields: pl.Series, rows: pl.DataFrame) -> Counter[str]:
    """`fields` has an entry for each reference that went in, and `rows` have its position there as `reference`."""
    outcome = pl.when(IS_SELF_LOOP).then(_OUTCOMES.index("self_loops")).otherwise(STEP_RANK).cast(pl.UInt8)
    counted = rows.lazy().filter(col("kept") | IS_SELF_LOOP).select("reference", outcome=outcome).drop_nulls().collect()
    best = np.full(len(fields), _OUTCOMES.index("duplicates"), np.uint8)
    np.minimum.at(best, counted["reference"].to_numpy(), counted["outcome"].to_numpy())
    counts: Counter[str] = Counter()
    for present, number, count in (
        pl.DataFrame({"fields": fields, "best": best}).group_by("fields", "best").len().iter_rows()
    ):
        counts.update(dict.fromkeys(_names(_OUTCOMES[number], present), count))
    return counts


def _names(outcome: str, present: int) -> list[str]:
    codes = "|".join(code for bit, code in enumerate(FIELD_CODES) if present >> bit & 1) or "none"
    if outcome in STEPS:
        return ["linked", f"step:{outcome}", f"fields:{codes}:linked"]
    return [outcome, f"fields:{codes}:unmatched"] if outcome == "unmatched" else [outcome]
