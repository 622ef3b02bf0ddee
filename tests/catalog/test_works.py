"""Which releases are one work."""

import itertools
import random

import polars as pl
import pytest

from refcat.catalog.components import LINKS, MEMBERS, find_components, write_links
from refcat.engine.runner import Runner
from refcat.engine.storage import scan
from tests.catalog.cases import ONE_WORK, PREPRINT, TALK, TWO_WORKS, records
from tests.catalog.world import catalog, paper, related

CASES = {
    name: list(records(number, case))
    for number, (name, case) in enumerate([*((name, case) for name, (_, case) in ONE_WORK.items()), *TWO_WORKS.items()])
}
MOSS = "Seasonal growth of mosses on basalt"
OTHERS = [
    # B is like A and like C, which are not like each other.
    ("crossref", paper("doi:10.5555/chain-a", MOSS, at="1 1 10-20")),
    ("crossref", paper("doi:10.2307/chain-a", MOSS, at="1 1 10")),
    ("releases", paper("chainb", MOSS, work="wchainb")),
    ("crossref", paper("doi:10.5555/chain-c", MOSS, at="1 2 50-70")),
    (
        "crossref",
        paper(
            "doi:10.5555/split",
            "Ferns and their spores",
            **PREPRINT,
            relations=related("preprint", "doi:10.5555/ferns", "doi:10.5555/spores"),
        ),
    ),
    # The versions of one preprint became two papers.
    (
        "releases",
        paper(
            "draft1", "Sea ice in spring", **PREPRINT, work="wdraft", relations=related("version", "doi:10.5555/ice")
        ),
    ),
    (
        "releases",
        paper(
            "draft2", "Sea ice and seals", **PREPRINT, work="wdraft", relations=related("version", "doi:10.5555/seals")
        ),
    ),
    ("crossref", paper("doi:10.5555/ice", "Sea ice in spring")),
    ("crossref", paper("doi:10.5555/seals", "Sea ice and seals")),
    # A sparse record is like only one of two sure twins.
    ("crossref", paper("doi:10.5555/sure", "Firm resources and lasting advantage", at="17 1 99-120")),
    ("crossref", paper("doi:10.2307/sure", "Firm resources and lasting advantage", "T. Vask", at="17 1 99")),
    ("openalex", paper("openalex:W7", "Firm resources and lasting advantage")),
    # A preprint has the title of a talk and of its journal article. Another has a declared paper, and a talk.
    *(
        ("crossref", paper(f"doi:10.5555/{name}-{kind}", f"Sorting the {name} by their tidal range", **fields))
        for name in ("bays", "coves")
        for kind, fields in (("talk", TALK), ("article", {"year": 2002}))
    ),
    ("crossref", paper("doi:10.5555/bays-pre", "Sorting the bays by their tidal range", **PREPRINT)),
    (
        "crossref",
        paper(
            "doi:10.5555/coves-pre",
            "Sorting the coves by their tidal range",
            **PREPRINT,
            relations=related("preprint", "doi:10.5555/coves-article"),
        ),
    ),
    # Two instalments of a column, in each of two indexes.
    *(
        ("releases", paper(f"column{number}", "News from the coastal branches", container=venue))
        for number, venue in enumerate(["Tide Record", "ACM Tide Record"] * 2)
    ),
    ("crossref", paper("doi:10.5555/ferns", "Ferns of the valley")),
    ("crossref", paper("doi:10.5555/spores", "Spores of valley ferns in winter")),
    (
        "crossref",
        paper("doi:10.5555/bad", "Cold fusion in tide pools", relations=related("preprint", "doi:10.5555/bad-pre")),
    ),
    ("crossref", paper("doi:10.5555/bad-pre", "Cold fusion in tide pools", **PREPRINT)),
    ("crossref", paper("doi:10.5555/notice", "Retraction notice", relations=related("retracts", "doi:10.5555/BAD"))),
    (
        "crossref",
        paper("doi:10.5555/good", "Warm water in tide pools", relations=related("preprint", "doi:10.5555/good-pre")),
    ),
    ("crossref", paper("doi:10.5555/good-pre", "Warm water in tide pools", **PREPRINT, retracted=True)),
]
EVERYTHING = [*(record for case in CASES.values() for record in case), *OTHERS]


def files(listed):
    return [(source, [record for its, record in listed if its == source]) for source in dict(listed)]


@pytest.fixture(scope="module")
def works(tmp_path_factory, pool):
    folder = tmp_path_factory.mktemp("works")
    return catalog(lambda stage, rows: Runner(folder / stage, pool, rows, lambda *progress: None), files(EVERYTHING))[1]


@pytest.mark.parametrize("name", ONE_WORK)
def test_one_work(works, name):
    first, second = (works[record["ident"]] for _, record in CASES[name])
    assert first["work"] == second["work"]
    assert first["preferred"] != second["preferred"]
    reason = ONE_WORK[name][0]
    assert (first["joined"], second["joined"]) == ([f"{reason} {second['ident']}"], [f"{reason} {first['ident']}"])


