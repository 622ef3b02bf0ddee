"""How the main process starts and ends, under `refcat` and under `luigi`. Nothing slow is imported here."""

import configparser
import importlib
import multiprocessing
import os
import re
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any

from refcat.fetch.redact import redact

SECTION = "refcat"  # of luigi.cfg

on_interrupt: list[Callable[[str], None]] = []  # Each is called with the signal's name before the process exits.


def prepare() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a spinning thread per core
    importlib.import_module("refcat.engine.fingerprint")  # it reads the library's code before any of that is loaded
    if "luigi.cmdline" in sys.modules:  # the tasks of `luigi --workers N` must inherit the lock
        multiprocessing.set_start_method("fork", force=True)
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _report_uncaught
    format_warning: Any = warnings.formatwarning  # Luigi warns of an unknown option by quoting its value
    warnings.formatwarning = lambda *parts, **named: redact(format_warning(*parts, **named))
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _interrupt)


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt(signal.Signals(number).name)


def end_interrupted(stop: KeyboardInterrupt) -> None:
    for child in multiprocessing.active_children():  # Otherwise Python would wait for them to finish.
        child.kill()
    for tell in on_interrupt:
        tell(str(stop) or "Ctrl-C")
    print("Interrupted", file=sys.stderr)


def config_error(error: BaseException | None) -> str:
    """What is wrong with luigi.cfg, if that is the cause. The error's own message would quote it, with any password."""
    if isinstance(error, ValueError) and (option := re.search(r"parsing the default value of '(\w+)'$", str(error))):
        return config_error(error.__cause__) or f"luigi.cfg: the value of {option[1]} can't be read"  # Luigi wraps it
    if isinstance(error, UnicodeDecodeError) and configparser.__file__ in "".join(traceback.format_exception(error)):
        return "luigi.cfg: the file is not UTF-8: save it as UTF-8"
    if isinstance(error, configparser.InterpolationError):
        fault = "'%' must be followed by another: write each % as %%"
        if "environment variable " in error.message:
            variable = error.message.partition("environment variable ")[2].partition(". Section")[0]
            fault = f"the environment variable {variable} is not set"
        return f"luigi.cfg: {fault} (in {error.option}, under [{error.section}])"
    if isinstance(error, configparser.MissingSectionHeaderError):
        fault = "begins with a byte order mark" if error.line.startswith("\ufeff") else "comes before any [section]"
        return f"luigi.cfg: File contains no section headers: line {error.lineno} of {error.source} {fault}"
    if isinstance(error, configparser.ParsingError):
        return f"luigi.cfg: line {error.errors[0][0]} of {error.source} is not `name = value`, and is not indented"
    return f"luigi.cfg: {error}" if isinstance(error, configparser.Error) else ""


def _report_uncaught(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, KeyboardInterrupt):
        end_interrupted(error)
    elif fault := config_error(error):
        print(f"ERROR: {fault}", file=sys.stderr)
    else:
        sys.stderr.write(redact("".join(traceback.format_exception(error))))
