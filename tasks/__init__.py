"""The Luigi DAG and the command line."""

import importlib
import pkgutil

from . import defaults

defaults.apply()

# Luigi finds a task by name only once its module is imported.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
