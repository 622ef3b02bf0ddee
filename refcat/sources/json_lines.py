"""Parses a block of JSON lines into a frame: in bulk where the lines fit the schema, and one by one where not."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import polars as pl
import pyarrow as pa
import pyarrow.json

from refcat.sources.lines import OVERLONG, OVERLONG_CAUSE
from refcat.sources.source import Rejection

MAX_DEPTH = 1024  # orjson's own limit
TOO_DEEP_CAUSE = f"nested over {MAX_DEPTH} deep"
_RUN_BYTES = 1 << 20
_MISFITS_PER_RUN = 16
_NOT_STRUCTURE = bytes(set(range(256)) - set(b"[]{}\n"))
_NUMBER = re.compile(r"\d+")
_NAME_FIELDS = ("name", "raw_name", "surname", "family", "value", "key")

TEXT = pa.string()
TEXTS = pa.list_(TEXT)
INTEGER = pa.int64()


def struct(*texts: str, **others: pa.DataType) -> pa.StructType:
    """An object whose positional fields are strings."""
    return pa.struct({**dict.fromkeys(texts, TEXT), **others})


@dataclass
class JsonLines:
    rows: pl.DataFrame  # the schema's fields, and `line`: from 1, within the block
    lines: int  # that are not blank
    rejections: list[Rejection]
    data: bytes = field(repr=False)

    def require(self, condition: pl.Expr, cause: str) -> None:
        """Reject the rows that do not meet the condition."""
        failing = self.rows.filter(~condition.fill_null(False))["line"]
        if len(failing):
            lines = self.data.split(b"\n")
            self.rejections += [Rejection(line, cause, _excerpt(lines[line - 1])) for line in failing]
            self.rows = self.rows.filter(condition)


def read_json_lines(data: bytes, shape: pa.StructType) -> JsonLines:
    reader = _Reader(data, shape)
    first = 0
    while first < len(reader.numbers):
        stop = max(int(np.searchsorted(reader.ends, reader.starts[first] + _RUN_BYTES)), first + 1)
        reader.read_run(first, stop)
        first = stop
    table = pa.concat_tables(reader.tables) if reader.tables else reader.schema.empty_table()
    rejected = [rejection.line for rejection in reader.rejections]
    rows = pl.DataFrame(table).with_columns(line=pl.Series(np.setdiff1d(reader.numbers, rejected, assume_unique=True)))
    return JsonLines(rows, len(reader.numbers), reader.rejections, data)


class _Reader:
    def __init__(self, data: bytes, shape: pa.StructType) -> None:
        self.data = memoryview(data)
        self.shape = shape
        self.schema = pa.schema(shape)
        self.options = pyarrow.json.ParseOptions(explicit_schema=self.schema, unexpected_field_behavior="ignore")
        self.tables: list[pa.Table] = []
        self.rejections: list[Rejection] = []
        octets = np.frombuffer(data, np.uint8)
        ends = np.append(np.flatnonzero(octets == ord("\n")), len(data))
        starts = np.append(0, ends[:-1] + 1)
        filled = ends > starts
        is_object = np.zeros_like(filled)
        is_object[filled] = octets[starts[filled]] == ord("{")
        for position in np.flatnonzero(filled & ~is_object):
            filled[position] = bool(data[starts[position] : ends[position]].strip())
        self.numbers = np.flatnonzero(filled) + 1
        self.starts, self.ends = starts[filled], ends[filled]
        self.suspect = (~is_object | _maybe_too_deep(data))[filled]

    def read_run(self, first: int, stop: int) -> None:
        """Read some lines in bulk, taking out one by one those that pyarrow refuses."""
        for _ in range(_MISFITS_PER_RUN):
            suspects = np.flatnonzero(self.suspect[first:stop])
            misfit = first + int(suspects[0]) if len(suspects) else stop
            while first < misfit and (refused := self._read_bulk(first, misfit)) is not None:
                misfit = refused
            if misfit == stop:
                return
            self._read_singly(misfit, misfit + 1)
            first = misfit + 1
        self._read_singly(first, stop)

    def _read_bulk(self, first: int, stop: int) -> int | None:
        """Read these lines, or else say before which one to try again."""
        piece = self.data[self.starts[first] : self.ends[stop - 1]]
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=len(piece) + 1)
        try:
            table = pyarrow.json.read_json(pa.BufferReader(piece), whole, self.options)
            table.validate(full=True)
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
                rows.append(coerce(_load_object(line), self.shape))
            except ValueError as error:
                self.rejections.append(Rejection(int(self.numbers[position]), str(error), _excerpt(line)))
        self.tables.append(pa.Table.from_pylist(rows, self.schema))


def _maybe_too_deep(data: bytes) -> np.ndarray:
    """For each line, whether its brackets nest past the limit. Those in strings count too, so orjson has the say."""
    marks = np.frombuffer(b"\n" + data.translate(None, _NOT_STRUCTURE), np.uint8)
    newline = marks == ord("\n")
    depth = np.cumsum(np.where(newline, 0, (marks & 2).astype(np.int8) - 1), dtype=np.int32)  # openers have bit 2
    starts = np.flatnonzero(newline)
    return np.maximum.reduceat(depth, starts) - depth[starts] > MAX_DEPTH


def _load_object(line: bytes) -> dict[str, Any]:
    if line == OVERLONG:
        raise ValueError(OVERLONG_CAUSE)
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        too_deep = "depth" in error.msg or "recursion" in error.msg
        raise ValueError(TOO_DEEP_CAUSE if too_deep else f"not JSON: {error.msg}") from None
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    return value


def coerce(value: Any, wanted: pa.DataType) -> Any:
    """A JSON value in the wanted type where the difference is harmless, and otherwise None."""
    if value is None or isinstance(value, bool):
        return None
    if isinstance(wanted, pa.ListType):
        return [coerce(item, wanted.value_type) for item in (value if isinstance(value, list) else [value])]
    if isinstance(value, list):
        return coerce(value[0], wanted) if value and not isinstance(value[0], list) else None
    if isinstance(wanted, pa.StructType):
        if isinstance(value, str):
            value = next(({name: value} for name in _NAME_FIELDS if wanted.get_field_index(name) >= 0), None)
        if not isinstance(value, Mapping):
            return None
        return {member.name: coerce(value[member.name], member.type) for member in wanted if member.name in value}
    if isinstance(value, Mapping):
        value = next((value[name] for name in _NAME_FIELDS if isinstance(value.get(name), str)), None)
    text = str(int(value)) if isinstance(value, float) and value.is_integer() else None if value is None else str(value)
    return text if wanted == TEXT or text is None else _integer(text)


def _integer(text: str) -> int | None:
    """The number in `7`, `2001a` or `12 May 2001`: the longest, since that is the year in a date."""
    digits = max(_NUMBER.findall(text), key=len, default="")
    return int(digits) if 0 < len(digits) < 19 else None


def _excerpt(line: bytes) -> str:
    return "" if line == OVERLONG else line[:1000].decode(errors="replace")
