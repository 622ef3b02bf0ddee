"""A snapshot of each released format, kept as it was written, opens in this release. Never regenerate one."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import raw_ref, refcat, release, stats, write_lines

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
