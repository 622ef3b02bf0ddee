"""What changed between two snapshots, and why."""

import csv
import json
import random

import polars as pl
import pytest

from refcat.engine.keys import by_text
from refcat.engine.storage import Output, Table
from refcat.graph.tables import LIST
from refcat.publish.changes.causes import changed_inputs, changed_rules
from refcat.publish.changes.compare import compare_graphs
from refcat.publish.changes.graph import Graph
from refcat.publish.exports.indexes import CITATION
from refcat.schema import conform
from refcat.snapshot.columns import EDGE, WORK
from tests.publish.months import PAGE, doi
from tests.support import refcat, stats


@pytest.fixture(scope="module")
def changes(months):
    return stats(months.data_dir)["changes"]


def listed(months, folder, *columns):
    return set(pl.read_parquet(months.second / folder / "*.parquet").select(columns).rows())


def test_each_edge_that_came_or_went_has_its_cause(months):
    assert listed(months, "added", "source", "target", "cause") == {
        ("newcomer", "wfern", "citing_record"),
        ("citer3", "wfresh", "cited_record"),
        ("citer4", "wfern", "list"),
        ("citer7", "wlichen", "corrected_record"),
    }
    assert listed(months, "removed", "source", "target", "cause") == {
        ("leaver", "wfern", "citing_record"),
        ("citer2", "wgone", "cited_record"),
        ("citer5", "wfern", "list"),
    }


def test_regrouped_works_are_shown_as_that(months, changes):
    assert listed(months, "regrouped", "change", "before", "after", "citations") == {
        ("merged", "wmosscopy", "wmoss", 11),
        ("split", "wfern", "wferndraft", 2),
        ("renamed", f"doi:{doi('reed')}", "wreed", 1),
    }
    # Ten papers cite both copies, and one copy the other. The new names are reed's, on either end, and the draft's.
    assert [changes[f"edges_{change}"] for change in ("merged", "split", "renamed")] == [11, 1, 3]
    assert {jump["cited"] for jump in changes["gains"] + changes["losses"]} == {"wfresh", "wlichen", "wgone"}


def test_a_merge_is_no_loss_to_the_shrink_check(months, changes):
    assert stats(months.data_dir)["edges"]["total"] < 0.8 * changes["edges_before"]


def test_a_citing_work_with_two_releases_counts_once(months):
    (kelp,) = (work for work in stats(months.data_dir)["most_cited"] if work["cited"] == "wkelp")
    assert (kelp["citations"], sorted(work["citing"] for work in kelp["cited_by"])) == (2, ["wciter9", "wmoss"])
    rows = csv.DictReader((months.second / "citation-counts/part-00000.csv").read_text("utf-8-sig").splitlines())
    assert {row["work"]: row["citations"] for row in rows}["wkelp"] == "2"
    assert len(listed(months, "edges", "source_work_ident")) == stats(months.data_dir)["documents"]["citing"]


def test_diff_says_what_the_report_says(months, changes):
    assert [entry["setting"] for entry in changes["inputs"]] == ["cdx", "refs", "releases"]
    text = " ".join(refcat("diff", "--data-dir", months.data_dir, "--workers=1").stdout.split())
    for expected in (
        "4 added, 3 removed 11 edges fewer because works or releases merged",
        "--refs: 1 changed",
        "1 cited_record The cited record was deleted",
        "1 work merged into another",
        "wmosscopy wmoss",
        f"1 page became archived Citations Before Page 1 not checked {PAGE}",
    ):
        assert expected in text
    assert "Rules that changed" not in text


def test_backwards_a_merge_is_a_split(months):
    printed = refcat("diff", months.second, months.first, "--list=works", "--workers=1").stdout
    works = {(work["change"], work["before"], work["after"]) for work in map(json.loads, printed.splitlines())}
    assert works == {
        ("split", "wmoss", "wmosscopy"),
        ("merged", "wferndraft", "wfern"),
        ("renamed", "wreed", f"doi:{doi('reed')}"),
    }


def origins(refs="a", **others):
    inputs = [{"setting": "refs", "file": "refs.jsonl", "sha256": refs}]
    return {"inputs": inputs, "settings": {"crowd_limit": 20}, "code": {"polars": "2"}, "rules": {"a": "1"}} | others


def test_inputs_are_compared_by_content():
    def files(**sums):
        return origins(inputs=[{"setting": "refs", "file": name, "sha256": sha256} for name, sha256 in sums.items()])

    (entry,) = changed_inputs(files(same="1", moved="2", edited="3", gone="4"), files(same="1", new="2", edited="5"))
    assert entry["files"] == [{"file": "edited", "change": "changed"}, {"file": "gone", "change": "removed"}]


