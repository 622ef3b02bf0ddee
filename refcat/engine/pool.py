"""The interface of a worker pool, and the pool of processes on this machine."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from importlib.machinery import ModuleSpec
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, Protocol

from refcat.engine import worker

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and out of how much


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def submit(self, call: Callable[[], Any]) -> Future:
        """Start the workers if need be. BrokenExecutor, here or from the future, says that one was lost."""

    def check(self) -> None:
        """Raise MachineError if the workers are unfit for work. Asked when they are slow, or fail oddly."""

    def close(self) -> None:
        """Stop all work. The next call to `submit` starts afresh."""


class LocalPool:
    def __init__(self, workers: int, requirements: worker.WorkerRequirements | None = None) -> None:
        self.workers = workers
        self._requirements = requirements
        self._context = _Context()
        self._executor: ProcessPoolExecutor | None = None

    def submit(self, call: Callable[[], Any]) -> Future:
        if self._executor is None:
            self._executor = ProcessPoolExecutor(self.workers, self._context, initializer=exit_with_parent)
        return self._executor.submit(worker.work, self._requirements, pickle.dumps(call))

    def check(self) -> None:
        """The executor itself notices a lost worker."""

    def close(self) -> None:
        if self._executor is not None:
            for process in self._context.processes:
                if process.pid:
                    process.kill()
            self._context.processes.clear()
            self._executor.shutdown()
            self._executor = None


class _Context(SpawnContext):
    """Remembers its processes, since an executor has no way to stop those that are at work."""

    def __init__(self) -> None:
        self.processes: list[SpawnProcess] = []

    def Process(self, *args: Any, **kwargs: Any) -> SpawnProcess:  # type: ignore[override]
        self.processes.append(_Worker(*args, **kwargs))
        return self.processes[-1]


class _Worker(SpawnProcess):
    def start(self) -> None:
        main = sys.modules["__main__"]
        # A script that goes by this name is not run again in the worker, which so loads neither Luigi nor the tasks.
        spec, main.__spec__ = main.__spec__, ModuleSpec("__main__", None)
        # The worker inherits the mask, and so leaves Ctrl-C to the main process from its very start.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            super().start()
        finally:
            main.__spec__ = spec
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def exit_with_parent() -> None:
    """A process that outlived a killed run would write into a data directory that the next run holds."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
