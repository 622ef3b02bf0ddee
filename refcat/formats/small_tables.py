"""The one reader of the CSV and TSV files that people type or export: overrides, truth files and reference lists.

A stray quote never swallows another line. Its own line is read alone and marked, and reading goes on at the next.
"""

import collections
import contextlib
import csv
import functools
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from refcat.errors import RefcatError
from refcat.formats.headers import MAX_LINES_ABOVE, ONE_COLUMN, Header, csv_reader, header_naming, possible_headers
from refcat.formats.streams import decode_text, open_stream

MAX_BYTES = 64 << 20
_JOINED = "a further row seems to begin within this line: give it its own line or, if it is a note, put that in quotes"
_OPEN_QUOTE = (
    f'a quote opens here and is not closed within {csv.field_size_limit():,} characters. Within quotes, write " as ""'
)
_QUOTED_CELL = re.compile(r' *"((?:[^"]|"")*+)" *')
_IDENTIFIER = re.compile(r"[\w-]+:\S.*|10\.[0-9]{4,9}/\S+|[a-z2-7]{26}|\S*OL[0-9]+[MW]")


class Row(NamedTuple):
    line: int  # the number of its first line
    lines: list[str]
    cells: list[str]
    has_open_quote: bool = False


def read_rows(
    lines: Iterable[str], separator: str, first_line: int, are_separate: Callable[[list[str]], bool]
) -> Iterator[Row]:
    """A quoted cell may have several lines. But a later quote often closes a stray one by chance, so `are_separate`
    is asked whether such lines are really rows of their own."""
    unread, taken, again = iter(lines), list[str](), collections.deque[str]()

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(unread, None)) is not None:
            taken.append(line.rstrip("\r\n"))
            yield f"{taken[-1]}\n"
        yield "\ue000"  # a quote that is still open at the end of the file takes this in

    while True:
        try:
            cells = next(csv_reader(feed(), separator))
            is_whole = not "".join(cells[-1:]).endswith("\n\ue000") and (len(taken) < 2 or not are_separate(taken))
        except csv.Error:  # a cell is too long
            is_whole = False
        if not taken:
            return
        if not is_whole:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
        if not is_whole or (len(taken) == 1 and separator in ("\t", ONE_COLUMN)):
            cells = cells_of(taken[0], separator)
        yield Row(first_line, taken, [cell.strip() for cell in cells], not is_whole)
        first_line, taken = first_line + len(taken), []


def cells_of(line: str, separator: str) -> list[str]:
    """One line on its own. A TSV often quotes nothing, so there `"Tides" (song)` keeps its quotes."""
    is_unquoted = separator in ("\t", ONE_COLUMN)
    with contextlib.suppress(csv.Error):
        return [cell.strip() for cell in next(csv_reader([line], separator, strict=is_unquoted))]
    cells = ((cell, _QUOTED_CELL.fullmatch(cell)) for cell in line.split(separator))
    return [(quoted[1].replace('""', '"') if quoted else cell).strip() for cell, quoted in cells]


def read_table(path: str, required: Sequence[str], keywords: tuple[str, ...] = ()) -> list[tuple[int, dict[str, str]]]:
    """Each row of a typed table, with its line number. A line that might be lost is an error.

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
        return list(_checked_rows(lines, above, shape))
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
        """Whether a second row follows. If a line break was lost, its first cell is joined to the last of this row."""
        is_spaced = f"{self.header.separator} " in line
        return any(self._is_at(cells, start, is_spaced) for start in range(1, len(cells)))

    def are_separate(self, lines: list[str]) -> bool:
        """Whether lines that a quote holds together are a comment and what follows it, or several rows."""
        if lines[0].lstrip().startswith("#") and _is_comment(self._named(lines[0]), self.required):
            return True
        return sum(self._is_row(line) or self._is_row(line.replace('"', "")) for line in lines) > 1

    def _named(self, line: str) -> dict[str, str]:
        return dict(zip(self.header.names, cells_of(line, self.header.separator), strict=False))

    def _is_row(self, line: str) -> bool:
        row = self._named(line)
        return all(row.get(name) for name in self.required) and " " not in row[self.required[0]]

    @functools.cached_property
    def _positions(self) -> list[int]:
        return [self.header.names.index(name) for name in self.required]

    def _is_at(self, cells: Sequence[str], start: int, is_spaced: bool) -> bool:
        """Whether a row starts at this cell. In a line with spaces after its commas, as prose has, only identifiers
        count."""
        if start + max(self._positions) >= len(cells):
            return False
        keyword, *others = (cells[start + position] for position in self._positions)
        return keyword.lower().endswith(self.keywords) and all(
            _IDENTIFIER.fullmatch(cell) or (not is_spaced and len(cell.split()) == 1) for cell in others
        )


def _checked_rows(lines: list[str], above: int, shape: _RowShape) -> Iterator[tuple[int, dict[str, str]]]:
    header, required = shape.header, shape.required
    for row in read_rows(lines[above:], header.separator, above + 1, shape.are_separate):
        named = dict(zip(header.names, row.cells, strict=False))
        is_comment = named and _is_comment(named, required)
        if row.has_open_quote and not (is_comment and row.lines[0].lstrip().startswith("#")):
            raise RefcatError(f"line {row.line}: {_OPEN_QUOTE}")
        if is_comment or row.lines == [header.text]:
            continue
        if any(row.cells[len(header.cells) :]) and shape.follows_in(row.cells, row.lines[-1]):
            raise RefcatError(f"line {row.line + len(row.lines) - 1}: {_JOINED}")
        if any(named.values()):
            yield row.line, named


def _is_comment(row: Mapping[str, str], required: Sequence[str]) -> bool:
    """`#forbid,a,b` is a comment. Under the header `note,action,source,target`, `#12,forbid,a,b` is a row."""
    name, cell = next(iter(row.items()))
    return cell.startswith("#") and (name in required or sum(bool(row.get(each)) for each in required) < 2)
