"""The edges and the works as Parquet."""

from refcat.catalog.tables import WORKS
from refcat.engine.runner import Runner
from refcat.engine.shuffle import COPYING, partition
from refcat.engine.storage import Output, Partition, Product, Table, total_rows
from refcat.graph.tables import EDGES
from refcat.snapshot import layout
from refcat.snapshot.columns import EDGE
from refcat.snapshot.parquet import write_parquet
from refcat.snapshot.records import EDITIONS, RELEASE_RECORDS

_EDGES = Table(layout.EDGES, EDGE, key=EDGES.key)


def export_edges(run: Runner, graph: Product) -> Product:
    return run.map(_write_edges, [(edges,) for edges in partition(run, graph[EDGES], COPYING)])


def export_works(run: Runner, catalog: Product, books: Product) -> Product:
    """The catalogs have written the files."""
    files = Product({WORKS.name: catalog[WORKS] + books[WORKS]})
    files[RELEASE_RECORDS], files[EDITIONS] = catalog[RELEASE_RECORDS], books[EDITIONS]
    files.counts["rows"] = total_rows(files[WORKS])
    return files


def _write_edges(out: Output, edges: Partition) -> None:
    write_parquet(out, _EDGES, edges.scan(EDGE).select(*EDGE, "bucket").collect(), edges)
