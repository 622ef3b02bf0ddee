"""Writes the graph as biblioref JSON lines."""

import polars as pl
import pyarrow as pa

from refcat.engine.runner import Runner
from refcat.graph import json_text
from refcat.graph.merge import EDGES, UNMATCHED_ROWS
from refcat.schema import EDGE
from refcat.storage import Output, Part, Partition, Product, Table

BIBLIOREF = Table("biblioref")
_SLICE_ROWS = 60_000


def write_biblioref(run: Runner, graph: Product) -> Product:
    return run.map(_write_biblioref, list(zip(graph[EDGES], graph[UNMATCHED_ROWS], strict=True)))


def _write_biblioref(out: Output, edges: Part, unmatched: Part) -> None:
    path = out.path(BIBLIOREF, ".jsonl.zst")
    codec = pa.Codec("zstd", 1)
    with path.open("wb") as file:
        file.write(codec.compress(b""))  # so that a file without rows is valid too
        for part in (edges, unmatched):
            for rows in part.read().iter_slices(_SLICE_ROWS):
                text, _ = json_text.end_to_end(json_documents(rows, end="\n"))
                file.write(codec.compress(text))
    out.add(BIBLIOREF, path, edges.rows + unmatched.rows, within=Partition((), edges.start, edges.stop))
    out.counts["rows"] = edges.rows + unmatched.rows


def json_documents(rows: pl.DataFrame, end: str = "") -> pl.Series:
    """From EDGE or UNMATCHED, or some of their columns. The first of these is never null."""
    first, *others = (name for name in rows.columns if name in EDGE)
    members = [fragment for name in others for fragment in json_text.member(name, rows[name])]
    last = [",", pl.col("cited").str.slice(1)] if "cited" in rows.columns else ["}"]
    opening = json_text.around(f'{{"{first}":"', json_text.escaped(rows[first]), '"')
    return rows.select(json_text.concatenated(*opening, *members, *last, end)).to_series()