@pytest.mark.parametrize("name", TWO_WORKS)
def test_two_works(works, name):
    first, second = (works[record["ident"]] for _, record in CASES[name])
    assert first["work"] != second["work"]
    assert first["joined"] is None


def test_twins_do_not_chain(works):
    idents = ("doi:10.5555/chain-a", "doi:10.2307/chain-a", "chainb", "doi:10.5555/chain-c")
    assert [works[ident]["work"] for ident in idents] == [idents[0], idents[0], "wchainb", idents[3]]


def test_a_preprint_of_two_papers_does_not_join_them(works):
    assert len({works[f"doi:10.5555/{name}"]["work"] for name in ("split", "ferns", "spores")}) == 3
    assert len({works[ident]["work"] for ident in ("draft1", "doi:10.5555/ice", "doi:10.5555/seals")}) == 3


def test_an_undeclared_preprint_never_joins_a_talk_and_its_article(works):
    kinds = ("pre", "article", "talk")
    assert len({works[f"doi:10.5555/bays-{kind}"]["work"] for kind in kinds}) == 3
    preprint, article, talk = (works[f"doi:10.5555/coves-{kind}"]["work"] for kind in kinds)
    assert preprint == article != talk


def test_a_title_that_recurs_needs_pages(works):
    assert len({works[f"column{number}"]["work"] for number in range(4)}) == 4


def test_a_doubtful_third_does_not_part_sure_twins(works):
    assert works["doi:10.2307/sure"]["work"] == "doi:10.5555/sure"


def test_a_retracted_article_takes_its_preprint_along_but_not_the_reverse(works):
    retracted = {ident.removeprefix("doi:10.5555/") for ident, row in works.items() if row["retracted"]}
    assert retracted == {"bad", "bad-pre", "good-pre"}
    assert works["doi:10.5555/bad-pre"]["work"] == "doi:10.5555/bad"


def test_works_are_the_same_for_any_partitioning_and_order(works, runner):
    shuffled = random.Random(12).sample(EVERYTHING, len(EVERYTHING))
    assert catalog(runner, files(shuffled[:30]) + files(shuffled[30:]), partition_rows=40)[1] == works


TRIPLETS = [
    ("releases", [paper(name, MOSS, at="1 1 10-20", work="wa" if name != "c" else "wc") for name in "abc"]),
    ("crossref", [paper("doi:10.5555/d", "Lichens")]),
]


def test_overrides_split_and_join(runner):
    works = catalog(runner, TRIPLETS, corrections=[("split", "a", "c"), ("join", "https://doi.org/10.5555/D", "a")])[1]
    assert {ident: row["work"] for ident, row in works.items()} == {
        "a": "doi:10.5555/d",
        "doi:10.5555/d": "doi:10.5555/d",
        "b": "wa",
        "c": "wa",
    }
    assert works["a"]["joined"] == ["override doi:10.5555/d", "split c"]
    assert works["c"]["aliases"] == ["work_wc"]


@pytest.mark.parametrize(
    ("corrections", "message"),
    [
        ([("join", "a", "b"), ("join", "a", "10.5555/none")], "10.5555/none is no release of the catalog"),
        ([("split", "a", "b"), ("join", "a", "c")], "a and b are split, but other lines join them"),
        ([("split", "a", "A")], "a and A are one release"),
    ],
)
def test_an_impossible_override_is_noted_with_its_cause(runner, corrections, message):
    [fault] = catalog(runner, TRIPLETS, corrections=corrections)[0].notes["faults"]
    assert fault["cause"].startswith(message)


def _write_pairs(out, pairs):
    write_links(out, pl.DataFrame(pairs, {"address": pl.UInt64, "address_b": pl.UInt64}, orient="row"))


def test_components_are_found_across_partitions(runner):
    dice = random.Random(3)
    groups = [[dice.getrandbits(63) * 2 for _ in range(size)] for size in (300, 40, 7, 2, 2)]
    pairs = [pair for nodes in groups for pair in itertools.pairwise(nodes)]  # chains, the slowest shape
    run = runner(partition_rows=40)
    found = find_components(run, run.one(_write_pairs, pairs)[LINKS])[MEMBERS]
    assert len(found) > 1
    assert dict(scan(found).select("key", "group").collect().rows()) == {
        node: min(nodes) for nodes in groups for node in nodes
    }


def test_twins_do_not_depend_on_which_is_stored_first(runner):
    title = "Sediment budgets of large tidal estuaries"
    twins = [
        paper("doi:10.1145/100001.555555", title, at="24 2 177-186"),
        paper("doi:10.1145/100002.555555", f"{title} revisited", container=None),
        # Only the first side's page 1 would make these the first chapters of two books.
        paper("doi:10.5555/a", "Moss on the basalt of northern islands", at="- - 1-9"),
        paper("doi:10.7777/b", "Moss on the basalt of northern islands", container=None),
    ]
    (_, one), (_, other) = (catalog(runner, [("crossref", order)]) for order in (twins, twins[::-1]))
    assert one == other and one["doi:10.1145/100001.555555"]["work"] == one["doi:10.1145/100002.555555"]["work"]
