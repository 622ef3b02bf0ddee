"""Shuffles: cuts a table into partitions that fit in a worker, or sends its rows back to their chunks."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import polars as pl

from refcat.engine.keys import BUCKETS, HASH_SHIFT, PartitionKey
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Partition, Table

log = logging.getLogger("refcat")

# A file is read by at most about this many partitions. Each pays to open it, so with more it is cheaper to regroup.
MAX_READERS = 96
MAX_RAW_READERS = 512  # Arrow files are opened faster
_FAN_OUT = 32

# Work below this share of a partition is not worth spreading over the workers.
_SMALL = 1 / 16

# The `growth` of a unit that only sorts rows and writes them. With fewer partitions, each part is opened less often.
COPYING = 0.5
_REGROUPED = Table("regrouped")


def partition(run: Runner, parts: Sequence[Part], growth: float = 1) -> list[Partition]:
    """Partitions that cover every bucket. `growth` is how much larger than its input a unit's work is."""
    return split(run, parts, partition_count(run, growth * sum(part.weight for part in parts)))


def copartition(run: Runner, *tables: Sequence[Part], growth: float = 1) -> list[tuple[Partition, ...]]:
    """The same ranges of buckets from each of several tables, for a join."""
    check_keys(part for table in tables for part in table)
    count = partition_count(run, growth * sum(part.weight for table in tables for part in table))
    return list(zip(*(split(run, table, count) for table in tables), strict=True))


def check_keys(parts: Iterable[Part]) -> None:
    """A join of tables whose keys are of different kinds would miss nearly all its matches, without any error."""
    examples = {part.key_kind: part.identity for part in parts}
    if len(examples) > 1 or "" in examples:
        raise TypeError(f"these tables must all have a key, and of one kind: {examples}")


def partition_count(run: Runner, weight: float) -> int:
    if weight <= run.partition_bytes * _SMALL:
        return 1
    if weight > run.partition_bytes * BUCKETS:
        times = weight / run.partition_bytes / BUCKETS
        log.warning("Partitions are %.1f times their planned size: raise --memory, or lower --workers", times)
    return min(run.in_full_rounds(weight / run.partition_bytes), BUCKETS)


def split(run: Runner, parts: Sequence[Part], count: int) -> list[Partition]:
    """Exactly `count` partitions of equal width."""
    check_keys(parts)
    while wide := _too_wide(parts, count):
        narrow = [part for part in parts if (part.start, part.stop) not in wide]
        calls = [(batch,) for group in wide.values() for batch in _batches(run, group)]
        parts = narrow + run.map(_regroup, calls)[_REGROUPED]
    bounds = [ceil(BUCKETS * position / count) for position in range(count + 1)]
    held: list[list[Part]] = [[] for _ in range(count)]
    for part in parts:
        for position in range(part.start * count // BUCKETS, (part.stop - 1) * count // BUCKETS + 1):
            held[position].append(part)
    return [Partition(tuple(held[position]), *bounds[position : position + 2]) for position in range(count)]


@dataclass(frozen=True)
class Delivery:
    """The rows of a table BY_ADDRESS that belong to one chunk, whose addresses are `count` numbers from `first`."""

    table: Table
    nearby: Partition
    first: int
    count: int

    def read(self) -> pl.DataFrame:
        """The address is replaced by `row`, which is its distance from the first."""
        assert self.table.key
        if not self.nearby.parts:  # which is so for most tables of most chunks
            return pl.DataFrame(schema={**self.table.schema, "row": pl.UInt32()}).drop(self.table.key.columns)
        address = self.table.key.value
        first, last = (pl.lit(bound, pl.UInt64) for bound in (self.first, self.first + self.count - 1))
        own = self.nearby.scan(self.table.schema).filter(address.is_between(first, last))
        return own.with_columns(row=(address - first).cast(pl.UInt32)).drop(*self.table.key.columns, "bucket").collect()


def deliver(run: Runner, table: Table, parts: Sequence[Part], firsts: Sequence[int], count: int = 1) -> list[Delivery]:
    """Send rows back to their chunks, each of which is known by its first address. All of a chunk's share a bucket."""
    partitions = split(run, parts, min(max(len(firsts), 1), BUCKETS))
    deliveries = []
    for first in firsts:
        bucket = first >> HASH_SHIFT
        nearby = Partition(partitions[bucket * len(partitions) // BUCKETS].parts, bucket, bucket + 1)
        deliveries.append(Delivery(table, nearby, first, count))
    return deliveries


def _too_wide(parts: Sequence[Part], count: int) -> dict[tuple[int, int], list[Part]]:
    groups = defaultdict(list)
    for part in parts:
        if (part.stop - part.start) * count > (MAX_RAW_READERS if part.is_raw else MAX_READERS) * BUCKETS:
            groups[part.start, part.stop].append(part)
    return {bounds: group for bounds, group in groups.items() if len(group) > _FAN_OUT}


def _batches(run: Runner, parts: Sequence[Part]) -> Iterator[Partition]:
    """One radix pass: a few files at a time, cut in _FAN_OUT ranges. The number of files stays about the same."""
    start, stop = parts[0].start, parts[0].stop
    bounds = [start + (stop - start) * step // _FAN_OUT for step in range(_FAN_OUT + 1)]
    batches = ceil(sum(part.weight for part in parts) / (_FAN_OUT * run.partition_bytes)) or 1
    size = ceil(len(parts) / batches)
    for first in range(0, len(parts), size):
        for low, high in itertools.pairwise(bounds):
            yield Partition(tuple(parts[first : first + size]), low, high)


def _regroup(out: Output, batch: Partition) -> None:
    rows = batch.read()
    # Parts are read together only if all are Parquet, or none is.
    packing = Packing.RAW if batch.parts[0].is_raw else Packing.QUICK
    key = PartitionKey(batch.parts[0].key_kind, ())  # The rows keep their buckets.
    out.write(
        replace(_REGROUPED.like(rows), packing=packing, key=key, is_transient=batch.parts[0].is_transient), rows, batch
    )
