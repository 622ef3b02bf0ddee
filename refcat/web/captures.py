"""The table of what web archives hold: a few captures of each page, or the reason why there is none."""

import polars as pl

from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.normalize.captures import thin
from refcat.storage import Output, Partition, Product

ARCHIVED, NOT_ARCHIVED, EXCLUDED, NOT_CHECKED = "archived", "notarchived", "excluded", "notchecked"

CAPTURE = pl.Schema(
    {"key": pl.UInt64(), "surt": pl.String(), "status": pl.String(), "time": pl.Datetime("ms"), "original": pl.String()}
)


def index_captures(run: Runner, files: Product) -> Product:
    """One table from the blocks of all CDX files."""
    return run.map(_index, [(piece,) for piece in partition(run, files["captures"], growth=2) if piece.parts])


def _index(out: Output, piece: Partition) -> None:
    captures = thin(piece.read(), "revisit")
    # A revisit has no status. It was a success if it saw the same content as one.
    successes = captures.filter(~pl.col("revisit"))
    revisits = captures.filter("revisit").join(successes, on=["key", "digest"], how="semi")
    captures = thin(pl.concat([successes, revisits])).with_columns(status=pl.lit(ARCHIVED)).sort("key")
    write_table(out, "captures", captures.select(CAPTURE.names()), piece)
    out.counts["pages"] += captures["key"].n_unique()
