"""Cuts a file into blocks of whole lines."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.streams import is_compressed, open_stream

MAX_LINE_BYTES = 64 << 20
# A longer line is replaced by this one, which no format reads, so that parsers reject it with its number.
OVERLONG = b"\x00overlong"
OVERLONG_CAUSE = f"the line is longer than {MAX_LINE_BYTES >> 20} MiB"
CUT_OFF = "the file is truncated or corrupt: it ends in the middle of this line"
_MAX_SKIPPED_BYTES = 8 * MAX_LINE_BYTES

_READ_BYTES = 1 << 20
# A parsed `{}` costs far more memory than its two bytes, so each line and each comma weighs at least this much.
_LEAST_LINE_BYTES, _LEAST_ITEM_BYTES = 128, 16
# Where a JSON object begins: a line's start, or the last column of a line of Open Library's or of CDXJ.
_JSON_START = re.compile(rb'^\s*\{|(?<=[\t ])\{(?="|$)')

_NOT_TEXT = {
    rb"\xff\xfe|\xfe\xff": "the file is in UTF-16: save it as UTF-8",
    rb"7z\xbc\xaf|Rar!\x1a": "the file is a 7-Zip or RAR archive: unpack it first",
    rb"[ -~][^\n\r\0]*+\r[^\n\0]++\Z": "the file's lines end in CR alone: save it with LF or CRLF",
}


def split_lines(file: InputFile, block_bytes: int) -> Iterator[Block]:
    with open_stream(file.path) as stream:
        yield from line_blocks(stream, block_bytes)


def line_blocks(stream: IO[bytes], block_bytes: int) -> Iterator[Block]:
    held: list[bytes] = []
    first_line, line, size = 1, 1, 0
    while data := stream.read(min(block_bytes, _READ_BYTES)):
        if not data.endswith(b"\n"):
            data = _with_last_line_whole(data, stream, line)
        if line == 1:
            _refuse_other_encodings(data)
            data = data.removeprefix(codecs.BOM_UTF8)
        held.append(data)
        lines, weight = _lines_and_weight(data)
        line, size = line + lines, size + weight
        if not data.endswith(b"\n") and _is_cut_off(data[data.rfind(b"\n") + 1 :]):
            raise RefcatError(f"line {line}: {CUT_OFF}")
        if size >= block_bytes:
            data, held = b"".join(held), []
            yield _block(data, first_line)
            first_line, size = line, 0
    if held:
        yield _block(b"".join(held), first_line)


def _block(data: bytes, first_line: int) -> Block:
    unended = data[data.rfind(b"\n") + 1 :].strip()
    return Block(data, first_line, terminator=b"\n", may_be_cut=bool(unended) and not _JSON_START.search(unended))


def block_weight(data: bytes) -> int:
    """The size that these lines count for in a block: an estimate of the memory that parsing them takes."""
    return _lines_and_weight(data)[1]


def _lines_and_weight(data: bytes) -> tuple[int, int]:
    octets = np.frombuffer(data, np.uint8)
    lines, items = (int(np.count_nonzero(octets == ord(mark))) for mark in "\n,")
    return lines, max(len(data), lines * _LEAST_LINE_BYTES, items * _LEAST_ITEM_BYTES)


def _is_cut_off(last_line: bytes) -> bool:
    """A last line may lack its line break. But if its JSON does not close, all that followed it is lost too."""
    if last_line.endswith(b"\0"):  # space that was allocated for a download and never filled
        return True
    if not (start := _JSON_START.search(last_line)):
        return False
    outside_strings = b"".join(last_line[start.start() :].replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"')[::2])
    return outside_strings.count(b"{") > outside_strings.count(b"}")


def _with_last_line_whole(data: bytes, stream: IO[bytes], first_line: int) -> bytes:
    start = data.rfind(b"\n") + 1
    room = MAX_LINE_BYTES + 1 - (len(data) - start)
    rest = stream.readline(room)
    if len(rest) < room or rest.endswith(b"\n"):
        return data + rest
    for _ in range(_MAX_SKIPPED_BYTES // _READ_BYTES):
        rest = stream.readline(_READ_BYTES)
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
