"""`refcat explain` and `refcat evaluate`, on a built data directory."""

import os
import shutil
from pathlib import Path

import pytest

import refcat as package
from tests.support import raw_ref, refcat, release, write_lines

MOSS = "Imre K. Seasonal growth of mosses on basalt. Plant Notes 12:345 (2010)"
RELEASES = [
    release("s", "The citing paper", ["Sam Ode"], 2020, doi="10.5555/s"),
    release(
        "moss",
        "Seasonal growth of mosses on basalt",
        ["Kay Imre"],
        2010,
        journal="Plant Notes",
        volume="12",
        pages="345-360",
        doi="10.5555/moss",
    ),
    release(
        "letter",
        "Seasonal growth of mosses on basalt",
        ["Kay Imre"],
        2011,
        journal="Plant Notes",
        volume="13",
        pages="9",
    ),
    release("fern", "Ferns of the upper valley", ["Gus Tarn"], 2004, doi="10.5555/fern"),
]
REFS = [
    raw_ref("s", MOSS, index=1),
    raw_ref("s", "Our own page. http://lab.example.org/ \x1b[31m", index=2),
    raw_ref("s", doi="10.5555/moss", index=3),
    raw_ref("t", MOSS, doi="10.5555/moss"),
    raw_ref("u", "Tarn G. Ferns of the upper valley. 2004.", doi="10.5555/unlisted"),
    raw_ref("v", "Tarn G. Farne des oberen Tals. 2004.", doi="10.5555/fern"),
]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inspect")
    inputs = ["--releases", write_lines(folder / "r.jsonl", RELEASES), "--refs", write_lines(folder / "f.jsonl", REFS)]
    refcat("build", "--data-dir", folder / "out", *inputs)
    return folder / "out"


def test_a_pasted_string_shows_fields_keys_evidence_and_rules(out):
    said = refcat("explain", "--data-dir", out, MOSS).stdout
    assert "imre k. seasonal growth of mosses on basalt. plant notes 12: 345. 2010" in said
    assert "author-volume-page   imre 12 345 (1)" in said
    winner, loser = said.split("    moss: ")[1].split("    letter: ")
    assert "volume: same; page: same" in winner
    assert "titleauthormatch (exact)" in winner
    assert "It wins" in winner
    assert "year: 1 off" in loser
    assert "Result: linked to moss, exact (titleauthormatch)" in loser


@pytest.mark.parametrize(
    ("reference", "wanted"),
    [
        ("3", "s_3: moss, exact (doi)"),
        ("mosses on", "No row of its own: it repeats another reference"),
        ("2", "Result: linked to http://lab.example.org/, notchecked"),
    ],
)
def test_a_reference_of_a_citing_work(out, reference, wanted):
    said = refcat("explain", "--data-dir", out, "https://doi.org/10.5555/S", reference).stdout
    assert wanted in said
    assert "\x1b" not in said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["s", "9"], "none of the 3 references"),
        (["fern", "1"], "no input lists references"),
        ([" "], "a reference is a string"),
    ],
)
def test_explain_says_what_it_cannot_find(out, arguments, message):
    failed = refcat("explain", "--data-dir", out, *arguments, check=False)
    assert (failed.returncode, message in failed.stderr) == (1, True)


def test_explain_refuses_to_answer_with_other_rules(out, tmp_path):
    source = Path(package.__file__).parents[1]
    shutil.copytree(source / "refcat", tmp_path / "refcat")
    shutil.copytree(source / "tasks", tmp_path / "refcat" / "tasks")
    rules = tmp_path / "refcat" / "verify" / "conditions.py"
    rules.write_text(rules.read_text().replace("MAX_LEAD_YEARS = 2", "MAX_LEAD_YEARS = 3"))
    failed = refcat("explain", "--data-dir", out, MOSS, check=False, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert "was built with other rules" in failed.stderr


def test_evaluate_against_a_truth_file(out, tmp_path):
    truth = tmp_path / "truth.tsv"
    truth.write_text("source\tgroup\ttargets\nt\tclean\tmoss letter\nu\thard\t\nv\thard\tmoss\n")
    said = refcat("evaluate", "--data-dir", out, "--truth", truth).stdout
    rows = {line.split()[0]: line.split()[1:] for line in said.splitlines() if line[:1].islower()}
    assert rows["clean"] == ["1", "1", "0", "100.00", "100.00", "100.00"]
    assert rows["all"] == ["3", "2", "2", "33.33", "50.00", "40.00"]
    assert rows["doi"][:2] == ["2", "1"]
    assert "u (hard): Tarn G. Ferns of the upper valley. 2004.\n    linked by titleauthormatch to fern" in said
    assert "Missed links: 1\n  v (hard): Tarn G. Farne des oberen Tals. 2004.\n    should be moss" in said


def test_evaluate_hides_dois_when_there_is_no_truth_file(out):
    said = refcat("evaluate", "--data-dir", out).stdout
    assert next(line for line in said.splitlines() if line.startswith("all ")).split()[1:] == [
        "3",
        "2",
        "1",
        "50.00",
        "50.00",
        "50.00",
    ]
    assert "should be fern" in said
