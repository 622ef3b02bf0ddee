"""Counts the graph's rows. Each part holds all the rows of its citing releases, so the parts' counts add up."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import orjson
import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.graph.tables import EDGES, UNMATCHED_COUNTS
from refcat.normalize.schemes import SCHEMES
from refcat.schema import KEY
from refcat.snapshot.columns import EDGE_SOURCE

# The reasons of links that no comparison of titles or authors made.
EXACT_REASONS = ("targetid", *SCHEMES, "url", "override")

# The kinds of target, with the field that an edge of each kind has.
TARGET_KINDS = {"papers": "target_release_ident", "books": "target_openlibrary_work", "web": "target_url_surt"}

_CITING_WORKS = Table.transient("citing-works", pl.Schema({"key": KEY}), key=BY_HASH)
_MATCH = ("match_provenance", "match_status", "match_reason")
_is_exact = pl.col("match_reason").is_in(EXACT_REASONS)
_to_paper, _to_book, _to_page = (pl.col(field).is_not_null() for field in TARGET_KINDS.values())
_from_wikipedia = pl.col("source_wikipedia_article").is_not_null()


def count_rows(run: Runner, graph: Product) -> Product:
    edges = run.map(_count_edges, [(part,) for part in graph[EDGES]])
    unmatched = run.one(_count_unmatched, graph[UNMATCHED_COUNTS])
    citing = run.map(_count_citing_works, [(works,) for works in partition(run, edges[_CITING_WORKS])])
    return Product.gather([edges, unmatched, citing]).only()


def count_by(out: Output, tally: str, rows: pl.LazyFrame, *columns: str | pl.Expr) -> None:
    """Count rows by the values of some columns, for `tally_of` to read back. There must be few such values."""
    for *values, count in rows.group_by(columns).len().collect().iter_rows():
        out.counts[tally_key(tally, *values)] += count


def tally_key(tally: str, *values: Any) -> str:
    """A name for a count, such as `["years",1999,true]`."""
    return orjson.dumps([tally, *values]).decode()


def tally_of(counts: Mapping[str, int], tally: str) -> Counter[tuple[Any, ...]]:
    prefix = f'["{tally}",'
    return Counter({tuple(orjson.loads(key)[1:]): count for key, count in counts.items() if key.startswith(prefix)})


def largest_first(counts: Mapping[Any, int]) -> dict[Any, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], str(item[0]))))


def _count_edges(out: Output, part: Part) -> None:
    edges = part.scan()
    totals = edges.select(
        edges=pl.len(),
        to_papers=_to_paper.sum(),
        to_books=_to_book.sum(),
        to_both=(_to_paper & _to_book).sum(),
        to_web_pages=_to_page.sum(),
        from_wikipedia=_from_wikipedia.sum(),
        citing_articles=pl.col("source_wikipedia_article").drop_nulls().n_unique(),
    )
    out.counts.update(totals.collect().row(0, named=True))
    matches = part.read(*_MATCH, "source_year").lazy()
    count_by(out, "matches", matches, *_MATCH)
    count_by(out, "years", matches, "source_year", _is_exact)
    count_by(out, "provenances", edges.select(pl.col("match_provenances").explode().drop_nulls()), "match_provenances")
    # The releases of one work are in different parts.
    works = edges.select(key=pl.coalesce("source_work_ident", EDGE_SOURCE).hash().unique())
    out.write(_CITING_WORKS, works.collect())


def _count_unmatched(out: Output, parts: list[Part]) -> None:
    for part in parts:
        for provenance, reason, rows in part.read().iter_rows():
            out.counts.update({"unmatched": rows, tally_key("matches", provenance, "unmatched", reason): rows})


def _count_citing_works(out: Output, works: Partition) -> None:
    out.counts["citing"] = works.scan(_CITING_WORKS.schema).select(pl.col("key").n_unique()).collect().item()
