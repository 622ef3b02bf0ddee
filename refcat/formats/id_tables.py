"""The long CSV files of identifiers and dates that come with a dump of JSON. No cell of theirs holds a line break."""

from dataclasses import dataclass, field

import polars as pl

from refcat.formats.blocks import Block, Rejection
from refcat.formats.headers import FindHeader, header_naming, possible_headers
from refcat.formats.input_files import InputFile
from refcat.formats.json_documents import begins_like_json
from refcat.formats.large_tables import header_of, table_rows
from refcat.formats.streams import open_stream
from refcat.formats.text import decode_text

_HEAD_BYTES = 1 << 12


@dataclass
class IdTable:
    rows: pl.DataFrame  # as `table_rows` gives them
    names: list[str]
    lines: int
    rejections: list[Rejection] = field(default_factory=list)

    def column(self, *names: str) -> pl.Expr:
        """The first of these that the file has, or nulls."""
        position = next((self.names.index(name) for name in names if name in self.names), None)
        return pl.repeat(None, pl.len(), dtype=pl.String) if position is None else pl.col(f"cell{position}")

    def require(self, condition: pl.Expr, cause: str) -> None:
        """Reject the rows that do not meet the condition."""
        passes = condition.fill_null(False)
        failing = self.rows.filter(~passes).select("line", pl.col("fault").fill_null(cause), "text")
        self.rejections += [Rejection(line, why, text, references=0) for line, why, text in failing.rows()]
        self.rows = self.rows.filter(passes)


def header_with(file: InputFile, *names: str) -> FindHeader | None:
    """For `split_table`, if the file is a table with one of these columns."""
    with open_stream(file.path) as stream:
        head = stream.peek()[:_HEAD_BYTES]
    lines = [] if begins_like_json(head) else decode_text(head).splitlines()
    found = {name for line in lines for header in possible_headers(line) for name in header.names}
    return next((header_naming([name], f"no header names {name}") for name in names if name in found), None)


def read(block: Block) -> IdTable:
    header = header_of(block.context)
    rows = table_rows(block.data, header, {f"cell{position}": position for position in range(len(header.cells))})
    return IdTable(rows, header.names, rows.height)
