"""The TSV that mwcites writes: an identifier a line, with the article that holds it."""

import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection
from refcat.formats.lines import OVERLONG, OVERLONG_CAUSE, split_lines, text_lines
from refcat.inputs import InputFile
from refcat.normalize import fields

_NEEDED = {"page_title", "type", "id"}
_HEAD_BYTES = 1 << 16
_SEPARATORS = "\t,;"
_FIELDS = {"doi": ["doi"], "pmid": ["pmid"], "pmcid": ["pmc", "pmcid"], "arxiv": ["arxiv"], "isbn": ["isbn"]}


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """Blocks of the lines below the header, which is their context."""
    header_line, header = _find_header(file)
    for block in split_lines(file, block_bytes):
        above = max(header_line + 1 - block.first_line, 0)
        pieces = block.data.split(b"\n", above)
        if len(pieces) > above:
            yield replace(block, data=pieces[-1], first_line=block.first_line + above, context=header)


def _find_header(file: InputFile) -> tuple[int, str]:
    head = next(split_lines(file, _HEAD_BYTES), Block(b"")).data[:_HEAD_BYTES]
    for number, line in enumerate(head.decode(errors="replace").split("\n"), 1):
        if set(_names(line)) >= _NEEDED:
            return number, line
    raise RefcatError("this is neither Parquet nor mwcites' TSV, whose header names page_title, type and id")


def _names(header: str) -> list[str]:
    return [name.strip('" \r').lower().replace(" ", "_") for name in re.split(f"[{_SEPARATORS}]", header)]


def citations(data: bytes, header: str) -> tuple[pl.DataFrame, list[Rejection]]:
    names = _names(header)
    separator = max(_SEPARATORS, key=header.count)
    text, cells = pl.col("text"), pl.col("cells")
    rows = text_lines(data).filter(text.str.contains(rf'[^\s"{_SEPARATORS}]'))
    rows = rows.with_columns(cells=_cells(text, separator))
    rows = rows.with_columns(cells.list.get(names.index(name), null_on_oob=True).alias(name) for name in _NEEDED)
    rows = rows.with_columns(fields.ident(pl.col("type")), fields.filled(pl.col("id")))
    rows = rows.filter(pl.col("type").ne_missing("type") | pl.col("id").str.to_lowercase().ne_missing("id"))
    cause = (
        pl.when(text == OVERLONG.decode())
        .then(pl.lit(OVERLONG_CAUSE))
        .when(text.str.contains("\ufffd", literal=True))
        .then(pl.lit("not UTF-8"))
        .when(cells.list.slice(len(names)).list.join("").str.contains(r"\S"))
        .then(pl.lit("more columns than the header has"))
        .when(pl.col("type").is_null() | pl.col("id").is_null())
        .then(pl.lit("no type or no id"))
    )
    rows = rows.with_columns(cause=cause)
    rejections = [Rejection(*row) for row in rows.drop_nulls("cause").select("line", "cause", "text").rows()]
    return _identifiers(rows.filter(pl.col("cause").is_null())), rejections


def _cells(text: pl.Expr, separator: str) -> pl.Expr:
    """mwcites quotes nothing, and titles may begin with a quote. A spreadsheet's copy quotes as CSV does."""
    cell = pl.element().str.strip_prefix(separator)
    is_quoted = cell.str.contains(r'^"(?:[^"]|"")*"$')
    unquoted = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    cells = (separator + text).str.extract_all(f'{separator}(?:"(?:[^"\t]|"")*")?[^{separator}]*')
    return cells.list.eval(pl.when(is_quoted).then(unquoted).otherwise(cell))


def _identifiers(rows: pl.DataFrame) -> pl.DataFrame:
    kind, value = pl.col("type"), pl.col("id")
    known = [name for names in _FIELDS.values() for name in names]
    return rows.select(
        "line",
        "page_title",
        *(pl.when(kind.is_in(names)).then(value).alias(field) for field, names in _FIELDS.items()),
        unstructured=pl.when(~kind.is_in(known)).then(kind.str.to_uppercase() + " " + value),
    ).with_columns(fields.pmcid(pl.col("pmcid")))
