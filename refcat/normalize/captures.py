"""The common form of web captures, whether they come from CDX files or from the Wayback Machine's API."""

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.storage import Table

# The values of `target_archive_status`. If the edges to one page differ, the page gets the first that applies.
ARCHIVE_STATUSES = ARCHIVED, EXCLUDED, NOT_ARCHIVED, NOT_CHECKED = "archived", "excluded", "notarchived", "notchecked"

SUCCESSFUL = ("200", "203", "226")  # HTTP's statuses for a page that was delivered, and FTP's
KEY = pl.col("surt").hash().alias("key")
# The captures that CDX files list.
LISTED_CAPTURES = Table(
    "captures",
    pl.Schema(
        {
            **{"key": pl.UInt64(), "surt": pl.String(), "original": pl.String(), "time": pl.Datetime("ms")},
            **{"revisit": pl.Boolean(), "digest": pl.UInt64()},
        }
    ),
    key=BY_HASH,
)


def capture_time(timestamp: pl.Expr) -> pl.Expr:
    """Parse a timestamp. A truncated one means the start of its day or year; an invalid one gives null."""
    full = timestamp.str.head(14) + pl.lit("00000101000000").str.slice(timestamp.str.len_bytes().clip(0, 14))
    return (
        pl.when(timestamp != "")
        .then(full.str.strptime(pl.Datetime("ms"), "%Y%m%d%H%M%S", strict=False, cache=False))
        .alias("time")
    )


def distance(year: pl.Expr) -> pl.Expr:
    """The time between a capture and the middle of a work's publication year."""
    return (pl.col("time") - pl.datetime(year, 7, 2, time_unit="ms")).abs()


def thin(captures: pl.DataFrame, *kinds: str) -> pl.DataFrame:
    """Keep each year's first, middle and last capture of a page, since no other can be the nearest to any year."""
    group = ["key", *kinds, pl.col("time").dt.year()]
    time, off_middle = pl.col("time"), distance(pl.col("time").dt.year())
    return captures.filter(
        (time == time.min().over(group))
        | (time == time.max().over(group))
        | (off_middle == off_middle.min().over(group))
    ).unique(maintain_order=True)
