"""refcat's tasks in a pipeline of the user's own, and what a dry run says."""

import json
import re
from pathlib import Path

import luigi
import polars as pl
import pytest
import refcat.tasks
from refcat.tasks import Build, ExportDoiTable, ExportEdges, ExportWorks, ReadRefs

from refcat.engine import lock
from refcat.engine.progress import byte_size
from refcat.errors import RefcatError
from tests.archive_server import ArchiveServer
from tests.operations.support import REFCAT_BUILD, files_in, stages_run, started, succeeded
from tests.support import raw_ref, release, run, write_lines

DOCS = Path(__file__).parents[2] / "docs"

YIELDING = """
import luigi
from refcat.tasks import ReadRefs

class Count(luigi.Task):
    def output(self):
        return luigi.LocalTarget("count")

    def run(self):
        read = yield ReadRefs(data_dir="out", refs=["in/refs.jsonl"], max_rejected=0.5)
        with self.output().open("w") as file:
            file.write(str(read.scan("references").collect().height))
"""


@pytest.fixture
def in_process(pool, monkeypatch):
    """`luigi.build`, with workers that are already started."""
    monkeypatch.setattr("refcat.tasks.runtime.session.LocalPool", lambda workers, terms: pool)
    return lambda *tasks: luigi.build(tasks, local_scheduler=True, log_level="WARNING", detailed_summary=True)


def run_module(site, *arguments):
    site.add_to_path(site.folder)
    command = ("luigi", "--module", "pipeline", *arguments, "--local-scheduler")
    with started(*command, cwd=site.folder, env=site.environment) as process:
        return succeeded(process)


def test_the_example_in_the_docs_makes_an_input_and_reads_the_results(unbuilt):
    [example] = re.findall(r"```python\n(.*?)```", (DOCS / "guides/pipeline.md").read_text(), re.DOTALL)
    (unbuilt.folder / "pipeline.py").write_text(example)
    releases = (unbuilt.inputs / "releases.jsonl").rename(unbuilt.folder / "releases.jsonl")
    cited = next(release for release in map(json.loads, releases.open()) if release["ext_ids"].get("doi"))
    (unbuilt.folder / "reading-list.txt").write_text(f"{cited['title']}. doi:{cited['ext_ids']['doi']}\n")
    log = run_module(unbuilt, "MostCited", "--month", "2026-03")
    assert f"Scheduled {len(unbuilt.markers()) + 3} tasks" in log
    [ours] = [row for row in unbuilt.rows() if row.get("source_release_ident") == "ours"]
    assert ours["target_release_ident"] == cited["ident"]
    top = pl.read_csv(unbuilt.folder / "most-cited-2026-03.csv").row(0, named=True)
    assert top["citations"] == sum(row.get("target_release_ident") == top["ident"] for row in unbuilt.rows()) > 1


def test_a_task_can_make_the_overrides_that_join_works(tmp_path, in_process):
    class WriteOverrides(luigi.Task):
        def output(self):
            return luigi.LocalTarget(tmp_path / "overrides.csv")

        def run(self):
            with self.output().open("w") as file:
                file.write("action,source,target\njoin,translation,original\n")

    releases = tmp_path / "releases.jsonl"
    write_lines(releases, [release("original", "Gezeiten der Nordsee"), release("translation", "North Sea tides")])
    works = ExportWorks(data_dir=tmp_path / "out", releases=releases, overrides=WriteOverrides())
    assert in_process(works).status == luigi.LuigiStatusCode.SUCCESS
    assert works.output().scan().collect()["work"].n_unique() == 1


def test_a_task_can_be_yielded_from_a_forked_task(unbuilt):
    (unbuilt.folder / "pipeline.py").write_text(YIELDING)
    run_module(unbuilt, "Count", "--workers", "2")
    assert (
        int((unbuilt.folder / "count").read_text()) == len((unbuilt.inputs / "refs.jsonl").read_text().splitlines()) - 1
    )


def test_every_task_of_a_build_can_be_imported_and_requires_only_its_direct_predecessors(fresh):
    build = Build(**fresh.settings | {"keys": (), "overlap_with": fresh.inputs / "coci.csv"})
    for stage in (*build.stages, build):
        assert getattr(refcat.tasks, stage.task_family) is type(stage)
        behind = {earlier for direct in stage.requires() for earlier in direct.ancestry}
        assert not behind & set(stage.requires()) and behind | set(stage.requires()) == set(stage.ancestry)
        assert stage is build or re.search(r"\{\w+:,\} [a-zA-Z]", stage.outcome), f"{stage} must say what it counts"


def test_equal_settings_give_one_task_and_others_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one = Build(data_dir="out", refs="a.jsonl")
    assert one == Build(data_dir=tmp_path / "out", refs=[Path("a.jsonl")])
    assert one != Build(data_dir="out", refs="b.jsonl") == one.clone(refs="b.jsonl")
    assert one.clone(ExportEdges) == ExportEdges(data_dir="out", refs="a.jsonl")


