"""The checks that a graph must pass before it is published."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.keys import by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.errors import RefcatError
from refcat.graph.tables import EDGES

OUTCOMES = ("linked", "unmatched", "duplicates", "self_loops", "rejected")
_CITED = Table.transient("cited", pl.Schema({"ident": pl.String}), key=by_text("ident"))
_A_BUG = "This is a fault in refcat, not in the input: please report it"


def check_cited_releases(run: Runner, graph: Product, catalog: Product) -> Product:
    """Fails unless every release that an edge cites is in the catalog."""
    cited = run.map(_list_cited_releases, [(part,) for part in graph[EDGES]])[_CITED]
    found = run.map(_look_for_releases, copartition(run, cited, catalog[WORKS]))
    if missing := found.counts["missing"]:
        raise RefcatError(f"{missing:,} cited releases are not in the catalog, such as {found.notes['one']}. {_A_BUG}")
    return found


def _list_cited_releases(out: Output, edges: Part) -> None:
    cited = edges.scan().select(ident=pl.col("target_release_ident").drop_nulls().unique())
    out.write(_CITED, cited.collect())


def _look_for_releases(out: Output, cited: Partition, works: Partition) -> None:
    wanted = cited.scan(_CITED.schema).select("ident").unique().collect()
    missing = wanted.join(works.scan(_CITED.schema).select("ident").collect(), on="ident", how="anti")
    out.counts.update(cited=wanted.height, missing=missing.height)
    if missing.height:
        out.notes["one"] = missing["ident"].min()


def check_accounting(stats: Mapping[str, Any], rows_written: int) -> None:
    references, rows = stats["references"], stats["rows"]["total"]
    if (counted := sum(references[outcome] for outcome in OUTCOMES)) != references["in"]:
        detail = ", ".join(f"{references[outcome]:,} {outcome.replace('_', '-')}" for outcome in OUTCOMES)
        raise RefcatError(f"{references['in']:,} references went in, but {counted:,} came out ({detail}). {_A_BUG}")
    if rows != rows_written:
        raise RefcatError(f"the graph has {rows:,} rows, but {rows_written:,} were written. {_A_BUG}")


def check_shrinkage(before: Mapping[str, Any], after: Mapping[str, Any], max_shrink: float) -> None:
    """Fail if the counts of the new manifest show more lost edges than `max_shrink` allows."""
    losses = [
        f"{what} fell from {old:,} to {new:,} edges (by {1 - new / old:.1%})"
        for what, old, new in _sizes(before, after)
        if (old - new) / max(old, 1) > max_shrink
    ]
    if losses:
        raise RefcatError(
            f"not published: {'; '.join(losses)}, and --max-shrink allows {max_shrink * 100:g}%. "
            "An input may be cut short or left out. If this is intended, run again with --accept-shrink"
        )


def _sizes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[tuple[str, int, int]]:
    yield "the graph", before["edges"], after["edges"]
    # Each sizeable source is checked too: a million lost edges would not show in a total of a billion.
    sizeable = min(max(before["edges"] / 100, 10), 1000)
    for group, label in (("edges_by_provenance", "provenance {!r}"), ("edges_by_target", "links to {}")):
        for name, old in before[group].items():
            if old >= sizeable:
                yield label.format(name), old, after[group].get(name, 0)
