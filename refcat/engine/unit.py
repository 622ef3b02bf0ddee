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
from refcat.engine.chunks import chunk_of
from refcat.engine.storage import Output, Product

UnitFunction = Callable[..., None]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_bytes: int


def run_unit(function: UnitFunction, arguments: tuple[Any, ...], folder: Path, boot: str = "") -> Cost:
    """Call `function(output, *arguments)`, and make `folder` hold what it wrote, with a marker that lists it."""
    _reset_peak_memory()
    started = time.process_time()
    scratch = cache.scratch_folder(folder.parent, folder.name)
    try:
        output = Output(scratch, folder.name, chunk_of(arguments))
        function(output, *arguments)
        # A cluster may run a unit twice, and others may be reading the first copy by now.
        other = cache.load(folder / cache.UNIT_MARKER, folder.parents[1])
        if not other or not all(map(cache.has_its_checksum, other.all_parts())):
            _commit(output.product, scratch, folder, boot)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return Cost(time.process_time() - started, _peak_memory())


def _commit(product: Product, scratch: Path, folder: Path, boot: str) -> None:
    listed = {Path(part.path) for part in product.all_parts()}
    for stray in set(scratch.iterdir()) - listed:
        shutil.rmtree(stray) if stray.is_dir() else stray.unlink()
    for parts in product.parts.values():
        parts[:] = [replace(part, path=part.path.replace(f"{scratch}/", f"{folder}/")) for part in parts]
    cache.save(product, scratch / cache.UNIT_MARKER, folder.parents[1], boot)
    cache.remove_unit(folder)  # a damaged copy
    if not folder.exists():
        scratch.rename(folder)
        return
    for file in sorted(scratch.iterdir(), key=lambda file: file.name == cache.UNIT_MARKER):
        file.replace(folder / file.name)


def _reset_peak_memory() -> None:
    with contextlib.suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak_memory() -> int:
    with contextlib.suppress(OSError):
        if peak := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
            return int(peak[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # macOS: bytes, and since the worker started
