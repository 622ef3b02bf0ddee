"""After each mishap `current` is whole, and the next run gives the rows of a clean one."""

import contextlib
import gzip
import json
import os
import re
import resource
import shutil
import signal
import subprocess
from dataclasses import replace

import pytest

from refcat.engine import cache
from tests.operations.support import (
    FORKING_TO_THE_GATE,
    LUIGI,
    REFCAT_BUILD,
    failed,
    files_in,
    group_of,
    kill_group,
    stages_run,
    started,
    succeeded,
    wait_for,
)
from tests.support import release

with_and_without_forks = pytest.mark.parametrize(
    "command", [REFCAT_BUILD, FORKING_TO_THE_GATE], ids=["refcat", "luigi"]
)


def leftovers(site):
    return list(site.data.rglob("*.partial"))


def begun(site, stages):
    return {stage for stage in stages if any((site.work / stage).glob("*/"))}


def test_the_whole_run_is_killed_in_each_kind_of_stage(behind, clean):
    shutil.rmtree(behind.work)
    before, markers = behind.current(), clean.markers()
    spared, finished_units = {"ReadRefs", "BuildCatalog", "VerifyCandidates", "MergeReferences", "ExportEdges"}, {}
    while spared:
        with behind.start() as process:
            wait_for(lambda: begun(behind, spared) or process.poll() is not None, pause=0.0005)
            assert process.poll() in (None, 0), process.communicate()
            kill_group(process)
        reached = begun(behind, spared)
        if any((behind.work / stage / markers[stage]).exists() for stage in reached):  # too late, so once more
            for stage in reached:
                shutil.rmtree(behind.work / stage)
        else:
            spared.difference_update(reached)
            finished_units |= {stage: len(behind.units(stage)) for stage in reached}
        assert behind.current() == before or behind.rows() == clean.rows()
    behind.build()
    assert behind.rows() == clean.rows() and not leftovers(behind)
    assert all(behind.usage(stage)[1] >= count for stage, count in finished_units.items())


def test_the_run_is_killed_while_it_publishes(behind, clean):
    before = behind.current()
    with behind.start() as process:
        wait_for(lambda: len(os.listdir(behind.data / "snapshots")) > 1, pause=0.0005)  # noqa: PTH208
        kill_group(process)
    assert behind.current() == before or behind.rows() == clean.rows()
    assert stages_run(behind.build()) <= {"Build"}
    assert behind.rows() == clean.rows() and not leftovers(behind)
    assert len(list((behind.data / "snapshots").iterdir())) == 2


@with_and_without_forks
def test_a_killed_main_process_takes_its_workers_along_and_loses_no_finished_partition(halfway, clean, command):
    with halfway.held(command) as process:
        process.kill()
        wait_for(lambda: not group_of(process))
    halfway.build()
    assert halfway.rows() == clean.rows()
    assert halfway.usage("KeyReferences")[1] == 1


@with_and_without_forks
def test_a_killed_worker_is_replaced(halfway, clean, command):
    with halfway.held(command, processes=2) as process:
        os.kill(halfway.waiting()[0], signal.SIGKILL)
        halfway.open_gate()
        assert "A worker was lost" in succeeded(process)
    halfway.build()
    assert halfway.rows() == clean.rows() and not leftovers(halfway)


def test_workers_that_are_killed_again_and_again_fail_the_run(halfway):
    killed = set()
    with halfway.held() as process:
        while wait_for(lambda: set(halfway.waiting()) - killed or process.poll() is not None) is not True:
            [worker] = set(halfway.waiting()) - killed
            killed.add(worker)
            os.kill(worker, signal.SIGKILL)
        assert "lower --memory or --workers" in failed(process)
    assert {file.name.partition(" ")[2] for file in halfway.gate.glob("*.waiting")} == {"with 1 threads.waiting"}


@contextlib.contextmanager
def small_disk(folder, size):
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("this user may not mount a tmpfs")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_a_disk_that_is_full_again_and_again(behind, clean):
    kept = behind.data.rename(behind.folder / "kept")
    with small_disk(behind.data, "32m"):
        shutil.copytree(kept, behind.data, symlinks=True, dirs_exist_ok=True)
        before, ballast = behind.current(), behind.data / "ballast"
        ballast.write_bytes(bytes(shutil.disk_usage(behind.data).free))
        failures = []
        while True:
            with behind.start() as process:
                log = process.communicate()[1]
            if process.returncode == 0:
                break
            assert "No space left on device" in log and "Traceback" not in log, log
            assert behind.current() == before or behind.rows() == clean.rows()
            assert not leftovers(behind)
            failures.append(log)
            os.truncate(ballast, ballast.stat().st_size - 1_200_000)
        assert behind.rows() == clean.rows()
    assert len(failures) >= 2
    finished = [stage for log in failures for stage in stages_run(log)]
    assert finished and len(finished) == len(set(finished))


