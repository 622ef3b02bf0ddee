"""Intermediate files: what they hold, how they are bucketed, and whether they are still whole."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
import pyarrow as pa
from isal import isal_zlib

from refcat.engine.packing import Packing, mapped, read_buckets, read_range, write_rows
from refcat.storage import stable_bucket

BUCKETS = 1 << 16
ROW_GROUPS = 64
MIN_ROW_GROUP = 4096

# The bucket of a row whose `key` is a 64-bit hash.
KEY_BUCKET = (pl.col("key") // (1 << 48)).cast(pl.UInt16).alias("bucket")


@dataclass(frozen=True)
class Table:
    """What one stage hands to another. Each is declared once, beside the code that writes it."""

    name: str
    # Without `bucket`. Files that are not Parquet have none.
    schema: pl.Schema = field(default_factory=pl.Schema, compare=False)
    packing: Packing = Packing.COMPACT
    # Its parts only carry rows from one step of a stage to the next, and are removed when the stage is done.
    is_transient: bool = False

    @property
    def identity(self) -> str:
        return f"{self.name} {self.schema}"

    @staticmethod
    def transient(name: str, schema: pl.Schema | None = None, packing: Packing = Packing.RAW) -> "Table":
        return Table(name, schema or pl.Schema(), packing, is_transient=True)

    def empty(self) -> pl.DataFrame:
        return self.schema.to_frame()

    def like(self, frame: pl.DataFrame) -> "Table":
        """For code that only moves rows, whatever their columns."""
        return replace(self, schema=frame.drop("bucket", strict=False).schema)

    def checked(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame with its columns in the declared order. Other columns or types are a fault in the caller."""
        wanted = {**self.schema, **({"bucket": pl.UInt16()} if "bucket" in frame.columns else {})}
        if (given := dict(frame.schema)) != wanted:
            odd = [name for name in wanted | given if wanted.get(name) != given.get(name)]
            faults = ", ".join(f"{name} is {given.get(name)} and not {wanted.get(name)}" for name in odd)
            raise TypeError(f"the table {self.name} is not as declared: {faults}")
        return frame.select(list(wanted))


