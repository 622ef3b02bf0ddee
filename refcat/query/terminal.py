"""Tables for a terminal. Escape codes and markup in the data have no effect."""

import shutil
import statistics
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_GAP = 2
_NARROWEST = 24  # of the elastic column with the largest share
_WIDTH_IN_A_PIPE = 240
_UNLIMITED = 1 << 20


def printable(value: Any) -> str:
    """One line, without control characters."""
    words = " ".join(("" if value is None else str(value)).split())
    return words if words.isprintable() else "".join(letter for letter in words if letter.isprintable())


def table_lines(
    header: Sequence[str], rows: Sequence[Sequence[Any]], elastic: str | Mapping[str, int] = ""
) -> Iterator[str]:
    """The `elastic` column is cut so that a row fits on a line. Several divide the room by their shares."""
    # Loaded late, so that output as JSON or CSV does not wait for it.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shares = {elastic: 1} if isinstance(elastic, str) else elastic
    cells = [list(header), *([printable(value) for value in row] for row in rows)]
    table = Table(box=None, show_header=False, padding=(0, _GAP, 0, 0), pad_edge=False)
    for width in _widths(cells, [shares.get(name, 0) if name else 0 for name in header]):
        table.add_column(width=width, no_wrap=True, overflow="ellipsis")
    for row in cells:
        table.add_row(*map(Text, row))  # as Text, `[red]` in a title is no markup
    for line in Console(width=_UNLIMITED).render_lines(table, pad=False):
        yield "".join(segment.text for segment in line).rstrip()


def _widths(cells: list[list[str]], shares: list[int]) -> list[int]:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    # One long DOI in the last column may wrap, rather than squeeze every title.
    usual = [*widths[:-1], statistics.median_high(cell_len(row[-1]) for row in cells)]
    line = shutil.get_terminal_size().columns if sys.stdout.isatty() else _WIDTH_IN_A_PIPE
    fixed = sum(width for width, share in zip(usual, shares, strict=True) if not share)
    room, shares_left = line - 1 - fixed - _GAP * (len(widths) - 1), sum(shares)
    # Size the columns that need less than their share first, so that the others get the spare room.
    for column in sorted((n for n, share in enumerate(shares) if share), key=lambda n: widths[n] / shares[n]):
        offered = max(room * shares[column] // shares_left, _NARROWEST * shares[column] // max(shares), 8)
        widths[column] = min(widths[column], offered)
        room, shares_left = room - widths[column], shares_left - shares[column]
    return widths
