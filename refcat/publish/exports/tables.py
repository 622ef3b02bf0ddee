"""The edges, the works and the reference lists as Parquet."""

from collections import Counter

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Partition, Product, Table, total_rows
from refcat.graph.biblioref import BIBLIOREF
from refcat.graph.tables import EDGES, LIST, LISTS
from refcat.snapshot import layout
from refcat.snapshot.index_rows import LIST_PART
from refcat.snapshot.parquet import sort_into_files, write_parquet
from refcat.snapshot.records import EDITIONS, RELEASE_RECORDS

_LISTS = Table(layout.LISTS, pl.Schema({**LIST, **LIST_PART}), key=LISTS.key)


def export_edges(run: Runner, graph: Product) -> Product:
    return sort_into_files(run, Table(layout.EDGES, EDGES.schema, key=EDGES.key), graph[EDGES])


def export_works(run: Runner, catalog: Product, books: Product) -> Product:
    """The catalogs have written these files, and those of `export_records`."""
    files = catalog[WORKS] + books[WORKS]
    return Product({WORKS.name: files}, Counter(rows=total_rows(files)))


def export_records(run: Runner, catalog: Product, books: Product) -> Product:
    files = Product.gather([catalog.only(RELEASE_RECORDS), books.only(EDITIONS)])
    return Product(files.parts, Counter(rows=total_rows(files.all_parts())))


def export_lists(run: Runner, graph: Product) -> Product:
    """How much of each citing document's references is linked, and which file of biblioref has its rows."""
    units = [file.unit for file in graph[BIBLIOREF]]
    return run.map(_write_lists, [(lists, units) for lists in partition(run, graph[LISTS])])


def _write_lists(out: Output, lists: Partition, units: list[str]) -> None:
    part = pl.col("unit").replace_strict(units, range(len(units)), return_dtype=pl.UInt32)
    write_parquet(out, _LISTS, lists.scan(LISTS.schema).with_columns(part=part).drop("unit").collect(), lists)