def test_a_later_build_in_the_same_process_sees_a_changed_input_and_leaves_no_lock(tmp_path, in_process):
    settings = {"data_dir": tmp_path / "out", "refs": tmp_path / "refs.jsonl"}
    kept = ReadRefs(**settings)
    for count, task in ((1, kept), (2, None), (3, kept)):
        write_lines(settings["refs"], [raw_ref("a", "Notes", index=index) for index in range(count)])
        assert not ReadRefs(**settings).output().exists()
        with pytest.raises(RefcatError, match="ReadRefs is not complete"):
            kept.output().scan()
        assert in_process(task or ReadRefs(**settings)).status == luigi.LuigiStatusCode.SUCCESS
        assert ReadRefs(**settings).output().scan("references").collect().height == count
        lock.hold(settings["data_dir"]).close()


def test_a_stage_that_the_build_has_no_use_for_can_be_required_beside_it(built, in_process, monkeypatch):
    monkeypatch.chdir(built.folder)
    monkeypatch.syspath_prepend(built.gate)
    settings = built.settings | {"licence": "CC-BY-4.0"}
    table, build = ExportDoiTable(**settings), Build(**settings)
    table.priority = 1  # so that the build, which cleans up, comes after it
    assert in_process(table, build).status == luigi.LuigiStatusCode.SUCCESS
    assert all(file.stat().st_size for file in table.output().files()) and "doi-table" not in build.output().tables
    assert build.output().scan("edges").collect().height == built.stats()["edges"]["total"]
    assert Path(build.output().path, "report.html").is_file()
    assert len(build.output().open().refs_out(built.rows()[0]["source_release_ident"]))


def dry_run(site, **changes):
    with site.start((*REFCAT_BUILD, "--dry-run"), **changes) as process:
        said = process.communicate()
    assert process.returncode == 0, said
    return dict(line.split(": ", 1) for line in said[0].splitlines() if ": " in line)


def test_a_dry_run_names_the_stages_that_then_run_and_why_and_writes_nothing(built):
    assert dry_run(built) == {}
    with (built.inputs / "refs.jsonl").open("a") as refs:
        refs.write(json.dumps(raw_ref("late", "A late arrival")) + "\n")
    with (built.gate / "gate.py").open("a") as key:
        key.write("EDITED = True\n")
    changes = {"crowd_limit": 30, "overlap_with": None}
    before = {path: path.stat().st_mtime_ns for path in files_in(built.data)}
    with lock.hold(built.data):
        reasons = dry_run(built, **changes)
    del before[built.data / lock.LOCK]
    assert before == {path: path.stat().st_mtime_ns for path in files_in(built.data) if path.name != lock.LOCK}
    assert "refs.jsonl" in reasons["ReadRefs"] and reasons["CleanReferences"] == "follows ReadRefs"
    assert reasons["IndexKeys"] == "--crowd-limit changed from 20 to 30; the code of your own keys changed"
    assert "no longer follows CompareWithOtherGraphs" in reasons["Build"]
    assert reasons.keys() == stages_run(built.build(**changes))


def test_a_dry_run_says_what_it_would_download(built):
    with ArchiveServer() as server:
        url = server.put("refs.jsonl", (built.inputs / "refs.jsonl").read_bytes())
        reasons = dry_run(built, refs=url)
    assert reasons["Fetch refs"].startswith("would download 1 file") and reasons["ReadRefs"] == "follows Fetch refs"
    assert not (built.data / "downloads").exists()


def test_a_dry_run_ends_with_a_budget(unbuilt):
    with ArchiveServer() as server:
        server.add_fatcat("2024-02-18", b"export", listed={"size": str(10**15)})
        with unbuilt.start((*REFCAT_BUILD, "--dry-run", *server.options()), releases="fatcat:latest") as process:
            download, disk, duration = process.communicate()[0].splitlines()[-3:]
    assert download.split(maxsplit=1) == ["Download", f"about {byte_size(10**15)}"]
    assert disk.split()[:2] == ["Disk", "about"] and disk.endswith(f"is free in {unbuilt.folder}, which is too little")
    assert "(579 days on the network and " in duration  # at 20 MB/s


def test_a_dry_run_makes_no_data_directory_and_finds_a_missing_input(unbuilt, clean):
    assert dry_run(unbuilt).keys() == {*clean.markers(), "Build"} and not unbuilt.data.exists()
    assert "lost.cdx: no such file" in unbuilt.fail((*REFCAT_BUILD, "--dry-run"), cdx="lost.cdx")


def test_importing_the_tasks_starts_none_of_the_threads_that_would_hang_polars_in_a_forked_task():
    names = "from pathlib import Path; print(*(file.read_text() for file in Path('/proc/self/task').glob('*/comm')))"
    assert not re.search(r"polars-\d|tokio", run("python", "-c", f"import refcat.tasks; {names}").stdout)
