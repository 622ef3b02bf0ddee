"""An OpenAlex works snapshot. It cites by its own ids, which a later join turns into DOIs."""

import polars as pl

from refcat.engine.storage import Table
from refcat.errors import RefcatError
from refcat.formats import id_tables
from refcat.formats.blocks import Block, Rejection
from refcat.formats.headers import Header
from refcat.formats.json_lines import TEXTS, read_json_lines, struct
from refcat.formats.parquet import read_block
from refcat.normalize import identifiers
from refcat.normalize.text import view
from refcat.sources.other_graphs import graph_rows
from refcat.sources.source import Parsed

_WORK = struct("id", "doi", referenced_works=TEXTS)
_NO_ID = "no OpenAlex work id"


def parse_json(block: Block) -> Parsed:
    lines = read_json_lines(block.data, _WORK)
    lines.require(_work_id("id").is_not_null(), _NO_ID)
    return Parsed(lines.lines, _tables(lines.rows), lines.rejections)


def columns(names: list[str]) -> list[str]:
    """Those to read of a Parquet file."""
    if missing := [name for name in _WORK.names if name not in names]:
        raise RefcatError(f"this Parquet file is not of OpenAlex works: it has no column {missing[0]}")
    return _WORK.names


def parse_parquet(block: Block) -> Parsed:
    try:
        rows = read_block(block).cast({"id": pl.String, "doi": pl.String, "referenced_works": pl.List(pl.String)})
    except pl.exceptions.PolarsError:
        raise RefcatError("this Parquet file is not of OpenAlex works: its columns have other types") from None
    named = _work_id("id").is_not_null()
    rejections = [Rejection(line, _NO_ID, references=0) for line in rows.filter(~named)["line"]]
    return Parsed(rows.height, _tables(rows.filter(named)), rejections)


def lists_deletions(header: Header) -> bool:
    """As the snapshot's `deleted_ids.csv` does."""
    return {"work_id", "deleted_date"} <= set(header.names)


def parse_deletions(block: Block) -> Parsed:
    table = id_tables.read(block)
    table.rows = table.rows.with_columns(id=table.column("work_id"))
    table.require(_work_id("id").is_not_null(), _NO_ID)
    deleted = graph_rows.deletions(table.rows.select(_work_id("id")))
    return Parsed(table.lines, {graph_rows.NAMINGS: deleted}, table.rejections)


def _tables(rows: pl.DataFrame) -> dict[Table, pl.DataFrame]:
    works = rows.select("referenced_works", id=_work_id("id"), doi=identifiers.doi(rows["doi"]))
    cited = works.select(citing="id", cited="referenced_works").explode("cited").with_columns(_work_id("cited"))
    return {graph_rows.LINKS: graph_rows.links(cited.drop_nulls()), graph_rows.NAMINGS: graph_rows.namings(works)}


def _work_id(column: str) -> pl.Expr:
    return view(pl.col(column), identifiers.openalex)
