"""The table of web captures: a few for each page, or the reason why it has none."""

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.normalize.captures import ARCHIVED, LISTED_CAPTURES, thin

CAPTURE = pl.Schema(
    {"key": pl.UInt64(), "surt": pl.String(), "status": pl.String(), "time": pl.Datetime("ms"), "original": pl.String()}
)
CAPTURES = Table("captures", CAPTURE, key=BY_HASH)


def index_captures(run: Runner, files: Product) -> Product:
    """Merge the captures of all CDX files into one table."""
    return run.map(_index, [(each,) for each in partition(run, files[LISTED_CAPTURES], growth=2) if each.parts])


def _index(out: Output, listed: Partition) -> None:
    captures = thin(listed.read(), "revisit")
    # A revisit has no status. It was a success if it saw the same content as one.
    successes = captures.filter(~pl.col("revisit"))
    revisits = captures.filter("revisit").join(successes, on=["key", "digest"], how="semi")
    captures = thin(pl.concat([successes, revisits])).with_columns(status=pl.lit(ARCHIVED)).sort("key")
    out.write(CAPTURES, captures.select(CAPTURE.names()), listed)
    out.counts["pages"] += captures["key"].n_unique()
