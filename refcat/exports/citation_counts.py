"""How often each work is cited, as a spreadsheet."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.exports.files import write_spreadsheet
from refcat.exports.indexes import citations, with_releases
from refcat.snapshot.layout import CITED_BY, WORKS
from refcat.storage import Output, Part, Partition, Product, stable_bucket


def export_citation_counts(run: Runner, index: Product, works: Product) -> Product:
    counts = run.map(_count_citations, [(part,) for part in index[CITED_BY]])["counts"]
    return run.map(_write_counts, copartition(run, counts, works[WORKS]))


def _count_citations(out: Output, part: Part) -> None:
    edges = citations(part.scan()).filter(pl.col("target_url").is_null()).collect()
    counts = edges.group_by("cited").agg(citations=pl.len(), from_wikipedia=pl.col("source_wikipedia_article").count())
    named = with_releases(counts, edges).with_columns(ident=pl.coalesce("release", "cited"))
    out.write_bucketed("counts", named.with_columns(stable_bucket(pl.col("ident"))))


def _write_counts(out: Output, counts: Partition, works: Partition) -> None:
    described = counts.read().join(works.read().drop("bucket"), on="ident", how="left")
    shown = ("release", "doi", "citations", "from_wikipedia", "year", "first_author", "title", "container")
    rows = described.select(pl.col("cited").alias("work"), *shown)
    write_spreadsheet(out, "citation-counts", rows.sort("citations", "work", descending=[True, False]))
