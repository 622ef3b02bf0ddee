"""Web captures in the one form that CDX files and the Wayback Machine's answers are both read into."""

import polars as pl

# What is known of a page, in an edge's `target_archive_status`. Where its edges differ, the first of these holds.
ARCHIVE_STATUSES = ARCHIVED, EXCLUDED, NOT_ARCHIVED, NOT_CHECKED = "archived", "excluded", "notarchived", "notchecked"

SUCCESSFUL = ("200", "203", "226")  # HTTP's statuses for a page that was delivered, and FTP's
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
