"""One unit of work, as a worker runs it."""

import contextlib
import re
import resource
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refcat.engine import cache
from refcat.storage import Output, Product

UnitFunction = Callable[..., None]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_bytes: int


def run_unit(function: UnitFunction, arguments: tuple[Any, ...], folder: Path) -> tuple[Product, Cost]:
    """Call `function(output, *arguments)`, and move what it wrote into `folder`."""
    _reset_peak_memory()
    started = time.process_time()
    scratch = cache.scratch_folder(folder.parent, folder.name)
    try:
        output = Output(scratch, folder.name)
        function(output, *arguments)
        product = _commit(output.product, scratch, folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return product, Cost(time.process_time() - started, _peak_memory())


def _commit(product: Product, scratch: Path, folder: Path) -> Product:
    work_dir, record = folder.parents[1], folder / cache.UNIT_RECORD
    # A cluster may run a unit twice, and others may be reading the first copy by now.
    if finished := cache.load_intact(record, work_dir):
        return finished
    folder.mkdir(exist_ok=True)
    for parts in product.parts.values():
        for position, part in enumerate(parts):
            if Path(part.path).parent == scratch:
                moved = Path(part.path).replace(folder / Path(part.path).name)
                parts[position] = replace(part, path=str(moved), changed_ns=moved.stat().st_ctime_ns)
    cache.save(product, scratch / record.name, work_dir)
    (scratch / record.name).replace(record)
    return product


def _reset_peak_memory() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak_memory() -> int:
    with contextlib.suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(peak[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # macOS: bytes, and since the worker started
