"""CSV and TSV as people and spreadsheets save it: any usual separator and encoding, with a title above the header."""

import codecs
import collections
import csv
import functools
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import IO, Any

import orjson
import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.formats.lines import OVERLONG, OVERLONG_CAUSE, line_blocks, text_lines
from refcat.formats.streams import PEEK_BYTES, Stream, open_stream
from refcat.formats.text import decode_text, encoding_of

MAX_BYTES = 64 << 20  # of a table that is read whole
_SEPARATORS = "\t,;| "
ONE_COLUMN = "\x1f"  # as the separator of a single column, whose commas may well be unquoted
_LINES_ABOVE_HEADER = 1000
_MAX_LINES_IN_ROW = 1000
_JOINED = "a further row seems to begin within this line: give it its own line or, if it is a note, put that in quotes"
_OPEN_QUOTE = 'a quote opens here and is not closed. Within quotes, write " as ""'
_IDENTIFIER = re.compile(r"[\w-]+:\S.*|10\.[0-9]{4,9}/\S+|[a-z2-7]{26}|\S*OL[0-9]+[MW]")


@dataclass(frozen=True)
class Header:
    separator: str
    cells: Sequence[str]
    text: str = ""  # its line, if the file has one

    @functools.cached_property
    def names(self) -> list[str]:
        """`Ref Index` is `ref_index`."""
        return [re.sub("[ -]", "_", cell.lower()) for cell in self.cells]


# Given a file's first lines, it says how many of them stand above the rows, and what the columns are.
FindHeader = Callable[[Sequence[str]], tuple[int, Header]]


def readings(line: str) -> Iterator[Header]:
    """The line's cells by each separator."""
    for separator in _SEPARATORS:
        try:
            cells: list[str] = next(_csv_reader([line], separator), [])
        except csv.Error:
            continue
        yield Header(separator, [cell.strip() for cell in cells], line)


def header_naming(required: Collection[str], otherwise: str) -> FindHeader:
    """Finds the first line that names these columns, or else fails with the message `otherwise`."""

    def find(lines: Sequence[str]) -> tuple[int, Header]:
        for number, line in enumerate(lines, 1):
            for header in readings(line):
                if header.separator != " " and set(required) <= set(header.names):
                    return number, header
        raise RefcatError(otherwise)

    return find


def _csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)


def prose_rows(lines: Iterator[str], separator: str, line: int) -> Iterator[tuple[int, list[str]]]:
    """The first line and the cells of each row from `line` on, in a table of any size whose cells are prose.

    There a stray quote is no fault: its line is read on its own, and the lines that it would swallow are read again.
    """
    taken: list[str] = []
    again: collections.deque[str] = collections.deque()

    def feed() -> Iterator[str]:
        while len(taken) < _MAX_LINES_IN_ROW and (text := again.popleft() if again else next(lines, None)):
            taken.append(text)
            yield text

    while True:
        try:
            for cells in _csv_reader(feed(), separator, strict=True):
                yield line, cells
                line += len(taken)
                taken.clear()
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            alone = taken[0].rstrip("\n")
            is_unquoted = separator in ("\t", ONE_COLUMN) or len(alone) >= csv.field_size_limit()
            yield line, alone.split(separator) if is_unquoted else next(_csv_reader([alone], separator))
            line += 1
            taken.clear()


def read_table(path: str, required: Sequence[str], keywords: tuple[str, ...] = ()) -> list[tuple[int, dict[str, str]]]:
    """Each row of a small table, with its line. Someone means every row of it, so none is ever passed over.

    The first of the required columns must hold single words, by which a row is told from the rest of a long note.
    If those can only be `keywords`, a row is also found where it would be lost: above the header, or after another.
    """
    try:
        with open_stream(path) as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise RefcatError(f"it is larger than {MAX_BYTES >> 20} MiB")
        lines = [line.strip("\r\n\ufeff") for line in io.StringIO(decode_text(data), newline="")]
        find = header_naming(required, f"no header row names the columns {', '.join(required)}: is it CSV or TSV?")
        above, header = find(lines[:_LINES_ABOVE_HEADER])
        shape = _RowShape(header, required, keywords)
        for number, line in enumerate(lines[: above - 1], 1):
            if shape.begins(line):
                raise RefcatError(f"line {number}: a row stands above the header: move it below line {above}")
        if shape.follows_in(header.cells, header.text):
            raise RefcatError(f"line {above}: {_JOINED}")
        return list(_typed_rows(lines, above, shape))
    except RefcatError as error:
        raise RefcatError(f"{path}: {error}") from None


