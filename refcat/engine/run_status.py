"""The file in which a run records where it is and how it ended, for `refcat status` and for the next run.

It has four lines of JSON, each of a fixed size and overwritten in place. So a run can still report a full disk, and
the processes that Luigi forks can write their lines without reading the others.
"""

import contextlib
import os
import socket
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from refcat.engine import lock
from refcat.errors import MachineError

STATUS = ".refcat.status"

_RUN, _PROGRESS, _ERROR, _HISTORY = range(4)
_LINE_BYTES = 4096
_MAX_CHARACTERS = 400  # of a text, so that a line always fits
_READ_ATTEMPTS = 3


@dataclass(frozen=True)
class RunState:
    """Times are in ISO 8601."""

    task: str
    process: int
    host: str
    started: str
    state: str = "running"  # or succeeded, failed, stopped (by a signal), or killed (also by a restart of the machine)
    month: str | None = None  # of a monthly run
    ended: str | None = None
    progress: str | None = None  # the latest that it reported
    progressed: str | None = None  # when it did so
    error: str | None = None


@dataclass(frozen=True)
class Runs:
    running: RunState | None = None
    last: RunState | None = None  # the latest that has ended
    finished_month: str | None = None  # of the latest monthly run that succeeded


def read_runs(data_dir: Path) -> Runs:
    """Takes no lock. A file that is missing or damaged records no run."""
    with contextlib.suppress(FileNotFoundError), (data_dir / STATUS).open("rb", buffering=0) as file:
        for _ in range(_READ_ATTEMPTS):  # A run may be writing a line, starting or ending at this very moment.
            data, is_alive = _read(file.fileno()), _is_locked(file.fileno())
            if is_alive or _read(file.fileno()) == data:
                with contextlib.suppress(ValueError, TypeError, LookupError):
                    return _parse(data, is_alive)
    return Runs()


def _read(descriptor: int) -> bytes:
    return os.pread(descriptor, (_HISTORY + 1) * _LINE_BYTES, 0)


def _is_locked(descriptor: int) -> bool:
    try:
        os.lockf(descriptor, os.F_TEST, 0)
    except (BlockingIOError, PermissionError):
        return True
    return False


def _parse(data: bytes, is_alive: bool) -> Runs:
    run, progress, error, history = map(orjson.loads, data.splitlines())
    if run["state"] == "running" and not is_alive:
        run["state"] = "killed"
    latest = RunState(**run | progress | error)
    if latest.state == "running":
        return Runs(latest, history["last"] and RunState(**history["last"]), history["finished_month"])
    return Runs(None, latest, (latest.state == "succeeded" and latest.month) or history["finished_month"])


class RunRecorder:
    """For the run that holds the data directory. No failure to write here stops that run.

    The run's main process keeps a POSIX lock on the file, which a reader can test for without taking it. The kernel
    releases it when the process dies, so a process id that is reused after a restart misleads nobody.
    """

    def __init__(self, data_dir: Path, task: str, month: str = "") -> None:
        before = read_runs(data_dir)
        self._run = asdict(RunState(task, os.getpid(), socket.gethostname(), _now(), month=month or None))
        self._descriptor = -1
        with contextlib.suppress(OSError):
            self._descriptor = os.open(data_dir / STATUS, os.O_RDWR | os.O_CREAT, 0o666)
            os.lockf(self._descriptor, os.F_TLOCK, 0)
        self._write(_RUN, self._run, {}, {}, {"last": before.last, "finished_month": before.finished_month})
        self._flush()

    def report(self, progress: str) -> None:
        self._write(_PROGRESS, {"progress": progress[:_MAX_CHARACTERS], "progressed": _now()})

    def fail(self, error: str) -> None:
        """Keeps the first error, since later ones often follow from it."""
        if not self._has_error():
            self._write(_ERROR, {"error": error[:_MAX_CHARACTERS]})

    def end(self, is_done: bool) -> None:
        if is_done:  # The error may be of a task that was retried, or of a later task of the user's own.
            self._write(_PROGRESS, {}, {})
        state = "succeeded" if is_done else "failed" if self._has_error() else "stopped"
        self._write(_RUN, self._run | {"state": state, "ended": _now()})
        self._flush()
        with contextlib.suppress(OSError):
            os.close(self._descriptor)

    def _has_error(self) -> bool:
        with contextlib.suppress(OSError):
            return os.pread(self._descriptor, 2, _ERROR * _LINE_BYTES) != b"{}"
        return False

    def _write(self, first_line: int, *lines: dict[str, Any]) -> None:
        data = b"".join(orjson.dumps(line).ljust(_LINE_BYTES - 1) + b"\n" for line in lines)
        with contextlib.suppress(OSError):
            os.pwrite(self._descriptor, data, first_line * _LINE_BYTES)

    def _flush(self) -> None:
        with contextlib.suppress(OSError):
            os.fsync(self._descriptor)


def record_failure_to_start(data_dir: Path, task: str, error: str) -> None:
    """For a run that failed without holding the directory, unless that has had no run yet or another is under way."""
    with contextlib.suppress(MachineError, OSError):
        if (data_dir / STATUS).exists():
            with lock.hold(data_dir):
                recorder = RunRecorder(data_dir, task)
                recorder.fail(error)
                recorder.end(is_done=False)


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