def test_rules_are_the_code_and_the_settings_that_decide_links():
    assert changed_rules(origins(), origins(rules={"a": "1", "another source": "2"})) == []
    edited = origins(rules={"a": "2"}, settings={"crowd_limit": 5, "memory": "1GB"})
    assert changed_rules(origins(), edited) == ["refcat's code", "--crowd-limit 20 → 5"]


def graph(folder, releases, references, manifest=None, digests=None, format_1=False):
    """From each release's work and aliases, and pairs of citing and cited release."""
    edges = {}
    for source, target in references:
        if releases[source][0] != releases[target][0]:
            edge = {"source_release_ident": source, "source_work_ident": releases[source][0], "ref_index": len(edges)}
            edge |= {"target_release_ident": target, "target_work_ident": releases[target][0]}
            edges.setdefault((source, releases[target][0]), edge | {"match_provenances": ["crossref"]})
    rows = conform(pl.DataFrame(list(edges.values())), EDGE)
    works = [{"ident": ident, "work": work, "aliases": aliases} for ident, (work, aliases) in releases.items()]
    lists = pl.DataFrame([{"source": ident, "digest": (digests or {}).get(ident, 0)} for ident in releases])
    tables = {
        "source_release_ident": rows,
        "cited": conform(rows.with_columns(cited="target_work_ident", alias=False), CITATION),
        "ident": conform(pl.DataFrame(works), WORK),
        "source": conform(lists, LIST),
    }
    if format_1:
        tables["cited"] = tables["cited"].drop("source_work_ident")
        tables["ident"] = tables["ident"].select(WORK.names()[:10])
    folder.mkdir()
    out = Output(folder, folder.name)
    for key, table in tables.items():
        out.write(Table(key, table.schema, key=by_text(key)), table)
    parts = [out.product[Table(key)] for key in tables]
    return Graph(*parts[:3], [] if format_1 else parts[3], manifest or origins())


@pytest.mark.parametrize(("seed", "format_1", "partition_rows"), [(1, False, 200_000), (2, True, 150)])
def test_regrouping_alone_adds_and_removes_nothing(tmp_path, runner, seed, format_1, partition_rows):
    chance = random.Random(seed)
    before = {f"r{number}": (f"w{chance.randrange(50)}", None) for number in range(80)}
    successor = {ident: chance.choice([ident] * 4 + [f"new-{ident}"]) for ident in before}
    for copy in ("copy1", "copy2", "copy3"):  # releases that become part of another
        before[copy], successor[copy] = (copy, None), chance.choice(sorted(successor.values()))
    after = {}
    for ident, name in successor.items():
        work = chance.choice([before[ident][0]] * 2 + [f"w{chance.randrange(70)}"])
        after.setdefault(name, (work, []))[1].extend({ident} - {name})
    references = [tuple(chance.sample(sorted(before), 2)) for _ in range(600)]
    old = graph(tmp_path / "old", before, references, format_1=format_1)
    new = graph(tmp_path / "new", after, [(successor[source], successor[target]) for source, target in references])
    changes = compare_graphs(runner(partition_rows=partition_rows), old, new)
    summary, edges_before, edges_now = changes.summary, old.edges[0].rows, new.edges[0].rows
    assert (summary["added"], summary["removed"], summary["gains"], summary["losses"]) == (0, 0, [], [])
    assert edges_before - summary["edges_merged"] + summary["edges_split"] == edges_now
    assert all(summary[f"edges_{change}"] and works["total"] for change, works in summary["works"].items())
    counts = {"edges": edges_before, "edges_by_provenance": {"crossref": edges_before}, "edges_by_target": {}}
    assert changes.without_merged(counts)["edges_by_provenance"] == {"crossref": edges_now - summary["edges_split"]}


@pytest.mark.parametrize(
    ("manifest", "format_1", "causes"),
    [
        (origins("b", rules={"a": "2"}), False, {"list": 1, "rule": 1}),
        (origins("b"), False, {"list": 1, "other_record": 1}),
        (origins(rules={"a": "2"}), True, {"rule": 2}),
        (origins("b", rules={"a": "2"}), True, {"unknown": 2}),
    ],
)
def test_a_changed_list_is_told_from_a_changed_rule(tmp_path, runner, manifest, format_1, causes):
    releases = {name: (name, None) for name in "abcd"}
    old = graph(tmp_path / "old", releases, ["ac", "bc", "cd"], format_1=format_1)
    new = graph(tmp_path / "new", releases, ["cd"], manifest, digests={"a": 1})
    assert compare_graphs(runner(), old, new).summary["causes"]["removed"] == causes
