"""Runs `refcat build` as a user would, and gathers what it cost."""

import hashlib
import io
import json
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.dataset

from .meter import Usage, disk_use, measure


@dataclass(frozen=True)
class Stage:
    name: str
    cpu_seconds: float
    wall_seconds: float
    process_bytes: int
    tree_bytes: int | None  # unknown if it ran between two samples
    disk_bytes: int  # what it leaves in the cache


@dataclass(frozen=True)
class Build:
    snapshot: Path
    usage: Usage
    stages: list[Stage]
    input_records: int  # before those of one publication are merged
    records: int
    works: int
    cache_bytes: int  # what stays in work/
    references: int
    edges: int
    links_by_step: dict[str, int]
    keys: dict[str, int]


def build(data_dir: Path, *options: str | Path, launcher: Sequence[str] = ()) -> Build:
    refcat = Path(sysconfig.get_path("scripts"), "refcat")
    earlier = (data_dir / "current").resolve()
    usage = measure([refcat, "build", "--data-dir", data_dir, *options], data_dir, launcher)
    snapshot = (data_dir / "current").resolve()
    stats = json.loads((snapshot / "stats.json").read_text())
    ran = [stage for stage in stats["stages"] if not stage["reused"] and snapshot != earlier]
    stages = [_stage(stage, data_dir / "work" / stage["stage"], usage) for stage in ran]
    # Workers reset the kernel's record of their peak for each unit, and report it themselves.
    largest = max([usage.process_bytes, *(stage.process_bytes for stage in stages)])
    return Build(
        snapshot,
        replace(usage, process_bytes=largest, timeline=[]),
        stages,
        input_records=stats["catalog"]["records"],
        records=pyarrow.dataset.dataset(snapshot / "works").count_rows(),
        works=pyarrow.dataset.dataset(snapshot / "works").count_rows(filter=pyarrow.dataset.field("preferred")),
        cache_bytes=_cache_bytes(data_dir),
        references=stats["references"]["in"],
        edges=stats["edges"]["total"],
        links_by_step=stats["references"]["linked_by_step"],
        keys=stats["keys"],
    )


def rows_digest(snapshot: Path) -> str:
    """A checksum of biblioref/ and works/ that does not depend on the rows' order or on how files split them."""
    total = sum(int(pl.read_parquet(path).hash_rows().sum()) for path in (snapshot / "works").iterdir())
    for path in (snapshot / "biblioref").iterdir():
        with io.BufferedReader(pa.input_stream(path)) as lines:
            total += sum(int.from_bytes(hashlib.blake2b(line, digest_size=8).digest()) for line in lines)
    return f"{total % 2**64:016x}"


def _cache_bytes(data_dir: Path) -> int:
    return disk_use(data_dir)[0] - disk_use(data_dir / "snapshots")[0]


def _stage(stats: dict[str, Any], folder: Path, usage: Usage) -> Stage:
    ended = max((marker.stat().st_mtime for marker in folder.glob("*.json")), default=0)
    samples = [size for moment, size in usage.timeline if ended - stats["wall_seconds"] <= moment <= ended]
    costs = stats["cpu_seconds"], stats["wall_seconds"], stats["peak_bytes"]
    return Stage(stats["stage"], *costs, max(samples, default=None), disk_use(folder)[0])
