"""Reads a fatcat release export, and times the least that reading one can cost."""

import gzip
import itertools
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from isal import igzip

_SMALL_BYTES = 200_000_000
_PASSES_IF_SMALL = 3
_SAMPLED_LINE = 20


@dataclass(frozen=True)
class Floor:
    passes: int
    cpu_seconds: float
    wall_seconds: float


@dataclass(frozen=True)
class Shape:
    gzip_bytes: int
    text_bytes: int
    reference_share: float  # of the text


def releases(path: Path) -> Iterator[dict[str, Any]]:
    with igzip.open(path) as lines:
        yield from map(orjson.loads, lines)


def floor(path: Path) -> Floor:
    """gzip.open, and orjson.loads of every line: the median of a few passes, or one pass of a large file."""
    passes = _PASSES_IF_SMALL if path.stat().st_size < _SMALL_BYTES else 1
    cpu, wall = zip(*(_floor_pass(path) for _ in range(passes)), strict=True)
    return Floor(passes, statistics.median(cpu), statistics.median(wall))


def _floor_pass(path: Path) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.monotonic()
    with gzip.open(path) as lines:
        for line in lines:
            orjson.loads(line)
    return time.process_time() - cpu, time.monotonic() - wall


def shape(path: Path) -> Shape:
    with igzip.open(path) as file:
        text_bytes = sum(map(len, iter(lambda: file.read(1 << 20), b"")))
    sampled = references = 0
    with igzip.open(path) as lines:
        for line in itertools.islice(lines, 0, None, _SAMPLED_LINE):
            sampled += len(line)
            references += len(orjson.dumps(orjson.loads(line).get("refs") or []))
    return Shape(path.stat().st_size, text_bytes, references / sampled)
