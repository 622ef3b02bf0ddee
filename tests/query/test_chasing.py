"""Many IDs and hops, against a breadth-first search over a seeded random graph with cycles."""

import csv
import io
import json
import random

import pytest

import refcat as package
from refcat.query import chasing
from tests.support import raw_ref, refcat, release, write_lines

_random = random.Random(7)
WORKS = [f"p{number}" for number in range(60)]
CITES = {(a, b) for a in WORKS for b in _random.sample(WORKS, 2) if a != b} | {("p0", "p1"), ("p1", "p0")}
SEEDS = ["p0", "p1", "p2"]


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chasing")
    releases = [release(name, f"=Paper {name}", ["Kay Imre"], 2000, doi=f"10.5555/{name}") for name in WORKS]
    refs = [raw_ref(a, doi=f"10.5555/{b}", index=index) for index, (a, b) in enumerate(sorted(CITES), 1)]
    refs.append(raw_ref("p0", title="Not in the catalog", index=999))
    inputs = "--releases", write_lines(folder / "releases", releases), "--refs", write_lines(folder / "refs", refs)
    refcat("build", "--data-dir", folder / "out", "--workers", 1, *inputs)
    return folder / "out"


def searched(hops, near_end):
    found, frontier, followed = [], set(SEEDS), set()
    for hop in range(1, hops + 1):
        followed |= frontier
        pairs = [pair for pair in CITES if pair[near_end] in frontier]
        found += [(hop, *pair) for pair in pairs]
        frontier = {pair[1 - near_end] for pair in pairs} - followed
    return sorted(found)


def triples(rows):
    return sorted((int(row["hop"]), row["source_release_ident"], row["target_release_ident"]) for row in rows)


@pytest.mark.parametrize("hops", [1, 2, 3, 50])
def test_hops_are_a_breadth_first_search(web, hops):
    graph, seeds = package.open(web), [*SEEDS, "https://doi.org/10.5555/P0"]
    assert triples(graph.refs_in(seeds, hops=hops)) == searched(hops, 1)
    assert triples(graph.refs_out(seeds, hops=hops)) == searched(hops, 0)


def test_a_list_of_one_id_gives_the_rows_of_that_id(web):
    graph = package.open(web)
    assert graph.refs_in(["p0"]) == [{"hop": 1, "via": "p0"} | row for row in graph.refs_in("p0")]
    alone = graph.refs_out("p0", unmatched=True)
    assert alone[-1]["target_csl"] == {"title": "Not in the catalog"}
    assert graph.refs_out(["p0"], unmatched=True) == [{"hop": 1, "via": "p0"} | row for row in alone]
    assert graph.refs_in([]) == []


def test_too_many_works_and_unknown_ids_are_refused(web, monkeypatch):
    monkeypatch.setattr(chasing, "MAX_WORKS_PER_HOP", 1)
    with pytest.raises(package.RefcatError, match="use fewer hops"):
        package.open(web).refs_out(SEEDS, hops=2)
    with pytest.raises(package.RefcatError, match="'typo' is not in snapshot"):
        package.open(web).refs_in(["p0", "typo"])


def test_the_commands(web):
    typed = "\ufeffp0\r\n\r\ntypo\r\n p1\r\np2"
    done = refcat("refs-in", "--hops", 2, "--csv", "--data-dir", web, input=typed, check=False)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert triples(rows) == searched(2, 1) and rows[0]["title"].startswith("'=Paper")
    assert done.returncode == 1 and "standard input: line 3: 'typo' is not in snapshot" in done.stderr
    done = refcat("refs-out", *SEEDS, "--hops", 2, "--json", "--data-dir", web)
    assert triples(map(json.loads, done.stdout.splitlines())) == searched(2, 0)
    table = refcat("refs-out", *SEEDS, "--hops", 2, "--data-dir", web).stdout.splitlines()
    assert len(table) == 3 + len({cited for _, _, cited in searched(2, 0)})
