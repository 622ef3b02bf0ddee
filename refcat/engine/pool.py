"""Worker processes on this machine. This module is loaded before Polars, whose threads it limits."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Protocol

# One process per core, so one thread per process.
WORKER_ENVIRONMENT = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is, and out of how much


class Pool(Protocol):
    @property
    def workers(self) -> int: ...

    def executor(self) -> Executor:
        """The executor, started if need be."""

    def close(self) -> None:
        """Stop all work. The next call to `executor` starts afresh."""


class LocalPool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._executor: ProcessPoolExecutor | None = None

    def executor(self) -> Executor:
        if self._executor is None:
            os.environ.update(WORKER_ENVIRONMENT)
            spawn = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(self.workers, spawn, initializer=_start_worker)
        return self._executor

    def close(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)
            self._executor = None


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A worker that outlived a killed run would write into a data directory that it no longer holds."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
