"""What all tasks share: the settings, the run that they belong to, progress and failure."""

import abc
import dataclasses
import functools
import multiprocessing
import os
import signal
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import luigi
from luigi.parameter import ParameterVisibility

from refcat.engine import lock
from refcat.engine.cluster import ClusterPool
from refcat.engine.pool import LocalPool, Pool, exit_with_parent
from refcat.engine.shared_pool import SharedPool
from refcat.engine.worker import Terms
from refcat.errors import MachineError, RefcatError
from refcat.settings import Settings

from . import defaults
from .parameters import SettingsTask, check_option_names
from .progress import TaskProgress

defaults.apply()

AnyTask = TypeVar("AnyTask", bound="RefcatTask")


class Run:
    """One invocation. It holds the data directory, and sees each input as it was when the run began."""

    def __init__(self, settings: Settings) -> None:
        check_option_names()
        settings.check()
        self.settings = settings
        self.data_dir = Path(settings.data_dir).expanduser().resolve()
        self.work_dir = self.data_dir / "work"
        try:
            lock.hold(self.data_dir)
        except OSError as error:
            raise MachineError(f"{settings.data_dir} can't be the data directory: {error.strerror}") from None
        workers, self.partition_rows = settings.plan()
        terms = Terms.of_this_process(self.data_dir / lock.LOCK)
        pool = ClusterPool(settings.cluster, terms) if settings.cluster else LocalPool(workers, terms)
        self.pool: Pool = SharedPool(pool)


@functools.cache
def _run(started: str, settings: Settings) -> Run:
    return Run(settings)


class RefcatTask(SettingsTask):
    # In a task's identity, so that the scheduler's memory of a failed or killed run never holds up the next.
    started = luigi.Parameter(default="", description="set by refcat: tells one run's tasks from another's")
    month = luigi.Parameter(
        default="", significant=False, visibility=ParameterVisibility.HIDDEN, description="set by Monthly"
    )

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        started = kwargs.get("started") or f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
        try:
            return super().get_param_values(params, args, {**kwargs, "started": started})
        except ValueError as error:  # Luigi's own message would list every setting, with any password
            raise RefcatError(f"luigi.cfg: {error.__cause__}") from None

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings(**{setting.name: getattr(self, setting.name) for setting in dataclasses.fields(Settings)})

    @functools.cached_property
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
            return bool(self.this_run) and self.is_done()  # the run must begin before Luigi forks
        except (RefcatError, OSError):
            return False  # `run` meets the same error, and there Luigi reports it well

    def run(self) -> None:
        if isinstance(multiprocessing.current_process(), luigi.worker.TaskProcess):
            _end_with_luigi()
        progress = TaskProgress(self)
        data_dir = self.this_run.data_dir
        try:
            progress.finish(self.work(progress))
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise MachineError(f"{error.filename or data_dir}: {cause}") from None
        finally:
            progress.clear()

    def on_failure(self, exception: BaseException) -> str:
        return str(exception) if isinstance(exception, RefcatError) else super().on_failure(exception)

    def __repr__(self) -> str:
        return self.task_family


def _end_with_luigi() -> None:
    """For a process that Luigi forked for one task: the main process speaks for it."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    exit_with_parent()
