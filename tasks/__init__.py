"""The Luigi DAG and the command line. Every task can be imported from here: `from refcat.tasks import Build`."""

import functools
import gc
import importlib
import pkgutil
import sys
from pathlib import Path
from typing import Any

from .runtime import process


@functools.cache
def _tasks() -> dict[str, Any]:
    """Import the whole DAG, since Luigi finds a task by name only once its module is imported."""
    gc.disable()  # a tenth of the time of these imports, and they make no garbage
    try:
        modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    finally:
        gc.freeze()
        gc.enable()
    base = sys.modules[f"{__name__}.runtime.base"].RefcatTask
    members = (member for module in modules for member in vars(module).values())
    return {task.__name__: task for task in members if isinstance(task, type) and issubclass(task, base)}


def __getattr__(name: str) -> Any:
    if name[0].isupper() and name in _tasks():
        return _tasks()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


process.prepare()
if Path(sys.argv[0]).name != "refcat":  # that command loads only what its verb needs
    _tasks()
