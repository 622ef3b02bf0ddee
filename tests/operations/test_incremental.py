"""What a rerun does, and what it leaves alone."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import refcat.tasks

import refcat
from tests.operations.support import LUIGI, files_in, stages_run
from tests.support import raw_ref, write_lines

BOOK_STAGES = {"ReadOpenLibrary", "JoinOpenLibrary", "BuildBookCatalog", "IndexBookKeys", "VerifyBookCandidates"}
PAPER_MATCHING = {"MatchDoi", "MatchPmid", "CheckIdentifiers", "KeyReferences", "FindCandidates", "VerifyCandidates"}
PREPARATION = {"ReadReleases", "ReadRefs", "CleanReferences", "BuildCatalog", "IndexKeys"}


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_a_rerun_does_nothing_also_after_touch(built):
    assert built.build() == ""
    written = {path: path.stat().st_mtime_ns for path in files_in(built.work) if path.name != "refcat-hashes.json"}
    for path in files_in(built.inputs):
        path.touch()
    assert built.build(processes=2, partition_rows=50) == ""
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert len(list((built.data / "snapshots").iterdir())) == 1


def test_changed_content_is_noticed_though_size_and_date_are_the_same(built):
    built.build()
    path = built.inputs / "refs.jsonl"
    before = path.stat()
    replace_in(path, '"crossref"', '"crassref"')
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    ran = stages_run(built.build(max_shrink=1))
    assert ran & PREPARATION == {"ReadRefs", "CleanReferences"}
    assert "crassref" in {row["match_provenance"] for row in built.rows()}


def test_a_changed_setting_reruns_what_is_downstream(built):
    ran = stages_run(built.build(max_candidates=3))
    assert ran & (PREPARATION | PAPER_MATCHING) == {"FindCandidates", "VerifyCandidates"}
    assert stages_run(built.build(max_candidates=3, licence="CC-BY-4.0")) == {"Build"}


def test_changed_overrides_rerun_no_matching(built, clean):
    path = built.inputs / "overrides.csv"
    path.write_text(path.read_text().splitlines()[0] + "\n")
    ran = stages_run(built.build())
    assert "MergeReferences" in ran and not ran & (PREPARATION | PAPER_MATCHING | BOOK_STAGES)
    assert [any(row["match_reason"] == "override" for row in site.rows()) for site in (clean, built)] == [True, False]


def test_a_changed_rule_reruns_what_is_downstream(built):
    package = built.folder / "edited/refcat"
    shutil.copytree(Path(refcat.__file__).parent, package)
    shutil.copytree(Path(refcat.tasks.__file__).parent, package / "tasks", dirs_exist_ok=True)
    built.add_to_path(package.parent)
    replace_in(package / "engine/storage.py", '"""Intermediate tables', '# A comment.\n"""The files')
    replace_in(package / "engine/runner.py", "POOL_RESTARTS = 2", "POOL_RESTARTS = 3  # was 2")
    assert built.build() == ""

    replace_in(package / "verify/rules/identified.py", "name, EXACT,", 'name, WEAK if name == "pmid" else EXACT,')
    ran = stages_run(built.build(max_shrink=1))
    assert {"CheckIdentifiers", "VerifyCandidates"} <= ran
    assert not ran & (PREPARATION | {"MatchDoi", "MatchPmid", "ReadOpenLibrary", "BuildBookCatalog"})
    assert "pmid" not in {row["match_reason"] for row in built.rows() if row["match_status"] == "exact"}


def test_a_changed_module_that_the_users_own_key_imports_is_noticed(built):
    replace_in(built.gate / "gate.py", "import os\n", "import os\nimport words.common\n")
    (built.gate / "words").mkdir()
    (built.gate / "words/common.py").write_text("from . import rare")
    for words, expected in (("WORDS = 1", True), ("WORDS = 1  # one", False), ("WORDS = 2", True)):
        (built.gate / "words/rare.py").write_text(words)
        assert ("IndexKeys" in stages_run(built.build((*LUIGI, "IndexKeys", "--local-scheduler")))) == expected


def test_a_changed_book_dump_reruns_no_paper_matching(built):
    built.settings["openlibrary"] = built.inputs / "openlibrary.txt"
    built.build(max_shrink=1)
    with (built.inputs / "openlibrary.txt").open("a") as dump:
        dump.write(f"/type/work\t/works/OL99W\t1\t2020\t{json.dumps({'key': '/works/OL99W', 'title': 'Dunes'})}\n")
    ran = stages_run(built.build())
    assert ran >= BOOK_STAGES and not ran & (PREPARATION | PAPER_MATCHING)


def test_one_file_among_many_is_all_that_is_read_and_matched_again(built):
    def write(number, count=100):  # a whole partition, so a chunk of its own
        lines = [raw_ref(f"citing{number}", f"Notes {number}, leaf {index}", index=index) for index in range(count)]
        write_lines(built.folder / f"many/{number:02}.jsonl", lines)

    for number in range(8):
        write(number)
    built.settings["refs"] = [built.inputs / "refs.jsonl", built.folder / "many"]
    built.build()
    chunks, references = sum(built.usage("CleanReferences")), built.stats()["references"]["in"]
    write(3, count=101)
    write(8)
    log = built.build()
    assert built.usage("ReadRefs") == (2, 8)
    assert built.usage("CleanReferences") == (3, chunks - 1)  # 201 rows are over two partitions
    assert re.search(r"KeyReferences: 201 distinct references searched", log)
    assert built.stats()["references"]["in"] == references + 101


def test_a_moved_input_is_not_read_again_but_is_named_where_it_is(built):
    assert stages_run(built.build(licence="CC-BY-4.0")) == {"Build"}
    [rejected] = (built.data / "current/rejected").iterdir()
    assert json.loads(rejected.read_text())["file"] == str(built.inputs / "refs.jsonl")


@pytest.mark.parametrize(("processes", "partition_rows"), [(1, 200_000), (3, 25)])
def test_workers_and_partitions_do_not_change_the_rows(unbuilt, clean, processes, partition_rows):
    unbuilt.build(processes=processes, partition_rows=partition_rows)
    assert unbuilt.rows() == clean.rows()
    assert unbuilt.stats()["references"] == clean.stats()["references"]
    was_shuffled = sum(unbuilt.usage("VerifyCandidates")) > 3 * sum(unbuilt.usage("CleanReferences"))
    assert was_shuffled == (partition_rows == 25)


def test_a_stage_is_run_by_its_name_and_the_build_goes_on_from_there(unbuilt, clean):
    first = stages_run(unbuilt.build((*LUIGI, "MatchDoi", "--local-scheduler")))
    assert "MatchDoi" in first and not first & {"MatchPmid", "IndexKeys", "Build"}
    assert unbuilt.current() is None
    assert stages_run(unbuilt.build()) == {*clean.markers(), "Build"} - first
    assert unbuilt.rows() == clean.rows()


def test_a_stage_that_has_no_input_says_so(built):
    log = built.fail((*LUIGI, "MatchBookIsbn", "--local-scheduler"), openlibrary=None)
    assert "MatchBookIsbn is no part of this build" in log
