"""A snapshot of each released format, kept as it was written, opens in this release. Never regenerate one."""

import json
import shutil
from pathlib import Path

import pytest

import refcat as package
from tests.support import biblioref, raw_ref, refcat, release, stats, write_lines

RELEASED = sorted((Path(__file__).parent / "released").iterdir())


@pytest.fixture(params=RELEASED, ids=lambda path: path.name)
def data_dir(request, tmp_path):
    name = json.loads((request.param / "manifest.json").read_text())["name"]
    shutil.copytree(request.param, tmp_path / "snapshots" / name)
    (tmp_path / "current").symlink_to(f"snapshots/{name}")
    return tmp_path


def looked_up(data_dir, *arguments):
    return [json.loads(line) for line in refcat(*arguments, "--json", "--data-dir", data_dir).stdout.splitlines()]


def test_it_is_whole_and_answers_look_ups(data_dir):
    refcat("check", "--data-dir", data_dir)
    assert [row["title"] for row in looked_up(data_dir, "refs-in", "10.5555/moss")] == ["The citing paper"]
    cited = looked_up(data_dir, "refs-out", "citing", "--unmatched")
    assert [row["match_reason"] for row in cited] == ["doi", "nocandidate", "url"]


def test_a_new_build_is_compared_with_it(data_dir):
    releases = write_lines(
        data_dir / "releases.jsonl", [release("moss", doi="10.5555/moss"), release("fern", doi="10.5555/fern")]
    )
    refs = [raw_ref("citing", doi="10.5555/moss"), raw_ref("citing", doi="10.5555/fern", index=2)]
    inputs = ["--releases", releases, "--refs", write_lines(data_dir / "refs.jsonl", refs)]
    refcat("build", "--data-dir", data_dir, *inputs)
    changes = stats(data_dir)["changes"]
    assert (changes["added"], changes["removed"]) == (1, 1)


@pytest.mark.parametrize("snapshot", RELEASED, ids=lambda path: path.name)
def test_it_matches_with_what_it_holds(snapshot):
    moss, by_doi, book = package.open(snapshot).match(
        ["Imre K, Ode S. Seasonal growth of mosses. 2010.", "doi:10.5555/citing", "Roan R. Drowned towns. 1987."]
    )
    assert (moss["target_work_ident"], by_doi["title"]) == ("wmoss", "The citing paper")
    assert book["target_openlibrary_work"] == (None if snapshot.name == "format-1" else "OL7W")


def test_they_are_sources_of_records(tmp_path):
    refs = [raw_ref("a", "Imre K. Seasonal growth of mosses. 2010."), raw_ref("b", "Roan R. Drowned towns. 1987.")]
    catalogs = [word for snapshot in RELEASED for word in ("--catalog", snapshot)]
    refcat("build", "--data-dir", tmp_path / "out", *catalogs, "--refs", write_lines(tmp_path / "refs.jsonl", refs))
    moss, book = biblioref(tmp_path / "out")
    assert (moss["target_work_ident"], book["target_openlibrary_work"]) == ("wmoss", "OL7W")
