"""An OpenAlex works snapshot. It cites by its own ids, which a later join turns into DOIs."""

import polars as pl

from refcat.formats.blocks import Block
from refcat.formats.json_lines import TEXTS, read_json_lines, struct
from refcat.normalize import identifiers
from refcat.sources.other_graphs import graph_rows
from refcat.sources.source import Parsed

_WORK = struct("id", "doi", referenced_works=TEXTS)


def parse(block: Block) -> Parsed:
    lines = read_json_lines(block.data, _WORK)
    lines.require(_work_id("id").is_not_null(), "no OpenAlex work id")
    works = lines.rows.select("referenced_works", id=_work_id("id"), doi=identifiers.doi(lines.rows["doi"]))
    cited = works.select(citing="id", cited="referenced_works").explode("cited").with_columns(_work_id("cited"))
    tables = {graph_rows.LINKS: graph_rows.links(cited.drop_nulls()), graph_rows.NAMINGS: graph_rows.namings(works)}
    return Parsed(lines.lines, tables, lines.rejections)


def _work_id(column: str) -> pl.Expr:
    return pl.col(column).str.extract(r"^\s*(?:\S*openalex\.org/)?[Ww]([0-9]+)\s*$")
