"""Measures a command's whole process tree, on Linux.

The meter is a process of its own. It adopts orphans, so that the kernel counts every descendant's CPU time, and it
is small, because a child's recorded peak memory starts from that of its parent.
"""

import contextlib
import ctypes
import functools
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from . import BenchmarkError, cgroup

_PR_SET_CHILD_SUBREAPER = 36
_MEMORY_INTERVAL = 0.1
_SAMPLES_PER_TREE_SCAN = 5
_DISK_INTERVAL = 0.5
_DISK_PAUSE_PER_CPU_SECOND = 100


@dataclass(frozen=True)
class Usage:
    cpu_seconds: float
    wall_seconds: float
    process_bytes: int  # the peak memory of the largest process
    main_bytes: int  # the peak memory of the command's main process
    tree_bytes: int  # the peak sum of resident sizes, so shared libraries count once per process
    disk_bytes: int
    files: int
    meter_cpu_seconds: float
    cap: dict[str, int]
    timeline: list[tuple[float, int]]  # the time of day, and the tree's memory


def measure(command: Sequence[str | Path], folder: Path, launcher: Sequence[str] = ()) -> Usage:
    """Run a command that writes into `folder`. `launcher` is a command that starts the meter under some limit."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("r") as report:
        meter = [*launcher, sys.executable, "-m", __name__, report.name, folder, *command]
        run = subprocess.run(meter, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if run.returncode:
            last_words = "\n".join(run.stdout.decode(errors="replace").splitlines()[-15:])
            raise BenchmarkError(f"{' '.join(map(str, command))} exited with {run.returncode}:\n{last_words}")
        return Usage(**json.load(report))


def disk_use(folder: Path) -> tuple[int, int]:
    """Bytes and files. Hard links to one file count once."""
    blocks = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                status = os.lstat(f"{parent}/{name}")
                blocks[status.st_ino] = status.st_blocks
    return 512 * sum(blocks.values()), len(blocks)


class _Sampler:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.timeline: list[tuple[float, int]] = []
        self.process_bytes = self.main_bytes = self.disk_bytes = self.files = 0

    def watch_memory(self, main: psutil.Process) -> None:
        while True:
            tree = psutil.Process().children(recursive=True)
            for _ in range(_SAMPLES_PER_TREE_SCAN):
                sizes = [_resident_bytes(process) for process in tree]
                self.timeline.append((time.time(), sum(sizes)))
                self.process_bytes = max([self.process_bytes, *sizes])
                self.main_bytes = max(self.main_bytes, _resident_bytes(main))
                time.sleep(_MEMORY_INTERVAL)

    def watch_disk(self) -> None:
        while True:
            began = time.thread_time()
            self.sample_disk()
            time.sleep(max(_DISK_INTERVAL, (time.thread_time() - began) * _DISK_PAUSE_PER_CPU_SECOND))

    def sample_disk(self) -> None:
        size, files = disk_use(self.folder)
        self.disk_bytes, self.files = max(self.disk_bytes, size), max(self.files, files)


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def _main(report: Path, folder: Path, command: list[str]) -> int:
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("the meter can't adopt orphans, so it would miss their CPU time")
    sampler, began = _Sampler(folder), time.monotonic()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    child = subprocess.Popen(command, cwd=folder)  # away from any luigi.cfg
    for watch in (functools.partial(sampler.watch_memory, psutil.Process(child.pid)), sampler.watch_disk):
        threading.Thread(target=watch, daemon=True).start()
    status, wall = child.wait(), time.monotonic() - began
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    sampler.sample_disk()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    usage = Usage(
        cpu_seconds=used.ru_utime + used.ru_stime - before.ru_utime - before.ru_stime,
        wall_seconds=wall,
        process_bytes=max(sampler.process_bytes, used.ru_maxrss * 1024),
        main_bytes=sampler.main_bytes,
        tree_bytes=max((size for _, size in sampler.timeline), default=0),
        disk_bytes=sampler.disk_bytes,
        files=sampler.files,
        meter_cpu_seconds=time.process_time(),
        cap=cgroup.own_memory(),
        timeline=list(sampler.timeline),
    )
    report.write_text(json.dumps(asdict(usage)))
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
