"""Opens a plain, gzip or zstd file, and cuts it into blocks of whole lines."""

import codecs
import contextlib
import io
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import polars as pl
import pyarrow as pa
from isal import igzip, isal_zlib

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.inputs import InputFile

MAX_LINE_BYTES = 64 << 20
# A longer line is replaced by this one, which no format reads, so that parsers reject it with its number.
OVERLONG = b"\x00overlong"
OVERLONG_CAUSE = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
_MAX_SKIPPED_BYTES = 8 * MAX_LINE_BYTES

_PEEK_BYTES = 1 << 16
_PIECE_BYTES = 1 << 20
# A row costs memory however short its line was, so a line counts for at least this much of a block.
_LEAST_LINE_BYTES = 128

_NOT_TEXT = {
    rb"\xff\xfe|\xfe\xff": "the file is in UTF-16: save it as UTF-8",
    rb"PK\x03\x04": "the file is a zip archive: unpack it first",
    rb"\xfd7zXZ|BZh[1-9]1AY|7z\xbc\xaf": "the file is compressed with xz, bzip2 or 7-Zip: use gzip, zstd or neither",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd": "the file is compressed twice: unpack it once",
    rb"[ -~][^\n\r\0]*+\r[^\n\0]++\Z": "the file's lines end in CR alone: save it with LF or CRLF",
}


@contextlib.contextmanager
def open_stream(path: str) -> Iterator["io.BufferedReader[Any]"]:
    """The file's decompressed bytes. A truncated or corrupt archive raises RefcatError when it is read."""
    with io.BufferedReader(io.FileIO(path), _PEEK_BYTES) as file:
        magic = file.peek(4)[:4]
        try:
            if magic[:2] == b"\x1f\x8b":
                yield io.BufferedReader(igzip.IGzipFile(fileobj=file), _PEEK_BYTES)
            elif magic == b"\x28\xb5\x2f\xfd" or magic[1:] == b"\x2a\x4d\x18":
                yield io.BufferedReader(pa.input_stream(path, compression="zstd"), _PEEK_BYTES)
            else:
                yield file
        except (OSError, EOFError, isal_zlib.error) as error:  # type: ignore[misc]
            if getattr(error, "errno", None):  # the system's fault, not the file's
                raise
            raise RefcatError(f"the file is truncated or corrupt ({error})") from None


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
    for magic, advice in _NOT_TEXT.items():
        if re.match(magic, head):
            raise RefcatError(advice)


def text_lines(data: bytes) -> pl.DataFrame:
    """A block's lines as `text`, with their number as `line`. Bytes that are not UTF-8 become U+FFFD."""
    lines = pl.Series("text", [data.decode(errors="replace")]).str.split("\n").explode().str.strip_suffix("\r")
    return lines.to_frame().with_row_index("line", 1)
