"""Reads a few rows of a snapshot at a time, from just the row groups that can hold them."""

import contextlib
import io
import re
import struct
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from refcat.engine.fingerprint import fingerprint
from refcat.engine.keys import BUCKETS, by_text
from refcat.engine.storage import weight
from refcat.schema import conform
from refcat.snapshot.manifest import PublishedPart, Snapshot, damage_error, file_fault

CACHE_BYTES = 128 << 20  # the size of the cache of decoded row groups
_OPEN_FILES = 128
_MANY_VALUES = 2000
_BLOCK_BYTES = 4 << 20
_READ_ERRORS = (OSError, ValueError, pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException)


class _OpenPart:
    def __init__(self, path: str) -> None:
        self.file = pq.ParquetFile(path, pre_buffer=False)
        metadata = self.file.metadata
        bucket = [metadata.schema.column(number).path for number in range(metadata.num_columns)].index("bucket")
        ranges = (metadata.row_group(number).column(bucket).statistics for number in range(metadata.num_row_groups))
        bounds = [(known.min, known.max) if known and known.has_min_max else (0, BUCKETS) for known in ranges]
        self.first, self.last = np.array(bounds, np.int64).reshape(-1, 2).T
        self.names = set(self.file.schema_arrow.names)

    def groups_holding(self, buckets: np.ndarray) -> list[int]:
        return np.flatnonzero(buckets.searchsorted(self.first) < buckets.searchsorted(self.last, "right")).tolist()


class SnapshotReader:
    """Caches open files and decoded row groups between look-ups. Threads may share a reader."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._parts: dict[str, list[PublishedPart]] = {}
        self._open: OrderedDict[str, _OpenPart] = OrderedDict()
        self._decoded: OrderedDict[tuple[object, ...], tuple[pl.DataFrame, int]] = OrderedDict()
        self._decoded_bytes = 0
        self._lock = threading.Lock()

    def parts(self, folder: str) -> list[PublishedPart]:
        if folder not in self._parts:
            self._parts[folder] = cast("list[PublishedPart]", self.snapshot.parts(folder))
        return self._parts[folder]

    def verify_once(self, folder: str, notes_dir: Path) -> None:
        """The files of a copied snapshot are checksummed at every use. This notes that they were, until one changes."""
        with contextlib.suppress(OSError):  # a missing file is named when it is read
            parts = self.parts(folder)
            changed = [Path(part.path).stat().st_ctime_ns for part in parts]
            note = notes_dir / f"verified-{fingerprint(self.snapshot.path, folder, changed)}"
            if not note.exists():
                for part in parts:
                    part.verify()
                note.touch()
            self._parts[folder] = [replace(part, changed_ns=ns) for part, ns in zip(parts, changed, strict=True)]

    def rows(self, folder: str, schema: pl.Schema, key: pl.Expr, values: Iterable[str | None]) -> pl.DataFrame:
        """The rows whose `key`, by which the folder is bucketed, is among the values.

        A column of `schema` that the snapshot's format lacks is null.
        """
        wanted = pl.Series(values if isinstance(values, pl.Series) else list(values), dtype=pl.String).drop_nulls()
        buckets = buckets_of(wanted)
        is_wanted, found = key.is_in(wanted.implode()), []
        for part in self.parts(folder):
            if part.rows and buckets.searchsorted(part.start) < buckets.searchsorted(part.stop):
                with self._lock, self.reading(part):
                    opened = self._file(part)
                    if len(wanted) > _MANY_VALUES:  # then nearly every row group is needed, and none is worth keeping
                        rows = part.read(*(name for name in schema if name in opened.names))
                        found.append(conform(rows.filter(is_wanted), schema))
                    elif groups := [self._row_group(part, opened, n, schema) for n in opened.groups_holding(buckets)]:
                        found.append(pl.concat(groups, rechunk=False).filter(is_wanted))
        return pl.concat(found, rechunk=True) if found else schema.to_frame()

    def lines(self, part: PublishedPart, containing: Sequence[str] = ()) -> Iterator[pl.Series]:
        """Yield the lines of a biblioref/ file in blocks: all of them, or those that contain any of these texts."""
        part.verify()
        with self.reading(part), io.BufferedReader(pa.input_stream(part.path)) as stream:
            while block := stream.read(_BLOCK_BYTES):
                block += stream.readline()
                lines = _lines_with(block, containing) if containing else block.splitlines()
                yield pl.Series("line", lines, pl.Binary).cast(pl.String)

    @contextlib.contextmanager
    def reading(self, part: PublishedPart) -> Iterator[None]:
        try:
            yield
        except _READ_ERRORS as error:
            name = "/".join(part.path.split("/")[-2:])
            fault = file_fault(self.snapshot.path, name, part.size, part.sha256)
            raise damage_error(self.snapshot.path, fault or f"{name} can't be read: {error}") from None

    def _file(self, part: PublishedPart) -> _OpenPart:
        if part.path not in self._open:
            part.verify()
            self._open[part.path] = _OpenPart(part.path)
        self._open.move_to_end(part.path)
        if len(self._open) > _OPEN_FILES:
            self._open.popitem(last=False)[1].file.close()
        return self._open[part.path]

    def _row_group(self, part: PublishedPart, opened: _OpenPart, number: int, schema: pl.Schema) -> pl.DataFrame:
        key = (part.path, number, *schema)
        if key not in self._decoded:
            present = [name for name in schema if name in opened.names]
            frame = pl.DataFrame(opened.file.read_row_group(number, present, use_threads=False))
            if len(present) < len(schema):
                frame = conform(frame, schema)
            self._decoded[key] = frame, weight(frame)
            self._decoded_bytes += self._decoded[key][1]
        self._decoded.move_to_end(key)
        while self._decoded_bytes > CACHE_BYTES and len(self._decoded) > 1:
            self._decoded_bytes -= self._decoded.popitem(last=False)[1][1]
        return self._decoded[key][0]


def _lines_with(block: bytes, texts: Sequence[str]) -> list[bytes]:
    hits = (hit.start() for text in texts for hit in re.finditer(re.escape(text.encode()), block))
    return [
        block[start : block.index(b"\n", start)] for start in sorted({block.rfind(b"\n", 0, hit) + 1 for hit in hits})
    ]


def buckets_of(values: Sequence[str] | pl.Series) -> np.ndarray:
    """The values' `stable_bucket`s, sorted. A few values are hashed in Python, since a Polars query starts slowly."""
    if len(values) > _MANY_VALUES:
        return np.sort(by_text().buckets(pl.Series(values)).to_numpy()).astype(np.int64)
    buckets = []
    for data in map(str.encode, values):
        mixed = len(data)
        for word in struct.unpack("<8I", data[-32:].rjust(32)):
            mixed = (mixed + word) * 0x9E3779B97F4A7C15 % (1 << 64)
        buckets.append(mixed >> 48)
    return np.array(sorted(buckets), np.int64)
