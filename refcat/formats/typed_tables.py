"""Reads a small CSV or TSV that someone typed, such as the overrides. A row that may be lost is an error."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from refcat.errors import RefcatError
from refcat.formats.headers import MAX_LINES_ABOVE, Header, csv_reader, header_naming, possible_headers
from refcat.formats.streams import open_stream
from refcat.formats.text import decode_text

MAX_BYTES = 64 << 20
_JOINED = "a further row seems to begin within this line: give it its own line or, if it is a note, put that in quotes"
_OPEN_QUOTE = 'a quote opens here and is not closed. Within quotes, write " as ""'
_IDENTIFIER = re.compile(r"[\w-]+:\S.*|10\.[0-9]{4,9}/\S+|[a-z2-7]{26}|\S*OL[0-9]+[MW]")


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
        above, header = find(lines[:MAX_LINES_ABOVE])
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
        for cut in possible_headers(line):
            row = dict(zip(self.header.names, cut.cells, strict=False))
            is_keyword = row.get(self.required[0], "").lower() in self.keywords
            if is_keyword and not _is_comment(row, self.required):
                return self._is_at(cut.cells, 0, f"{cut.separator} " in line)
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
    reader = csv_reader(itertools.chain((f"{line}\n" for line in lines), [""]), header.separator)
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
