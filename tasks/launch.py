"""Runs a task from the `refcat` command, with the options that `luigi` would take."""

import contextlib
import signal
from typing import Any

import luigi

from refcat.errors import RefcatError

from .base import RefcatTask
from .defaults import no_scheduler

_SCHEDULER_OPTIONS = [f"{prefix}scheduler_{name}" for prefix in ("", "default_") for name in ("url", "host", "port")]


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
