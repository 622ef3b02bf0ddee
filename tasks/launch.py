"""Runs a task from the `refcat` command, with the options that `luigi` would take."""

import argparse
import contextlib
import dataclasses
import signal
from pathlib import Path
from typing import Any

import luigi

from refcat.errors import RefcatError
from refcat.settings import Settings, option

from .base import RefcatTask
from .defaults import no_scheduler
from .parameters import SECTION

_SCHEDULER_OPTIONS = [f"{prefix}scheduler_{name}" for prefix in ("", "default_") for name in ("url", "host", "port")]


def add_settings(parser: argparse.ArgumentParser, *only: str) -> None:
    for setting in dataclasses.fields(Settings):
        if only and setting.name not in only:
            continue
        # Under `luigi`, --workers is Luigi's own number of tasks at a time.
        names = ["--workers"] * (setting.name == "processes") + [option(setting.name)]
        kind, text = type(setting.default), setting.metadata["help"]
        how: dict[str, Any] = {"metavar": setting.metadata["value"]}
        how = (
            {"action": "store_true"}
            if kind is bool
            else how | ({"action": "append"} if kind is tuple else {"type": kind})
        )
        text += f" (default {setting.default})" if setting.default else ""
        parser.add_argument(*names, dest=setting.name, default=None, help=text.replace("%", "%%"), **how)


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The settings on the command line. Luigi takes the others from luigi.cfg."""
    given = {setting.name: getattr(options, setting.name, None) for setting in dataclasses.fields(Settings)}
    return {name: value for name, value in given.items() if value is not None}


def data_dir(options: argparse.Namespace) -> Path:
    """The data directory of a command that only reads one."""
    if folder := options.data_dir or luigi.configuration.get_config().get(SECTION, "data_dir", ""):
        return Path(folder).expanduser()
    raise RefcatError("no data directory: name one with --data-dir, or as data_dir in luigi.cfg")


def launch(kind: type[RefcatTask], **parameters: Any) -> Any:
    """Run a task and all that it needs, up to the first failure. Returns the task, or raises RefcatError."""
    task, factory = kind(**parameters), _Factory()
    run = task.this_run
    config = luigi.configuration.get_config()
    central = any(config.has_option("core", name) for name in _SCHEDULER_OPTIONS)
    try:
        with contextlib.closing(run.pool):
            luigi.build([task], factory, local_scheduler=not central, log_level="WARNING", workers=1)
    except luigi.RPCError as error:
        raise RefcatError(no_scheduler(error, "or take the scheduler out of luigi.cfg")) from None
    if failed := factory.worker.failed or (None if task.complete() else task):
        raise RefcatError(f"{failed} failed, and the current snapshot is as it was")
    return task


class _Worker(luigi.worker.Worker):
    """Luigi's own goes on with other tasks after a failure, which would leave the error hours up the log."""

    failed: luigi.Task | None = None

    def _email_task_failure(self, task: luigi.Task, explanation: str) -> None:
        super()._email_task_failure(task, explanation)
        self.failed = task
        self.handle_interrupt(signal.SIGUSR1, None)


class _Factory(luigi.interface._WorkerSchedulerFactory):
    def create_worker(self, scheduler: Any, worker_processes: int, assistant: bool = False) -> _Worker:
        self.worker = _Worker(scheduler=scheduler, worker_processes=worker_processes, assistant=assistant)
        return self.worker
