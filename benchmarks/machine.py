"""The hardware and the versions that a result holds for."""

import os
import platform
import re
import shutil
import subprocess
from importlib.metadata import version

import psutil

_PACKAGES = ("refcat", "polars", "pyarrow", "orjson", "isal", "luigi")


def cores() -> int:
    return len(os.sched_getaffinity(0))


def description() -> str:
    hardware = f"{cores()} cores of {_processor()}, {psutil.virtual_memory().total / 2**30:.0f} GiB of memory"
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    system = f"{platform.system()} on {platform.machine()}, Python {platform.python_version()}"
    return f"{hardware}; {system}; {versions}. Load average at the start: {os.getloadavg()[0]:.1f}."


def _processor() -> str:
    english = os.environ | {"LC_ALL": "C"}
    facts = subprocess.check_output(["lscpu"], text=True, env=english) if shutil.which("lscpu") else ""
    model = re.search(r"Model name:\s*(.+)", facts)
    return model[1] if model else "an unnamed processor"
