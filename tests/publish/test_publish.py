"""Builds that follow one another in a data directory, through the real commands."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import polars as pl
import pytest

from refcat.engine import lock
from tests.publish.world import doi, paper, references, releases
from tests.support import raw_ref, refcat, run, stats, write_lines


class Directory:
    """A data directory whose references can be replaced."""

    def __init__(self, folder):
        self.folder, self.data, self.current = folder, folder / "out", folder / "out/current"
        self.options = [f"--data-dir={self.data}", f"--releases={folder}/releases.jsonl", f"--refs={folder}/refs.jsonl"]
        self.options += ["--processes=1", "--evaluation-sample=0"]

    def build(self, *options, refs=None, check=True, command="build"):
        if refs is not None:
            write_lines(self.folder / "refs.jsonl", refs)
        return refcat(command, *self.options, *options, check=check)

    def run(self, *arguments, check=True):
        return refcat(*arguments, "--data-dir", self.data, check=check)

    def snapshots(self):
        return sorted(path.name for path in (self.data / "snapshots").iterdir())

    def work_files(self):
        return {path.relative_to(self.data) for path in (self.data / "work").rglob("*") if path.is_file()}


def second_references():
    """Paper 5 no longer cites Tides, and two more papers cite Formula."""
    kept = [ref for ref in references() if (ref["release_ident"], ref["index"]) != (paper(5), 1)]
    return kept + [raw_ref(paper(number), index=3, doi=doi("formula")) for number in (1, 3)]


@pytest.fixture(scope="module")
def two_builds(tmp_path_factory):
    directory = Directory(tmp_path_factory.mktemp("two_builds"))
    write_lines(directory.folder / "releases.jsonl", releases())
    directory.build(refs=references())
    directory.first_work_files = directory.work_files()
    directory.build(refs=second_references())
    return directory


@pytest.fixture
def copy(two_builds, tmp_path):
    """The two builds, to do with as a test likes."""
    shutil.copytree(two_builds.folder, tmp_path / "copy", symlinks=True)
    return Directory(tmp_path / "copy")


def test_the_manifest_describes_inputs_settings_and_every_file(world):
    text = (world.current / "manifest.json").read_text()
    manifest = json.loads(text)
    assert world.current.readlink() == Path("snapshots", manifest["name"])
    files = {str(path.relative_to(world.current)): path for path in world.current.rglob("*") if path.is_file()}
    del files["manifest.json"]
    assert {entry["path"]: entry["sha256"] for entry in manifest["files"]} == {
        name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files.items()
    }
    assert all(path.stat().st_nlink == 1 for path in files.values())
    (refs,) = (entry for entry in manifest["inputs"] if entry["setting"] == "refs")
    assert refs["sha256"] == hashlib.sha256((world.inputs / "refs.jsonl").read_bytes()).hexdigest()
    assert (manifest["format_version"], manifest["licence"]) == (3, "CC0-1.0")
    assert any("Wikipedia" in credit["source"] for credit in manifest["credits"])
    assert not any("Crossref" in credit["source"] for credit in manifest["credits"])
    assert manifest["settings"]["wayback_url"] == "http://127.0.0.1:9/" and "secret" not in text
    assert all((world.data_dir / "work" / stage / marker).is_file() for stage, marker in manifest["stages"].items())


def test_rejected_lines_are_published_with_their_place(world):
    (line,) = pl.read_ndjson(world.current / "rejected/*.jsonl").to_dicts()
    lines = Path(line["file"]).read_text().splitlines()
    assert lines[line["line"] - 1] == line["excerpt"] == "{not json"
    assert line["cause"].startswith("not JSON")


def test_the_build_says_what_it_found_and_where(world):
    assert f"Edges       {stats(world.data_dir)['edges']['total']}:" in world.output
    assert str(world.current / "report.html") in world.output


def test_a_snapshot_lists_its_changes(two_builds):
    first, _ = two_builds.snapshots()
    lists = [pl.read_parquet(two_builds.current / name / "*.parquet") for name in ("added", "removed")]
    added, removed = (sorted(edges.select("source", "target").rows()) for edges in lists)
    assert (added, removed) == ([(paper(1), "wformula"), (paper(3), "wformula")], [(paper(5), "wtides")])
    changes = stats(two_builds.data)["changes"]
    assert (changes["previous"], changes["added"], changes["removed"]) == (first, 2, 1)
    jumps = [(jump["doi"], jump["before"], jump["after"]) for jump in changes["gains"] + changes["losses"]]
    assert jumps == [(doi("formula"), 20, 22), (doi("tides"), 41, 40)]


def test_diff(two_builds):
    first, second = two_builds.snapshots()
    text = two_builds.run("diff").stdout
    assert "2 added, 1 removed" in text and "+2" in text and "\x1b" not in text
    backwards = map(json.loads, two_builds.run("diff", second, first, "--json").stdout.splitlines())
    assert sorted((edge["change"], edge["source"]) for edge in backwards) == [
        ("added", paper(5)),
        ("removed", paper(1)),
        ("removed", paper(3)),
    ]


def test_diff_does_not_depend_on_how_the_snapshots_are_partitioned(world, two_builds):
    changes = refcat("diff", two_builds.data / "snapshots" / two_builds.snapshots()[0], world.current, "--json").stdout
    assert sorted((edge["change"], edge["source"]) for edge in map(json.loads, changes.splitlines())) == [
        ("added", "en:Tide pool"),
        ("added", "en:Tide pool"),
    ]


def test_the_cache_does_not_grow(two_builds):
    assert len(two_builds.work_files()) == len(two_builds.first_work_files)


def test_nothing_changed_means_no_work_and_no_snapshot(copy):
    before = copy.snapshots()
    (copy.folder / "refs.jsonl").touch()
    rerun = copy.build("--month=2031-05", "--accept-shrink", "--max-shrink=0.5", command="monthly")
    assert rerun.stderr == "" and rerun.stdout.startswith("Nothing has changed")
    assert copy.snapshots() == before


def test_going_back_to_earlier_input_is_a_change_too(copy):
    _, second = copy.snapshots()
    copy.build(refs=references())
    changes = stats(copy.data)["changes"]
    assert (changes["previous"], changes["added"], changes["removed"]) == (second, 1, 2)
    first = json.loads((copy.data / "snapshots" / copy.snapshots()[0] / "stats.json").read_text())
    history = {"changes": None, "stages": None}
    assert stats(copy.data) | history == first | history


def test_a_shrunken_part_is_refused_until_it_is_accepted(copy):
    before = copy.snapshots()
    replaced = [ref | {"ref_source": "crossref"} for ref in second_references()]
    refused = copy.build(refs=replaced, check=False)
    assert refused.returncode == 1 and "Traceback" not in refused.stderr
    assert "provenance 'grobid' fell from 10 to 0 edges" in refused.stderr and "--accept-shrink" in refused.stderr
    assert copy.snapshots() == before and copy.current.resolve().name == before[-1]
    copy.build("--accept-shrink")
    assert list(stats(copy.data)["edges"]["by_provenance"]) == ["crossref"]


def test_a_damaged_current_is_found_and_replaced(copy):
    assert "is whole" in copy.run("check").stdout
    damaged = copy.current / "cited-by/part-00000.parquet"
    damaged.write_bytes(damaged.read_bytes()[::-1])
    (copy.current / "report.html").unlink()
    (copy.current / "edges/extra.parquet").touch()
    faults = copy.run("check", check=False)
    assert faults.returncode == 1
    for fault in ("part-00000.parquet has changed", "report.html is missing", "edges/extra.parquet is not in"):
        assert fault in faults.stderr
    copy.build()
    assert "is whole" in copy.run("check").stdout
    assert stats(copy.data)["changes"]["compared"] is False


def test_damage_that_keeps_size_and_date_is_named_by_a_look_up_and_mended_by_a_build(copy):
    copy.build()
    path = copy.current / "cited-by/part-00000.parquet"
    stat = path.stat()
    with path.open("r+b") as file:
        file.seek(4)
        file.write(bytes(512))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    look_up = copy.run("refs-in", doi("tides"), check=False)
    assert "is damaged: cited-by/part-00000.parquet has changed" in look_up.stderr and "Traceback" not in look_up.stderr
    assert "Nothing has changed" not in copy.build().stdout
    assert "is whole" in copy.run("check").stdout

    manifest = copy.current / "manifest.json"
    manifest.write_text(manifest.read_text().replace("65536", "35536"))
    copy.build()
    assert "35536" not in re.findall(r"\w+", manifest.read_text())


@pytest.mark.parametrize("target", [None, "snapshots/gone", "current"], ids=["missing", "dangling", "looping"])
def test_without_current_the_newest_snapshot_is_what_must_not_shrink(copy, target):
    newest = copy.current.resolve().name
    copy.current.unlink()
    if target:
        copy.current.symlink_to(target)
    assert "the graph fell from" in copy.build(refs=list(references())[:9], check=False).stderr
    copy.build("--accept-shrink")
    assert stats(copy.data)["changes"]["previous"] == newest


def test_a_link_of_the_user_that_is_called_current_is_not_replaced(copy):
    copy.current.unlink()
    copy.current.symlink_to(copy.folder)
    assert "a link that refcat did not make" in copy.build("--accept-shrink", check=False).stderr


def test_check_reads_a_file_whose_date_looks_right(copy):
    path = copy.current / "stats.json"
    stat = path.stat()
    path.write_bytes(path.read_bytes().replace(b"edges", b"EDGES"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "stats.json has changed" in refcat("check", copy.current, check=False).stderr


def test_a_later_format_is_refused(copy):
    manifest = copy.current / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    for refused in (copy.run("check", check=False), copy.build(check=False)):
        assert refused.returncode == 1 and "has format version 99" in refused.stderr


def test_stages_that_left_the_dag_are_cleaned_up_but_no_file_of_the_user(copy):
    copy.build("--export=doi-table")
    notes = next((copy.data / "work/PairDois").glob("*/")) / "notes.txt"
    notes.write_text("mine")
    copy.build()
    assert [path for path in copy.work_files() if re.search("PairDois|ExportDoiTable", str(path))] == [
        notes.relative_to(copy.data)
    ]


def test_snapshots_are_deleted_on_request(copy):
    first, second = copy.snapshots()
    assert [line.split()[0] for line in copy.run("snapshots").stdout.splitlines()[1:]] == [first, second]
    assert "never deleted" in copy.run("delete", first, second, check=False).stderr
    assert (copy.data / "snapshots" / first / "stats.json").exists()
    notes = copy.data / "snapshots" / first / "edges/notes.txt"
    notes.write_text("mine")
    assert "did not write" in copy.run("delete", "--keep=0").stdout
    assert sorted((copy.data / "snapshots" / first).rglob("*")) == [notes.parent, notes]
    assert "is whole" in copy.run("check").stdout


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ([], 1, "name at least one of --"),
        (["--refs=refs.jsonl", "--max-shrink=10"], 2, "--max-shrink is a share"),
        (["--refs=refs.jsonl", "--month=2025-13"], 2, "--month must be written YYYY-MM"),
        (["--refs=refs.jsonl"], 1, "is in use: it is held by process"),
    ],
)
def test_what_stops_a_build_is_said_once(tmp_path, options, code, message):
    with lock.hold(tmp_path):
        front = refcat("monthly", "--data-dir", tmp_path, *options, check=False)
        arguments = ("--module", "refcat.tasks", "Monthly", "--local-scheduler", "--data-dir", tmp_path, *options)
        luigi = run("luigi", *arguments, check=False, cwd=tmp_path)
    assert front.returncode == code and len(front.stderr.splitlines()) == 1 and message in front.stderr
    assert luigi.returncode == code and luigi.stderr.count(message) == 1 and "Traceback" not in luigi.stderr
