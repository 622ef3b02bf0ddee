"""`luigi` and `refcat` as cron and a newcomer meet them."""

import gzip
import os
import re
import signal
from pathlib import Path

import pytest

from tests.operations.support import (
    FORKING_BUILD,
    LUIGI,
    LUIGI_BUILD,
    REFCAT_BUILD,
    deaf_port,
    failed,
    group_of,
    stages_run,
    started,
    succeeded,
    wait_for,
)
from tests.support import BIN, run

PROJECT = Path(__file__).parents[2]
both_commands = pytest.mark.parametrize("command", [REFCAT_BUILD, LUIGI_BUILD], ids=["refcat", "luigi"])
all_commands = pytest.mark.parametrize(
    "command", [REFCAT_BUILD, LUIGI_BUILD, FORKING_BUILD], ids=["refcat", "luigi", "luigi forking"]
)


def test_luigi_with_two_workers_builds_the_same_rows_from_a_repeated_option(fresh, clean):
    lines = (fresh.inputs / "refs.jsonl").read_text().splitlines(keepends=True)
    halves = [fresh.inputs / "a, b.jsonl", fresh.inputs / "c.jsonl"]
    halves[0].write_text("".join(lines[:20]))
    halves[1].write_text("".join(lines[20:]))
    log = fresh.build(FORKING_BUILD, refs=halves, processes=2)
    assert fresh.rows() == clean.rows()
    assert max(map(len, log.splitlines())) < 120 and "\x1b" not in log
    assert len(log.splitlines()) < len(clean.markers()) + 25


@both_commands
def test_settings_come_from_luigi_cfg_in_any_working_directory(built, command):
    settings = built.settings | {"keys": "\n  all\n  gate:GATE", "licence": "100%% free"}
    settings["overlap_with"] = built.inputs / "coci.csv"
    config = built.folder / "elsewhere.cfg"
    config.write_text("[refcat]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))
    with started(*command, cwd="/", env=built.environment | {"LUIGI_CONFIG_PATH": str(config)}) as process:
        assert stages_run(succeeded(process)) == {"ReadOtherGraphs", "CompareWithOtherGraphs", "Build"}
    assert "100% free" in (built.data / "current/manifest.json").read_text()


def test_every_option_of_the_shipped_luigi_cfg_is_read(tmp_path):
    text = re.sub(r"^# (?=\w+ =|    )", "", (PROJECT / "luigi.cfg").read_text(), flags=re.MULTILINE)
    (tmp_path / "luigi.cfg").write_text(text)
    script = (
        "from refcat.tasks import parameters, publish; parameters.check_option_names(); "
        "settings = publish.Build().settings; settings.check(); print(settings.processes, *settings.export)"
    )
    assert run("python", "-c", script, cwd=tmp_path).stdout.split() == ["16", "doi-table", "citation-counts"]


def test_the_shipped_crontab_line_is_silent_unless_the_run_fails(built):
    line = (PROJECT / "deploy/crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    program = BIN / "refcat"
    line = line.replace("/opt/refcat/bin/refcat monthly", f'{program} monthly "$@"')
    environment = {"HOME": str(built.folder), "PYTHONPATH": built.environment["PYTHONPATH"]}
    for changes, code, mail in [({}, 0, ""), ({"refs": "lost.jsonl"}, 1, "ERROR: lost.jsonl: no such file")]:
        with started(
            "/bin/sh", "-c", line, "sh", *built.options(**changes), env=environment, cwd=built.folder
        ) as process:
            said = "".join(process.communicate())
        assert (process.returncode, said.strip().rpartition("\n")[2]) == (code, mail)


def test_a_terminal_shows_the_progress(behind):
    screen, terminal = os.openpty()
    with started(
        *REFCAT_BUILD, *behind.options(), cwd=behind.folder, env=behind.environment, stderr=terminal
    ) as process:
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as output:
            shown = b""
            while b"\r\x1b[KCleanReferences: clean references, partitions done: " not in shown:
                shown += output.read(4096)
            assert process.poll() in (None, 0)


@all_commands
def test_a_missing_file_is_named_once_before_any_work(behind, command):
    log = behind.fail(command, cdx=behind.inputs / "lost.cdx")
    assert log.count("lost.cdx: no such file") == 1 and not stages_run(log)


@all_commands
def test_a_truncated_file_is_named(built, command):
    path = built.inputs / "refs.jsonl.gz"
    path.write_bytes(gzip.compress((built.inputs / "refs.jsonl").read_bytes())[:-100])
    assert f"{path}: the file is truncated" in built.fail(command, refs=path)


def test_a_file_of_the_wrong_format_stops_the_build_before_any_matching(fresh):
    log = fresh.fail(releases=fresh.inputs / "captures.cdx")
    assert "captures.cdx: this is not" in log and log.splitlines()[-1].startswith("ERROR: ReadReleases failed")
    assert "CleanReferences" not in stages_run(log)


@both_commands
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("crowd_limit = many", "luigi.cfg: crowd_limit must be a whole number, not 'many'"),
        ("max_shrnk = 0.5", "no setting 'max_shrnk': did you mean max_shrink?"),
        ("memory = lots", "'lots' is not a size"),
        ("licence = 100% free", "luigi.cfg: '%' must be followed by"),
    ],
)
def test_a_bad_setting_is_named_once(fresh, command, line, message):
    (fresh.folder / "luigi.cfg").write_text(f"[refcat]\n{line}\n")
    assert fresh.fail(command).count(message) == 1


def test_a_luigi_cfg_that_cannot_be_parsed(fresh):
    (fresh.folder / "luigi.cfg").write_text("data_dir = out\n")
    assert "luigi.cfg: File contains no section headers" in fresh.fail()


@both_commands
def test_an_unknown_key_is_named_once_before_any_work(fresh, command):
    log = fresh.fail(command, keys="titel")
    assert log.count("no key is called 'titel'") == 1 and not stages_run(log)


@both_commands
def test_a_data_directory_that_cannot_be_written(fresh, command):
    assert "can't be the data directory" in fresh.fail(command, data_dir=fresh.inputs / "refs.jsonl/out")


def test_a_second_run_says_who_holds_the_directory_and_harms_nothing(behind, clean):
    with behind.held(LUIGI_BUILD) as first:
        for command in (REFCAT_BUILD, LUIGI_BUILD):
            assert f"held by process {first.pid} on" in behind.fail(command)
        behind.open_gate()
        succeeded(first)
    assert behind.rows() == clean.rows()


def test_a_scheduler_that_is_not_there(fresh):
    with deaf_port() as port:
        url = f"http://127.0.0.1:{port}"
        log = fresh.fail((*LUIGI, "Build", "--scheduler-url", url))
        assert log.count(f"no Luigi scheduler answers at {url}") == 1 and "--local-scheduler" in log
        (fresh.folder / "luigi.cfg").write_text(f"[core]\nscheduler_url = {url}\nrpc_retry_attempts = 1\n")
        assert fresh.fail().count(f"no Luigi scheduler answers at {url}") == 1


@all_commands
@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["^C", "TERM"]
)
def test_an_interrupted_run_ends_without_waiting_for_its_workers(behind, command, send, number):
    before = behind.current()
    with behind.held(command) as process:
        send(process.pid, number)
        assert failed(process).splitlines()[-1] == "Interrupted"
        wait_for(lambda: not group_of(process))
    assert behind.current() == before
