"""How much of each citing document's references is linked, as Parquet."""

from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.exports.files import write_parquet
from refcat.graph.accounting import LISTS
from refcat.storage import Output, Partition, Product


def export_lists(run: Runner, graph: Product) -> Product:
    return run.map(_write_lists, [(lists,) for lists in partition(run, graph[LISTS])])


def _write_lists(out: Output, lists: Partition) -> None:
    write_parquet(out, LISTS, lists.scan(LISTS.schema).collect(), lists)
