"""What a worker sets up and checks before it does a run's work. This module is loaded before Polars."""

import ctypes
import functools
import gc
import importlib
import importlib.util
import os
import pickle
import socket
import sys
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refcat import __version__
from refcat.engine.fingerprint import SOURCES, fingerprint, library_versions
from refcat.engine.modules import read_sources
from refcat.errors import MachineError

# One process per core, so one thread per process.
_ENVIRONMENT = {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@dataclass(frozen=True)
class WorkerRequirements:
    """What a worker must have in common with the main process, which names each result after its own code."""

    versions: dict[str, str]
    code: str
    modules: tuple[str, ...]
    lock: Path
    holder: str

    @staticmethod
    def of_this_process(lock: Path, only: Container[str] = SOURCES) -> "WorkerRequirements":
        """`only` names the modules that the workers will need."""
        modules = tuple(module for module in SOURCES if module in sys.modules and module in only)
        return WorkerRequirements(_versions(), _code(), modules, lock, lock.read_text())


def work(requirements: WorkerRequirements | None, pickled_call: bytes) -> Any:
    """The call comes pickled, so that nothing is imported for it before the threads are limited."""
    prepare(requirements)
    return pickle.loads(pickled_call)()


def prepare(requirements: WorkerRequirements | None) -> None:
    os.environ.update(_ENVIRONMENT)
    prefer_small_indexes()
    _reuse_freed_memory()
    if requirements:
        _check_installation(requirements)
        _check_data_directory(requirements)


@functools.cache
def prefer_small_indexes() -> None:
    """With `polars[rt64]` installed, counts and row numbers would be UInt64. The tables are declared with UInt32."""
    if not importlib.util.find_spec("_polars_runtime_compat"):  # which has UInt32 too, and which an old CPU needs
        os.environ["POLARS_FORCE_PKG"] = "32"  # every installation of Polars has that runtime


@functools.cache
def _reuse_freed_memory() -> None:
    """By default each large array is new memory from the kernel, and the page faults cost a tenth of a build."""
    os.environ.update(
        POLARS_THP="1",
        _RJEM_MALLOC_CONF="dirty_decay_ms:4000,muzzy_decay_ms:0,narenas:1,oversize_threshold:0",
        ARROW_DEFAULT_MEMORY_POOL="system",
    )
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def _check_installation(requirements: WorkerRequirements) -> None:
    for name, version in _versions().items():
        if version != requirements.versions.get(name):
            raise MachineError(
                f"{_this_worker()} has {name} {version}, and this run has {requirements.versions.get(name)}: "
                "install the same version everywhere, and restart the workers"
            )
    if _code() != requirements.code or _load(requirements.modules) != requirements.code:
        raise MachineError(
            f"{_this_worker()} has other code than this run, though both are refcat {__version__}: "
            "install the same everywhere, restart any Dask workers, and run again"
        )


def _check_data_directory(requirements: WorkerRequirements) -> None:
    """The lock file names this run, so another folder with the same path fails, and so does a run that has ended."""
    folder = requirements.lock.parent
    if not (os.access(requirements.lock, os.R_OK) and requirements.lock.read_text() == requirements.holder):
        raise MachineError(f"{_this_worker()} can't see {folder}: every worker needs it shared, at that very path")
    if not os.access(folder, os.W_OK):
        raise MachineError(f"{_this_worker()} may not write to {folder}")


@functools.cache
def _load(modules: tuple[str, ...]) -> str:
    """Import everything now, so that a later upgrade can't reach this process. Returns a fingerprint of the code."""
    gc.disable()  # a tenth of the time of these imports, and they make no garbage
    try:
        for module in modules:
            importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()
    return fingerprint(read_sources())


@functools.cache
def _code() -> str:
    return fingerprint(SOURCES)


def _versions() -> dict[str, str]:
    return {"refcat": __version__} | library_versions()


def _this_worker() -> str:
    return f"a worker (process {os.getpid()} on {socket.gethostname()})"
