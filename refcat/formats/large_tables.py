"""Splits a CSV or TSV of any size into blocks, and parses those in Polars. Each row must be one line."""

import codecs
import io
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import IO, Any

import orjson
import polars as pl

from refcat.formats.blocks import Block, Rejection
from refcat.formats.headers import MAX_LINES_ABOVE, SEPARATORS, FindHeader, Header, header_naming, possible_headers
from refcat.formats.input_files import InputFile
from refcat.formats.json_documents import begins_like_json
from refcat.formats.lines import OVERLONG, OVERLONG_CAUSE, line_blocks, text_lines
from refcat.formats.streams import PEEK_BYTES, Stream, decode_text, encoding_of, open_stream

_HEAD_BYTES = 1 << 12


def split_table(file: InputFile, block_bytes: int, find: FindHeader) -> Iterator[Block]:
    """The blocks are in UTF-8, and have the header as their context, for `header_of` to read."""
    with open_stream(file.path) as stream:
        blocks = line_blocks(_in_utf8(stream), max(block_bytes, PEEK_BYTES))
        first = next(blocks, Block(b""))
        lines = first.data.split(b"\n", MAX_LINES_ABOVE)
        above, header = find([line[:PEEK_BYTES].decode(errors="replace").strip("\r") for line in lines])
        first = replace(first, data=b"\n".join(lines[above:]), first_line=1 + above)
        for block in itertools.chain([first], blocks):
            yield replace(block, context=orjson.dumps(astuple(header)).decode())


def _in_utf8(stream: Stream) -> IO[bytes]:
    encoding = encoding_of(stream.peek())
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return stream
    return io.BufferedReader(_Recoded(stream, encoding), PEEK_BYTES)


class _Recoded(io.RawIOBase):
    """A stream as UTF-8. `codecs.EncodedFile` would read far ahead, and end a line at a form feed or U+2028."""

    def __init__(self, stream: Stream, encoding: str) -> None:
        self.texts = codecs.iterdecode(iter(lambda: stream.read(PEEK_BYTES), b""), encoding, "replace")
        self.unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        ready = self.unread or next(self.texts, "").encode()
        data, self.unread = ready[: len(buffer)], ready[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


def header_of(context: str) -> Header:
    return Header(*orjson.loads(context))


def table_rows(data: bytes, header: Header, columns: Mapping[str, int]) -> pl.DataFrame:
    """A block's rows, with `line`, `text`, the cells at these positions by name, and a `fault` if they can't be read.

    This uses a regular expression and not a CSV reader, so that a stray quote affects only its own line.
    """
    text = pl.col("text")
    lines = text_lines(data).with_columns(text.str.strip_prefix("\ufeff"))
    # The header comes again where files were joined end to end.
    lines = lines.filter(text.str.contains(rf'[^\s"{SEPARATORS}]'), text != header.text)
    rows = lines.with_columns(text.str.extract_groups(_row_pattern(header, columns)).struct.unnest())
    fault = (
        pl.when(text == OVERLONG.decode())
        .then(pl.lit(OVERLONG_CAUSE))
        .when(pl.any_horizontal(pl.col(*columns).str.contains("\ufffd", literal=True)))
        .then(pl.lit("not UTF-8, as the file's first lines are"))
        .when(pl.col(next(iter(columns))).is_null())
        .then(pl.lit("not the columns of the other rows"))
    )
    return rows.with_columns(*(_unquoted(rows[name]) for name in columns), fault=fault)


def _row_pattern(header: Header, columns: Mapping[str, int]) -> str:
    separator = rf"\x{ord(header.separator):02x}"
    cell = rf' *"(?:[^"\t]|"")*" *|[^{separator}]*'
    gap = " +" if header.separator == " " else separator
    groups = {position: f"<{name}>" for name, position in columns.items()}
    needed = gap.join(f"(?{groups.get(position, ':')}{cell})" for position in range(max(groups) + 1))
    return rf"^{needed}(?:{gap}(?:{cell})){{0,{len(header.cells) - max(groups) - 1}}}[{separator}\s]*$"


def _unquoted(cells: pl.Series) -> pl.Series:
    """Removes quotes only if they enclose the whole cell. A TSV may hold the unquoted title `"Tides" (song)`."""
    cells = cells.str.strip_chars(" ")
    quoted = cells.str.contains(r'^"(?:[^"]|"")*"$').fill_null(False)
    inner = cells.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    return inner.zip_with(quoted, cells)


@dataclass
class IdTable:
    """A block of one of the long CSV files of identifiers and dates that come with a dump."""

    rows: pl.DataFrame  # as `table_rows` gives them
    names: list[str]
    lines: int
    rejections: list[Rejection] = field(default_factory=list)

    def column(self, *names: str) -> pl.Expr:
        """The first of these columns that the file has, or nulls."""
        position = next((self.names.index(name) for name in names if name in self.names), None)
        return pl.repeat(None, pl.len(), dtype=pl.String) if position is None else pl.col(f"cell{position}")

    def require(self, condition: pl.Expr, cause: str) -> None:
        """Reject the rows that do not meet the condition."""
        passes = condition.fill_null(False)
        failing = self.rows.filter(~passes).select("line", pl.col("fault").fill_null(cause), "text")
        self.rejections += [Rejection(line, why, text, references=0) for line, why, text in failing.rows()]
        self.rows = self.rows.filter(passes)


def header_with(file: InputFile, *names: str) -> FindHeader | None:
    """The header finder for `split_table`, or None if the file is not a table with one of these columns."""
    with open_stream(file.path) as stream:
        head = stream.peek()[:_HEAD_BYTES]
    lines = [] if begins_like_json(head) else decode_text(head).splitlines()
    found = {name for line in lines for header in possible_headers(line) for name in header.names}
    return next((header_naming([name], f"no header names {name}") for name in names if name in found), None)


def read_id_table(block: Block) -> IdTable:
    header = header_of(block.context)
    rows = table_rows(block.data, header, {f"cell{position}": position for position in range(len(header.cells))})
    return IdTable(rows, header.names, rows.height)
