"""Bulk files for fatcat's `fatcat_ref` index."""

from refcat.engine.runner import Runner
from refcat.exports.files import write_lines
from refcat.graph.biblioref import json_documents
from refcat.storage import Output, Part, Product

# `cited` stands for `target_unstructured` and `target_csl`.
_MAPPED = (
    *("match_status", "match_reason", "match_provenance", "ref_index", "ref_key", "ref_locator"),
    *("source_release_ident", "source_work_ident", "source_release_stage", "source_wikipedia_article", "source_year"),
    *("target_release_ident", "target_work_ident", "target_openlibrary_work", "target_url_surt", "cited"),
)


def export_elasticsearch(run: Runner, graph: Product) -> Product:
    return run.map(_write_bulk_file, [(part,) for part in graph["edges"] + graph["unmatched"] if part.rows])


def _write_bulk_file(out: Output, part: Part) -> None:
    rows = part.read()
    documents = json_documents(rows.select(name for name in _MAPPED if name in rows))
    bulk = ('{"index":' + json_documents(rows.select("_id")) + "}\n" + documents).to_frame()
    write_lines(out, "elasticsearch", bulk, ".ndjson")
