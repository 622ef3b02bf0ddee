"""How much of each citing document's references is linked, and where its rows are, as Parquet."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.graph.biblioref import BIBLIOREF
from refcat.graph.tables import LIST, LISTS
from refcat.snapshot import layout
from refcat.snapshot.index_rows import LIST_PART
from refcat.snapshot.parquet import write_parquet

_EXPORTED = Table(layout.LISTS, pl.Schema({**LIST, **LIST_PART}), key=LISTS.key)


def export_lists(run: Runner, graph: Product) -> Product:
    units = [file.unit for file in graph[BIBLIOREF]]
    return run.map(_write_lists, [(lists, units) for lists in partition(run, graph[LISTS])])


def _write_lists(out: Output, lists: Partition, units: list[str]) -> None:
    part = pl.col("unit").replace_strict(units, range(len(units)), return_dtype=pl.UInt32)
    write_parquet(out, _EXPORTED, lists.scan(LISTS.schema).with_columns(part=part).drop("unit").collect(), lists)
