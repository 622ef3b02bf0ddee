"""How the main process starts and ends, under `refcat` and under `luigi`. Nothing slow is imported here."""

import configparser
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from types import TracebackType


def prepare() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a spinning thread per core
    importlib.import_module("refcat.engine.fingerprint")  # it reads the library's code before any of that is loaded
    if "luigi.cmdline" in sys.modules:  # the tasks of `luigi --workers N` must inherit the lock and the pool
        multiprocessing.set_start_method("fork", force=True)
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _end_plainly
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def _end_plainly(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if isinstance(error, KeyboardInterrupt):
        print("Interrupted", file=sys.stderr)
        for child in multiprocessing.active_children():  # Python would wait for the work in hand
            child.kill()
    elif isinstance(error, configparser.Error):
        print(f"ERROR: luigi.cfg: {error}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)
