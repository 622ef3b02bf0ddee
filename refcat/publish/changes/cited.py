"""Changes to the cited works: gains and losses in citations, regrouped works and newly archived pages."""

import polars as pl

from refcat.engine.storage import Output, Partition, Table
from refcat.normalize.captures import ARCHIVED
from refcat.publish.changes.edges import CHANGED_CITATIONS
from refcat.publish.changes.works import CHANGED_WORKS, WORK_CHANGES
from refcat.publish.exports.by_work import count_citations
from refcat.publish.exports.indexes import CITATION, citations
from refcat.publish.report.most_cited import IS_PAGE, PAGE_STATUS
from refcat.schema import TEXT, conform
from refcat.snapshot import layout
from refcat.snapshot.columns import EDGE_SOURCE
from refcat.snapshot.parquet import write_parquet

col = pl.col

TOP = 10
REGROUPED = Table(layout.REGROUPED, pl.Schema({**CHANGED_WORKS.schema, "citations": pl.UInt32()}))
NEWLY_ARCHIVED = Table(
    layout.NEWLY_ARCHIVED, pl.Schema({"target": TEXT, "url": TEXT, "status_before": TEXT, "citations": pl.UInt32()})
)


def compare_cited(out: Output, old: Partition, new: Partition, changes: Partition, works: Partition) -> None:
    """Compare one partition of the two cited-by/ folders, and put the top entries of each ranking in the notes."""
    changed = changes.scan(CHANGED_CITATIONS.schema).collect()
    regrouped = works.scan(CHANGED_WORKS.schema).drop("bucket").collect()
    names = pl.concat([changed["cited"], regrouped["after"]]).unique().implode()
    wanted = citations(new.scan(CITATION)).filter(col("cited").is_in(names) | IS_PAGE)
    edges = conform(wanted.select("cited", "^source_.*$", "target_url", "target_archive_status").collect(), CITATION)
    counts = _citations(edges)
    _find_jumps(out, edges, changed, counts)
    _list_regrouped(out, regrouped, counts)
    _list_newly_archived(out, old, edges, counts)


def _citations(edges: pl.DataFrame) -> pl.DataFrame:
    return count_citations(edges.lazy()).select("cited", "citations").collect()


def _find_jumps(out: Output, edges: pl.DataFrame, changed: pl.DataFrame, counts: pl.DataFrame) -> None:
    """Rank gains and losses. Old edges are counted by today's works, so that a merge does not look like a gain."""
    added = changed.filter("is_new").select(EDGE_SOURCE, "cited")
    kept = edges.with_columns(EDGE_SOURCE).join(added, on=["source", "cited"], how="anti").drop("source")
    earlier = pl.concat([kept, conform(changed.filter(~col("is_new")), CITATION)])
    jumps = (
        changed.group_by("cited")
        .agg(col("url").min())
        .join(_citations(earlier).rename({"citations": "before"}), on="cited", how="left")
        .join(counts.rename({"citations": "after"}), on="cited", how="left")
        .with_columns(col("before", "after").fill_null(0))
    )
    gain = col("after").cast(pl.Int64) - col("before")
    for name, jump in (("gains", gain), ("losses", -gain)):
        out.notes[name] = jumps.filter(jump > 0).bottom_k(TOP, by=[-jump, "cited"]).to_dicts()


def _list_regrouped(out: Output, regrouped: pl.DataFrame, counts: pl.DataFrame) -> None:
    works = regrouped.join(counts, left_on="after", right_on="cited", how="left").with_columns(
        col("citations").fill_null(0)
    )
    works = works.sort("citations", "after", "before", descending=[True, False, False])
    write_parquet(out, REGROUPED, works)
    for change in WORK_CHANGES:
        some = works.filter(change=change)
        out.counts[f"works {change}"] = some.height
        out.notes[change] = some.head(TOP).select("before", "citations", cited="after").to_dicts()


def _list_newly_archived(out: Output, old: Partition, edges: pl.DataFrame, counts: pl.DataFrame) -> None:
    before = old.scan(CITATION).filter(IS_PAGE).group_by("cited").agg(status_before=PAGE_STATUS).collect()
    archived = edges.filter(target_archive_status=ARCHIVED).group_by("cited").agg(url=col("target_url").min())
    pages = archived.join(before.filter(col("status_before") != ARCHIVED), on="cited").join(counts, on="cited")
    pages = pages.sort("citations", "cited", descending=[True, False])
    write_parquet(out, NEWLY_ARCHIVED, pages.rename({"cited": "target"}))
    out.counts["newly_archived"] = pages.height
    out.notes["newly_archived"] = pages.head(TOP).to_dicts()
