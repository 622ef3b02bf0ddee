"""Picks the top pages of a large table, as a list that the main process can read without Polars."""

from collections.abc import Callable, Sequence
from pathlib import Path

import orjson
import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Table, detached

_LIST = Table("shortlist")

# Returns the top N of some pages, in order. It is applied again to its own results.
Pick = Callable[[pl.LazyFrame, int], pl.DataFrame]


def a_year_before(month: str) -> str:
    """An answer from that month or earlier is asked for again, once nothing new is left to ask."""
    return f"{int(month[:4]) - 1}{month[4:]}"


def shortlist(run: Runner, picked: Sequence[Part], pick: Pick, size: int) -> list[dict]:
    """The first `size` rows overall, from parts that each hold what `pick` kept of a partition."""
    if not picked:
        return []
    return orjson.loads(Path(run.one(_shortlist, picked, pick, size)[_LIST][0].path).read_bytes())


def _shortlist(out: Output, picked: Sequence[Part], pick: Pick, size: int) -> None:
    best = picked[0].read()
    for part in picked[1:]:
        best = detached(pick(pl.concat([best.lazy(), part.scan()]), size))
    out.write_bytes(_LIST, orjson.dumps(best.to_dicts()), ".json")
