"""The edges that came and went, each with its cause. One that only followed a merge, a split or a new name did neither.

An edge that the other graph lacks is carried over to it through the fates of its two releases, and looked for again.
"""

from collections.abc import Sequence

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.graph.accounting import LIST
from refcat.publish.changes.causes import Circumstances, with_causes
from refcat.publish.changes.graph import Graph
from refcat.publish.changes.releases import FATES
from refcat.publish.changes.works import BYSTANDERS
from refcat.publish.report.tally import TARGET_KINDS, count_by, tally_key
from refcat.schema import EDGE, EDGE_SOURCE, EDGE_TARGET, FLAG, TEXT
from refcat.snapshot import layout
from refcat.snapshot.parquet import write_parquet
from refcat.storage import stable_bucket

col = pl.col

_LISTED = {name: EDGE[name] for name in ("target_release_ident", "match_provenance", "match_status", "match_reason")}
_CHANGE = pl.Schema({"source": TEXT, "target": TEXT, **_LISTED, "cause": TEXT})
ADDED, REMOVED = Table(layout.ADDED, _CHANGE), Table(layout.REMOVED, _CHANGE)

# Both of those under today's names, and bucketed by what they cite.
_CITING = {name: EDGE[name] for name in ("source_release_ident", "source_work_ident", "source_wikipedia_article")}
CHANGED_CITATIONS = Table("changed-citations", pl.Schema({"is_new": FLAG, "cited": TEXT, "url": TEXT, **_CITING}))

_KEPT = {**_CITING, **_LISTED, **{name: EDGE[name] for name in ("ref_index", "match_provenances", "target_url")}}
_DIFFERING = Table(
    "differing",
    pl.Schema(
        {
            **{"is_new": FLAG, "source": TEXT, "target": TEXT, **_KEPT, **dict.fromkeys(TARGET_KINDS, FLAG)},
            "anchor": TEXT,  # one name for the citing release in both graphs
            "other_source_work": TEXT,
            **dict.fromkeys(("source_alone", "source_renamed", "list_changed"), FLAG),
        }
    ),
)
_CARRIED = Table(
    "carried",
    pl.Schema(
        {
            **_DIFFERING.schema,
            "other_target": TEXT,
            **dict.fromkeys(("target_alone", "target_regrouped", "target_corrected"), FLAG),
        }
    ),
)

# Made afresh for both sides, so Polars' own hash will do.
_PAIR = (EDGE_SOURCE.hash(1) ^ EDGE_TARGET.hash(2)).alias("pair")
_KINDS = {kind: col(field).is_not_null() for kind, field in TARGET_KINDS.items()}
_IS_ALONE = col("has_fate").fill_null(False) & col("other_ident").is_null()
_IS_SELF_LOOP_THERE = (col("other_source_work") == col("other_target")).fill_null(False)


def compare_edges(
    run: Runner, old: Graph, new: Graph, fates: Sequence[Part], bystanders: Sequence[Part], known: Circumstances
) -> Product:
    """ADDED, REMOVED and CHANGED_CITATIONS. The counts `merged`, `split` and `renamed` are of the other edges that
    differ, so that new = old + added - removed - merged + split."""
    lists = (old.lists, new.lists) if known.lists_comparable else ((), ())
    differing = run.map(_find_differing_edges, copartition(run, old.edges, new.edges, *lists, fates))[_DIFFERING]
    carried = run.map(_carry_targets_over, copartition(run, differing, fates, bystanders, growth=2))[_CARRIED]
    return run.map(_settle_edges, [(*sides, known) for sides in copartition(run, carried, new.edges, growth=2)])


def _find_differing_edges(
    out: Output, old: Partition, new: Partition, old_lists: Partition, new_lists: Partition, fates: Partition
) -> None:
    before, after = (side.scan(EDGE).select("bucket", _PAIR).collect() for side in (old, new))
    differing = pl.concat(
        _edges_among(side, own.filter(~col("pair").is_in(other["pair"].implode()))).with_columns(is_new=is_new)
        for is_new, side, own, other in ((False, old, before, after), (True, new, after, before))
    )
    digests = pl.concat(side.scan(LIST).select("source", "digest") for side in (old_lists, new_lists))
    changed_lists = digests.unique(keep="none").collect()["source"]
    edges = differing.join(_fates(fates), left_on=["is_new", "source"], right_on=["is_new", "ident"], how="left")
    described = edges.with_columns(
        anchor=pl.coalesce(pl.when(~col("is_new") | col("split_off")).then("other_ident"), "source"),
        other_source_work=pl.coalesce("other_work", "source_work_ident"),
        source_alone=_IS_ALONE,
        source_renamed=(col("other_ident") != col("source")).fill_null(False),
        list_changed=col("source").is_in(changed_lists.implode()),
    )
    bucket = stable_bucket(pl.coalesce("target_release_ident", "target"))
    out.write_bucketed(_DIFFERING, described.select(*_DIFFERING.schema, bucket).collect())


def _edges_among(edges: Partition, wanted: pl.DataFrame) -> pl.LazyFrame:
    """Asking for their buckets first spares most edges the decoding of their text."""
    nearby = edges.scan(EDGE).filter(col("bucket").is_in(wanted["bucket"].implode()))
    shown = nearby.select(EDGE_SOURCE, EDGE_TARGET, _PAIR, *_KEPT, **_KINDS).collect()
    return shown.lazy().filter(col("pair").is_in(wanted["pair"].implode())).drop("pair")


