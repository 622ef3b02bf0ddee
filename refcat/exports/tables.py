"""The edges and the works as Parquet."""

import polars as pl

from refcat.catalog.tables import CATALOG_WORKS
from refcat.engine.runner import Runner
from refcat.engine.shuffle import COPYING, copartition, partition
from refcat.exports.files import write_parquet
from refcat.graph.merged import EDGES
from refcat.schema import EDGE, WORK
from refcat.snapshot import layout
from refcat.storage import Output, Partition, Product, Table

WORKS = Table(layout.WORKS, WORK)
_EDGES = Table(layout.EDGES, EDGE)


def export_edges(run: Runner, graph: Product) -> Product:
    return run.map(_write_edges, [(edges,) for edges in partition(run, graph[EDGES], COPYING)])


def export_works(run: Runner, catalog: Product, books: Product) -> Product:
    return run.map(_write_works, copartition(run, catalog[CATALOG_WORKS], books[CATALOG_WORKS], growth=COPYING))


def _write_edges(out: Output, edges: Partition) -> None:
    write_parquet(out, _EDGES, edges.scan(EDGE).select(*EDGE, "bucket").collect(), edges)


def _write_works(out: Output, releases: Partition, books: Partition) -> None:
    works = pl.concat(side.scan(WORK).select(*WORK, "bucket") for side in (releases, books)).collect()
    write_parquet(out, WORKS, works, releases)
