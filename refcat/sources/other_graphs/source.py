"""Another citation graph, to compare ours with. Its files are told apart by their content."""

from collections.abc import Iterator

import polars as pl

from refcat.engine.storage import Table
from refcat.errors import RefcatError
from refcat.formats import parquet
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.formats.json_documents import begins_like_json, split_json
from refcat.formats.json_lines import TEXTS, read_json_lines, struct
from refcat.formats.large_tables import header_of, read_id_table, split_table
from refcat.formats.parquet import read_block
from refcat.formats.streams import open_stream
from refcat.normalize import identifiers
from refcat.sources.openalex import NO_ID, work_id
from refcat.sources.other_graphs import citation_tables, graph_rows
from refcat.sources.source import Parsed, Source

_WORK = struct("id", "doi", referenced_works=TEXTS)


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """A block's context is Parquet's, a table's header, or nothing for OpenAlex's JSON."""
    if parquet.is_parquet(file):
        return parquet.split_parquet(file, block_bytes, _openalex_columns)
    with open_stream(file.path) as stream:
        is_json = begins_like_json(stream.peek())
    return split_json(file, block_bytes) if is_json else split_table(file, block_bytes, citation_tables.find_header)


def parse(block: Block) -> Parsed:
    if block.context == parquet.CONTEXT:
        return _parse_openalex_parquet(block)
    if not block.context:
        return _parse_openalex_json(block)
    header = header_of(block.context)
    if citation_tables.lists_deletions(header):
        return _parse_deletions(block)
    return citation_tables.parse(block.data, header)


def _parse_openalex_json(block: Block) -> Parsed:
    lines = read_json_lines(block.data, _WORK)
    lines.require(work_id(pl.col("id")).is_not_null(), NO_ID)
    return Parsed(lines.lines, _tables(lines.rows), lines.rejections)


def _openalex_columns(names: list[str]) -> list[str]:
    """The columns to read from a Parquet file."""
    if missing := [name for name in _WORK.names if name not in names]:
        raise RefcatError(f"this Parquet file is not of OpenAlex works: it has no column {missing[0]}")
    return _WORK.names


def _parse_openalex_parquet(block: Block) -> Parsed:
    try:
        rows = read_block(block).cast({"id": pl.String, "doi": pl.String, "referenced_works": pl.List(pl.String)})
    except pl.exceptions.PolarsError:
        raise RefcatError("this Parquet file is not of OpenAlex works: its columns have other types") from None
    named = work_id(pl.col("id")).is_not_null()
    rejections = [Rejection(line, NO_ID, references=0) for line in rows.filter(~named)["line"]]
    return Parsed(rows.height, _tables(rows.filter(named)), rejections)


def _parse_deletions(block: Block) -> Parsed:
    table = read_id_table(block)
    table.rows = table.rows.with_columns(id=table.column("work_id"))
    table.require(work_id(pl.col("id")).is_not_null(), NO_ID)
    deleted = graph_rows.deletions(table.rows.select(work_id(pl.col("id"))))
    return Parsed(table.lines, {graph_rows.NAMINGS: deleted}, table.rejections)


def _tables(rows: pl.DataFrame) -> dict[Table, pl.DataFrame]:
    """OpenAlex cites by its own ids, which a later join turns into DOIs."""
    works = rows.select("referenced_works", id=work_id(pl.col("id")), doi=identifiers.doi(rows["doi"]))
    cited = works.select(citing="id", cited="referenced_works").explode("cited").with_columns(work_id(pl.col("cited")))
    return {graph_rows.LINKS: graph_rows.links(cited.drop_nulls()), graph_rows.NAMINGS: graph_rows.namings(works)}


SOURCE = Source(
    setting="overlap_with",
    task="ReadOtherGraphs",
    help="another citation graph to compare with",
    description="a citation graph with DOIs",
    tables=(graph_rows.PAIRS, graph_rows.LINKS, graph_rows.NAMINGS),
    split=split,
    parse=parse,
)
