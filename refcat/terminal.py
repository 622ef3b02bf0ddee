"""Tables for a terminal, in which text from the data stays text."""

import shutil
import statistics
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

_GAP = "  "
_NARROWEST = 24


def printable(value: Any) -> str:
    """One line, with nothing in it that a terminal would obey."""
    words = " ".join(("" if value is None else str(value)).split())
    return words if words.isprintable() else "".join(letter for letter in words if letter.isprintable())


def table_lines(header: Sequence[str], rows: Sequence[Sequence[Any]], elastic: str = "") -> Iterator[str]:
    """In a terminal, the `elastic` column is cut so that a row fits on a line. The last column never is."""
    cells = [list(header), *([printable(value) for value in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    if elastic:
        # One long DOI may wrap, rather than squeeze every title.
        widths[-1] = statistics.median_high(_width(row[-1]) for row in cells)
        column = header.index(elastic)
        line = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
        room = line - 1 - (sum(widths) - widths[column]) - len(_GAP) * (len(widths) - 1)
        widths[column] = min(widths[column], max(room, _NARROWEST))
    for row in cells:
        yield _GAP.join([*map(fit, row[:-1], widths), row[-1]]).rstrip()


def fit(text: str, width: int) -> str:
    """Cut or pad to a width in columns."""
    if _width(text) > width:
        text = text[: width - 1]
        while _width(text) >= width:
            text = text[:-1]
        text += "…"
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
