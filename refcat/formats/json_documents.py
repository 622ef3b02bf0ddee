"""Cuts a JSON file of any layout into blocks with one record a line: JSON lines, pretty-printed records, arrays of
them, and the envelopes that APIs put around them. Only a record at a time has to fit in memory."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

import numpy as np

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, blocks_of
from refcat.formats.input_files import InputFile
from refcat.formats.json_values import MAX_DEPTH, TOO_DEEP_CAUSE, marks_outside_strings
from refcat.formats.lines import MAX_LINE_BYTES, block_weight, line_blocks
from refcat.formats.streams import open_stream

_ENVELOPE_START = (
    rb'\{\s*"(?:status"\s*:\s*"|(?:items|items-per-page|message|message-type|message-version'
    rb'|facets|total-results|next-cursor|query|meta|results|group_by|data)")'
)
# Where an envelope has its records: Crossref's two members, OpenAlex's and DataCite's.
_CONTENTS = (b'"items"', b'"message"', b'"results"', b'"data"')
_ENVELOPE = re.compile(_ENVELOPE_START)
# An envelope, an array of objects, or an object that goes on in the next line.
_DOCUMENT = re.compile(rb'\s*(?:%b|\[\s*[{\]]|\{(?:[^\n]*[,{\[])?[ \t\r]*\n\s*"[^\n"]*"\s*:)' % _ENVELOPE_START)
_GAP = re.compile(rb"[\s,:]*")
_SCALAR = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[^\s,:"\[\]{}]+')
_READ_BYTES = 1 << 20
_LOOKAHEAD = 1 << 10
_BASE_LEVEL = 8  # deeper than any envelope, so that levels stay positive in a buffer that begins inside one


def split_json(file: InputFile, block_bytes: int) -> Iterator[Block]:
    with open_stream(file.path) as stream:
        if _DOCUMENT.match(stream.peek().removeprefix(codecs.BOM_UTF8)):
            yield from blocks_of(_records(_Cursor(stream)), block_bytes, b"\n", b"\r", block_weight)
        else:
            # A last line that does not begin like a record is not the rest of one.
            yield from (replace(block, may_be_cut=False) for block in line_blocks(stream, block_bytes))


def begins_like_json(head: bytes) -> bool:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))


def _records(cursor: "_Cursor") -> Iterator[tuple[int, bytes]]:
    """Each record, with the line on which it begins."""
    while cursor.next_byte():
        yield from _unwrap(cursor, envelopes=2)


def _unwrap(cursor: "_Cursor", envelopes: int) -> Iterator[tuple[int, bytes]]:
    if cursor.next_byte() == b"[":
        for _ in cursor.members(b"]"):
            yield cursor.line, cursor.take_value()
    elif envelopes and _ENVELOPE.match(cursor.buffer, cursor.position):
        line, is_empty = cursor.line, True
        for _ in cursor.members(b"}"):
            if cursor.take_value() in _CONTENTS:
                is_empty = False
                yield from _unwrap(cursor, envelopes - 1)
            else:
                cursor.take_value()
        if is_empty:
            yield line, b"{}"  # for the parser to reject
    else:
        yield cursor.line, cursor.take_value()


class _Cursor:
    """A position in a stream of JSON. It finds where values end, and leaves it to the parser to check them."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.buffer = stream.read(_READ_BYTES).removeprefix(codecs.BOM_UTF8)
        self.brackets, self.levels, self.too_deep_at = _scan(self.buffer)
        self.position = 0
        self.line = 1

    def next_byte(self) -> bytes:
        """Move to the next value or closing bracket, and give its first byte. Empty at the end of the file."""
        while True:
            gap = _GAP.match(self.buffer, self.position)
            assert gap
            self._advance(gap.end())
            if len(self.buffer) - self.position >= _LOOKAHEAD or not self._read_more():
                return self.buffer[self.position : self.position + 1]

    def members(self, closer: bytes) -> Iterator[None]:
        """Enter the array or object here, and stop at each of its members."""
        self._advance(self.position + 1)
        while self.next_byte() != closer:
            yield
        self._advance(self.position + 1)

    def take_value(self) -> bytes:
        if self.next_byte() in (b"]", b"}"):
            raise RefcatError(f"line {self.line}: not JSON: a bracket closes that was never opened")
        while (end := self._value_end()) is None or end - self.position > MAX_LINE_BYTES:
            if len(self.buffer) - self.position > MAX_LINE_BYTES:
                raise RefcatError(f"line {self.line}: the record here is longer than {MAX_LINE_BYTES >> 20} MiB")
            if self.too_deep_at >= self.position:
                raise RefcatError(f"line {self.line}: the record here is {TOO_DEEP_CAUSE}")
            if not self._read_more():
                raise RefcatError(f"line {self.line}: the JSON is truncated or corrupt: what begins here never ends")
        value = self.buffer[self.position : end]
        self._advance(end)
        return value

    def _value_end(self) -> int | None:
        if not self.buffer.startswith((b"{", b"["), self.position):
            scalar = _SCALAR.match(self.buffer, self.position)
            return scalar.end() if scalar else None
        opener = int(self.brackets.searchsorted(self.position))
        closer = self.levels.find(self.levels[opener] - 1, opener) if any(self.levels[opener : opener + 1]) else -1
        return int(self.brackets[closer]) + 1 if closer >= 0 else None

    def _advance(self, position: int) -> None:
        self.line += self.buffer.count(b"\n", self.position, position)
        self.position = position

    def _read_more(self) -> bool:
        held = len(self.buffer) - self.position
        if more := self.stream.read(max(_READ_BYTES, min(held, MAX_LINE_BYTES - held))):
            self.buffer, self.position = self.buffer[self.position :] + more, 0
            self.brackets, self.levels, self.too_deep_at = _scan(self.buffer)
        return bool(more)


def _scan(data: bytes) -> tuple[np.ndarray, bytes, int]:
    """Where the brackets outside strings are, the level after each, and the last of them that is too deep, or -1."""
    positions, marks = marks_outside_strings(data, b"[]{}")
    depths = np.cumsum((marks & 2).astype(np.int8) - 1, dtype=np.int32)  # `[` and `{` have this bit, `]` and `}` not
    too_deep = positions[depths > MAX_DEPTH + _BASE_LEVEL].max(initial=-1)
    return positions, (depths + _BASE_LEVEL).clip(0, 255).astype(np.uint8).tobytes(), int(too_deep)
