"""Cuts a file into blocks of whole lines."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.formats.streams import is_compressed, open_stream
from refcat.inputs import InputFile

MAX_LINE_BYTES = 64 << 20
# A longer line is replaced by this one, which no format reads, so that parsers reject it with its number.
OVERLONG = b"\x00overlong"
OVERLONG_CAUSE = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
_MAX_SKIPPED_BYTES = 8 * MAX_LINE_BYTES

_PIECE_BYTES = 1 << 20
# A row costs memory however short its line was, so a line counts for at least this much of a block.
_LEAST_LINE_BYTES = 128

_NOT_TEXT = {
    rb"\xff\xfe|\xfe\xff": "the file is in UTF-16: save it as UTF-8",
    rb"7z\xbc\xaf|Rar!\x1a": "the file is a 7-Zip or RAR archive: unpack it first",
    rb"[ -~][^\n\r\0]*+\r[^\n\0]++\Z": "the file's lines end in CR alone: save it with LF or CRLF",
}


def split_lines(file: InputFile, block_bytes: int) -> Iterator[Block]:
    with open_stream(file.path) as stream:
        yield from line_blocks(stream, block_bytes)


def line_blocks(stream: IO[bytes], block_bytes: int, member: str = "") -> Iterator[Block]:
    pieces: list[bytes] = []
    first_line, size = 1, 0
    for piece, lines, next_line in _pieces(stream, min(block_bytes, _PIECE_BYTES)):
        pieces.append(piece)
        size += max(len(piece), lines * _LEAST_LINE_BYTES)
        if size >= block_bytes:
            data, pieces = b"".join(pieces), []
            yield Block(data, first_line, member)
            first_line, size = next_line, 0
    if pieces:
        yield Block(b"".join(pieces), first_line, member)


def _pieces(stream: IO[bytes], size: int) -> Iterator[tuple[bytes, int, int]]:
    """Some whole lines at a time, how many they are, and the number of the next."""
    line = 1
    while data := stream.read(size):
        if not data.endswith(b"\n"):
            data = _with_last_line_whole(data, stream, line)
        if line == 1:
            _refuse_other_encodings(data)
            data = data.removeprefix(codecs.BOM_UTF8)
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        line += lines
        yield data, lines, line


def _with_last_line_whole(data: bytes, stream: IO[bytes], first_line: int) -> bytes:
    start = data.rfind(b"\n") + 1
    room = MAX_LINE_BYTES + 1 - (len(data) - start)
    rest = stream.readline(room)
    if len(rest) < room or rest.endswith(b"\n"):
        return data + rest
    for _ in range(_MAX_SKIPPED_BYTES // _PIECE_BYTES):
        rest = stream.readline(_PIECE_BYTES)
        if not rest or rest.endswith(b"\n"):
            return data[:start] + OVERLONG + b"\n"
    line = first_line + data.count(b"\n")
    raise RefcatError(f"line {line}: {OVERLONG_CAUSE}, and no end of it is in sight")


def _refuse_other_encodings(head: bytes) -> None:
    if is_compressed(head):
        raise RefcatError("the file is compressed twice: unpack it once")
    for magic, advice in _NOT_TEXT.items():
        if re.match(magic, head):
            raise RefcatError(advice)


def text_lines(data: bytes) -> pl.DataFrame:
    """A block's lines as `text`, with their number as `line`. Bytes that are not UTF-8 become U+FFFD."""
    lines = pl.Series("text", [data.decode(errors="replace")]).str.split("\n").explode().str.strip_suffix("\r")
    return lines.to_frame().with_row_index("line", 1)
