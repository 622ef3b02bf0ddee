"""Counts the graph's rows. Each part holds all the rows of its citing works, so the parts' counts add up."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import orjson
import polars as pl

from refcat.engine.runner import Runner
from refcat.normalize.schemes import SCHEMES
from refcat.schema import EDGE_SOURCE
from refcat.storage import Output, Part, Product

# The reasons of links that no comparison of titles or authors made.
EXACT_REASONS = ("targetid", *SCHEMES, "url", "override")

_MATCH = ("match_provenance", "match_status", "match_reason")
_is_exact = pl.col("match_reason").is_in(EXACT_REASONS)
_to_paper = pl.col("target_release_ident").is_not_null()
_to_book = pl.col("target_openlibrary_work").is_not_null()
_from_wikipedia = pl.col("source_wikipedia_article").is_not_null()


def count_rows(run: Runner, graph: Product) -> Product:
    edges = run.map(_count_edges, [(part,) for part in graph["edges"]])
    return Product.gather([edges, run.map(_count_unmatched, [(part,) for part in graph["unmatched"]])])


def count_by(out: Output, table: str, rows: pl.LazyFrame, *columns: str | pl.Expr) -> None:
    """Add rows to a table of counts, which `table_of` reads back."""
    for *values, count in rows.group_by(columns).len().collect().iter_rows():
        out.counts[orjson.dumps([table, *values]).decode()] += count


def table_of(counts: Mapping[str, int], table: str) -> Counter[tuple[Any, ...]]:
    prefix = f'["{table}",'
    return Counter({tuple(orjson.loads(key)[1:]): count for key, count in counts.items() if key.startswith(prefix)})


def _count_edges(out: Output, part: Part) -> None:
    edges = part.scan()
    totals = edges.select(
        edges=pl.len(),
        to_papers=_to_paper.sum(),
        to_books=_to_book.sum(),
        to_both=(_to_paper & _to_book).sum(),
        to_web_pages=pl.col("target_url_surt").is_not_null().sum(),
        from_wikipedia=_from_wikipedia.sum(),
        citing=EDGE_SOURCE.n_unique(),
        citing_articles=pl.col("source_wikipedia_article").drop_nulls().n_unique(),
    )
    out.counts.update(totals.collect().row(0, named=True))
    matches = part.read(*_MATCH, "source_year").lazy()
    count_by(out, "matches", matches, *_MATCH)
    count_by(out, "years", matches, "source_year", _is_exact)
    count_by(out, "provenances", edges.select(pl.col("match_provenances").explode().drop_nulls()), "match_provenances")


def _count_unmatched(out: Output, part: Part) -> None:
    out.counts["unmatched"] = part.rows
    count_by(out, "matches", part.scan(), *_MATCH)
