"""The tables that merging gives. They can be cut and joined by frame, so a month need only merge what has changed."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from refcat.engine.lookup import write_table
from refcat.engine.packing import Packing
from refcat.engine.storage import Output, Part, Partition, Table
from refcat.graph.accounting import LISTS, OUTCOMES, account, count_outcomes, sum_up_lists
from refcat.graph.biblioref import BIBLIOREF, FRAMES, compressed_frames, frame_of, read_frames, write_biblioref
from refcat.graph.missing import NAMINGS, namings
from refcat.schema import KEY, TEXT
from refcat.snapshot.columns import EDGE, EDGE_SOURCE
from refcat.storage import stable_bucket

col = pl.col

# Each unit that merges writes one part of each table. It has all the rows of its citing works.
EDGES = Table("edges", EDGE, Packing.QUICK)
# The words of unmatched references are in biblioref alone. These count their rows: in all, and for each frame.
_REASON = {"match_provenance": TEXT, "match_reason": TEXT, "rows": pl.UInt32()}
UNMATCHED_COUNTS = Table("unmatched-counts", pl.Schema(_REASON))
_REASONS = Table("reasons", pl.Schema({"frame": pl.UInt16(), **_REASON, "conflicts": pl.UInt32()}))
# The `cited_key` of each unmatched row, and where that is: in the unit's file, at a line of its bucket's frame.
UNMATCHED_KEYS = Table(
    "unmatched-keys", pl.Schema({"key": KEY, "source_bucket": pl.UInt16(), "unit": TEXT, "line": pl.UInt32()})
)

# For each table, how to tell which frame a row belongs to: by its citing work's bucket, or the frame's first.
_SOURCE_BUCKETS = {
    FRAMES: col("frame"),
    EDGES: col("bucket"),
    LISTS: col("bucket"),
    OUTCOMES: col("frame"),
    _REASONS: col("frame"),
    UNMATCHED_KEYS: col("source_bucket"),
    NAMINGS: stable_bucket(EDGE_SOURCE),
}
MERGED_TABLES = (BIBLIOREF, *_SOURCE_BUCKETS)


@dataclass(frozen=True)
class Merged:
    """The rows of some frames in each table. Those of FRAMES have their `data`."""

    tables: Mapping[Table, pl.DataFrame]

    @staticmethod
    def of(references: pl.DataFrame, rows: pl.DataFrame, width: int) -> "Merged":
        """From the references with their outcomes, and the finished rows in the order of their buckets."""
        frame, is_link = frame_of(col("bucket"), width), col("cited").is_null()
        position = pl.int_range(pl.len(), dtype=pl.UInt32)
        line = position - pl.when(frame.ne_missing(frame.shift(1))).then(position).forward_fill()
        rows = rows.with_columns(frame, line=line, is_link=is_link)
        edges = rows.filter("is_link")
        unmatched = rows.select("frame", "match_provenance", "match_reason", "match_conflict").filter(~rows["is_link"])
        keys = rows.select("line", key="cited_key", source_bucket="bucket").filter(~rows["is_link"])
        named = namings(rows.with_columns(pl.when("is_link").then("match_conflict")))
        return Merged(
            {
                FRAMES: compressed_frames(rows),
                EDGES: edges.select(*EDGE, "bucket"),
                LISTS: sum_up_lists(references),
                OUTCOMES: count_outcomes(references.with_columns(frame)),
                _REASONS: unmatched.group_by("frame", "match_provenance", "match_reason").agg(
                    rows=pl.len(), conflicts=col("match_conflict").count()
                ),
                UNMATCHED_KEYS: keys.drop_nulls("key"),
                NAMINGS: named,
            }
        )

    def with_earlier(self, parts: Mapping[Table, Part], frames: pl.Series, width: int) -> "Merged":
        """With these frames of what an earlier unit wrote."""
        joined = {}
        for table, bucket in _SOURCE_BUCKETS.items():
            own = self.tables[table]
            earlier = (
                read_frames(parts[BIBLIOREF], parts[FRAMES]) if table is FRAMES else parts[table].read(*own.columns)
            )
            joined[table] = pl.concat([earlier.filter(frame_of(bucket, width).is_in(frames.implode())), own])
        return Merged(joined)

    def write(self, out: Output, within: Partition | None = None) -> None:
        tables, unit = self.tables, pl.lit(out.unit)
        write_biblioref(out, tables[FRAMES], within)
        out.write_bucketed(EDGES, tables[EDGES], within)
        out.write_bucketed(LISTS, tables[LISTS].with_columns(unit=unit), within)
        out.write_bucketed(NAMINGS, tables[NAMINGS].with_columns(stable_bucket(col("target_doi"))))
        write_table(out, UNMATCHED_KEYS, tables[UNMATCHED_KEYS].with_columns(unit=unit))
        out.write(OUTCOMES, tables[OUTCOMES])
        out.write(_REASONS, reasons := tables[_REASONS])
        out.write(UNMATCHED_COUNTS, reasons.group_by("match_provenance", "match_reason").agg(col("rows").sum()))
        out.counts.update(account(tables[OUTCOMES]))
        out.counts["conflicts"] = tables[EDGES]["match_conflict"].count() + int(reasons["conflicts"].sum())
