"""`luigi` and `refcat` as cron and a newcomer meet them."""

import gzip
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from refcat.tasks.commands.cli import main

from refcat.engine.run_status import read_runs
from refcat.settings import option
from tests.operations.support import (
    FORKING_BUILD,
    FORKING_TO_THE_GATE,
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
from tests.support import run

PROJECT = Path(__file__).parents[2]
both_commands = pytest.mark.parametrize("command", [REFCAT_BUILD, LUIGI_BUILD], ids=["refcat", "luigi"])
all_commands = pytest.mark.parametrize(
    "command", [REFCAT_BUILD, LUIGI_BUILD, FORKING_TO_THE_GATE], ids=["refcat", "luigi", "luigi forking"]
)


def test_luigi_with_two_workers_builds_the_same_rows_from_a_repeated_option(unbuilt, clean):
    lines = (unbuilt.inputs / "refs.jsonl").read_text().splitlines(keepends=True)
    halves = [unbuilt.inputs / "a, b.jsonl", unbuilt.inputs / "c.jsonl"]
    halves[0].write_text("".join(lines[:20]))
    halves[1].write_text("".join(lines[20:]))
    log = unbuilt.build(FORKING_BUILD, refs=halves)
    assert unbuilt.rows() == clean.rows() and read_runs(unbuilt.data).last.state == "succeeded"
    assert max(map(len, log.splitlines())) < 180 and "\x1b" not in log
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ ", line) for line in log.partition("=====")[0].splitlines())
    assert len(log.splitlines()) < len(clean.markers()) + 25
    total = len(clean.markers()) + 1
    assert re.findall(r"stage (\d+) of (\d+)", log) == [(str(n + 1), str(total)) for n in range(total)]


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
        "from refcat.tasks import publish, runtime; runtime.parameters.check_option_names(); "
        "settings = publish.Build().settings; settings.check(); print(settings.processes, *settings.export)"
    )
    assert run("python", "-c", script, cwd=tmp_path).stdout.split() == ["16", "doi-table", "citation-counts"]


def test_a_terminal_shows_the_progress(behind):
    screen, terminal = os.openpty()
    with started(
        *REFCAT_BUILD, *behind.options(), cwd=behind.folder, env=behind.environment | {"TERM": "xterm"}, stderr=terminal
    ) as process:
        os.close(terminal)
        with os.fdopen(screen, "rb", buffering=0) as output:
            shown = b""
            while not re.search(rb"CleanReferences, stage \d+ of \d+ .*%.* left", shown):
                shown += output.read(4096)
            assert process.poll() in (None, 0)


@both_commands
def test_a_missing_file_is_named_once_before_any_work(behind, command):
    log = behind.fail(command, cdx=behind.inputs / "lost.cdx")
    assert log.count("lost.cdx: no such file") == 1 and not stages_run(log)
    assert "lost.cdx: no such file" in read_runs(behind.data).last.error


@all_commands
def test_a_truncated_file_is_named(built, command):
    path = built.inputs / "refs.jsonl.gz"
    path.write_bytes(gzip.compress((built.inputs / "refs.jsonl").read_bytes())[:-100])
    assert f"{path}: the file is truncated" in built.fail(command, refs=path)
    last = read_runs(built.data).last
    assert last.state == "failed" and last.error.startswith(f"ReadRefs: {path}: the file is truncated")


def test_a_file_of_the_wrong_format_stops_the_build_before_any_matching(unbuilt):
    log = unbuilt.fail(releases=unbuilt.inputs / "captures.cdx")
    assert "captures.cdx: this is not" in log and log.splitlines()[-1].startswith("ERROR: ReadReleases failed")
    assert "CleanReferences" not in stages_run(log)


@both_commands
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("crowd_limit = many", "luigi.cfg: crowd_limit must be a whole number, not 'many'"),
        ("refs = ['a.jsonl', 'b.jsonl']", "luigi.cfg: refs is in quotes or brackets"),
        ("max_shrnk = 0.5", "no setting 'max_shrnk': did you mean max_shrink?"),
        ("memory = lots", "luigi.cfg: memory 'lots' is not a size"),
        ("licence = 100% free", "luigi.cfg: '%' must be followed by"),
    ],
)
def test_a_bad_setting_is_named_once(unbuilt, command, line, message):
    (unbuilt.folder / "luigi.cfg").write_text(f"[refcat]\n{line}\n")
    assert unbuilt.fail(command, refs=None).count(message) == 1


