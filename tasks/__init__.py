"""The Luigi DAG and the command line."""

import gc
import importlib
import pkgutil

from . import process

process.prepare()

gc.disable()  # a tenth of the time of these imports, and they make no garbage
try:
    importlib.import_module(f"{__name__}.defaults").apply()
    # Luigi finds a task by name only once its module is imported.
    for _module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{_module.name}")
finally:
    gc.freeze()
    gc.enable()
