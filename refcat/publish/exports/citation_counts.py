"""The citations of each work, as spreadsheets that are sorted across all files."""

from collections.abc import Sequence
from math import ceil

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.keys import BUCKETS, PartitionKey, by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition, split
from refcat.engine.storage import Output, Part, Partition, Product, Table, scan, total_rows
from refcat.normalize.shown import shown_text, shown_title
from refcat.publish.exports.by_work import IS_BOOK, count_citations
from refcat.publish.exports.files import write_spreadsheet
from refcat.publish.exports.indexes import CITATION_INDEX, citations
from refcat.schema import TEXT
from refcat.snapshot.columns import WORK

CITATION_COUNTS = Table("citation-counts")
SHEET_ROWS = 1_000_000  # Excel and LibreOffice stop at 1,048,576

_DETAILS = {name: WORK[name] for name in ("year", "first_author", "title", "container")}
_NUMBERS = {"citations": pl.UInt32(), "from_wikipedia": pl.UInt32()}
_COUNTS = Table("counts", pl.Schema({"work": TEXT, **_NUMBERS}), key=by_text("work"))
_PREFERRED = Table(
    "preferred", pl.Schema({"work": TEXT, "release": TEXT, "doi": TEXT, **_DETAILS}), key=by_text("work")
)
_ROWS = Table("rows", pl.Schema({"work": TEXT, "release": TEXT, "doi": TEXT, **_NUMBERS, **_DETAILS}))
_RANKED = Table("ranked", pl.Schema({**_ROWS.schema, "position": pl.UInt64()}), key=PartitionKey("rank", ("position",)))
_SAMPLE = Table("sample", pl.Schema({"rank": TEXT}))
_SAMPLE_ROWS = 50_000

# Text that sorts as the rows must: the most cited first, and then by work.
_RANK = ((10**10 - pl.col("citations").cast(pl.Int64)).cast(TEXT).str.zfill(10) + pl.col("work")).alias("rank")


def export_citation_counts(run: Runner, index: Product, works: Product) -> Product:
    """A sample sort: a sample of the ranks cuts all rows into ranges of about one size, and each range is a file."""
    counts = run.map(_count_citations, [(part,) for part in index[CITATION_INDEX]])[_COUNTS]
    preferred = run.map(_shuffle_preferred_releases, [(part,) for part in works[WORKS]])[_PREFERRED]
    step = total_rows(counts) // _SAMPLE_ROWS + 1
    described = run.map(_describe_works, [(*sides, step) for sides in copartition(run, counts, preferred)])
    ranked = run.map(_shuffle_by_rank, [(part, described[_SAMPLE]) for part in described[_ROWS]])[_RANKED]
    ranges = min(max(ceil(sum(part.weight for part in ranked) / run.partition_bytes), 1), BUCKETS)
    return run.map(_write_counts, [(rows,) for rows in split(run, ranked, ranges)])


def _count_citations(out: Output, part: Part) -> None:
    counts = count_citations(citations(part.scan()).filter(pl.col("target_url").is_null())).rename({"cited": "work"})
    out.write(_COUNTS, counts.collect(), part)


def _shuffle_preferred_releases(out: Output, works: Part) -> None:
    preferred = works.scan().filter(pl.col("preferred").fill_null(True))
    rows = preferred.select("work", "doi", *_DETAILS, release=pl.when(~IS_BOOK).then("ident"))
    out.write(_PREFERRED, rows.collect())


def _describe_works(out: Output, counts: Partition, preferred: Partition, step: int) -> None:
    releases = preferred.scan(_PREFERRED.schema).drop("bucket").sort("release").unique("work", keep="first")
    described = counts.scan(_COUNTS.schema).drop("bucket").join(releases, on="work", how="left")
    rows = described.with_columns(
        shown_title(pl.col("title")), shown_text(pl.col("first_author")), shown_text(pl.col("container"))
    ).collect()
    out.write(_ROWS, rows)
    out.write(_SAMPLE, rows.select(_RANK.sort().gather_every(step)))


def _shuffle_by_rank(out: Output, part: Part, sample: Sequence[Part]) -> None:
    rows, bounds = part.read(), scan(sample).collect()["rank"].sort()
    position = bounds.search_sorted(rows.select(_RANK).to_series()).cast(pl.UInt64)
    out.write(_RANKED, rows.with_columns(position=position * ((1 << 64) // (len(bounds) + 2))))


def _write_counts(out: Output, ranked: Partition) -> None:
    rows = ranked.scan(_ROWS.schema).select(*_ROWS.schema).sort("citations", "work", descending=[True, False]).collect()
    for offset in range(0, rows.height or int(ranked.start == 0), SHEET_ROWS):  # an empty graph still gets a header
        write_spreadsheet(out, CITATION_COUNTS, rows.slice(offset, SHEET_ROWS))
