"""What all tasks share: the settings, the run that they belong to, progress and failure."""

import abc
import dataclasses
import functools
import logging
import multiprocessing
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import luigi

from refcat.engine import lock
from refcat.engine.pool import LocalPool, Pool
from refcat.errors import RefcatError
from refcat.settings import Settings

from .parameters import SettingsTask
from .progress import TaskProgress

log = logging.getLogger("refcat")
AnyTask = TypeVar("AnyTask", bound="RefcatTask")


class Run:
    """One invocation. It holds the data directory, and sees each input as it was when the run began."""

    def __init__(self, settings: Settings) -> None:
        settings.check()
        self.settings = settings
        self.data_dir = Path(settings.data_dir).expanduser().resolve()
        self.work_dir = self.data_dir / "work"
        lock.hold(self.data_dir)
        workers, self.partition_rows = settings.plan()
        self.pool: Pool = LocalPool(workers)


@functools.cache
def _run(started: str, settings: Settings) -> Run:
    return Run(settings)


class RefcatTask(SettingsTask):
    # In a task's identity, so that the scheduler's memory of a failed or killed run never holds up the next.
    started = luigi.Parameter(default="", description="set by refcat: tells one run's tasks from another's")
    month = luigi.Parameter(default="", significant=False, description="set by Monthly: whose dumps to use")

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        started = kwargs.get("started") or f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
        return super().get_param_values(params, args, {**kwargs, "started": started})

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings(**{setting.name: getattr(self, setting.name) for setting in dataclasses.fields(Settings)})

    @property
    def this_run(self) -> Run:
        return _run(self.started, self.settings)

    def sibling(self, task: type[AnyTask], **parameters: Any) -> AnyTask:
        """Another task of this run."""
        return task(**vars(self.settings), started=self.started, month=self.month, **parameters)

    @abc.abstractmethod
    def is_done(self) -> bool: ...

    @abc.abstractmethod
    def work(self, progress: TaskProgress) -> str:
        """Do the task, and say in a few words what came of it."""

    def complete(self) -> bool:
        try:
            return self.is_done()
        except (RefcatError, OSError):
            return False  # `run` meets the same error, and there Luigi reports it well

    def run(self) -> None:
        progress = TaskProgress(self)
        pool = self.this_run.pool
        try:
            progress.finish(self.work(progress))
        except OSError as error:
            where = error.filename or self.this_run.data_dir
            raise RefcatError(f"{where}: {os.strerror(error.errno) if error.errno else error}") from None
        finally:
            progress.clear()
            if multiprocessing.parent_process():  # a process that Luigi forked for this one task
                pool.close()

    def on_failure(self, exception: BaseException) -> str:
        return str(exception) if isinstance(exception, RefcatError) else super().on_failure(exception)

    def __repr__(self) -> str:
        return f"{self.task_family}"
