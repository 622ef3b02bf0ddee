"""Bulk files for fatcat's `fatcat_ref` index."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.exports.files import write_lines
from refcat.graph.biblioref import json_lines
from refcat.graph.json_text import text_member
from refcat.storage import Output, Part, Product

# `cited` stands for `target_unstructured` and `target_csl`.
_MAPPED = (
    *("source_release_ident", "source_work_ident", "source_release_stage", "source_wikipedia_article", "source_year"),
    *("ref_index", "ref_key", "ref_locator", "match_provenance", "match_status", "match_reason"),
    *("target_release_ident", "target_work_ident", "target_openlibrary_work", "target_url_surt", "cited"),
)


def export_elasticsearch(run: Runner, graph: Product) -> Product:
    return run.map(_write_bulk_file, [(part,) for part in graph["edges"] + graph["unmatched"] if part.rows])


def _write_bulk_file(out: Output, part: Part) -> None:
    rows = part.read()
    documents = pl.read_lines(bytes(json_lines(rows.select(name for name in _MAPPED if name in rows)))).to_series()
    action = pl.concat_str(pl.lit('{"index":{'), text_member("_id", pl.col("_id")), pl.lit("}}"))
    bulk = rows.select(pl.concat_str(action, documents, separator="\n"))
    write_lines(out, "elasticsearch", bulk, ".ndjson")
