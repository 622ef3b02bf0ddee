"""A snapshot's index of the DOIs that references name and the catalog lacks."""

from refcat.engine.runner import Runner
from refcat.engine.shuffle import COPYING, partition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.graph.tables import NAMINGS
from refcat.snapshot.index_rows import NAMING
from refcat.snapshot.layout import MISSING_DOIS
from refcat.snapshot.parquet import write_parquet

MISSING_DOI_INDEX = Table(MISSING_DOIS, NAMING, key=NAMINGS.key)


def index_missing_dois(run: Runner, graph: Product) -> Product:
    return run.map(_write_index, [(rows,) for rows in partition(run, graph[NAMINGS], COPYING)])


def _write_index(out: Output, rows: Partition) -> None:
    write_parquet(out, MISSING_DOI_INDEX, rows.scan(NAMING).collect(), rows)
