"""Finds the added and removed edges, each with its cause.

An edge that is in one graph only is translated to the other graph's names for its two releases, and looked up again. If
it is found, its works were only merged, split or renamed, and it counts as neither added nor removed.
"""

from collections.abc import Sequence

import polars as pl

from refcat.engine.keys import by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.graph.tables import LIST
from refcat.publish.changes.causes import Circumstances, with_causes
from refcat.publish.changes.graph import Graph
from refcat.publish.changes.releases import COUNTERPARTS
from refcat.publish.changes.works import REMAINING
from refcat.publish.report.tally import TARGET_KINDS, count_by, tally_key
from refcat.schema import FLAG, TEXT
from refcat.snapshot import layout
from refcat.snapshot.columns import EDGE, EDGE_SOURCE, EDGE_TARGET
from refcat.snapshot.parquet import write_parquet

col = pl.col

_LISTED = {name: EDGE[name] for name in ("target_release_ident", "match_provenance", "match_status", "match_reason")}
_CHANGE = pl.Schema({"source": TEXT, "target": TEXT, **_LISTED, "cause": TEXT, "input": TEXT})
ADDED, REMOVED = Table(layout.ADDED, _CHANGE), Table(layout.REMOVED, _CHANGE)

# The added and removed edges under the new graph's names, bucketed by what they cite.
_CITING = {name: EDGE[name] for name in ("source_release_ident", "source_work_ident", "source_wikipedia_article")}
CHANGED_CITATIONS = Table(
    "changed-citations", pl.Schema({"is_new": FLAG, "cited": TEXT, "url": TEXT, **_CITING}), key=by_text("cited")
)

_KEPT = {**_CITING, **_LISTED, **{name: EDGE[name] for name in ("ref_index", "match_provenances", "target_url")}}
_DIFFERING = Table(
    "differing",
    pl.Schema(
        {
            **{"is_new": FLAG, "source": TEXT, "target": TEXT, **_KEPT, **dict.fromkeys(TARGET_KINDS, FLAG)},
            "citing_key": TEXT,  # one name for the citing release in both graphs
            "other_source_work": TEXT,
            "source_records": TEXT,
            **dict.fromkeys(("source_alone", "source_renamed", "list_changed"), FLAG),
        }
    ),
    key=by_text("target_release_ident", "target"),
)
_TRANSLATED = Table(
    "translated",
    pl.Schema(
        {
            **_DIFFERING.schema,
            "other_target": TEXT,
            "target_records": TEXT,
            **dict.fromkeys(("target_alone", "target_regrouped", "target_corrected"), FLAG),
        }
    ),
    key=by_text("citing_key"),
)

# Polars' hash varies between versions, which is harmless here because it is never stored.
_PAIR = (EDGE_SOURCE.hash(1) ^ EDGE_TARGET.hash(2)).alias("pair")
_KINDS = {kind: col(field).is_not_null() for kind, field in TARGET_KINDS.items()}
_IS_ALONE = col("differs").fill_null(False) & col("other_ident").is_null()
_IS_SELF_LOOP_THERE = (col("other_source_work") == col("other_target")).fill_null(False)


def compare_edges(
    run: Runner, old: Graph, new: Graph, counterparts: Sequence[Part], remaining: Sequence[Part], known: Circumstances
) -> Product:
    """Write ADDED, REMOVED and CHANGED_CITATIONS.

    The other edges that differ are counted as `merged`, `split` or `renamed`, so that new = old + added - removed -
    merged + split.
    """
    lists = (old.lists, new.lists) if known.lists_comparable else ((), ())
    differing = run.map(_find_differing_edges, copartition(run, old.edges, new.edges, *lists, counterparts))[_DIFFERING]
    partitions = copartition(run, differing, counterparts, remaining, growth=2)
    translated = run.map(_translate_targets, partitions)[_TRANSLATED]
    return run.map(_classify_edges, [(*sides, known) for sides in copartition(run, translated, new.edges, growth=2)])


def _find_differing_edges(
    out: Output, old: Partition, new: Partition, old_lists: Partition, new_lists: Partition, counterparts: Partition
) -> None:
    before, after = (side.scan(EDGE).select("bucket", _PAIR).collect() for side in (old, new))
    differing = pl.concat(
        _edges_among(side, own.filter(~col("pair").is_in(other["pair"].implode()))).with_columns(is_new=is_new)
        for is_new, side, own, other in ((False, old, before, after), (True, new, after, before))
    )
    digests = pl.concat(side.scan(LIST).select("source", "digest") for side in (old_lists, new_lists))
    changed_lists = digests.unique(keep="none").collect()["source"]
    edges = differing.join(
        _counterparts(counterparts), left_on=["is_new", "source"], right_on=["is_new", "ident"], how="left"
    )
    described = edges.with_columns(
        citing_key=pl.coalesce(pl.when(~col("is_new") | col("split_off")).then("other_ident"), "source"),
        other_source_work=pl.coalesce("other_work", "source_work_ident"),
        source_records="records",
        source_alone=_IS_ALONE,
        source_renamed=(col("other_ident") != col("source")).fill_null(False),
        list_changed=col("source").is_in(changed_lists.implode()),
    )
    out.write(_DIFFERING, described.select(*_DIFFERING.schema).collect())


def _edges_among(edges: Partition, wanted: pl.DataFrame) -> pl.LazyFrame:
    """The wanted edges. Filtering by bucket first avoids decoding the text of most others."""
    nearby = edges.scan(EDGE).filter(col("bucket").is_in(wanted["bucket"].implode()))
    shown = nearby.select(EDGE_SOURCE, EDGE_TARGET, _PAIR, *_KEPT, **_KINDS).collect()
    return shown.lazy().filter(col("pair").is_in(wanted["pair"].implode())).drop("pair")


