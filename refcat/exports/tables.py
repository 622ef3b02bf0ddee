"""The edges and the works as Parquet."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition, partition
from refcat.exports.files import write_parquet
from refcat.schema import EDGE, WORK
from refcat.snapshot.layout import EDGES, WORKS
from refcat.storage import Output, Partition, Product


def export_edges(run: Runner, graph: Product) -> Product:
    return run.map(_write_edges, [(edges,) for edges in partition(run, graph["edges"])])


def export_works(run: Runner, catalog: Product, books: Product) -> Product:
    return run.map(_write_works, copartition(run, catalog["works"], books["works"]))


def one_per_ident(works: pl.DataFrame) -> pl.DataFrame:
    """Of the rare records that share an ident, the same one whatever their order."""
    if works["ident"].n_unique() == works.height:
        return works
    order = [name for name, dtype in WORK.items() if name in works.columns and not dtype.is_nested()]
    return works.sort(order, nulls_last=True).unique("ident", keep="first", maintain_order=True)


def _write_edges(out: Output, edges: Partition) -> None:
    write_parquet(out, EDGES, edges.scan(EDGE).select(*EDGE, "bucket").collect(), edges)


def _write_works(out: Output, releases: Partition, books: Partition) -> None:
    columns = [*(pl.col(name).cast(dtype) for name, dtype in WORK.items()), pl.col("bucket")]
    works = pl.concat(side.scan(WORK).select(columns) for side in (releases, books)).collect()
    write_parquet(out, WORKS, one_per_ident(works), releases)
