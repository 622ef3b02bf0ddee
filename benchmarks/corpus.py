"""Reads a fatcat release export, and times the least that reading one can cost."""

import gzip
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
_REFERENCE_LISTS = ("refs", "reference", "referenced_works")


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


def shape(*paths: Path) -> Shape:
    """Of fatcat exports, or of files of Crossref or OpenAlex works."""
    text_bytes = sampled = references = 0
    for path in paths:
        with igzip.open(path) as lines:
            for number, line in enumerate(lines):
                text_bytes += len(line)
                if number % _SAMPLED_LINE == 0:
                    sampled += len(line)
                    references += len(orjson.dumps([*map(orjson.loads(line).get, _REFERENCE_LISTS)]))
    return Shape(sum(path.stat().st_size for path in paths), text_bytes, references / sampled)
