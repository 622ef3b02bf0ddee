"""Finds the header of a CSV or TSV, which may have any usual separator and a title above it."""

import csv
import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from refcat.errors import RefcatError

SEPARATORS = "\t,;|"
ONE_COLUMN = "\x1f"  # the separator of a table with one column, whose commas may be unquoted
MAX_LINES_ABOVE = 1000


@dataclass(frozen=True)
class Header:
    separator: str
    cells: Sequence[str]
    text: str = ""  # the header's line, if the file has one

    @functools.cached_property
    def names(self) -> list[str]:
        """The column names, normalised: `Ref Index` becomes `ref_index`."""
        return [re.sub("[ -]", "_", cell.lower()) for cell in self.cells]


# Given a file's first lines, it says how many of them stand above the rows, and what the columns are.
FindHeader = Callable[[Sequence[str]], tuple[int, Header]]


def possible_headers(line: str, separators: str = SEPARATORS) -> Iterator[Header]:
    """The line split into cells, once for each of the separators."""
    for separator in separators:
        try:
            cells: list[str] = next(csv_reader([line], separator), [])
        except csv.Error:
            continue
        yield Header(separator, [cell.strip() for cell in cells], line)


def header_naming(required: Collection[str], otherwise: str) -> FindHeader:
    """Finds the first line that names these columns, or else fails with the message `otherwise`."""

    def find(lines: Sequence[str]) -> tuple[int, Header]:
        for number, line in enumerate(lines, 1):
            for header in possible_headers(line):
                if set(required) <= set(header.names):
                    return number, header
        raise RefcatError(otherwise)

    return find


def csv_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)
