import json

import pytest

import refcat as package
from refcat.query.explain_text import explanation_lines
from tests.query.conftest import MOSS
from tests.support import refcat


def said(graph, *arguments):
    return "\n".join(explanation_lines(graph.explain(*arguments)))


def test_a_pasted_string_shows_fields_keys_evidence_and_rules(graph):
    text = said(graph, MOSS)
    assert "imre k. seasonal growth of mosses on basalt. plant notes 12: 345. 2010" in text
    assert "imre 12 345 (1)" in text
    winner, loser = text.split("    moss: ")[1].split("    letter: ")
    assert "volume: same; page: same" in winner
    assert "titleauthormatch (exact)" in winner
    assert "It wins" in winner
    assert "year: 1 off" in loser
    assert "Result: linked to moss, exact (titleauthormatch)" in loser


def test_json_has_each_candidate_with_its_own_rule(out, graph):
    explained = json.loads(refcat("explain", "--json", "--data-dir", out, MOSS).stdout)
    assert explained == graph.explain(MOSS)
    winner, loser = explained["pieces"][0]["papers"]["candidates"]
    assert (explained["links"], winner["outcome"], loser["ident"]) == (["moss"], "winner", "letter")
    assert f"Rule {loser['rule']}, {loser['reason']} ({loser['status']}): {loser['sentence']}" in said(graph, MOSS)


@pytest.mark.parametrize(
    ("reference", "wanted"),
    [
        (3, "s_3: moss, exact (doi)"),
        ("mosses on", "No row of its own: it repeats another reference"),
        (2, "Result: linked to http://lab.example.org/, notchecked"),
        (5, "Result: linked to OL7W"),
        (6, "By identifier: the catalog has none of them"),
    ],
)
def test_a_reference_of_a_citing_work(graph, reference, wanted):
    text = said(graph, "https://doi.org/10.5555/S", reference)
    assert wanted in text
    assert "\x1b" not in text


def test_a_work_shows_its_releases_and_why_they_are_one(graph):
    work = graph.explain("doi:10.5555/archive.peat")
    assert {release["ident"] for release in work["releases"]} == {"peat", "peatcopy"}
    assert [release["preferred"] for release in work["releases"]] == [True, False]
    text = said(graph, "wpeatcopy")
    assert "2 releases, cited by 2" in text
    assert "peatcopy from releases" in text
    assert "twin: It is a twin of peat:" in text
    assert said(graph, "wpeat").splitlines()[1] == text.splitlines()[1]
    assert said(graph, "lichen").startswith("[RETRACTED] Lichens")
    assert graph.explain(f"{MOSS} doi:10.5555/moss")["kind"] == graph.explain("10.5555/lacking")["kind"] == "reference"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["s", "9"], "none of the 8 references"), (["fern", "1"], "no input lists references"), ([" "], "is a string")],
)
def test_explain_says_what_it_cannot_find(graph, arguments, message):
    with pytest.raises(package.RefcatError, match=message):
        graph.explain(*arguments)


def test_a_files_name_is_not_taken_for_a_reference(out):
    failed = refcat("explain", "--data-dir", out, __file__, check=False)
    assert (failed.returncode, "is a file" in failed.stderr, "refcat match" in failed.stderr) == (1, True, True)
