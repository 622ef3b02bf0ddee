"""Which snapshots are refcat's own, and which are the newest, when names and clocks mislead."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from refcat.snapshot.history import read_history
from refcat.snapshot.manifest import read_snapshot
from refcat.snapshot.verify import faults, recounted
from tests.support import refcat

RELEASED = Path(__file__).parent / "released/format-1"


def publish(data_dir, names, series=None):
    """Snapshots that replaced one another in this order. Without a series, they are as the first release wrote them."""
    for number, name in enumerate(names):
        folder = shutil.copytree(RELEASED, data_dir / "snapshots" / name)
        own = {
            "name": name,
            "created": f"{name[:10]}T00:00:00+00:00",
            "previous": names[number - 1] if number else None,
        }
        if series:
            own |= {"format_version": 2, "previous": None, "series": {"id": series, "number": number + 1}}
        (folder / "manifest.json").write_text(json.dumps(json.loads((RELEASED / "manifest.json").read_text()) | own))
    (data_dir / "current").unlink(missing_ok=True)
    (data_dir / "current").symlink_to(f"snapshots/{names[-1]}")


def name(year):
    return f"{year}-01-01T000000Z"


def left_by(data_dir, *arguments):
    refcat("delete", *arguments, "--data-dir", data_dir)
    return {path.name for path in (data_dir / "snapshots").iterdir()}


@pytest.mark.parametrize("series", [None, "here"], ids=["format 1", "format 2"])
def test_the_newest_are_kept_though_the_clock_was_set_back(tmp_path, series):
    publish(tmp_path, [name(2030), name(2031), name(2001), name(2002)], series)
    assert left_by(tmp_path, "--keep=2") == {name(2001), name(2002)}


def test_keep_leaves_what_the_user_copied_named_or_linked_to_and_is_not_blocked_by_damage(tmp_path):
    snapshots = tmp_path / "snapshots"
    publish(tmp_path, [name(2019)], "elsewhere")
    publish(tmp_path, [name(year) for year in range(2020, 2026)], "here")
    shutil.copytree(snapshots / name(2020), snapshots / "2020-03-for-the-paper")
    (snapshots / name(2021)).rename(snapshots / name(1999))
    (snapshots / "cited in the report").symlink_to(name(2022))
    (snapshots / name(2023) / "manifest.json").write_text("{")
    theirs = {name(2019), "2020-03-for-the-paper", name(1999), "cited in the report", name(2022)}
    assert left_by(tmp_path, "--keep=1") == {*theirs, name(2023), name(2025)}
    assert refcat("snapshots", "--data-dir", tmp_path).stdout.count("yours") == 3
    assert "2020-03-for-the-paper" not in left_by(tmp_path, "2020-03-for-the-paper")


@pytest.mark.parametrize("has_current", [True, False])
def test_a_snapshot_of_format_1_from_elsewhere_is_not_refcats_own(tmp_path, has_current):
    publish(tmp_path, [name(2019)])
    publish(tmp_path, [name(2030)])
    publish(tmp_path, [name(2020), name(2021), name(2022)])
    (tmp_path / "snapshots" / name(2021)).rename(tmp_path / "snapshots/for-the-paper")
    if not has_current:
        (tmp_path / "current").unlink()
    assert [snapshot.name for snapshot in read_history(tmp_path).own] == [name(2020), name(2022)]


def test_another_programs_manifest_is_no_damaged_snapshot(tmp_path):
    publish(tmp_path, [name(2020)])
    for folder in (tmp_path / "snapshots/notes", tmp_path / "snapshots" / name(2020)):
        folder.mkdir(exist_ok=True)
        (folder / "manifest.json").write_text('{"mine": 1}')
    assert [folder.name for folder in read_history(tmp_path).damaged] == [name(2020)]


@pytest.mark.parametrize("count", ["edges", "unmatched", "edges_by_provenance"])
def test_a_changed_count_is_damage_and_is_not_believed(count):
    whole = read_snapshot(RELEASED)
    changed = replace(whole, counts=whole.counts | {count: {"crossref": 94} if "by" in count else 94})
    assert faults(changed) and not faults(whole)
    assert recounted(changed) == whole


@pytest.mark.parametrize("command", [["check"], ["diff"], ["refs-in", "10.5555/moss"]], ids=lambda words: words[0])
def test_a_looping_current_is_named(tmp_path, command):
    publish(tmp_path, [name(2020), name(2021)])
    (tmp_path / "current").unlink()
    (tmp_path / "current").symlink_to("current")
    assert refcat(*command, "--data-dir", tmp_path, check=False).stderr.endswith("`refcat build` repairs the link\n")
    assert left_by(tmp_path, "--keep=1") == {name(2021)}
