"""The forms that an intermediate file can have, and how each is written and read."""

import enum
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from refcat.engine.hashes import spans

_ZSTD = {"compression": "zstd", "compression_level": 1}


class Packing(enum.Enum):
    """How a table's parts trade disk for time."""

    COMPACT = enum.auto()  # Parquet with zstd
    QUICK = enum.auto()  # Parquet with LZ4: half as large again, and read in half the time
    RAW = enum.auto()  # Arrow as it is in memory: three times as fast again, but text is several times as large
    DELTAS = enum.auto()  # for numbers: Parquet that keeps row numbers as their differences, which are tiny

    @property
    def suffix(self) -> str:
        return ".arrow" if self is Packing.RAW else ".parquet"


def write_rows(path: Path, rows: pl.DataFrame, packing: Packing, row_group: int | None) -> None:
    if packing is Packing.RAW:
        table = rows.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        with path.open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)
    else:
        path.write_bytes(as_parquet(rows, packing, row_group))


def as_parquet(rows: pl.DataFrame, packing: Packing, row_group: int | None) -> memoryview:
    """Encode in memory, so that a full disk is a plain OSError. Row groups can be skipped by their `bucket`."""
    encoded = io.BytesIO()
    codec: dict[str, Any] = {"compression": "lz4"} if packing is Packing.QUICK else _ZSTD
    if row_group or packing is Packing.DELTAS:
        # Polars would try a dictionary for each column of each small row group, which takes a third longer for no gain.
        numbers = [name for name, dtype in rows.schema.items() if dtype == pl.UInt32 and packing is Packing.DELTAS]
        plain = {"use_dictionary": False, "column_encoding": dict.fromkeys(numbers, "DELTA_BINARY_PACKED")}
        table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
        pq.write_table(table, encoded, row_group, write_statistics=["bucket"], **plain, **codec)
    else:
        rows.write_parquet(encoded, statistics=False, **codec)
    return encoded.getbuffer()


def mapped(path: str) -> pa.Table:
    """Map a RAW file into memory. Only the pages that are used are read."""
    return pa.ipc.open_file(pa.memory_map(path), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def read_range(paths: Iterable[str], start: int, stop: int) -> pl.DataFrame:
    """A range of buckets from RAW files. It is copied file by file, since a mapped file counts as memory in use."""
    copies = []
    for table in map(mapped, paths):
        first, end = _rows_of(table, start, stop - 1)
        batches = table[first:end].to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]
        copies.append(pa.concat_batches(batches))
    return pl.DataFrame(pa.concat_batches(copies) if copies[1:] else copies[0])


def read_buckets(path: str, buckets: pl.Series) -> pl.DataFrame:
    """Some single buckets from a RAW file."""
    table, wanted = mapped(path), buckets.unique().to_numpy()
    firsts, ends = _rows_of(table, wanted, wanted)
    return pl.DataFrame(table.take(spans(firsts, ends - firsts)[1]))


def _rows_of(table: pa.Table, first: ArrayLike, last: ArrayLike) -> tuple[Any, Any]:
    """Where these buckets start and end. Given any other type of number, NumPy would convert the whole column."""
    buckets, first, last = table["bucket"].to_numpy(), np.asarray(first, np.uint16), np.asarray(last, np.uint16)
    return buckets.searchsorted(first), buckets.searchsorted(last, "right")
