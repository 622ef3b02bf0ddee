"""Citations as a table: OpenCitations' CSV, or two columns of DOIs. Also OpenCitations Meta, which has its DOIs."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import IO

import orjson
import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection
from refcat.formats.lines import line_blocks, text_lines
from refcat.normalize import identifiers
from refcat.sources.other_graphs import graph_rows
from refcat.sources.source import Parsed

_SEPARATORS = ("\t", ",", ";", "|", " ")
_FIRST_LINES = 50
_CITING = re.compile(r"citing|source|(?<![a-z])(from|cited.?by)(?![a-z])")
_CITED = re.compile(r"cited(?!.?by)|target|reference|(?<![a-z])to(?![a-z])")
_DOI = re.compile(r"10\.\d{4,9}[./%]")
_OMID = r"(omid:br/[0-9]+)"
_NO_TABLE = (
    "no DOIs were found at its start. A graph to compare with is a CSV with the columns `citing` and `cited`, "
    "two columns of DOIs, or OpenAlex works"
)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    citing: int  # in OpenCitations Meta, both are the column `id`
    cited: int
    header: str = ""


def split(stream: IO[bytes], block_bytes: int, member: str = "") -> Iterator[Block]:
    blocks = line_blocks(stream, max(block_bytes, 1 << 16), member)
    if first := next(blocks, None):
        lines = first.data.split(b"\n", _FIRST_LINES)
        skipped, layout = _find_layout([line.decode(errors="replace").strip("\r") for line in lines[:_FIRST_LINES]])
        if not layout:
            raise RefcatError(f"{member}: {_NO_TABLE}" if member else _NO_TABLE)
        first = Block(b"\n".join(lines[skipped:]), 1 + skipped, member)
        for block in itertools.chain([first], blocks):
            yield replace(block, context=orjson.dumps(astuple(layout)).decode())


def _find_layout(lines: list[str]) -> tuple[int, Layout | None]:
    """How many lines stand above the rows, and the rows' layout."""
    for position, line in enumerate(lines):
        if not _DOI.search(line) and (layout := _named_columns(line)):
            return position + 1, layout
    with_dois = [position for position, line in enumerate(lines) if _DOI.search(line)]
    for position in with_dois:
        if layout := _two_dois(lines[position]):
            return with_dois[0], layout
    return 0, None


def _cells(line: str) -> Iterator[tuple[str, list[str]]]:
    for separator in _SEPARATORS:
        try:
            yield separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            continue


def _named_columns(line: str) -> Layout | None:
    for separator, cells in _cells(line):
        names = [cell.strip().lower() for cell in cells]
        if separator == " " and len(names) > 2:
            continue  # a sentence above the table
        citing, cited = _column(names, _CITING), _column(names, _CITED)
        if citing is not None and cited is None and "doi" in names:
            cited = names.index("doi")
        if citing is not None and cited is not None and citing != cited:
            return Layout(separator, len(names), citing, cited, line)
        if names[:2] == ["id", "title"]:
            return Layout(separator, len(names), 0, 0, line)
    return None


def _column(names: list[str], pattern: re.Pattern[str]) -> int | None:
    """Of `citing_id` and `citing_doi`, the latter."""
    fitting = [position for position, name in enumerate(names) if pattern.search(name) and len(name.split()) <= 3]
    return min(fitting, key=lambda position: ("doi" not in names[position], len(names[position])), default=None)


def _two_dois(line: str) -> Layout | None:
    for separator, cells in _cells(line):
        if len(columns := [position for position, cell in enumerate(cells) if _DOI.search(cell)]) == 2:
            return Layout(separator, len(cells), columns[0], columns[1])
    return None


def parse(block: Block) -> Parsed:
    layout = Layout(*orjson.loads(block.context))
    lines = text_lines(block.data).with_columns(pl.col("text").str.strip_prefix("\ufeff"))
    # The header comes again where files were joined end to end.
    lines = lines.filter(pl.col("text").str.contains(r'[^\s,;|"]'), pl.col("text") != layout.header)
    rows = lines.with_columns(pl.col("text").str.extract_groups(_row_pattern(layout)).struct.unnest())
    return _parse_meta(rows) if layout.citing == layout.cited else _parse_citations(rows)


def _row_pattern(layout: Layout) -> str:
    """A pattern, not a CSV reader, so that a stray quote costs one line and every line keeps its number."""
    separator = rf"\x{ord(layout.separator):02x}"
    cell = rf' *"(?:[^"]|"")*" *|[^{separator}]*'
    if layout.citing == layout.cited:
        return rf"^(?<citing>{cell})"
    gap = " +" if layout.separator == " " else separator
    names = {layout.citing: "<citing>", layout.cited: "<cited>"}
    needed = gap.join(f"(?{names.get(column, ':')}{cell})" for column in range(max(names) + 1))
    return rf"^{needed}(?:{gap}(?:{cell})){{0,{layout.width - max(names) - 1}}}[{separator}\s]*$"


def _parse_citations(rows: pl.DataFrame) -> Parsed:
    dois = pl.DataFrame([_doi(rows["citing"]), _doi(rows["cited"])])
    has_dois = dois["citing"].is_not_null() & dois["cited"].is_not_null()
    others = rows.with_columns(one_doi=dois["citing"].is_not_null() | dois["cited"].is_not_null()).filter(~has_dois)
    others = others.with_columns(pl.col("citing", "cited").str.extract(_OMID), fits=pl.col("citing").is_not_null())
    has_ids = pl.col("citing").is_not_null() & pl.col("cited").is_not_null()
    rejections = [
        Rejection(line, "no DOI" if fits else "not the columns of the other rows", text, references=0)
        for line, text, fits in others.filter(~has_ids, ~pl.col("one_doi")).select("line", "text", "fits").iter_rows()
    ]
    tables = {
        graph_rows.PAIRS: graph_rows.pairs(dois.filter(has_dois)),
        graph_rows.LINKS: graph_rows.links(others.filter(has_ids)),
    }
    return Parsed(rows.height, tables, rejections, Counter(without_dois=others.filter(~has_ids, "one_doi").height))


def _parse_meta(rows: pl.DataFrame) -> Parsed:
    """A line with no OMID is passed over: it is the rest of a title with a line break."""
    ids = rows.select(id=pl.col("citing").str.extract(_OMID), doi=pl.col("citing").str.extract_all(r'doi:[^\s"]+'))
    named = ids.explode("doi")
    return Parsed(
        rows.height, {graph_rows.NAMINGS: graph_rows.namings(named.with_columns(identifiers.doi(named["doi"])))}
    )


def _doi(cells: pl.Series) -> pl.Series:
    """The DOI in a cell, which in OpenCitations' newer layouts may stand between other identifiers."""
    unquoted = cells.str.strip_chars(' "').str.replace_all('""', '"', literal=True)
    among_others = unquoted.str.extract(r"(?:^| )doi:(\S+) [a-z]+:")
    return identifiers.doi(among_others.fill_null(unquoted)).alias(cells.name)