def test_a_luigi_cfg_that_cannot_be_parsed(unbuilt):
    (unbuilt.folder / "luigi.cfg").write_text("data_dir = out\n")
    assert "luigi.cfg: File contains no section headers: line 1 of luigi.cfg" in unbuilt.fail()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("build --data-dir=~nouser/x", "--data-dir ~nouser/x names the home of a user who does not exist"),
        ("build --refs=~nouser/x", "--refs ~nouser/x names the home"),
        ("refs-in 10.5555/x --data-dir=~nouser/x", "--data-dir: ~nouser/x names the home"),
        ("build --keys=.x:y", "--keys is wrong"),
        ("build --keys=titel", "--keys is wrong: no key is called 'titel'"),
        ("build --workers=99999", "--workers must be at least 0 and at most 4,096"),
        ("build --processes=-1", "--processes: must be at least 0"),
        (f"build --max-candidates={10**30}", "--max-candidates: must be at least 0 and at most"),
        (f"build --memory={10**400}GB", "is not a size"),
        ("build --retry-wait=inf", "--retry-wait must be"),
        ("build --max-rejected=nan", "--max-rejected is a share"),
        ("build --export=marc", "--export is wrong"),
        ("build --licence=\udcff", "--licence: '\\udcff' is not UTF-8"),
        (f"refs-in 10.5555/x --limit={10**30}", "--limit: must be at least 0 and at most"),
        ("delete", "--keep"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_wrong_value_exits_2_and_is_named_as_it_was_typed(tmp_path, monkeypatch, capsys, arguments, message):
    verb, *rest = arguments.split()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    with pytest.raises(SystemExit) as ended:
        sys.exit(main([verb, "--data-dir=out", *["--releases=x"] * (verb == "build"), *rest]))
    assert ended.value.code == 2 and message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("wrong", [{"keys": ".x:y"}, {"crowd_limit": "many"}], ids=str)
def test_a_wrong_value_exits_2_under_luigi_too(unbuilt, wrong):
    with unbuilt.start(LUIGI_BUILD, **wrong) as process:
        [line] = failed(process).splitlines()
    assert process.returncode == 2 and line.startswith(f"ERROR: {option(*wrong)} ")


def test_a_look_up_loads_neither_luigi_nor_the_dag(clean):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    loaded = run(
        "refcat", "refs-out", clean.rows()[0]["source_release_ident"], "--data-dir", clean.data, env=environment
    )
    assert "refcat.query" in loaded.stderr and not re.search(r"luigi|refcat\.tasks\.runtime\.base", loaded.stderr)


def test_make_takes_a_python_that_luigi_installs_on_or_says_that_there_is_none(tmp_path):
    make = [shutil.which("make") or pytest.skip("no make"), "--file", PROJECT / "Makefile", ".venv/bin/pip"]
    options = {"cwd": tmp_path, "env": {"PATH": str(tmp_path)}, "capture_output": True, "text": True}
    for name, code in (("python3", 1), ("python3.12", 0)):  # each answers whether it is in the range
        assert "needs Python 3.11, 3.12 or 3.13" in subprocess.run(make, **options).stderr
        (tmp_path / name).write_text(f"#!/bin/sh\nexit {code}\n")
        (tmp_path / name).chmod(0o755)
    assert subprocess.run(make, **options).stdout == "python3.12 -m venv .venv\n"


def test_workers_keep_to_32_bit_counts_where_polars_would_load_its_64_bit_runtime(unbuilt):
    (unbuilt.gate / "_polars_runtime_64.py").write_text(
        "import multiprocessing\n"
        "assert not multiprocessing.parent_process(), 'a worker took the 64-bit runtime'\n"
        "raise ImportError"
    )
    unbuilt.build((*LUIGI, "ReadRefs", "--local-scheduler"))


@both_commands
def test_a_data_directory_that_cannot_be_written(unbuilt, command):
    assert "can't be the data directory" in unbuilt.fail(command, data_dir=unbuilt.inputs / "refs.jsonl/out")


def test_a_second_run_says_who_holds_the_directory_and_harms_nothing(halfway, clean):
    with halfway.held(LUIGI_BUILD) as first:
        for command in (REFCAT_BUILD, LUIGI_BUILD):
            assert f"held by process {first.pid} on" in halfway.fail(command)
        halfway.open_gate()
        succeeded(first)
    assert halfway.rows() == clean.rows()


def test_a_scheduler_that_is_not_there(unbuilt):
    with deaf_port() as port:
        url = f"http://127.0.0.1:{port}"
        log = unbuilt.fail((*LUIGI, "Build", "--scheduler-url", url))
        assert log.count(f"no Luigi scheduler answers at {url}") == 1 and "--local-scheduler" in log
        (unbuilt.folder / "luigi.cfg").write_text(f"[core]\nscheduler_url = {url}\nrpc_retry_attempts = 1\n")
        assert unbuilt.fail().count(f"no Luigi scheduler answers at {url}") == 1


@all_commands
@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)], ids=["^C", "TERM"]
)
def test_an_interrupted_run_ends_without_waiting_for_its_workers(halfway, command, send, number):
    before = halfway.current()
    with halfway.held(command) as process:
        send(process.pid, number)
        assert failed(process).splitlines()[-1] == "Interrupted"
        wait_for(lambda: not group_of(process))
    assert halfway.current() == before and read_runs(halfway.data).last.state == "stopped"
