"""The long CSV files of identifiers and dates that come with a dump. No cell of theirs holds a line break."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from refcat.formats.blocks import Block, Rejection
from refcat.formats.lines import split_lines, text_lines
from refcat.formats.streams import open_stream
from refcat.inputs import InputFile


@dataclass
class Listing:
    rows: pl.DataFrame  # `line`, `text` and `cells`
    names: list[str]
    lines: int
    rejections: list[Rejection] = field(default_factory=list)

    def column(self, *names: str) -> pl.Expr:
        """The first of these that the file has, or nulls."""
        position = next((self.names.index(name) for name in names if name in self.names), None)
        if position is None:
            return pl.repeat(None, pl.len(), dtype=pl.String)
        return pl.col("cells").list.get(position, null_on_oob=True).str.strip_chars(' "')

    def require(self, condition: pl.Expr, cause: str) -> None:
        """Reject the rows that do not meet the condition."""
        passes = condition.fill_null(False)
        self.rejections += [Rejection(line, cause, text, 0) for line, text in self.rows.filter(~passes)[:, :2].rows()]
        self.rows = self.rows.filter(passes)


def has_header(file: InputFile, name: str) -> bool:
    return name in _names(_header(file))


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """Each block has the header as its `context`."""
    header = _header(file)
    return (replace(block, context=header) for block in split_lines(file, block_bytes))


def read(block: Block) -> Listing:
    text, separator = pl.col("text"), _separator(block.context)
    filled = text.str.strip_chars(f' "{separator}') != ""
    rows = text_lines(block.data).filter(filled, text.str.strip_chars() != block.context)
    cells = rows["text"].str.split(separator)
    # A DOI may hold a comma, and is then quoted.
    quoted = (cells.list.len() > len(_names(block.context))).arg_true()
    rows = rows.with_columns(cells=cells)
    if len(quoted):
        recut = rows[quoted].with_columns(cells=text.str.extract_all(f'"[^"]*"|[^"{separator}]+'))
        rows = rows.update(recut, on="line")
    return Listing(rows, _names(block.context), rows.height)


def _header(file: InputFile) -> str:
    """The first line, unless that is JSON."""
    with open_stream(file.path) as stream:
        first = stream.peek()[:1000].decode("utf-8-sig", errors="replace").lstrip().partition("\n")[0].strip()
    return first if re.fullmatch(r'[\w ",;\t]+', first) else ""


def _separator(header: str) -> str:
    return max(",;\t", key=header.count)


def _names(header: str) -> list[str]:
    return [name.strip().lower() for name in next(csv.reader([header], delimiter=_separator(header)), [])]
