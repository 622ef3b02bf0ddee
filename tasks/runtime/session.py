"""State that tasks share while one Luigi worker lives. It is then dropped, so the next build checks files again."""

import atexit
import contextlib
import dataclasses
import functools
import os
import threading
from collections.abc import Container, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO, Protocol

import luigi

from refcat.engine import lock
from refcat.engine.cluster import ClusterPool
from refcat.engine.fingerprint import SOURCES, load_outlines
from refcat.engine.pool import LocalPool, Pool
from refcat.engine.run_status import RunRecorder, record_failure_to_start
from refcat.engine.worker import WorkerRequirements
from refcat.errors import MachineError, RefcatError
from refcat.fetch.redact import redact
from refcat.query.terminal import printable
from refcat.settings import Settings

from . import process
from .parameters import SettingsTask, check_settings, explained
from .progress import PendingTasks
from .scheduler import Worker


class CachingTask(Protocol):
    """A task that remembers the state of its input files and of the work directory."""

    def clear_cache(self) -> None: ...


class Run:
    """The tasks of a session that have the same settings. It sees each input as it was when the run began."""

    def __init__(self, settings: Settings) -> None:
        check_settings(settings)
        self.settings = settings
        self.data_dir = _real(settings.data_dir)
        self.work_dir = self.data_dir / "work"
        self._workers, self.partition_rows = settings.plan()
        self._process = os.getpid()
        self.outlines = self.work_dir / "refcat-outlines.json"
        load_outlines(self.outlines)

    @functools.cached_property
    def pool(self) -> Pool:
        return self._new_pool(SOURCES)

    @contextlib.contextmanager
    def pool_for(self, modules: Container[str]) -> Iterator[Pool]:
        """`luigi --workers 2` forks for each task, and a fork can't use its parent's workers: it starts its own."""
        if os.getpid() == self._process:
            yield self.pool
        else:
            with contextlib.closing(self._new_pool(modules)) as pool:
                yield pool

    def start_first_workers(self) -> None:
        """A first build is sure to need workers, so two of them can load while the main process plans the stages."""
        if not (self.settings.cluster or self.work_dir.exists()):
            for _ in range(min(self._workers, 2)):
                self.pool.submit(os.getpid)

    def _new_pool(self, modules: Container[str]) -> Pool:
        terms = WorkerRequirements.of_this_process(self.data_dir / lock.LOCK, modules)
        return ClusterPool(self.settings.cluster, terms) if self.settings.cluster else LocalPool(self._workers, terms)

    def close(self) -> None:
        if "pool" in vars(self) and os.getpid() == self._process:
            self.pool.close()