@dataclass(frozen=True)
class _RowShape:
    """Tells a row from a title, and from a note with commas in it, such as `wrong, we must split, sadly, both`."""

    header: Header
    required: Sequence[str]
    keywords: tuple[str, ...]

    def begins(self, line: str) -> bool:
        for reading in readings(line):
            row = dict(zip(self.header.names, reading.cells, strict=False))
            is_keyword = row.get(self.required[0], "").lower() in self.keywords
            if is_keyword and reading.separator != " " and not _is_comment(row, self.required):
                return self._is_at(reading.cells, 0, f"{reading.separator} " in line)
        return False

    def follows_in(self, cells: Sequence[str], line: str) -> bool:
        """Where a line break is lost, one row's last cell and the next row's first are one."""
        is_spaced = f"{self.header.separator} " in line
        return any(self._is_at(cells, start, is_spaced) for start in range(1, len(cells)))

    @functools.cached_property
    def _positions(self) -> list[int]:
        return [self.header.names.index(name) for name in self.required]

    def _is_at(self, cells: Sequence[str], start: int, is_spaced: bool) -> bool:
        """Prose has a space after its commas. In such a line only identifiers count, and in others any single word."""
        if start + max(self._positions) >= len(cells):
            return False
        keyword, *others = (cells[start + position] for position in self._positions)
        return keyword.lower().endswith(self.keywords) and all(
            _IDENTIFIER.fullmatch(cell) or (not is_spaced and len(cell.split()) == 1) for cell in others
        )


def _typed_rows(lines: list[str], done: int, shape: _RowShape) -> Iterator[tuple[int, dict[str, str]]]:
    header, required = shape.header, shape.required
    while (start := done) < len(lines):
        done += 1
        if lines[start].lstrip().startswith("#") and _is_comment(_row(lines[start], header), required):
            continue
        try:
            cells, length = _cells((lines[number] for number in range(start, len(lines))), header)
        except RefcatError as error:
            raise RefcatError(f"line {start + 1}: {error}") from None
        done = start + length
        if done > len(lines) or (length > 1 and _count_rows(lines[start:done], header, required) > 1):
            raise RefcatError(f"line {start + 1}: {_OPEN_QUOTE}")
        row = dict(zip(header.names, cells, strict=False))
        if not any(cells) or _is_comment(row, required) or lines[start] == header.text:
            continue
        if any(cells[len(header.cells) :]) and shape.follows_in(cells, lines[done - 1]):
            raise RefcatError(f"line {done}: {_JOINED}")
        if any(row.values()):
            yield start + 1, row


def _row(line: str, header: Header) -> dict[str, str]:
    return dict(zip(header.names, _cells([line], header)[0], strict=False))


def _cells(lines: Iterable[str], header: Header) -> tuple[list[str], int]:
    """The first row, and how many lines it takes: one more than there are, if a quote is never closed."""
    reader = _csv_reader(itertools.chain((f"{line}\n" for line in lines), [""]), header.separator)
    try:
        return [cell.strip() for cell in next(reader)], reader.line_num
    except csv.Error:
        raise RefcatError(f"a cell is over {csv.field_size_limit():,} characters long, or {_OPEN_QUOTE}") from None


def _is_comment(row: Mapping[str, str], required: Sequence[str]) -> bool:
    """`#forbid,a,b` is one. Under `note,action,source,target`, the line `#12,forbid,a,b` is not."""
    name, cell = next(iter(row.items()))
    return cell.startswith("#") and (name in required or sum(bool(row.get(each)) for each in required) < 2)


def _count_rows(lines: Sequence[str], header: Header, required: Sequence[str]) -> int:
    """How many of the lines would be rows on their own. A stray quote is often closed by a later one."""

    def is_row(line: str) -> bool:
        row = _row(line, header)
        return all(row.get(name) for name in required) and " " not in row[required[0]]

    return sum(is_row(line) or is_row(line.replace('"', "")) for line in lines)


def split_table(stream: Stream, block_bytes: int, find: FindHeader) -> Iterator[Block]:
    """Blocks of a table of any size, in UTF-8, which have its header as their context. A row is one line."""
    blocks = line_blocks(_in_utf8(stream), max(block_bytes, PEEK_BYTES))
    first = next(blocks, Block(b""))
    lines = first.data.split(b"\n", _LINES_ABOVE_HEADER)
    above, header = find([line[:PEEK_BYTES].decode(errors="replace").strip("\r") for line in lines])
    first = replace(first, data=b"\n".join(lines[above:]), first_line=1 + above)
    for block in itertools.chain([first], blocks):
        yield replace(block, context=orjson.dumps(astuple(header)).decode())


def _in_utf8(stream: Stream) -> IO[bytes]:
    encoding = encoding_of(stream.peek())
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return stream
    return codecs.EncodedFile(stream, "utf-8", encoding, errors="replace")


def header_of(context: str) -> Header:
    return Header(*orjson.loads(context))


def table_rows(data: bytes, header: Header, columns: Mapping[str, int]) -> pl.DataFrame:
    """A block's rows, with `line`, `text`, the cells at these positions by name, and a `fault` if they can't be read.

    This takes a pattern and not a CSV reader, so that a stray quote costs one line and every line keeps its number.
    """
    text = pl.col("text")
    lines = text_lines(data).with_columns(text.str.strip_prefix("\ufeff"))
    # The header comes again where files were joined end to end.
    lines = lines.filter(text.str.contains(rf'[^\s"{_SEPARATORS}]'), text != header.text)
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
    """Only where quotes are around all of a cell: a TSV may quote nothing, and hold the title `"Tides" (song)`."""
    cells = cells.str.strip_chars(" ")
    quoted = cells.str.contains(r'^"(?:[^"]|"")*"$').fill_null(False)
    inner = cells.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    return inner.zip_with(quoted, cells)