def test_a_limit_on_the_size_of_files(behind, clean):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    before = behind.current()
    with started(
        *REFCAT_BUILD, *behind.options(), cwd=behind.folder, env=behind.environment, preexec_fn=limit
    ) as process:
        assert "File too large" in failed(process)
    assert behind.current() == before
    behind.build()
    assert behind.rows() == clean.rows()


def spoil(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


def test_deleted_and_damaged_intermediate_files_are_rebuilt(built, clean):
    def file_of(stage):
        return min((built.work / stage).glob("*/*-0.*"))

    before = built.current()
    file_of("ReadRefs").unlink()
    spoil(file_of("MatchDoi"))
    os.truncate(file_of("IndexKeys"), 10)
    (built.work / "KeyReferences" / built.markers()["KeyReferences"]).write_text('{"parts": ')
    marker = built.work / "MergeReferences" / built.markers()["MergeReferences"]
    marker.write_text(marker.read_text().replace('"linked":', '"linked":1'))
    ran = stages_run(built.build())
    assert ran >= {"MergeReferences", "ReadRefs", "MatchDoi", "IndexKeys", "KeyReferences"}
    assert not ran & {"ReadReleases", "BuildCatalog", "MatchPmid"}
    assert built.usage("MatchDoi")[0] == 1 and built.current() == before
    built.build(licence="CC-BY-4.0")
    assert built.rows() == clean.rows()


def rot(site, stage, table="*", **changes):
    """Lose the data of a stage's file, while its records have the size and the time that it now has."""
    path = min((site.work / stage).glob(f"*/{table}-0.parquet"))
    path.write_bytes(bytes(path.stat().st_size))
    for marker in (site.work / stage / site.markers()[stage], path.with_name(cache.UNIT_MARKER)):
        product = cache.load(marker, site.work)
        for parts in product.parts.values():
            parts[:] = [replace(part, changed_ns=os.stat(part.path).st_ctime_ns) for part in parts]  # noqa: PTH116
        assert product.intact()
        cache.save(product, marker, site.work, **changes)


def test_data_that_a_power_cut_lost_is_found_and_made_again(built, clean):
    rot(built, "MatchDoi", boot="before the power cut")
    assert stages_run(built.build(licence="CC-BY-4.0")) >= {"MatchDoi", "Build"}
    assert built.usage("MatchDoi")[0] == 1 and built.rows() == clean.rows()


def test_the_cache_borrows_the_files_of_the_newest_snapshot_and_can_do_without_them(built, clean):
    assert not [*built.work.glob("MergeReferences/*/*.zst"), *built.work.glob("ExportEdges/*/*.parquet")]
    first = built.current()
    assert stages_run(built.build(licence="CC-BY-4.0")) == {"Build"}
    shutil.rmtree(built.data / "snapshots" / first)
    assert built.build(licence="CC-BY-4.0") == ""

    shutil.rmtree(built.data / "snapshots")
    ran = stages_run(log := built.build())
    assert {"BuildCatalog", "MergeReferences", "ExportEdges"} <= ran and "CleanReferences" not in ran
    assert not re.search(r"VerifyCandidates: [1-9]", log)
    assert built.rows() == clean.rows()


def test_data_that_rotted_with_no_reboot_fails_only_one_run(built, clean):
    rot(built, "ReadOtherGraphs")
    shutil.rmtree(built.work / "CompareWithOtherGraphs")
    assert "files of ReadOtherGraphs were deleted or damaged" in built.fail()
    assert "ReadOtherGraphs" in stages_run(built.build())


def test_nothing_is_reused_from_a_file_that_rotted(built, clean):
    rot(built, "VerifyCandidates", "judged")
    assert "VerifyCandidates" in stages_run(built.build(max_candidates=9))
    assert built.rows() == clean.rows()


def test_a_lost_stage_is_rebuilt_with_other_partitions(built, clean):
    for stage in ("ReadReleases", "CleanReferences", "VerifyCandidates"):
        shutil.rmtree(built.work / stage)
    built.build(partition_rows=60, licence="CC-BY-4.0")
    assert built.rows() == clean.rows()


def test_an_intermediate_file_is_damaged_during_the_run(halfway, clean):
    with halfway.held() as process:
        for path in (halfway.work / "CleanReferences").glob("*/pieces-0.parquet"):
            os.truncate(path, 100)
        halfway.open_gate()
        assert "files of CleanReferences were deleted or damaged during the build: run again" in failed(process)
    halfway.build()
    assert halfway.rows() == clean.rows()


def test_an_input_that_changes_before_it_is_read_fails_the_run(behind, clean):
    path = behind.inputs / "refs.jsonl"
    whole = path.read_text()
    path.write_text(whole[: len(whole) // 2])
    memo = behind.work / "ReadRefs/refcat-hashes.json"
    # A pipe in the place of a marker holds the run between hashing its inputs and reading them.
    marker = behind.work / "ReadCaptures" / behind.markers()["ReadCaptures"]
    marker.unlink()
    os.mkfifo(marker)
    with behind.start() as process:
        with marker.open("w"):
            assert str(path) in json.loads(memo.read_text())
            path.write_text(whole)
            marker.unlink()
        assert f"{path} changed during the build" in failed(process)
    behind.build()
    assert behind.rows() == clean.rows()


def test_an_input_that_changes_after_it_was_read_is_for_the_next_run(halfway, clean):
    with halfway.held() as process:
        with (halfway.inputs / "refs.jsonl").open("a") as refs:
            refs.write('{"release_ident": "late", "biblio": {"unstructured": "A late arrival"}}\n')
        halfway.open_gate()
        succeeded(process)
    assert halfway.rows() == clean.rows()
    halfway.build()
    assert len(halfway.rows()) == len(clean.rows()) + 1


def test_lines_past_the_limits_are_set_aside_in_bounded_memory_and_a_huge_real_work_is_not(unbuilt):
    references = [{"index": index, "title": f"Paper {index}"} for index in range(50_000)]
    huge = release("huge", "A census", [f"Author {number}" for number in range(5000)], refs=references)
    with gzip.open(path := unbuilt.inputs / "limits.json.gz", "wb", compresslevel=1) as file:
        file.write(json.dumps(huge).encode() + b"\n" + (unbuilt.inputs / "releases.jsonl").read_bytes())
        file.write(b'{"ident": "deep", "extra": ' + b"[" * 100_000 + b"]" * 100_000 + b"}\n")
        file.writelines([b'{"ident": "long", "title": "', *[b"x" * (1 << 20)] * 500, b'"}\n'])
    unbuilt.build((*LUIGI, "ReadReleases", "--local-scheduler"), releases=path, partition_rows=None)
    [marker] = [json.loads(file.read_text()) for file in cache.markers(unbuilt.work / "ReadReleases")]
    assert marker["counts"]["rejected_lines"] == 2 and marker["counts"]["references"] > 50_000
    assert marker["notes"]["usage"]["peak_bytes"] < 500 << 20


def test_failed_and_refused_builds_do_not_pile_up_and_no_file_of_the_user_is_deleted(built, clean):
    [unit] = built.units("ReadRefs")
    theirs = [folder / "notes-0.parquet" for folder in (built.data, built.work, unit.parent, unit)]
    theirs += [unit.parent / "notes.json", unit.parent / "mine.partial/notes", built.data / "snapshots/.my.partial/a"]
    hexadecimal = "507f1f77bcf86cd799439011"
    for folder in (built.work / "export", unit.parent):
        theirs += [folder / f"{hexadecimal}{end}" for end in (".json", "/unit.json", ".0123abcd.partial/a")]
    theirs += [built.data / name for name in (".lock", ".next", "snapshots/.2020-01-01T000000Z.partial/a")]
    for path in theirs:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    refs = built.inputs / "refs.jsonl"
    lines, sizes = refs.read_text().splitlines(keepends=True), []
    for month in range(2):
        refs.write_text("".join(lines[month : month + 3]))
        assert "not published" in built.fail(max_shrink=0.01)
        refs.write_text("".join(lines[month:]) + "no reference\n" * 30)
        assert "can't be read" in built.fail()
        sizes.append(len(files_in(built.data)))
    assert sizes[1] <= sizes[0] + 10
    assert len(built.units("ReadRefs")) == 3  # the published one, the refused one and the failed one

    refs.write_text("".join(lines) + "\n")
    built.build()
    assert all(path.read_text() == "{}" for path in theirs)
    taken_over = 2 * sum(built.usage("CleanReferences"))  # a chunk's keys stay in the unit that first listed them
    assert len(set(files_in(built.work)) - set(theirs)) <= len(files_in(clean.work)) + taken_over
