"""Parses JSON lines into a data frame: in bulk where they fit the schema, and otherwise one by one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.json

from refcat.formats.blocks import Rejection
from refcat.formats.json_values import MAX_DEPTH, MAX_ITEMS, fitter, load_object, why_too_large
from refcat.formats.lines import OVERLONG

_RUN_BYTES = 4 << 20
_BAD_LINES_PER_RUN = 64
_SCAN_BYTES = 1 << 18  # stays in the processor's cache

TEXT = pa.string()
TEXTS = pa.list_(TEXT)
INTEGER = pa.int64()


def struct(*texts: str, **others: pa.DataType) -> pa.StructType:
    """An object whose positional fields are strings."""
    return pa.struct({**dict.fromkeys(texts, TEXT), **others})


@dataclass
class JsonLines:
    rows: pl.DataFrame  # the schema's fields, and `line`: from 1, within the block
    lines: int  # the number of lines that are not blank
    rejections: list[Rejection]
    data: bytes = field(repr=False)

    def require(self, condition: pl.Expr, cause: str) -> None:
        """Reject the rows that do not meet the condition."""
        passes = self.rows.select(condition.fill_null(False)).to_series()
        if not passes.all():
            failing = self.rows["line"].filter(~passes)
            texts = zip(failing, self.texts(failing), strict=True)
            self.rejections += [Rejection(line, cause, _excerpt(text)) for line, text in texts]
            self.rows = self.rows.filter(passes)

    def texts(self, lines: Iterable[int]) -> Iterator[bytes]:
        """The original text of these lines. Their numbers must ascend."""
        start, current = 0, 1
        for line in lines:
            for _ in range(line - current):
                start = self.data.index(b"\n", start) + 1
            current, end = line, self.data.find(b"\n", start)
            yield self.data[start : end if end >= 0 else None]


def read_json_lines(data: bytes, shape: pa.StructType, unread: str = "") -> JsonLines:
    """`unread` names a field of the shape that is not wanted this time, and so is null."""
    if unread:
        lines = read_json_lines(data, pa.struct([each for each in shape if each.name != unread]))
        lines.rows = lines.rows.with_columns(pl.Series(unread, pa.nulls(lines.rows.height, shape.field(unread).type)))
        return lines
    reader = _Reader(data, shape)
    first = 0
    while first < len(reader.numbers):
        stop = max(int(np.searchsorted(reader.ends, reader.starts[first] + _RUN_BYTES)), first + 1)
        reader.read_run(first, stop)
        first = stop
    table = pa.concat_tables(reader.tables) if reader.tables else reader.schema.empty_table()
    rejected = [rejection.line for rejection in reader.rejections]
    rows = pl.DataFrame(table.combine_chunks()).with_columns(
        line=pl.Series(np.setdiff1d(reader.numbers, rejected, assume_unique=True))
    )
    return JsonLines(rows, len(reader.numbers), reader.rejections, data)


class _Reader:
    """pyarrow reads a stream of objects and knows no lines. It is given only lines that begin with `{` and end with
    `}`: no object can span two of those, so if it finds as many objects as lines, each line held one."""

    def __init__(self, data: bytes, shape: pa.StructType) -> None:
        self.data = memoryview(data)
        self.fit = fitter(shape)
        self.schema = pa.schema(shape)
        self.options = pyarrow.json.ParseOptions(explicit_schema=self.schema, unexpected_field_behavior="ignore")
        self.tables: list[pa.Table] = []
        self.rejections: list[Rejection] = []
        starts, ends, openers = _find_lines(data)
        filled, plain = _classify_lines(data, starts, ends)
        for position in np.flatnonzero(plain & (openers > MAX_DEPTH)):
            plain[position] = _is_readable(data[starts[position] : ends[position]])
        for position in np.flatnonzero(plain & (ends - starts > MAX_ITEMS)):
            plain[position] = not why_too_large(data[starts[position] : ends[position]])
        self.numbers = np.flatnonzero(filled) + 1
        self.starts, self.ends, self.suspect = starts[filled], ends[filled], ~plain[filled]

    def read_run(self, first: int, stop: int) -> None:
        """Read some lines in bulk, taking out one by one those that pyarrow refuses."""
        for _ in range(_BAD_LINES_PER_RUN):
            suspects = np.flatnonzero(self.suspect[first:stop])
            bad_line = first + int(suspects[0]) if len(suspects) else stop
            while first < bad_line and (refused := self._read_bulk(first, bad_line)) is not None:
                bad_line = refused
            if bad_line == stop:
                return
            self._read_singly(bad_line, bad_line + 1)
            first = bad_line + 1
        self._read_singly(first, stop)

    def _read_bulk(self, first: int, stop: int) -> int | None:
        """Read these lines with pyarrow. If it refuses them, return the line before which to try again."""
        run = pa.py_buffer(self.data[self.starts[first] : self.ends[stop - 1]])
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(run) + 1)
        try:
            _check_utf8(run)
            table = pyarrow.json.read_json(pa.BufferReader(run), whole, self.options)
            table.validate(full=True)  # for an escape that is half a surrogate pair
        except pa.ArrowInvalid as error:
            row = re.search(r"in row (\d+)", str(error))
            return min(first + int(row[1]), stop - 1) if row else (first + stop) // 2
        if table.num_rows != stop - first:
            return (first + stop) // 2
        self.tables.append(table)
        return None

    def _read_singly(self, first: int, stop: int) -> None:
        rows = []
        for position in range(first, stop):
            line = bytes(self.data[self.starts[position] : self.ends[position]])
            try:
                rows.append(self.fit(load_object(line)))
            except ValueError as error:
                self.rejections.append(Rejection(int(self.numbers[position]), str(error), _excerpt(line)))
        if rows:
            self.tables.append(pa.Table.from_pylist(rows, self.schema))


def _find_lines(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each line starts and ends, and how many brackets open in it, which is the deepest that it can nest."""
    octets = np.frombuffer(data, np.uint8)
    ends, opened_before, opened = [], [], 0
    for start in range(0, len(data), _SCAN_BYTES):
        window = octets[start : start + _SCAN_BYTES]
        newlines, openers = np.flatnonzero(window == ord("\n")), np.flatnonzero(window | 0x20 == ord("{"))  # or [
        ends.append(start + newlines)
        opened_before.append(opened + openers.searchsorted(newlines))
        opened += len(openers)
    all_ends = np.concatenate([*ends, [len(data)]])
    return np.append(0, all_ends[:-1] + 1), all_ends, np.diff(np.concatenate([[0], *opened_before, [opened]]))


def _classify_lines(data: bytes, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which lines are not blank, and which have the braces of an object around them."""
    octets = np.frombuffer(data, np.uint8)
    filled = ends > starts
    last = ends[filled] - 1
    last -= octets[last] == ord("\r")
    plain = np.zeros_like(filled)
    plain[filled] = (octets[starts[filled]] == ord("{")) & (octets[last] == ord("}"))
    for position in np.flatnonzero(filled & ~plain):
        line = data[starts[position] : ends[position]].strip(b" \t\r")
        filled[position], plain[position] = bool(line), line.startswith(b"{") and line.endswith(b"}")
    return filled, plain


def _is_readable(line: bytes) -> bool:
    try:
        load_object(line)
    except ValueError:
        return False
    return True


def _check_utf8(run: pa.Buffer) -> None:
    """pyarrow checks only the fields that it keeps."""
    offsets = pa.py_buffer(np.array([0, len(run)], np.int64))
    pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, run]).validate(full=True)


def _excerpt(line: bytes) -> str:
    return "" if line == OVERLONG else line[:1000].decode(errors="replace")
