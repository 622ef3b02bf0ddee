"""How much the catalog has of each volume of a journal, by which `match` tells a missing article from a false one."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.journals import IN_JOURNAL
from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.normalize import text
from refcat.normalize.journals import ACRONYM_MARK, SEPARATOR
from refcat.schema import KEY, NUMBER, TEXT

col = pl.col

COUNTED_FIELDS = ("type", "section", "volume", "year", "page", "last_page", "article_number")
_TOTALS = ("articles", "pages", "first_page", "last_page", "last_number")
TOTALS = (col("articles", "pages").sum(), col("first_page").min(), col("last_page", "last_number").max())

# The `key` is a journal's. A volume has a row for each year in which its articles are dated.
_VOLUME = pl.Schema({"key": KEY, "volume": pl.UInt32(), "year": NUMBER, **dict.fromkeys(_TOTALS, pl.Int64())})
VOLUMES = Table("volumes", _VOLUME, key=BY_HASH)
# Each name of a `journal`, as its significant words, under `name_key`.
JOURNAL_NAMES = Table(
    "names-of-journals", pl.Schema({"key": KEY, "name": TEXT, "section": TEXT, "journal": KEY}), key=BY_HASH
)
_SOME_VOLUMES = Table.transient("some-volumes", VOLUMES.schema, key=BY_HASH)
_SOME_NAMES = Table.transient("some-journal-names", JOURNAL_NAMES.schema, key=BY_HASH)


def name_key(name: pl.Expr) -> pl.Expr:
    """An abbreviation has the key of the whole name, since it keeps the first letters of each word."""
    return text.view(name, text.clipped, 2).hash().alias("key")


def write_volumes(out: Output, releases: pl.DataFrame) -> None:
    """`releases` have COUNTED_FIELDS, all their `journals`, `preferred` and `on_demand`."""
    counts = IN_JOURNAL & col("preferred") & ~col("on_demand").fill_null(False)
    first = col("page").cast(pl.Int64)
    last = pl.coalesce(col("last_page").cast(pl.Int64), first)
    articles = releases.filter(counts, col("journals").is_not_null(), col("volume").is_not_null()).select(
        *("journals", "section", "volume", "year"),
        key=pl.struct("journals", "section").hash(),
        articles=pl.lit(1, pl.Int64),
        pages=last - first + 1,
        first_page=first,
        last_page=last,
        last_number=pl.coalesce("article_number", "page").cast(pl.Int64),
    )
    out.write(_SOME_VOLUMES, articles.group_by("key", "volume", "year").agg(TOTALS))
    names = articles.unique("key").select("section", journal="key", name=col("journals").str.split(SEPARATOR))
    names = names.explode("name").filter(~col("name").str.starts_with(ACRONYM_MARK))
    out.write(_SOME_NAMES, names.with_columns(name_key(col("name"))))


def sum_volumes(run: Runner, written: Product) -> Product:
    """VOLUMES and JOURNAL_NAMES, from the units that called `write_volumes`."""
    return run.map(_sum_volumes, [(both,) for both in copartition(run, written[_SOME_VOLUMES], written[_SOME_NAMES])])


def _sum_volumes(out: Output, partitions: Sequence[Partition]) -> None:
    volumes, names = partitions
    counted = volumes.scan(VOLUMES.schema).collect().group_by("key", "volume", "year").agg(TOTALS)
    out.write(VOLUMES, counted, volumes)
    out.write(JOURNAL_NAMES, names.scan(JOURNAL_NAMES.schema).collect().drop("bucket").unique(), names)
