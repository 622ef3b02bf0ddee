"""What it costs on many cores that one gzip file is unpacked by the main process.

The corpus is read as a build reads it, while each thread of the main process is timed. No machine can read it in less
wall time than the busiest of those took. That is set against a whole build's CPU time, spread evenly over the cores.
"""

import contextlib
import threading
from argparse import ArgumentParser, Namespace
from pathlib import Path

import psutil

from refcat.engine.pool import LocalPool
from refcat.engine.runner import Runner
from refcat.reading.files import read_files
from refcat.reading.inputs import identify
from refcat.settings import DEFAULT_PARTITION_ROWS
from refcat.sources.fatcat import SOURCE

from ..build import build
from ..result import Result
from ..tables import percent, seconds, table
from . import add_corpus

_CORES = (8, 16, 32, 64)
_INTERVAL = 0.01


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)


def run(options: Namespace, scratch: Path) -> Result:
    built = build(scratch / "refcat", "--releases", options.corpus)
    whole = built.usage.cpu_seconds
    reading = next(stage.cpu_seconds for stage in built.stages if stage.name == SOURCE.task)
    threads = _thread_seconds(options.corpus, scratch)
    rows = []
    for cores in _CORES:
        waiting = max(threads[0] - reading / cores, 0)
        rows.append([cores, f"{whole / cores:.2f} s", f"{waiting:.2f} s", percent(waiting / (whole / cores), 0)])
    busiest = ", ".join(f"{each:.2f}" for each in threads[:3])
    summary = (
        f"Of a build's {seconds(whole)} of CPU time, reading takes {seconds(reading)}. The main process's threads take "
        f"{busiest} s of that, so they keep {reading / threads[0]:.0f} cores busy."
    )
    blocks = [summary, table(("Cores", "Build, spread evenly", "Waiting for gzip", "Added"), rows)]
    return Result(blocks, {"build_seconds": whole, "reading_seconds": reading, "thread_seconds": threads})


def _thread_seconds(corpus: Path, scratch: Path) -> list[float]:
    """Each thread's CPU time, largest first. Threads are sampled, since their times are lost when they end."""
    files, process, done = identify([corpus], scratch / "hashes.json"), psutil.Process(), threading.Event()

    def sample() -> dict[int, float]:
        return {thread.id: thread.user_time + thread.system_time for thread in process.threads()}

    before, latest = sample(), dict[int, float]()

    def watch() -> None:
        while not done.wait(_INTERVAL):
            latest.update(sample())
        latest.pop(threading.get_native_id(), None)

    (watcher := threading.Thread(target=watch)).start()
    try:
        with contextlib.closing(LocalPool(2)) as pool:
            read_files(Runner(scratch / "Read", pool, DEFAULT_PARTITION_ROWS, lambda *_: None), SOURCE, files, 0.01)
    finally:
        done.set()
        watcher.join()
    return sorted((spent - before.get(thread, 0) for thread, spent in latest.items()), reverse=True)