def _carry_targets_over(out: Output, differing: Partition, fates: Partition, bystanders: Partition) -> None:
    edges = differing.scan(_DIFFERING.schema).with_columns(ident=pl.coalesce("target_release_ident", "target"))
    stood_by = col("ident").is_in(bystanders.scan(BYSTANDERS.schema).collect()["ident"].implode())
    carried = edges.join(_fates(fates), on=["is_new", "ident"], how="left").with_columns(
        other_target=pl.coalesce("other_work", "target"),
        target_alone=_IS_ALONE,
        target_regrouped=(col("other_work") != col("target")).fill_null(False) | stood_by,
        target_corrected=col("corrected").fill_null(False),
    )
    out.write_bucketed(_CARRIED, carried.select(*_CARRIED.schema, stable_bucket(col("anchor"))).collect())


def _fates(fates: Partition) -> pl.LazyFrame:
    return fates.scan(FATES.schema).drop("bucket").with_columns(has_fate=True)


def _settle_edges(out: Output, carried: Partition, new: Partition, known: Circumstances) -> None:
    differing = carried.scan(_CARRIED.schema).collect()
    before, after = differing.filter(~col("is_new")), differing.filter("is_new")
    unchanged = _unchanged_edges(new, differing)
    before = _with_successors(before, after, unchanged)
    followed = before.drop_nulls("successor")
    # Each edge of the old graph that lives on, among those of the citing releases that have any difference.
    living = pl.concat([followed, unchanged.with_columns(successor="target")], how="diagonal")
    descends = _is_among(after, "target", living, "successor") | _is_among(after, "other_target", living, "target")
    added = after.filter(~descends & ~_IS_SELF_LOOP_THERE)
    ended = before.filter(col("successor").is_null())

    successors = living.n_unique(["anchor", "successor"])
    _count_merged(out, living, ended.filter(_IS_SELF_LOOP_THERE))
    out.counts["split"] = unchanged.height + after.height - added.height - successors
    out.counts["renamed"] = successors - unchanged.height
    _write_changes(out, with_causes(pl.concat([added, ended.filter(~_IS_SELF_LOOP_THERE).drop("successor")]), known))


def _unchanged_edges(new: Partition, differing: pl.DataFrame) -> pl.DataFrame:
    """Only where something was carried over can a differing edge meet one that both graphs have."""
    anchors = differing.filter((col("anchor") != col("source")) | (col("other_target") != col("target")))["anchor"]
    from_anchors = (
        new.scan(EDGE).filter(EDGE_SOURCE.is_in(anchors.implode())) if len(anchors) else pl.LazyFrame(schema=EDGE)
    )
    edges = from_anchors.select(EDGE_SOURCE, EDGE_TARGET, "match_provenances", **_KINDS).collect()
    return edges.join(differing.filter("is_new"), on=["source", "target"], how="anti").rename({"source": "anchor"})


def _with_successors(before: pl.DataFrame, after: pl.DataFrame, unchanged: pl.DataFrame) -> pl.DataFrame:
    """The target of the new edge that each old one became. Where its release is gone, a sibling may lead back to it."""
    present = pl.concat(side.select("anchor", "target") for side in (after, unchanged))
    forward = pl.when(_is_among(before, "other_target", present, "target")).then("other_target")
    backward = after.group_by("anchor", "other_target").agg(heir=col("target").min()).rename({"other_target": "target"})
    joined = before.join(backward, on=["anchor", "target"], how="left", maintain_order="left")
    return joined.with_columns(successor=pl.coalesce(forward, "heir")).drop("heir")


def _is_among(edges: pl.DataFrame, target: str, others: pl.DataFrame, their_target: str) -> pl.Series:
    ours, theirs = (
        side.select(pl.concat_str("anchor", name, separator="\n")).to_series()
        for side, name in ((edges, target), (others, their_target))
    )
    return ours.is_in(theirs.implode())


def _count_merged(out: Output, living: pl.DataFrame, self_loops: pl.DataFrame) -> None:
    """In all, and by provenance and kind of target, which the shrink check needs."""

    def merged(wanted: pl.Expr) -> int:
        some = living.filter(wanted)
        return some.height - some.n_unique(["anchor", "successor"]) + self_loops.filter(wanted).height

    out.counts["merged"] = merged(pl.lit(True))
    for kind in TARGET_KINDS:
        out.counts[tally_key("merged by target", kind)] = merged(col(kind))
    provenances = pl.concat([living["match_provenances"], self_loops["match_provenances"]]).explode().drop_nulls()
    for name in provenances.unique():
        out.counts[tally_key("merged by provenance", name)] = merged(col("match_provenances").list.contains(name))


def _write_changes(out: Output, changes: pl.DataFrame) -> None:
    for table, edges in ((ADDED, changes.filter("is_new")), (REMOVED, changes.filter(~col("is_new")))):
        write_parquet(out, table, edges.sort("target", "source").select(table.schema.names()))
        out.counts[table.name] = edges.height
        count_by(out, f"{table.name} by cause", edges.lazy(), "cause")
    named = changes.select(
        "is_new",
        "source_release_ident",
        "source_wikipedia_article",
        url="target_url",
        cited=pl.when("is_new").then("target").otherwise("other_target"),
        source_work_ident=pl.when("is_new").then("source_work_ident").otherwise("other_source_work"),
    )
    out.write_bucketed(CHANGED_CITATIONS, named.with_columns(stable_bucket(col("cited"))))
