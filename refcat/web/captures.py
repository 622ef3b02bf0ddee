"""The table of what web archives hold: a few captures of each page, or the reason why there is none."""

import polars as pl

from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.storage import Output, Partition, Product

ARCHIVED, NOT_ARCHIVED, EXCLUDED, NOT_CHECKED = "archived", "notarchived", "excluded", "notchecked"
SUCCESSFUL = ("200", "203", "226")  # the last is FTP's

CAPTURE = pl.Schema(
    {"key": pl.UInt64(), "surt": pl.String(), "status": pl.String(), "time": pl.Datetime("ms"), "original": pl.String()}
)
KEY = pl.col("surt").hash().alias("key")


def capture_time(timestamp: pl.Expr) -> pl.Expr:
    """Null for an impossible one, such as 20000800241623. One that stops short is the start of its day or year."""
    full = timestamp.str.head(14) + pl.lit("00000101000000").str.slice(timestamp.str.len_bytes().clip(0, 14))
    return (
        pl.when(timestamp != "")
        .then(full.str.strptime(pl.Datetime("ms"), "%Y%m%d%H%M%S", strict=False, cache=False))
        .alias("time")
    )


def distance(year: pl.Expr) -> pl.Expr:
    """How far a capture is from a work of that year, whose middle stands for its date."""
    return (pl.col("time") - pl.datetime(year, 7, 2, time_unit="ms")).abs()


def thin(captures: pl.DataFrame, *kinds: str) -> pl.DataFrame:
    """Keep each year's first, middle and last capture of a page. No other is the nearest to any year."""
    group = ["key", *kinds, pl.col("time").dt.year()]
    time, off_middle = pl.col("time"), distance(pl.col("time").dt.year())
    return captures.filter(
        (time == time.min().over(group))
        | (time == time.max().over(group))
        | (off_middle == off_middle.min().over(group))
    ).unique(maintain_order=True)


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