def _translate_targets(out: Output, differing: Partition, counterparts: Partition, remaining: Partition) -> None:
    edges = differing.scan(_DIFFERING.schema).with_columns(ident=pl.coalesce("target_release_ident", "target"))
    in_regrouped_work = col("ident").is_in(remaining.scan(REMAINING.schema).collect()["ident"].implode())
    translated = edges.join(_counterparts(counterparts), on=["is_new", "ident"], how="left").with_columns(
        other_target=pl.coalesce("other_work", "target"),
        target_records="records",
        target_alone=_IS_ALONE,
        target_regrouped=(col("other_work") != col("target")).fill_null(False) | in_regrouped_work,
        target_corrected=col("corrected").fill_null(False),
    )
    out.write(_TRANSLATED, translated.select(*_TRANSLATED.schema).collect())


def _counterparts(counterparts: Partition) -> pl.LazyFrame:
    return counterparts.scan(COUNTERPARTS.schema).drop("bucket").with_columns(differs=True)


def _classify_edges(out: Output, translated: Partition, new: Partition, known: Circumstances) -> None:
    differing = translated.scan(_TRANSLATED.schema).collect()
    before, after = differing.filter(~col("is_new")), differing.filter("is_new")
    unchanged = _unchanged_edges(new, differing)
    before = _with_successors(before, after, unchanged)
    followed = before.drop_nulls("successor")
    # The old edges that still exist in some form, for the citing releases that have any difference.
    surviving = pl.concat([followed, unchanged.with_columns(successor="target")], how="diagonal")
    descends = _is_among(after, "target", surviving, "successor") | _is_among(
        after, "other_target", surviving, "target"
    )
    added = after.filter(~descends & ~_IS_SELF_LOOP_THERE)
    ended = before.filter(col("successor").is_null())

    successors = surviving.n_unique(["citing_key", "successor"])
    _count_merged(out, surviving, ended.filter(_IS_SELF_LOOP_THERE))
    out.counts["split"] = unchanged.height + after.height - added.height - successors
    out.counts["renamed"] = successors - unchanged.height
    _write_changes(out, with_causes(pl.concat([added, ended.filter(~_IS_SELF_LOOP_THERE).drop("successor")]), known))


def _unchanged_edges(new: Partition, differing: pl.DataFrame) -> pl.DataFrame:
    """The edges in both graphs that a translated edge could coincide with."""
    is_translated = (col("citing_key") != col("source")) | (col("other_target") != col("target"))
    keys = differing.filter(is_translated)["citing_key"]
    nearby = new.scan(EDGE).filter(EDGE_SOURCE.is_in(keys.implode())) if len(keys) else pl.LazyFrame(schema=EDGE)
    edges = nearby.select(EDGE_SOURCE, EDGE_TARGET, "match_provenances", **_KINDS).collect()
    return edges.join(differing.filter("is_new"), on=["source", "target"], how="anti").rename({"source": "citing_key"})


def _with_successors(before: pl.DataFrame, after: pl.DataFrame, unchanged: pl.DataFrame) -> pl.DataFrame:
    """Add `successor`, the target of the new edge that each old edge became.

    If the cited release is gone, the new edge may be to another release of its former work.
    """
    present = pl.concat(side.select("citing_key", "target") for side in (after, unchanged))
    forward = pl.when(_is_among(before, "other_target", present, "target")).then("other_target")
    backward = (
        after.group_by("citing_key", "other_target")
        .agg(replacement=col("target").min())
        .rename({"other_target": "target"})
    )
    joined = before.join(backward, on=["citing_key", "target"], how="left", maintain_order="left")
    return joined.with_columns(successor=pl.coalesce(forward, "replacement")).drop("replacement")


def _is_among(edges: pl.DataFrame, target: str, others: pl.DataFrame, their_target: str) -> pl.Series:
    ours, theirs = (
        side.select(pl.concat_str("citing_key", name, separator="\n")).to_series()
        for side, name in ((edges, target), (others, their_target))
    )
    return ours.is_in(theirs.implode())


def _count_merged(out: Output, surviving: pl.DataFrame, self_loops: pl.DataFrame) -> None:
    """Count merged edges in total, by provenance and by kind of target, for the shrink check."""

    def merged(wanted: pl.Expr) -> int:
        some = surviving.filter(wanted)
        return some.height - some.n_unique(["citing_key", "successor"]) + self_loops.filter(wanted).height

    out.counts["merged"] = merged(pl.lit(True))
    for kind in TARGET_KINDS:
        out.counts[tally_key("merged by target", kind)] = merged(col(kind))
    provenances = pl.concat([surviving["match_provenances"], self_loops["match_provenances"]]).explode().drop_nulls()
    for name in provenances.unique():
        out.counts[tally_key("merged by provenance", name)] = merged(col("match_provenances").list.contains(name))


def _write_changes(out: Output, changes: pl.DataFrame) -> None:
    for table, edges in ((ADDED, changes.filter("is_new")), (REMOVED, changes.filter(~col("is_new")))):
        write_parquet(out, table, edges.sort("target", "source").select(table.schema.names()))
        out.counts[table.name] = edges.height
        count_by(out, f"{table.name} by cause", edges.lazy(), "cause")
        count_by(out, f"{table.name} by input", edges.lazy().drop_nulls("input"), "cause", "input")
    named = changes.select(
        "is_new",
        "source_release_ident",
        "source_wikipedia_article",
        url="target_url",
        cited=pl.when("is_new").then("target").otherwise("other_target"),
        source_work_ident=pl.when("is_new").then("source_work_ident").otherwise("other_source_work"),
    )
    out.write(CHANGED_CITATIONS, named)
