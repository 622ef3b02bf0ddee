"""Opens a plain, gzip or zstd file, and cuts it into blocks of whole lines."""

import codecs
import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa
from isal import igzip, isal_zlib

from refcat.errors import RefcatError
from refcat.inputs import InputFile
from refcat.sources.source import Block

MAX_LINE_BYTES = 64 << 20
# A longer line is replaced by this one, which no format reads, so that parsers reject it with its number.
OVERLONG = b"\x00overlong"
OVERLONG_CAUSE = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
_MAX_SKIPPED_BYTES = 8 * MAX_LINE_BYTES


@contextlib.contextmanager
def open_stream(path: str) -> Iterator[io.BufferedReader]:
    """The file's decompressed bytes. A truncated or corrupt archive raises RefcatError when it is read."""
    with Path(path).open("rb", 1 << 16) as file:
        magic = file.peek(4)[:4]
        try:
            if magic[:2] == b"\x1f\x8b":
                yield io.BufferedReader(igzip.IGzipFile(fileobj=file), 1 << 16)  # type: ignore[type-var]
            elif magic == b"\x28\xb5\x2f\xfd" or magic[1:] == b"\x2a\x4d\x18":
                yield io.BufferedReader(pa.input_stream(path, compression="zstd"), 1 << 16)
            else:
                yield file
        except (OSError, EOFError, isal_zlib.error) as error:
            raise RefcatError(f"the file is truncated or corrupt ({error})") from None


def split_lines(file: InputFile, block_bytes: int) -> Iterator[Block]:
    with open_stream(file.path) as stream:
        yield from line_blocks(stream, block_bytes)


def line_blocks(stream: IO[bytes], block_bytes: int, member: str = "") -> Iterator[Block]:
    line = 1
    while data := stream.read(min(block_bytes, MAX_LINE_BYTES)):
        if line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
        last_line_start = data.rfind(b"\n") + 1
        if last_line_start < len(data):
            room = MAX_LINE_BYTES + 1 - (len(data) - last_line_start)
            rest = stream.readline(room)
            if len(rest) == room and not rest.endswith(b"\n"):
                _skip_line(stream, line + data.count(b"\n"))
                data, rest = data[:last_line_start], OVERLONG + b"\n"
            data += rest
        yield Block(data, line, member)
        line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def _skip_line(stream: IO[bytes], line: int) -> None:
    for _ in range(_MAX_SKIPPED_BYTES >> 20):
        piece = stream.readline(1 << 20)
        if not piece or piece.endswith(b"\n"):
            return
    raise RefcatError(f"line {line}: {OVERLONG_CAUSE}, and no end of it is in sight")


def text_lines(data: bytes) -> pl.DataFrame:
    """A block's lines as `text`, with their number as `line`. Bytes that are not UTF-8 become U+FFFD."""
    lines = pl.Series("text", [data.decode(errors="replace")]).str.split("\n").explode().str.strip_suffix("\r")
    return lines.to_frame().with_row_index("line", 1)
