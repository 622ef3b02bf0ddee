"""The pipeline gives exactly the graph of a plain model, month after month. Set SEED to try other worlds."""

import os
from collections import Counter

import polars as pl
import pytest

from tests.graph import model
from tests.graph.world import INPUTS, World
from tests.support import biblioref, refcat, stats

SEED = int(os.environ.get("SEED", "0"))
STEP_OF_REASON = {"targetid": "target"} | {step: step for step in model.STEPS}


def build(world, name, partition_rows):
    options = "--accept-shrink", "--evaluation-sample=0", "--processes=1", f"--partition-rows={partition_rows}"
    refcat("build", "--data-dir", world.folder / name, *world.options(), *options)
    return world.folder / name


def published(data_dir):
    """A snapshot in the model's terms."""
    works = pl.read_parquet(data_dir / "current/works").group_by("work").agg("ident")
    releases = {work: frozenset(idents) for work, idents in works.rows()}
    edges, unmatched = Counter(), set()
    for row in biblioref(data_dir):
        source = row.get("source_release_ident") or row["source_wikipedia_article"]
        if row["match_status"] == "unmatched":
            said = row["target_csl"]
            unmatched.add((source, said.get("title") or next(iter(said.values()))))
            continue
        target = row.get("target_release_ident") or row.get("target_openlibrary_work") or row["target_url"]
        link = STEP_OF_REASON.get(row["match_reason"], "title"), row["match_provenance"], row.get("ref_index"), target
        work = releases.get(row.get("target_work_ident"), target)
        edges[source, work, *link, tuple(row["match_provenances"]), row.get("target_wayback_url")] += 1
    references = stats(data_dir)["references"]
    return edges, unmatched, Counter({name: references[name] for name in ("linked", "self_loops")})


def assert_as_modelled(world, data_dir):
    (edges, unmatched, counts), (wanted_edges, wanted_unmatched, wanted_counts) = (
        published(data_dir),
        model.graph(world),
    )
    assert (edges - wanted_edges, wanted_edges - edges) == ({}, {})
    assert (unmatched - wanted_unmatched, wanted_unmatched - unmatched) == (set(), set())
    assert counts == wanted_counts
    assert {edge[2] for edge in edges} == set(model.STEPS)
    assert {edge[3] for edge in edges} == set(model.PROVENANCES)


@pytest.mark.parametrize(
    ("seed", "sizes", "changes"),
    [
        # A month in which just one input changes shows whether the reuse of rows takes that input into account.
        (0, (100_000, 700), [INPUTS, ["openlibrary"], ["cdx"], INPUTS, ["crossref"]]),
        (1, (700, 100_000), [INPUTS, INPUTS, INPUTS]),
    ],
)
def test_each_month_is_as_modelled(tmp_path, seed, sizes, changes):
    world = World(tmp_path, 2 * SEED + seed)
    for inputs in changes:
        world.next_month(inputs)
        assert_as_modelled(world, monthly := build(world, "monthly", sizes[0]))
    # A new data directory has no memory of the records that old overrides name.
    (tmp_path / "rebuilt/snapshots").mkdir(parents=True)
    (tmp_path / "rebuilt/snapshots/copy").symlink_to((monthly / "current").resolve())
    rebuilt = build(world, "rebuilt", sizes[1])
    assert biblioref(rebuilt) == biblioref(monthly)
    assert stats(rebuilt) | {"changes": 0, "stages": 0} == stats(monthly) | {"changes": 0, "stages": 0}
