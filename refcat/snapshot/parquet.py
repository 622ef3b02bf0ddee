"""Writes the Parquet files of a snapshot."""

from collections.abc import Sequence

import polars as pl

from refcat.engine.packing import Packing, as_parquet
from refcat.engine.runner import Runner
from refcat.engine.shuffle import COPYING, partition
from refcat.engine.storage import Output, Part, Partition, Product, Table, weight

# A look-up decodes a row group for each row that it describes.
ROW_GROUP = 4096
ROW_GROUP_BYTES = 1 << 20


def sort_into_files(run: Runner, table: Table, parts: Sequence[Part], growth: float = COPYING) -> Product:
    """Write parts with the table's columns and key as a file for each range of buckets."""
    return run.map(_sort_rows, [(table, some) for some in partition(run, parts, growth)])


def _sort_rows(out: Output, table: Table, some: Partition) -> None:
    write_parquet(out, table, some.scan(table.schema).collect(), some)


def write_parquet(out: Output, table: Table, rows: pl.DataFrame, within: Partition | None = None) -> None:
    """A partition's rows are put in order of their bucket, so that a look-up reads one row group."""
    rows = table.checked(table.in_bucket_order(rows, keep_buckets=True))
    row_group = min(ROW_GROUP, ROW_GROUP_BYTES * rows.height // (weight(rows) + 1) + 1)
    path = out.path(table, ".parquet")
    path.write_bytes(as_parquet(rows, Packing.COMPACT, row_group))
    out.add(table, path, rows.height, weight(rows), within)
    out.counts["rows"] += rows.height
