"""A copy of a snapshot, without the build's work/: matching, its index in the cache, and `--catalog`."""

import json
import os
import shutil
import signal
import subprocess
import time

import polars as pl
import pytest

import refcat as package
from refcat.query.catalog import catalog_of
from refcat.query.explain_text import explanation_lines
from refcat.query.lists.entry import from_string
from refcat.query.match import match_batch
from refcat.schema import RECORD
from tests.query.conftest import FERN, MOSS, OLD_PAGE, OTHER_EDITION, PEAT, REFS
from tests.support import BIN, biblioref, refcat, release, stats, write_lines

ENTRIES = [*(ref["biblio"] for ref in REFS), PEAT, {"ISBN": OTHER_EDITION}, "PMID: 123456", "arXiv:1001.00001"]


@pytest.fixture(scope="module")
def copy(out, tmp_path_factory):
    return shutil.copytree(out / "current", tmp_path_factory.mktemp("alone") / "copy")


def test_it_answers_as_the_build_does_and_is_left_unchanged(copy, graph):
    before = {path: path.stat().st_mtime_ns for path in copy.parent.rglob("*")}
    alone = package.open(copy)
    assert alone.match(ENTRIES) == graph.match(ENTRIES)
    assert alone.match(OLD_PAGE)[0]["target_wayback_url"] == f"https://web.archive.org/web/20030405060708/{OLD_PAGE}"
    assert alone.explain(MOSS) == graph.explain(MOSS)
    assert {path: path.stat().st_mtime_ns for path in copy.parent.rglob("*")} == before


def test_explain_has_the_text_of_unmatched_references_only(copy, graph):
    alone = package.open(copy)
    (unmatched,), (built,) = (each.explain("x", 1)["references"] for each in (alone, graph))
    assert (unmatched["pieces"], unmatched["published"]) == (built["pieces"], built["published"])
    linked = "\n".join(explanation_lines(alone.explain("10.5555/s", "mosses on")))
    assert "keeps no text of a linked reference" in linked
    assert "s_3: moss, exact (doi)\n    The reference gives the record's DOI." in linked


def test_the_commands_that_read_take_its_folder(copy, tmp_path):
    (tmp_path / "truth.tsv").write_text("source,targets\nt,moss\n")
    for wanted, *command in (
        ("Cited by 2", "refs-in", "10.5555/moss"),
        ("is whole", "check"),
        ("copy", "snapshots"),
        (" edges", "status"),
        ("0 added, 0 removed", "diff", copy),
        ("100.00", "evaluate", "--truth", tmp_path / "truth.tsv"),
    ):
        assert wanted in refcat(*command, "--data-dir", copy).stdout
    assert "give --truth" in refcat("evaluate", "--data-dir", copy, check=False).stderr


def test_the_index_is_built_once_despite_a_kill_and_a_rival(copy, tmp_path):
    unused, foreign = tmp_path / f"index-{0:024}/lock", tmp_path / "index-of-mine/lock"
    for lock in (unused, foreign):
        lock.parent.mkdir()
        lock.touch()
        os.utime(lock, (0, 0))
    (tmp_path / "list.txt").write_text(MOSS)

    def start():
        command = [BIN / "refcat", "match", tmp_path / "list.txt", "--json", "--data-dir", copy]
        environment = os.environ | {"REFCAT_CACHE_DIR": str(tmp_path)}
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    with start() as killed:
        while killed.poll() is None and not any(tmp_path.glob("index-*/papers/*/unit.json")):
            time.sleep(0.01)
        killed.send_signal(signal.SIGKILL)
    answers, logs = zip(*(process.communicate() for process in [start(), start()]), strict=True)
    assert [json.loads(answer)["doi"] for answer in answers] == ["10.5555/moss"] * 2
    (log,) = (log for log in logs if "Indexing the" in log)
    assert str(tmp_path / "index-") in log
    assert "B. It can be deleted" in log
    assert (unused.exists(), foreign.exists()) == (False, True)


def test_a_damaged_index_is_built_again(copy, index_cache):
    alone = package.open(copy)
    rows = alone.match(FERN)
    for file in index_cache.glob("index-*/papers/*/index-*"):
        file.unlink()
    assert alone.match(FERN) == rows


def test_a_manifest_imports_no_code_and_a_damaged_file_is_named(copy, tmp_path):
    other = shutil.copytree(copy, tmp_path / "other")
    manifest = json.loads((other / "manifest.json").read_text())
    manifest["settings"]["keys"] = ["nowhere.module:KEY"]
    (other / "manifest.json").write_text(json.dumps(manifest))
    assert package.open(other).match(MOSS)[0]["doi"] == "10.5555/moss"
    works = other / "works/part-00000.parquet"
    works.write_bytes(works.read_bytes().replace(b"PAR1", b"PAR2", 1))
    with pytest.raises(package.RefcatError, match=r"works/part-00000\.parquet"):
        package.open(other).match(MOSS)
    records = other / "records/part-00000.parquet"
    records.write_bytes(records.read_bytes().replace(b"PAR1", b"PAR2", 1))
    failed = refcat("build", "--data-dir", tmp_path / "out", "--catalog", other, check=False)
    assert (failed.returncode, "records/part-00000.parquet" in failed.stderr) == (1, True)


def test_a_damaged_copy_is_not_indexed_even_if_its_manifest_came_last(copy, tmp_path, monkeypatch):
    monkeypatch.setenv("REFCAT_CACHE_DIR", str(tmp_path / "cache"))
    other = shutil.copytree(copy, tmp_path / "other")
    records = other / "records/part-00000.parquet"
    records.write_bytes(records.read_bytes().replace(b"PAR1", b"PAR2", 1))
    (other / "manifest.json").touch()
    with pytest.raises(package.RefcatError, match=r"records/part-00000\.parquet has changed"):
        package.open(other).match(MOSS)


def test_as_a_catalog_it_gives_the_same_links_to_only_the_chosen_references(copy, out, tmp_path):
    unwanted = release("other", "Another paper", refs=[{"extra": {"doi": "10.5555/moss"}}])
    refcat(
        *("build", "--data-dir", tmp_path / "out", "--workers", 1, "--catalog", copy, "--references-from", "refs"),
        *("--refs", write_lines(tmp_path / "refs.jsonl", REFS)),
        *("--releases", write_lines(tmp_path / "releases.jsonl", [unwanted]), "--cdx", out.parent / "captures.cdx"),
    )
    assert biblioref(tmp_path / "out") == biblioref(out)
    assert stats(tmp_path / "out")["references"]["in"] == len(REFS)
    new = package.open(tmp_path / "out")
    assert (new.explain("oldmoss")["work"], new.explain("other")["work"]) == ("wmoss", "wother")
    assert all(credit in new.snapshot.credits for credit in package.open(copy).snapshot.credits)


def test_references_from_names_an_input_that_is_given(out, tmp_path):
    arguments = ("--refs", out.parent / "refs.jsonl", "--references-from", "jats")
    failed = refcat("build", "--data-dir", tmp_path, *arguments, check=False)
    assert "--references-from jats is no input with references: choose from refs, none" in failed.stderr


@pytest.mark.parametrize("count", [0, 2])
def test_a_few_records_make_a_catalog(count):
    fern = {"title": "Ferns of the upper valley", "authors": ["Gus Tarn"], "year": 2004, "ident": "doi:10.5555/fern"}
    rows = match_batch(catalog_of(pl.DataFrame([fern] * count, RECORD)), [from_string(FERN)], 1, None)
    assert rows.select("doi", "first_author").rows() == [("10.5555/fern", "Gus Tarn") if count else (None, None)]
