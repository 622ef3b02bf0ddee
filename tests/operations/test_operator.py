"""`refcat status`, and the shipped crontab and constraints."""

import configparser
import json
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from packaging.requirements import Requirement

from refcat.engine.run_status import STATUS, RunRecorder, Runs, read_runs
from refcat.query.status import folder_bytes, read_status, status_lines
from tests.operations.support import LUIGI_BUILD, PATIENCE, cron_job, files_in, kill_group, started
from tests.support import refcat

PROJECT = Path(__file__).parents[2]
DAY = 86_400


def status(site):
    done = refcat("status", "--json", "--data-dir", site.data, check=False)
    found = json.loads(done.stdout)
    assert done.returncode == (not found["ok"])
    return found


def cron(site, job="refcat monthly", **changes):
    """Starts a job of the crontab as cron does, with the site's settings in luigi.cfg."""
    settings = {
        name: "\n  ".join(value) if isinstance(value, list) else value
        for name, value in (site.settings | changes).items()
    }
    (site.folder / "luigi.cfg").write_text("[refcat]\n" + "".join(f"{n} = {v}\n" for n, v in settings.items()))
    environment = {"HOME": str(site.folder)} | {name: site.environment[name] for name in ("PYTHONPATH", "GATE")}
    return started("/bin/sh", "-c", cron_job(job)[1], env=environment, cwd=site.folder)


def mail(site, job="refcat monthly", **changes):
    with cron(site, job, **changes) as process:
        said = "".join(process.communicate(timeout=PATIENCE))
    assert bool(said) == bool(process.returncode), said
    return said


def log_of(site):
    return "".join(path.read_text() for path in site.folder.glob("refcat-????-??.log"))


def test_status_follows_a_run_under_luigi_until_it_is_killed(halfway):
    with halfway.held(LUIGI_BUILD) as process:
        during = status(halfway)
        kill_group(process)
    assert during["ok"] and during["last_run"]["state"] == "succeeded"
    assert during["running"]["process"] == process.pid and during["running"]["progress"].startswith("KeyReferences, ")
    assert f"Running   Build, process {process.pid} on" in "\n".join(status_lines(during))

    # After a restart, another process may have the same id.
    record = halfway.data / STATUS
    record.write_bytes(record.read_bytes().replace(b'"process":%d' % process.pid, b'"process":1', 1))
    after = refcat("status", "--data-dir", halfway.data, check=False)
    assert after.returncode == 1 and "Running   no\nLast run  Build was killed" in after.stdout
    assert "KeyReferences, stage" in after.stdout


def test_status_gives_ages_and_sizes_and_loads_nothing_slow(built):
    long_ago = time.time() - 40 * DAY
    os.utime(built.inputs / "refs.jsonl", (long_ago, long_ago))
    built.build(licence="CC-BY-4.0")
    found = status(built)
    assert found["ok"] and found["running"] is None and found["snapshot"]["name"] == built.current()
    assert found["snapshot"]["edges"] == built.stats()["edges"]["total"]
    refs = found["sources"]["refs"]
    assert refs["age_seconds"] // DAY == 40 and refs["bytes"] == (built.inputs / "refs.jsonl").stat().st_size
    assert found["disk"]["work_bytes"] == sum(path.stat().st_size for path in files_in(built.work))
    assert found["disk"]["snapshots"] == 2

    shown = refcat("status", "--data-dir", built.data, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "(40 days ago)" in shown.stdout and "polars" not in shown.stderr and "luigi" not in shown.stderr

    (built.data / "current/manifest.json").write_text("{")
    assert not read_status(built.data)["ok"] and "damaged" in read_status(built.data)["snapshot_error"]


def test_status_of_a_directory_from_an_earlier_release_or_with_a_damaged_record(tmp_path):
    assert "Snapshot  none yet" in status_lines(read_status(tmp_path))
    (tmp_path / "current").symlink_to(PROJECT / "tests/publish/released/format-1")
    for damaged in (b"", b"{}\n" * 4, b"\0" * 20_000):
        (tmp_path / STATUS).write_bytes(damaged)
        text = "\n".join(status_lines(found := read_status(tmp_path)))
        assert found["ok"] and "none is recorded" in text and "of unknown age" in text and read_runs(tmp_path) == Runs()
    recorder = RunRecorder(tmp_path, "Build")
    recorder.fail("\x01" * 10_000)
    recorder.end(is_done=False)
    assert read_runs(tmp_path).last.state == "failed"


def test_a_large_folder_is_estimated_from_a_sample(tmp_path):
    for number in range(2500):
        (tmp_path / str(number)).write_bytes(bytes(10))
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/large").write_bytes(bytes(7000))
    assert folder_bytes(tmp_path) == 32_000


def test_cron_retries_a_failed_month_overlaps_in_silence_and_leaves_a_finished_month_alone(halfway, clean):
    assert cron_job("refcat monthly")[0][2:] == ["*", "*", "*"]
    for changes, cause in [
        ({"refs": "lost.jsonl"}, "lost.jsonl: no such file"),
        ({"max_shrnk": 1}, "did you mean max_shrink?"),
        ({"crowd_limit": "many"}, "crowd_limit must be a whole number"),
    ]:
        assert cause in mail(halfway, **changes)
        assert cause in read_runs(halfway.data).last.error and not read_status(halfway.data)["ok"]

    with halfway.held_in(lambda: cron(halfway)) as first:
        assert mail(halfway) == "" and "is still working" in log_of(halfway)
        running, record = read_runs(halfway.data).running, halfway.data / STATUS
        two_days_ago = f"{datetime.now(UTC) - timedelta(days=2):%Y-%m-%dT%H:%M:%SZ}"
        with record.open("r+b") as file:
            file.seek(record.read_bytes().index(b'"progressed":"') + len(b'"progressed":"'))
            file.write(two_days_ago.encode())
        assert f"process {running.process} on {running.host} has made no progress since" in mail(halfway)
        halfway.open_gate()
        assert first.communicate(timeout=PATIENCE) == ("", "") and first.returncode == 0
    assert halfway.rows() == clean.rows() and read_status(halfway.data)["ok"]

    published = halfway.current()
    assert mail(halfway, licence="CC-BY-4.0") == "" and log_of(halfway).endswith(" is published\n")
    assert halfway.current() == published

    old, mine = halfway.folder / "refcat-2001-01.log", halfway.folder / "refcat-notes.log"
    for path in (old, mine):
        path.touch()
        os.utime(path, (time.time() - 400 * DAY,) * 2)
    assert mail(halfway, "find ") == "" and not old.exists() and mine.exists() and log_of(halfway)
    assert mail(halfway, "refcat delete") == ""


def test_the_constraints_pin_every_dependency_to_a_version_that_setup_cfg_allows():
    lines = (PROJECT / "constraints.txt").read_text().lower().splitlines()
    pinned = dict(line.split("==") for line in lines if not line.startswith("#"))
    setup = configparser.ConfigParser()
    setup.read(PROJECT / "setup.cfg")
    for text in (setup["options"]["install_requires"] + setup["options.extras_require"]["cluster"]).split():
        needed = Requirement(text)
        assert pinned[needed.name.lower()] in needed.specifier, text
