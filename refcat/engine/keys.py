"""Partition keys: how a table's rows are spread over buckets, so that rows which must meet are in the same one."""

from dataclasses import dataclass

import polars as pl

from refcat.storage import stable_bucket

BUCKETS = 1 << 16
HASH_SHIFT = 48  # The bucket of a 64-bit number is its top 16 bits.
MAX_NUMBERED_ROWS = 1 << 20  # in a part that is BY_ROW


@dataclass(frozen=True)
class PartitionKey:
    """Tables can be joined only if their keys are of one `kind`. The key is the first of `columns` that is not null."""

    kind: str
    columns: tuple[str, ...]

    @property
    def value(self) -> pl.Expr:
        return pl.coalesce(self.columns) if self.columns[1:] else pl.col(self.columns[0])

    def buckets(self, values: pl.Series) -> pl.Series:
        if self.kind == "text":
            return pl.select(stable_bucket(pl.lit(values))).to_series()
        if self.kind == "row":
            return (values // (MAX_NUMBERED_ROWS // BUCKETS)).cast(pl.UInt16).alias("bucket")
        hashes = values.hash() if values.dtype == pl.String else values
        return (hashes // (1 << HASH_SHIFT)).cast(pl.UInt16).alias("bucket")


def by_text(*columns: str) -> PartitionKey:
    """By `stable_bucket`, as a snapshot's files are, so that the table can be joined with those."""
    return PartitionKey("text", columns)


def by_hash(column: str) -> PartitionKey:
    """By a 64-bit hash, or by Polars' hash of a text."""
    return PartitionKey("hash", (column,))


BY_HASH = by_hash("key")
# The `key` is a number in a range that belongs to one chunk, so that `deliver` can send each row back to its chunk.
BY_ADDRESS = PartitionKey("address", ("key",))
# In the order of a chunk's rows, so that a reader of a few can skip the other row groups.
BY_ROW = PartitionKey("row", ("row",))
