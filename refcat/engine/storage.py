"""Intermediate tables and their files: how they are declared, written, read and checked for damage."""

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

from refcat.engine.keys import BUCKETS, PartitionKey
from refcat.engine.packing import Packing, mapped, read_buckets, read_range, write_rows

ROW_GROUPS = 64
MIN_ROW_GROUP = 4096


@dataclass(frozen=True)
class Table:
    """What one stage hands to another. Each is declared once, beside the code that writes it."""

    name: str
    # The columns, without `bucket`. A table of other files than Parquet or Arrow has none.
    schema: pl.Schema = field(default_factory=pl.Schema, compare=False)
    packing: Packing = Packing.COMPACT
    # With a key, each part has a `bucket` column and is sorted by it, so that it can be partitioned and joined.
    key: PartitionKey | None = None
    # A transient table only carries rows between the steps of one stage, and is deleted when the stage is done.
    is_transient: bool = False

    @property
    def identity(self) -> str:
        return f"{self.name} {self.schema}"

    @staticmethod
    def transient(
        name: str, schema: pl.Schema | None = None, packing: Packing = Packing.RAW, key: PartitionKey | None = None
    ) -> "Table":
        return Table(name, schema or pl.Schema(), packing, key, is_transient=True)

    def as_transient(self) -> "Table":
        return replace(self, packing=Packing.RAW, is_transient=True)

    def empty(self) -> pl.DataFrame:
        return self.schema.to_frame()

    def like(self, rows: pl.DataFrame) -> "Table":
        """This table with the columns of these rows, for code that only moves rows."""
        return replace(self, schema=rows.drop("bucket", strict=False).schema)

    def in_bucket_order(self, rows: pl.DataFrame, keep_buckets: bool = False) -> pl.DataFrame:
        """Add each row's `bucket`, and sort by it. The rows of one bucket keep their order."""
        if not self.key:
            return rows
        if not (keep_buckets and "bucket" in rows.columns):
            rows = rows.with_columns(self.key.buckets(rows.select(self.key.value).to_series()))
        if rows["bucket"].is_sorted():
            return rows
        # NumPy sorts 16-bit numbers several times as fast as Polars.
        return rows.rechunk()[np.argsort(rows["bucket"].to_numpy(), kind="stable")]

    def checked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with their columns in the declared order. Other columns or types are a fault in the caller."""
        wanted = {**self.schema, **({"bucket": pl.UInt16()} if self.key else {})}
        if (given := dict(rows.schema)) != wanted:
            odd = [name for name in wanted | given if wanted.get(name) != given.get(name)]
            faults = ", ".join(f"{name} is {given.get(name)} and not {wanted.get(name)}" for name in odd)
            raise TypeError(f"the table {self.name} is not as declared: {faults}")
        return rows if list(given) == list(wanted) else rows.select(list(wanted))

    def read_rows(self, parts: Sequence["Part"], keys: pl.Series, *columns: str) -> pl.DataFrame:
        """The rows with these few keys. Only the parts and row groups that can hold them are read."""
        assert self.key
        keys, shown = keys.drop_nulls(), columns or pl.exclude("bucket")
        buckets, found = self.key.buckets(keys), []
        for part in parts:
            if (is_own := buckets.is_between(part.start, part.stop - 1)).any():
                nearby = part.scan_buckets(buckets.filter(is_own).unique())
                found.append(nearby.filter(self.key.value.is_in(keys.filter(is_own).implode())).select(shown).collect())
        return pl.concat(found, rechunk=True) if found else self.empty().select(shown)


@dataclass(frozen=True)
class Part:
    """One finished file of a table. If the table has a key, it holds the buckets from `start` up to `stop`."""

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
    former_name: str = ""  # its `identity` in the cache, if `path` now leads to a snapshot's copy
    key_kind: str = ""  # that of its table's PartitionKey
    is_raw: bool = False  # whether it is packed as Arrow

    @property
    def identity(self) -> str:
        """The unit that wrote it and its name there, which hold wherever the data directory is."""
        return self.former_name or "/".join(self.path.rsplit("/", 2)[1:])

    @property
    def unit(self) -> str:
        return self.identity.partition("/")[0]

    def intact(self) -> bool:
        try:
            stat = Path(self.path).stat()
            return stat.st_size == self.size and (stat.st_ctime_ns == self.changed_ns or crc(self.path) == self.crc)
        except OSError:
            return False

    def discard(self) -> None:
        """For a damaged file whose size and times look right, which no run would otherwise replace."""
        with contextlib.suppress(FileNotFoundError):
            if self.former_name:  # A snapshot keeps its files, but a new change time makes a run verify the checksum.
                stat = Path(self.path).stat()
                os.utime(self.path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
            else:
                Path(self.path).unlink()

    def scan(self) -> pl.LazyFrame:
        return scan([self])

    def scan_buckets(self, buckets: pl.Series) -> pl.LazyFrame:
        if self.is_raw:
            return read_buckets(self.path, buckets).lazy()
        return self.scan().filter(pl.col("bucket").is_in(buckets.implode()))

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
    """The result is contiguous. Gathering rows from one buffer per row group would be 25 times as slow."""
    return rows.select(columns or pl.all()).collect().rechunk()


def crc(path: str | Path) -> int:
    checksum = 0
    with Path(path).open("rb") as file:
        while block := file.read(1 << 20):
            checksum = isal_zlib.crc32(block, checksum)
    return checksum


@dataclass(frozen=True)
class Partition:
    """A range of buckets, with the parts that hold some of it. One worker reads it into memory at once."""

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
        """This product without its other tables."""
        return Product({table.name: self[table] for table in tables}, self.counts, self.notes)

    def lasting(self) -> "Product":
        """This product without its transient tables."""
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

    def write(self, table: Table, rows: pl.DataFrame, within: Part | Partition | None = None) -> None:
        """Write a part. `within` says that the rows stay in that range of buckets, and keep any `bucket` they have."""
        rows = table.checked(table.in_bucket_order(rows, keep_buckets=bool(within)))
        row_group = max(rows.height // ROW_GROUPS + 1, MIN_ROW_GROUP) if table.key else None
        write_rows(path := self.path(table, table.packing.suffix), rows, table.packing, row_group)
        self.add(table, path, rows.height, weight(rows), within)

    def write_bytes(self, table: Table, data: bytes | memoryview, suffix: str, rows: int = 0) -> None:
        path = self.path(table, suffix)
        path.write_bytes(data)
        self.add(table, path, rows)

    def path(self, table: Table, suffix: str) -> Path:
        """Where the caller may write a file itself, which it then passes to `add`."""
        return self.folder / f"{table.name}-{len(self.product[table])}{suffix}"

    def add(
        self, table: Table, path: Path, rows: int = 0, weight: int = 0, within: Part | Partition | None = None
    ) -> None:
        stat = path.stat()
        start, stop = (within.start, within.stop) if within else (0, BUCKETS)
        part = Part(str(path), rows, weight or stat.st_size, start, stop, stat.st_size, crc(path), stat.st_ctime_ns)
        key_kind, is_raw = table.key.kind if table.key else "", path.suffix == Packing.RAW.suffix
        part = replace(part, chunk=self.chunk, is_transient=table.is_transient, key_kind=key_kind, is_raw=is_raw)
        self.product.parts.setdefault(table.name, []).append(part)


def weight(rows: pl.DataFrame) -> int:
    """Bytes in memory. Polars' estimate leaves out the 16 bytes that every string costs."""
    return int(rows.estimated_size()) + 16 * rows.height * rows.dtypes.count(pl.String())


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy with only its own text. A few rows that were taken from a large frame keep all of its text in memory."""
    return pl.DataFrame(rows.to_arrow(compat_level=pl.CompatLevel.oldest()))


class _HasRows(Protocol):
    @property
    def rows(self) -> int: ...


def total_rows(parts: Iterable[_HasRows]) -> int:
    return sum(part.rows for part in parts)
