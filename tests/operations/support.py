"""A data directory with its inputs, and real processes to run on it."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import psutil

from refcat.demo import SAMPLE, demo_settings
from refcat.settings import option
from refcat.snapshot.manifest import read_snapshot
from refcat.snapshot.verify import faults
from refcat.sources.registry import SOURCES
from tests.support import BIN, biblioref, stats

LUIGI = ("luigi", "--module", "refcat.tasks")
REFCAT_BUILD = ("refcat", "build")
LUIGI_BUILD = (*LUIGI, "Build", "--local-scheduler")
FORKING_BUILD = (*LUIGI_BUILD, "--workers", "2")
PATIENCE = 180
FORKING_TO_THE_GATE = (*LUIGI, "KeyReferences", "--local-scheduler", "--workers", "2")  # each fork starts workers
INPUTS = (*(name for name in SOURCES if name != "catalog"), "overlap_with")  # the sample has no snapshot
FEW_INPUTS = ("releases", "refs", "cdx", "overlap_with")  # each further one adds stages to every test


class Site:
    """A folder with a copy of the demo's sample in `in`, and a data directory in `out`."""

    def __init__(self, folder, inputs=INPUTS):
        self.folder, self.inputs, self.data = folder, folder / "in", folder / "out"
        self.work, self.gate, self.named = self.data / "work", folder / "gate", inputs
        if not self.inputs.exists():
            shutil.copytree(SAMPLE, self.inputs)
            self.gate.mkdir()
            shutil.copy(Path(__file__).with_name("gate.py"), self.gate)
        self.environment = os.environ | {"GATE": str(self.gate)}
        self.add_to_path(self.gate)
        sample = vars(demo_settings(""))
        self.settings = {name: self.inputs / Path(sample[name][0]).name for name in inputs}
        self.settings |= {"overrides": self.inputs / "overrides.csv", "data_dir": self.data, "processes": 1}
        self.settings["overlap_with"] = "in/coci.csv"  # the report quotes it, so it is the same in every copy
        self.settings |= {"keys": ["all", "gate:GATE"], "partition_rows": 100, "evaluation_sample": 0}

    def add_to_path(self, folder):
        paths = [str(folder), self.environment.get("PYTHONPATH")]
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    def copy(self, folder):
        return Site(shutil.copytree(self.folder, folder, symlinks=True), self.named)

    def options(self, **changes):
        """A setting that is None is left out, and one that is a list is repeated."""
        settings = {name: value for name, value in (self.settings | changes).items() if value is not None}
        listed = {name: value if isinstance(value, list) else [value] for name, value in settings.items()}
        return [f"{option(name)}={value}" for name, values in listed.items() for value in values]

    def start(self, command=REFCAT_BUILD, **changes):
        return started(*command, *self.options(**changes), cwd=self.folder, env=self.environment)

    def build(self, command=REFCAT_BUILD, **changes):
        """Returns the log of a run that succeeds."""
        with self.start(command, **changes) as process:
            return succeeded(process)

    def fail(self, command=REFCAT_BUILD, **changes):
        """Returns the log of a run that fails as it should."""
        before = self.current()
        with self.start(command, **changes) as process:
            log = failed(process)
        assert self.current() == before
        return log

    def held(self, command=REFCAT_BUILD, **changes):
        """A run whose KeyReferences has finished one partition, and waits in the next."""
        return self.held_in(lambda: self.start(command, **changes))

    @contextlib.contextmanager
    def held_in(self, start):
        (self.gate / "closed").touch()
        try:
            with start() as process:
                wait_for(lambda: (self.waiting() and self.units("KeyReferences")) or process.poll() is not None)
                assert process.poll() is None, process.communicate()
                yield process
        finally:
            self.open_gate()

    def waiting(self):
        return [int(file.name.split()[0]) for file in self.gate.glob("*.waiting")]

    def open_gate(self):
        (self.gate / "closed").unlink(missing_ok=True)

    def current(self):
        """The name of the current snapshot, which must be whole."""
        if not (self.data / "current").is_symlink():
            return None
        snapshot = read_snapshot(self.data / "current")
        assert not faults(snapshot)
        return snapshot.name

    def rows(self):
        return biblioref(self.data)

    def stats(self):
        return stats(self.data)

    def markers(self):
        return json.loads((self.data / "current/manifest.json").read_text())["stages"]

    def usage(self, stage):
        """How many units the stage ran, and how many it found finished."""
        usage = json.loads((self.work / stage / self.markers()[stage]).read_text())["notes"]["usage"]
        return usage["units_run"], usage["units_reused"]

    def units(self, stage):
        """The finished units that wrote something."""
        folders = [record.parent for record in (self.work / stage).glob("*/unit.json")]
        return [folder for folder in folders if not folder.suffix and len(list(folder.iterdir())) > 1]


@contextlib.contextmanager
def started(program, *arguments, **options):
    """A process in a group of its own, of which nothing outlives the block."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    # A shell's background job ignores Ctrl-C, and so would its children.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with subprocess.Popen([BIN / program, *map(str, arguments)], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            kill_group(process)


def kill_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not group_of(process))


def group_of(process):
    """The live processes of its group."""
    members = []
    for pid in psutil.pids():
        with contextlib.suppress(ProcessLookupError, psutil.NoSuchProcess):
            if os.getpgid(pid) == process.pid and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                members.append(pid)
    return members


def succeeded(process):
    log = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0 and "Traceback" not in log and "Warning" not in log, log
    return log


def failed(process):
    log = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode != 0 and "Traceback" not in log and "Warning" not in log, log
    return log


def stages_run(log):
    """The stages that say in the log that they did something."""
    said = [line.partition(" ")[2].split(": ", 1) for line in log.splitlines() if line.endswith(" s)")]
    return {stage for stage, outcome in said if not outcome.startswith("unchanged")}


def cron_job(containing):
    """The schedule and the shell command of a line of the shipped crontab, even if it is commented out."""
    lines = (Path(__file__).parents[2] / "deploy/crontab").read_text().splitlines()
    [line] = [line.removeprefix("# ") for line in lines if containing in line and " * " in line]
    *schedule, command = line.split(maxsplit=5)
    assert "%" not in command.replace("\\%", ""), "cron ends the command at a bare %"
    return schedule, command.replace("\\%", "%").replace("/opt/refcat/bin", str(BIN))


def wait_for(condition, pause=0.01):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return result


@contextlib.contextmanager
def deaf_port():
    """A loopback port that is ours, and refuses every connection."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]
