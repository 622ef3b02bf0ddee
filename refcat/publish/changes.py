"""What changed between two graphs: the edges added and removed, and the largest jumps in citations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.errors import RefcatError
from refcat.exports.files import write_parquet
from refcat.exports.indexes import CITATION, citations, with_releases
from refcat.report.most_cited import with_titles
from refcat.schema import EDGE_SOURCE
from refcat.snapshot.layout import ADDED, CITED_BY, REMOVED, WORKS
from refcat.snapshot.manifest import Snapshot
from refcat.snapshot.verify import seems_whole
from refcat.storage import Output, Part, Partition, Product

JUMPS = 10
_LISTED = ("target_release_ident", "match_provenance", "match_status", "match_reason")
_PAIR = EDGE_SOURCE.hash(1) ^ pl.col("cited").hash(2)  # made afresh for both sides, so Polars' own hash will do


@dataclass(frozen=True)
class Graph:
    """The tables of a snapshot, published or about to be, that a comparison reads."""

    cited_by: Sequence[Part]
    works: Sequence[Part]


def published_graph(snapshot: Snapshot) -> Graph | None:
    """None if those tables are damaged."""
    if not seems_whole(snapshot, snapshot.entries(CITED_BY) + snapshot.entries(WORKS)):
        return None
    return Graph(snapshot.parts(CITED_BY), snapshot.parts(WORKS))


def compare_snapshots(run: Runner, old: Snapshot, new: Snapshot) -> Product:
    graphs = []
    for snapshot in (old, new):
        if not (graph := published_graph(snapshot)):
            raise RefcatError(f"{snapshot.path} is damaged: `refcat check` says where")
        graphs.append(graph)
    return compare_graphs(run, *graphs)


def compare_graphs(run: Runner, old: Graph, new: Graph) -> Product:
    """Parts and counts ADDED and REMOVED, and notes `gains` and `losses`."""
    pieces = run.each(_compare_edges, copartition(run, old.cited_by, new.cited_by))
    changes = Product.gather(pieces)
    for name, graph in (("gains", new), ("losses", old)):
        jumps = sorted((jump for piece in pieces for jump in piece.notes[name]), key=_rank)
        changes.notes[name] = with_titles(run, graph.works, jumps[:JUMPS])
    return changes


def _rank(jump: dict[str, Any]) -> tuple[int, str]:
    return -abs(jump["after"] - jump["before"]), jump["cited"]


def _compare_edges(out: Output, old: Partition, new: Partition) -> None:
    before, after = (
        citations(side.scan(CITATION)).select(EDGE_SOURCE, "cited", *_LISTED, "target_url", pair=_PAIR).collect()
        for side in (old, new)
    )
    for name, edges, other in ((ADDED, after, before), (REMOVED, before, after)):
        changed = edges.filter(~pl.col("pair").is_in(other["pair"].implode())).sort("cited", "source")
        write_parquet(out, name, changed.select("source", pl.col("cited").alias("target"), *_LISTED))
        out.counts[name] = changed.height
    totals = [edges.group_by("cited").len(name) for name, edges in (("before", before), ("after", after))]
    both = totals[0].join(totals[1], on="cited", how="full", coalesce=True).fill_null(0)
    gain = pl.col("after").cast(pl.Int64) - pl.col("before")
    for name, jump, edges in (("gains", gain, after), ("losses", -gain, before)):
        largest = both.filter(jump > 0).bottom_k(JUMPS, by=[-jump, "cited"])
        out.notes[name] = with_releases(largest, edges).to_dicts()
