"""State that tasks share while one Luigi worker lives. It is then dropped, so the next build checks files again."""

import contextlib
import dataclasses
import functools
import os
import threading
from collections.abc import Container, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from refcat.engine import lock
from refcat.engine.cluster import ClusterPool
from refcat.engine.fingerprint import SOURCES
from refcat.engine.pool import LocalPool, Pool
from refcat.engine.worker import WorkerRequirements
from refcat.errors import MachineError
from refcat.settings import Settings

from . import process
from .parameters import check_settings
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
        self.data_dir = Path(os.path.realpath(Path(settings.data_dir).expanduser()))
        self.work_dir = self.data_dir / "work"
        self._workers, self.partition_rows = settings.plan()
        self._process = os.getpid()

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
        return run

    @contextlib.contextmanager
    def task_scope(self, task: CachingTask, dry: bool = False) -> Iterator[None]:
        """Wraps every use of a task's inputs or cache. With `dry`, no lock is taken.

        Outside a worker, as in a bare `task.complete()`, the outermost block checks the files again, and releases
        the lock when it ends.
        """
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


def _report_stop(signal: str) -> None:
    if _session.worker:
        _session.worker.fail_unfinished(f"The run was stopped by {signal}. Finished work is kept, so run again.")


process.on_interrupt.append(_report_stop)