class Session:
    """The runs of one Luigi worker, with their locks on data directories."""

    def __init__(self) -> None:
        self.worker: Worker | None = None
        self.pending = PendingTasks()
        self.required: set[Any] = set()  # The tasks whose `complete` Luigi has called.
        self._refreshed: dict[int, CachingTask] = {}
        self.process = os.getpid()
        self.never_forks = False  # Whether Luigi is known to run every task in this process.
        self.recorders: dict[Path, RunRecorder] = {}  # by data directory
        self._root: Any = None  # The first of refcat's tasks that Luigi asked about.
        self._names: dict[Settings, str] = {}
        self._runs: dict[Settings, Run] = {}
        self._locks: dict[Path, BinaryIO] = {}
        self._in_task_scope = self._may_write = False

    def name_run(self, settings: Settings) -> str:
        """The value of `started`: when this session first saw these settings. So equal settings give equal tasks."""
        key = _comparable(settings)
        if key not in self._names:
            now = datetime.now(UTC)
            while (name := f"{now:%Y-%m-%d %H:%M:%S.%f}") in _named:
                now += timedelta(microseconds=1)
            self._names[key], _named[name] = name, settings
        return self._names[key]

    def refresh_once(self, task: CachingTask) -> None:
        """Luigi reuses task instances, so clear what a task remembers from an earlier session."""
        if id(task) not in self._refreshed:
            task.clear_cache()
            self._refreshed[id(task)] = task

    def run(self, settings: Settings) -> Run:
        """Checks the settings, and locks the data directory."""
        if settings not in self._runs:
            self._runs[settings] = Run(settings)
        run = self._runs[settings]
        if run.data_dir not in self._locks and (self.worker or self._may_write):
            try:
                self._locks[run.data_dir] = lock.hold(run.data_dir)
            except OSError as error:
                raise MachineError(f"{settings.data_dir} can't be the data directory: {error.strerror}") from None
            if self.worker:
                month = self._root.month if str(self._root) == "Monthly" else ""
                self.recorders[run.data_dir] = RunRecorder(run.data_dir, str(self._root or "Build"), month)
                if self.never_forks:
                    run.start_first_workers()
        return run

    @contextlib.contextmanager
    def task_scope(self, task: CachingTask, dry: bool = False) -> Iterator[None]:
        """Wraps every use of a task's inputs or cache. With `dry`, no lock is taken.

        Outside a worker, as in a bare `task.complete()`, the outermost block checks the files again, and releases
        the lock when it ends.
        """
        if self.worker:
            self._root = self._root or task
        if self.worker or self._in_task_scope:
            self.refresh_once(task)
            yield
            return
        self._refreshed.clear()
        self.refresh_once(task)
        self._in_task_scope, self._may_write = True, not dry
        try:
            yield
        finally:
            self._in_task_scope = self._may_write = False
            self._unlock()
            self._close_pools()

    def attach(self, worker: Worker) -> None:
        self._refreshed.clear()
        self.worker, self.process = worker, os.getpid()
        self._watcher = threading.Thread(target=self._unlock_after, args=[worker], daemon=True)
        self._watcher.start()

    def is_over(self) -> bool:
        return bool(self.worker and os.getpid() == self.process and not self.worker.heartbeat.is_alive())

    def end(self) -> None:
        self._watcher.join()
        self._close_pools()

    def _unlock_after(self, worker: Worker) -> None:
        worker.heartbeat.join()
        unfinished = {_real(task.data_dir) for task in self.pending.unfinished()}
        while self.recorders:
            data_dir, recorder = self.recorders.popitem()
            recorder.end(is_done=self._root in self.required and data_dir not in unfinished)
        self._unlock()

    def _unlock(self) -> None:
        while self._locks:
            self._locks.popitem()[1].close()

    def _close_pools(self) -> None:
        while self._runs:
            self._runs.popitem()[1].close()


_session = Session()
_named: dict[str, Settings] = {}  # by the name of their run


def session() -> Session:
    global _session
    if _session.is_over():
        _session.end()
        _session = Session()
    if not _session.worker and (worker := Worker.find()):
        _session.attach(worker)
    return _session


def settings_of_run(name: str) -> Settings | None:
    return _named.get(name)


def is_run_of(name: str, settings: Settings) -> bool:
    """False if the run of that name has other settings, as after `task.clone(refs=...)`, which copies the name."""
    return bool(name) and _comparable(_named.get(name, settings)) == _comparable(settings)


def _comparable(settings: Settings) -> Settings:
    changes: dict[str, Any] = {"data_dir": absolute(settings.data_dir)}
    return dataclasses.replace(settings, **changes)


def absolute(data_dir: str) -> str:
    return data_dir and os.path.abspath(os.path.expanduser(data_dir))  # noqa: PTH100, PTH111 - these never raise


def _real(data_dir: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(data_dir)))  # noqa: PTH111 - Path's own raises for an unknown user


def error_text(error: BaseException | str) -> str:
    """One line without secrets, for `refcat status`."""
    if isinstance(error, BaseException):
        error = explained(error) if isinstance(error, RefcatError) else f"{type(error).__name__}: {error}"
    return printable(redact(error))


@luigi.Task.event_handler(luigi.Event.FAILURE)
@luigi.Task.event_handler(luigi.Event.PROCESS_FAILURE)
@luigi.Task.event_handler(luigi.Event.BROKEN_TASK)
def _record_failure(task: Any, error: BaseException | str) -> None:
    """For any task, since one of the user's own may have to make an input."""
    recorders, text = session().recorders, f"{task.task_family}: {error_text(error)}"
    if not (isinstance(task, SettingsTask) and task.data_dir):
        for recorder in recorders.values():
            recorder.fail(text)
    elif own := recorders.get(_real(task.data_dir)):
        own.fail(text)
    else:
        record_failure_to_start(_real(task.data_dir), task.task_family, text)


@atexit.register
def _end_session() -> None:
    """The thread that records the end of the run would not outlive the `luigi` command."""
    if _session.is_over():
        _session.end()


def _report_stop(signal: str) -> None:
    if _session.worker:
        _session.worker.fail_unfinished(f"The run was stopped by {signal}. Finished work is kept, so run again.")


process.on_interrupt.append(_report_stop)