@dataclass(frozen=True)
class Part:
    """One finished file. If it has a `bucket` column, it is sorted by that, and holds buckets `start` to `stop`."""

    path: str
    rows: int
    weight: int  # bytes in memory
    start: int
    stop: int
    size: int
    crc: int
    changed_ns: int
    chunk: str = ""  # the name of the chunk of references that it is about, if it is about just one
    is_transient: bool = False
    former_name: str = ""  # its `identity` in the cache, where `path` leads elsewhere, as to a snapshot's copy

    @property
    def identity(self) -> str:
        """The unit that wrote it and its name there, which hold wherever the data directory is."""
        return self.former_name or "/".join(self.path.rsplit("/", 2)[1:])

    @property
    def unit(self) -> str:
        return self.identity.partition("/")[0]

    @property
    def is_raw(self) -> bool:
        return self.identity.endswith(Packing.RAW.suffix)

    def intact(self) -> bool:
        try:
            stat = Path(self.path).stat()
            return stat.st_size == self.size and (stat.st_ctime_ns == self.changed_ns or crc(self.path) == self.crc)
        except OSError:
            return False

    def discard(self) -> None:
        """For a damaged file whose size and times look right, which no run would else replace."""
        with contextlib.suppress(FileNotFoundError):
            if self.former_name:  # a snapshot keeps its files. A new change time has the checksum looked at
                stat = Path(self.path).stat()
                os.utime(self.path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
            else:
                Path(self.path).unlink()

    def scan(self) -> pl.LazyFrame:
        return scan([self])

    def read(self, *columns: str) -> pl.DataFrame:
        if self.is_raw:
            rows = mapped(self.path)
            return pl.DataFrame(rows.select(columns) if columns else rows)
        return _collect(self.scan(), columns)


def scan(parts: Sequence[Part], schema: pl.Schema | None = None) -> pl.LazyFrame:
    """The rows of the parts, in order. `schema` shapes the result where there may be no part."""
    paths = [part.path for part in parts]
    if paths and parts[0].is_raw:
        return pl.DataFrame(pa.concat_tables(map(mapped, paths))).lazy()
    return pl.scan_parquet(paths, glob=False, hive_partitioning=False) if paths else pl.LazyFrame(schema=schema)


def _collect(rows: pl.LazyFrame, columns: Sequence[str]) -> pl.DataFrame:
    """In one piece of memory. Picking rows from a frame with a piece for each row group is 25 times as slow."""
    return rows.select(columns or pl.all()).collect().rechunk()


def crc(path: str | Path) -> int:
    checksum = 0
    with Path(path).open("rb") as file:
        while block := file.read(1 << 20):
            checksum = isal_zlib.crc32(block, checksum)
    return checksum


@dataclass(frozen=True)
class Partition:
    """A range of buckets across the parts that hold some of it: what one worker takes into memory."""

    parts: tuple[Part, ...]
    start: int
    stop: int

    def scan(self, schema: pl.Schema | None = None) -> pl.LazyFrame:
        if not self.parts:
            return pl.LazyFrame(schema={**(schema or {}), "bucket": pl.UInt16})
        if self.parts[0].is_raw:
            return self.read().lazy()
        if all(self.start <= part.start and part.stop <= self.stop for part in self.parts):
            return scan(self.parts)
        return scan(self.parts).filter(pl.col("bucket").is_between(self.start, self.stop - 1))

    def read(self, *columns: str) -> pl.DataFrame:
        if self.parts and self.parts[0].is_raw:
            return read_range((part.path for part in self.parts), self.start, self.stop).select(columns or pl.all())
        return _collect(self.scan(), columns)


@dataclass
class Product:
    """What a unit of work, or a whole stage, made: named lists of parts, counts that add up, and small notes."""

    parts: dict[str, list[Part]] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    notes: dict[str, Any] = field(default_factory=dict)

    def __getitem__(self, table: Table) -> list[Part]:
        return self.parts.get(table.name, [])

    def __setitem__(self, table: Table, parts: list[Part]) -> None:
        self.parts[table.name] = parts

    def only(self, *tables: Table) -> "Product":
        """With the counts and notes, and no other parts."""
        return Product({table.name: self[table] for table in tables}, self.counts, self.notes)

    def lasting(self) -> "Product":
        """Without the transient tables."""
        kept = {name: parts for name, parts in self.parts.items() if not any(part.is_transient for part in parts)}
        return Product(kept, self.counts, self.notes)

    def all_parts(self) -> list[Part]:
        return [part for parts in self.parts.values() for part in parts]

    def intact(self) -> bool:
        return all(part.intact() for part in self.all_parts())

    @staticmethod
    def gather(products: Iterable["Product"]) -> "Product":
        whole = Product()
        for product in products:
            for name, parts in product.parts.items():
                whole.parts.setdefault(name, []).extend(parts)
            whole.counts.update(product.counts)
            whole.notes.update(product.notes)
        return whole


class Output:
    """Where a unit of work writes. Nothing in it counts until the unit returns."""

    def __init__(self, folder: Path, unit: str, chunk: str = "") -> None:
        self.folder = folder
        self.unit = unit
        self.chunk = chunk
        self.product = Product()
        self.counts = self.product.counts
        self.notes = self.product.notes

    def write(self, table: Table, frame: pl.DataFrame) -> None:
        self._write_part(table, frame, None, row_group=None)

    def write_bucketed(self, table: Table, frame: pl.DataFrame, within: Partition | None = None) -> None:
        """Write rows in order of their `bucket`, so that a reader of some buckets can skip the other row groups."""
        self._write_part(table, in_bucket_order(frame), within, max(frame.height // ROW_GROUPS + 1, MIN_ROW_GROUP))

    def write_bytes(
        self, table: Table, data: bytes | memoryview, suffix: str, rows: int = 0, within: Partition | None = None
    ) -> None:
        path = self.path(table, suffix)
        path.write_bytes(data)
        self.add(table, path, rows, within=within)

    def path(self, table: Table, suffix: str) -> Path:
        """Where the caller may write a file itself, which it then passes to `add`."""
        return self.folder / f"{table.name}-{len(self.product[table])}{suffix}"

    def add(self, table: Table, path: Path, rows: int = 0, weight: int = 0, within: Partition | None = None) -> None:
        stat = path.stat()
        start, stop = (within.start, within.stop) if within else (0, BUCKETS)
        size = stat.st_size
        checks = size, crc(path), stat.st_ctime_ns
        part = Part(str(path), rows, weight or size, start, stop, *checks, self.chunk, table.is_transient)
        self.product.parts.setdefault(table.name, []).append(part)

    def _write_part(self, table: Table, frame: pl.DataFrame, within: Partition | None, row_group: int | None) -> None:
        frame = table.checked(frame)
        write_rows(path := self.path(table, table.packing.suffix), frame, table.packing, row_group)
        self.add(table, path, frame.height, weight(frame), within)


def in_bucket_order(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows of one bucket keep their order. NumPy sorts 16-bit numbers several times as fast as Polars."""
    if frame["bucket"].is_sorted():
        return frame
    return frame.rechunk()[np.argsort(frame["bucket"].to_numpy(), kind="stable")]


def weight(frame: pl.DataFrame) -> int:
    # Polars' estimate leaves out the 16 bytes that every string costs.
    return int(frame.estimated_size()) + 16 * frame.height * frame.dtypes.count(pl.String())


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy with only its own text. A few rows that were picked from a large frame keep all of that one's alive."""
    return pl.DataFrame(frame.to_arrow(compat_level=pl.CompatLevel.oldest()))


class _HasRows(Protocol):
    @property
    def rows(self) -> int: ...


def total_rows(parts: Iterable[_HasRows]) -> int:
    return sum(part.rows for part in parts)


def holding(parts: Iterable[Part], buckets: pl.Series) -> list[Part]:
    return [part for part in parts if buckets.is_between(part.start, part.stop - 1).any()]


def stable_buckets(values: Iterable[str | None]) -> pl.Series:
    return pl.select(stable_bucket(pl.lit(pl.Series(values, dtype=pl.String).drop_nulls()))).to_series()


def rows_in(parts: Sequence[Part], buckets: pl.Series, wanted: pl.Expr, *columns: str) -> pl.DataFrame:
    """A few rows of these buckets. Other parts are not opened, and other row groups are not read."""
    found, shown = [], columns or pl.exclude("bucket")
    for part in holding(parts, buckets):
        own = buckets.filter(buckets.is_between(part.start, part.stop - 1))
        found.append(_scan_buckets(part, own).filter(wanted).select(shown).collect())
    return pl.concat(found or [parts[0].scan().head(0).select(shown).collect()])


def _scan_buckets(part: Part, buckets: pl.Series) -> pl.LazyFrame:
    if part.is_raw:
        return read_buckets(part.path, buckets).lazy()
    return part.scan().filter(pl.col("bucket").is_in(buckets.implode()))


def rows_with(parts: Sequence[Part], key: pl.Expr, values: pl.Series, *columns: str) -> pl.DataFrame:
    """The rows whose key is among the values, from parts that have the `stable_bucket` of that key."""
    return rows_in(parts, stable_buckets(values), key.is_in(values.cast(pl.String).drop_nulls().implode()), *columns)
