"""Writes the graph as biblioref JSON lines."""

import io

import polars as pl
import pyarrow as pa

from refcat.engine.runner import Runner
from refcat.graph import json_text
from refcat.schema import EDGE
from refcat.storage import Output, Part, Partition, Product

_SLICE_ROWS = 50_000


def write_biblioref(run: Runner, graph: Product) -> Product:
    return run.map(_write_biblioref, list(zip(graph["edges"], graph["unmatched"], strict=True)))


def _write_biblioref(out: Output, edges: Part, unmatched: Part) -> None:
    path = out.path("biblioref", ".jsonl.zst")
    codec = pa.Codec("zstd", 1)
    with path.open("wb") as file:
        for part in (edges, unmatched):
            rows = part.read()
            for some in list(rows.iter_slices(_SLICE_ROWS)) or [rows]:
                file.write(codec.compress(json_lines(some)))
    out.add("biblioref", path, edges.rows + unmatched.rows, within=Partition((), edges.start, edges.stop))
    out.counts["rows"] = edges.rows + unmatched.rows


def json_lines(rows: pl.DataFrame) -> memoryview:
    """From EDGE or UNMATCHED."""
    fields = json_text.joined(*json_text.members(rows, {name: name for name in EDGE if name in rows.columns}))
    end = [pl.lit(","), pl.col("cited").str.strip_prefix("{")] if "cited" in rows.columns else [pl.lit("}")]
    text = io.BytesIO()
    if rows.height:
        rows.select(pl.concat_str(pl.lit("{"), fields, *end)).write_csv(text, include_header=False, quote_style="never")
    return text.getbuffer()
