"""Which files a folder or a glob names, and that nothing is skipped in silence."""

import glob
import os
import random
from pathlib import Path

import pytest

from refcat.errors import RefcatError
from refcat.formats import input_files
from refcat.formats.archives import members
from refcat.publish.own_files import TOP_NAMES, is_own
from refcat.reading.finding import Finder
from refcat.reading.inputs import identify
from refcat.sources.grobid import SOURCE as GROBID
from tests.sources.reader import write_files, zipped


@pytest.fixture
def find(tmp_path):
    def find(*patterns, data_dir="data", not_data=""):
        """The paths that are read, and those that are skipped."""
        finder, read, skipped = Finder(not_data, tmp_path / data_dir, TOP_NAMES, is_own), [], []
        for pattern in patterns:
            folder, found = finder.find(f"{tmp_path}/{pattern}")
            for name, reason in found:
                (skipped if reason else read).append(os.path.relpath(f"{folder}/{name}", tmp_path))
        return read, skipped

    return find


def touch(folder, *names):
    write_files(folder, dict.fromkeys(names, "x"))


def link(folder, **targets):
    for name, target in targets.items():
        (folder / name).symlink_to(target)


def test_only_what_comes_with_data_is_skipped(find, tmp_path):
    data = ["License_plates.tei.xml", "Licensed_PDFs/a.xml", "Manifestations_of_decline.tei.xml", "readme/a.xml"]
    beside = [".hidden", "LICENSE-CC0", "README.md", "SHA256SUMS", "_SUCCESS", "a.py", "a.xml.md5", "manifest.json"]
    touch(tmp_path / "in", *data, *beside)
    assert find("in") == ([f"in/{name}" for name in data], [f"in/{name}" for name in beside])
    assert find("in/README.md", "*/manifest.json") == (["in/README.md", "in/manifest.json"], [])


def test_tei_is_read_whatever_it_is_called(find, tmp_path):
    data = [".NET.tei.xml", "_Why.tei.xml", "capital_assets/z.tei.xml"]
    beside = ["._Why.tei.xml", "_committed_1", "z_assets/image-1.png", "z_assets/image-2.vec"]
    touch(tmp_path / "in", *data, *beside)
    assert find("in", not_data=GROBID.not_data) == ([f"in/{name}" for name in data], [f"in/{name}" for name in beside])
    (tmp_path / "zip").write_bytes(zipped(dict.fromkeys(data + beside, "x")))
    assert [each.name for each in members(str(tmp_path / "zip"), GROBID.not_data, 0) if not each.skipped] == data


def test_a_file_is_read_once_however_it_is_reached(find, tmp_path):
    touch(tmp_path, "in/2025/a", "in/z/b", "in/.store/c", "out/d", "out/sub/e")
    link(tmp_path / "in", latest="2025", early="z", file="z/b", stored=".store/c", up="..", loop="loop")
    link(tmp_path / "in", out1="../out/sub", out2="../out", out3="../out/d")
    link(tmp_path / "out", back="../in", itself=".")
    read, skipped = find("in")
    assert read == ["in/2025/a", "in/out1/e", "in/out2/d", "in/stored", "in/z/b"]
    assert {"in/latest", "in/early", "in/file", "in/up", "in/loop", "in/out2/back", "in/out3"} <= set(skipped)
    assert find("in/**/[a-e]")[0] == ["in/2025/a", "in/out1/e", "in/out2/d", "in/z/b"]
    assert find("in/z/b", "in/latest", "in/[2z]*")[0] == ["in/z/b", "in/latest/a"]
    assert find("in/lat*/*")[0] == ["in/latest/a"]


def test_globs_and_order_agree_with_pythons(find, tmp_path, monkeypatch):
    monkeypatch.setattr(input_files, "_NAMES_SORTED_IN_MEMORY", 4)
    chance = random.Random(1)
    folders, files = ["a", "a-b", "b", ".c", "é"], ["x.gz", "y.gz", "x", ".z.gz", "ü.gz", "a.gz"]
    touch(tmp_path, *("/".join([*chance.choices(folders, k=n % 4), chance.choice(files)]) for n in range(200)))
    for _ in range(60):
        pattern = "/".join([*chance.choices(["*", "**", "a*", "[ab]", ".*", "a"], k=chance.randrange(3)), "*.gz"])
        expected = sorted(set(map(Path, glob.glob(pattern, root_dir=tmp_path, recursive=True))))  # noqa: PTH207
        assert find(pattern)[0] == list(map(str, expected)), pattern


@pytest.mark.parametrize("pattern", ["in", "in/*/*.gz", "in/**/*.gz"])
def test_an_unreadable_folder_fails(find, tmp_path, monkeypatch, pattern):
    touch(tmp_path, "in/a/x.gz", "in/locked/y.gz")
    scandir = os.scandir

    def refuse(path):  # the tests may run as root, whom no mode keeps out
        if path.endswith(b"locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patched, pytest.raises(RefcatError, match="in/locked: Permission denied"):
        patched.setattr(os, "scandir", refuse)
        find(pattern)


def test_what_can_not_be_read_fails_by_name(find, tmp_path):
    touch(tmp_path, "notes/README", "links/a", "pipes/a")
    link(tmp_path / "links", gone="nowhere")
    os.mkfifo(tmp_path / "pipes/pipe")
    faults = {"notes": "no data file .README", "links": "gone: no such", "pipes": "pipe is not a", "x*": "no such"}
    for pattern, message in faults.items():
        with pytest.raises(RefcatError, match=message):
            find(pattern)


def test_the_data_directory_is_no_input(find, tmp_path):
    theirs = ["in/a.json", "in/downloads/c2.json", "in/snapshots/may/b.json", f"in/work/export/{'5' * 24}.json"]
    touch(tmp_path, *theirs)
    before = find("in", data_dir="in"), find("in/**/*.json", data_dir="in")
    assert before[0][0] == before[1][0] == theirs
    unit = "a" * 24
    touch(tmp_path / "in/work", f"Stage/{unit}/unit.json", f"Stage/{unit}.json", "Stage/refcat-hashes.json")
    touch(tmp_path / "in/downloads", f"refs/{unit}/refs.json", "refs/ledger.json")
    touch(tmp_path / "in", "snapshots/renamed/biblioref/0.json", "wayback/answers.sqlite", "current/stats.json")
    assert (find("in", data_dir="in"), find("in/**/*.json", data_dir="in")) == before
    assert find("in", "in/downloads/c2.json", data_dir="in")[0] == theirs
    assert find("in/downloads/*/*/*", data_dir="in")[0] == [f"in/downloads/refs/{unit}/refs.json"]
    assert "in/work" in find("in", data_dir="in/work")[1]


def test_a_link_to_another_file_of_the_same_size_and_times_is_noticed(tmp_path):
    paths = [tmp_path / "old", tmp_path / "new"]
    for _ in range(1000):  # until the clock does not tick between them
        for path in paths:
            path.unlink(missing_ok=True)
            path.write_text(path.name)
        if len({(path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in paths}) == 1:
            break
    link(tmp_path, latest="old")
    (before,) = identify([tmp_path / "latest"], tmp_path / "hashes.json")
    (tmp_path / "latest").unlink()
    link(tmp_path, latest="new")
    assert identify([tmp_path / "latest"], tmp_path / "hashes.json")[0].sha256 != before.sha256
    with pytest.raises(RefcatError, match="changed during the build"):
        before.check_unchanged()
