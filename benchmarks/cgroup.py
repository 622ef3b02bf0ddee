"""A cap that the kernel enforces on the memory of a process tree, swap included."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import BenchmarkError

_ROOT = Path("/sys/fs/cgroup")
_V1_FILES = {"limit": "memory.limit_in_bytes", "peak": "memory.max_usage_in_bytes", "kills": "memory.oom_control"}
_V2_FILES = {"limit": "memory.max", "peak": "memory.peak", "kills": "memory.events"}


@contextlib.contextmanager
def capped(limit: int) -> Iterator[list[str]]:
    """Yields a command prefix that applies the cap. Call `own_memory` under it to check that the cap is in force."""
    parent = _own_group()
    if parent and _can_cap_below(parent):
        with _child_group(parent, limit) as group:
            yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    elif shutil.which("systemd-run"):
        manager = ["--user"] if os.geteuid() else []
        yield ["systemd-run", *manager, "--scope", "--quiet", "-p", f"MemoryMax={limit}", "-p", "MemorySwapMax=0"]
    else:
        raise BenchmarkError("no memory cap can be set: that takes a writable memory cgroup, or systemd-run")


def own_memory() -> dict[str, int]:
    """The `limit` and `peak` of this process's cgroup, and its `kills` for lack of memory, as far as they are known."""
    group, found = _own_group(), {}
    for name, file in (*_V1_FILES.items(), *_V2_FILES.items()):
        text = (group / file).read_text() if group and (group / file).exists() else ""
        if number := re.search(r"^(?:oom_kill )?([0-9]+)$", text, re.MULTILINE):
            found[name] = int(number[1])
    return found


def _own_group() -> Path | None:
    membership = Path("/proc/self/cgroup")
    groups = dict(line.split(":", 2)[1:] for line in membership.read_text().splitlines()) if membership.exists() else {}
    if "memory" in groups:
        return _ROOT / "memory" / groups["memory"].lstrip("/")
    return _ROOT / groups[""].lstrip("/") if "" in groups else None


def _can_cap_below(group: Path) -> bool:
    delegated = group / "cgroup.subtree_control"
    return os.access(group, os.W_OK) and (not delegated.exists() or "memory" in delegated.read_text().split())


@contextlib.contextmanager
def _child_group(parent: Path, limit: int) -> Iterator[Path]:
    """A cgroup nested in this process's own, so that the existing limits still apply."""
    group = parent / f"refcat-benchmark-{os.getpid()}"
    settings = {_V1_FILES["limit"]: limit, "memory.memsw.limit_in_bytes": limit, "memory.swappiness": 0}
    settings |= {_V2_FILES["limit"]: limit, "memory.swap.max": 0}
    with contextlib.ExitStack() as cleanup:
        try:
            group.mkdir()
            cleanup.callback(group.rmdir)
            for name, value in settings.items():
                if (group / name).exists():
                    (group / name).write_text(str(value))
        except OSError as error:
            raise BenchmarkError(f"no memory cap can be set: {error}") from None
        yield group
