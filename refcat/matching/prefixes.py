"""The first 32 bits of each piece's keys. They tell whether a change in the index can concern the piece.

Whole keys would take twice the disk, and working them out again would cost a second month a tenth of its time.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from refcat.candidates.index import KeyFilter
from refcat.candidates.terms import Terms
from refcat.engine.packing import Packing
from refcat.engine.storage import Output, Part, Table
from refcat.schema import KEY

# The pieces, each with how many of PREFIXES are its own. `basis` is a hash of all that its keys follow from.
KEYED = Table("keyed", pl.Schema({"piece": pl.UInt32(), "basis": KEY, "count": pl.UInt32()}), Packing.DELTAS)
PREFIXES = Table("prefixes")  # bare 32-bit numbers, which nothing compresses


def prefixes_of(terms: Terms) -> tuple[pl.DataFrame, np.ndarray]:
    """KEYED and PREFIXES."""
    pieces, rows = terms.clues.frame.select("piece", "basis"), terms.keys["row"].to_numpy()
    order = np.argsort(rows.astype(np.uint16), kind="stable")  # NumPy sorts 16-bit numbers in two passes
    prefixes = (terms.keys["key"].to_numpy() >> 32).astype("<u4").take(order)
    return pieces.with_columns(count=np.bincount(rows, minlength=pieces.height).astype(np.uint32)), prefixes


def write_prefixes(out: Output, slices: Sequence[tuple[pl.DataFrame, np.ndarray]]) -> None:
    keyed, prefixes = zip(*slices, strict=True)
    out.write(KEYED, pl.concat(keyed))
    out.write_bytes(PREFIXES, np.concatenate(prefixes).data, ".bits")


def untouched(keyed: pl.DataFrame, prefixes: Part, changes: KeyFilter) -> pl.DataFrame:
    """Those of KEYED that have no key among the changed ones."""
    hits = np.flatnonzero(changes.may_have_prefixes(np.fromfile(prefixes.path, "<u4")))
    is_touched = np.zeros(keyed.height, bool)
    is_touched[keyed["count"].cast(pl.Int64).cum_sum().to_numpy().searchsorted(hits, side="right")] = True
    return keyed.filter(~is_touched)
