"""Finds the pieces whose search result may differ from last month's, because the index changed at one of their keys.

Computing every piece's keys again would cost a month a tenth of its time, so their first 32 bits are stored. Narrowing
a crowded key keeps those bits, so a piece is also found if only a narrowed form of its key changed.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from refcat.candidates.key_filter import has_slots, set_slots
from refcat.candidates.terms import Terms
from refcat.engine.hashes import is_repeated
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Table, total_rows
from refcat.schema import KEY

# The pieces whose keys are stored, each with how many of PREFIXES are its own.
KEYED = Table("keyed", pl.Schema({"piece": pl.UInt32(), "revision": KEY, "count": pl.UInt32()}), Packing.DELTAS)
PREFIXES = Table("prefixes")  # plain 32-bit numbers, which would not compress
_CHANGED_PREFIXES = Table.transient("changed-prefixes")
_BITMAP = Table.transient("changed-bitmap")

# The bitmap only saves most binary searches, so it may be small enough for the processor's cache.
_SLOTS_PER_CHANGE = 128


def _prefixes(keys: pl.Series) -> np.ndarray:
    return (keys.to_numpy() >> 32).astype("<u4")


def prefixes_of(terms: Terms) -> tuple[pl.DataFrame, np.ndarray]:
    """KEYED and PREFIXES."""
    pieces, rows = terms.clues.frame.select("piece", "revision"), terms.keys["row"].to_numpy()
    order = np.argsort(rows.astype(np.uint16), kind="stable")  # NumPy sorts 16-bit numbers in two passes.
    counts = np.bincount(rows, minlength=pieces.height).astype(np.uint32)
    return pieces.with_columns(count=counts), _prefixes(terms.keys["key"]).take(order)


def write_prefixes(out: Output, slices: Sequence[tuple[pl.DataFrame, np.ndarray]]) -> None:
    keyed, prefixes = zip(*slices, strict=True)
    out.write(KEYED, pl.concat(keyed))
    out.write_bytes(PREFIXES, np.concatenate(prefixes).data, ".bits")


def find_changed_keys(run: Runner, old_index: Sequence[Part], new_index: Sequence[Part]) -> list[Part]:
    """The sorted prefixes of the keys whose entries differ between two indexes, and a bitmap of their first bits."""
    changed = run.map(_compare_entries, copartition(run, old_index, new_index, growth=2))[_CHANGED_PREFIXES]
    joined = run.one(_join_changes, changed)
    return joined[_CHANGED_PREFIXES] + joined[_BITMAP]


def _compare_entries(out: Output, old: Partition, new: Partition) -> None:
    entries = pl.concat(side.read().drop("bucket") for side in (old, new))
    changed = np.unique(_prefixes(entries["key"].filter(~is_repeated(entries.hash_rows()))))
    out.write_bytes(_CHANGED_PREFIXES, changed.tobytes(), ".bits", len(changed))


def _join_changes(out: Output, changed: list[Part]) -> None:
    bits = min(max((_SLOTS_PER_CHANGE * total_rows(changed)).bit_length(), 8), 32)
    bitmap = np.zeros(1 << bits - 3, np.uint8)
    with (path := out.path(_CHANGED_PREFIXES, ".bits")).open("wb") as joined:
        for part in changed:
            joined.write((prefixes := np.fromfile(part.path, "<u4")).data)
            set_slots(bitmap, prefixes >> 32 - bits)
        joined.write(b"\xff" * 4)  # so that no search ends past the last prefix
    out.add(_CHANGED_PREFIXES, path)
    out.write_bytes(_BITMAP, bitmap.data, ".bits")


def without_changed_keys(keyed: pl.DataFrame, prefixes: Part, changes: Sequence[Part]) -> pl.DataFrame:
    """The rows of KEYED that have none of the changed keys."""
    own, changed, bitmap = (
        np.asarray(np.memmap(part.path, dtype, "r")) if part.size else np.empty(0, dtype)
        for part, dtype in zip((prefixes, *changes), ("<u4", "<u4", "u1"), strict=True)
    )
    near = np.flatnonzero(has_slots(bitmap, own))
    hits = near[changed[changed.searchsorted(own[near])] == own[near]]
    is_changed = np.zeros(keyed.height, bool)
    is_changed[keyed["count"].cast(pl.Int64).cum_sum().to_numpy().searchsorted(hits, side="right")] = True
    return keyed.filter(~is_changed)
