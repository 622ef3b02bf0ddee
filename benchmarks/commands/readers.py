"""One reader's task against merely unpacking and parsing the same bytes.

The sample's records are copied, with other identifiers and titles each time, into one gzip file of the wanted size.
The task is run by `luigi` on that file and on one of a quarter of the size, to see whether memory grows.
The floor unpacks with Python's gzip, as that of `speed` does. One with ISA-L, which refcat uses, is shown beside it.
Wikipedia's dumps are bzip2, which is too slow to pack anew: its sample is packed once, and that stream is repeated.
"""

import bz2
import gzip
import re
import shutil
import sysconfig
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import orjson
from isal import igzip
from lxml import etree

from refcat.formats.xml import split_xml
from refcat.reading.inputs import identify
from refcat.sources.registry import SOURCES

from ..meter import Usage, measure
from ..result import Result, unmet
from ..tables import seconds, size, table, times
from . import positive

MAX_MEMORY_GROWTH = 1.25
# Below this, start-up time dominates, and a quarter of the input does not keep the workers busy.
JUDGED_FROM_MEGABYTES = 1000


@dataclass(frozen=True)
class Layout:
    record_tag: str = ""  # of XML; the others are JSON lines
    root_tag: str = ""
    is_bzip2: bool = False
    max_times_the_floor: int = 3


_LAYOUTS = {
    "pubmed": Layout("PubmedArticle", "PubmedArticleSet"),
    "jats": Layout("article", "articles"),
    "datacite": Layout(),
    "openalex": Layout(),
    "arxiv": Layout(),
    "wikipedia": Layout("page", "mediawiki", is_bzip2=True, max_times_the_floor=5),
}
# Where a copy's number goes: over the first digits of a numeric identifier, and into DOIs, titles and citations.
_NUMBERED = re.compile(
    rb'(<PMID[^>]*>|"(?:pubmed|pmid|pmcid)">(?:PMC)?|openalex\.org/W|"id": ?"(?=[0-9]{4}\.))[0-9]{4}'
    rb'|(\b10\.[0-9]{4,5}/|<Citation>|<ArticleTitle>|<article-title>|"title": ?")'
)
_ROOT_ATTRIBUTES = b' xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:mml="http://www.w3.org/1998/Math/MathML"'


@dataclass(frozen=True)
class Reading:
    text_bytes: int
    floor_seconds: float
    isal_floor_seconds: float
    usage: Usage


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", choices=_LAYOUTS)
    parser.add_argument(
        "samples",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="any real files of the source, or tar archives; docs/reference/downloads.md lists the providers",
    )
    parser.add_argument("--megabytes", type=positive, default=1000, metavar="N", help="unpacked (default 1000)")


def run(options: Namespace, scratch: Path) -> Result:
    records = b"\n".join(sample_records(options.source, options.samples, scratch)) + b"\n"
    wanted = options.megabytes * 10**6
    quarter, whole = (_read(options.source, records, text_bytes, scratch) for text_bytes in (wanted // 4, wanted))
    rows = [
        [
            size(reading.text_bytes),
            *map(seconds, (reading.floor_seconds, reading.isal_floor_seconds, reading.usage.cpu_seconds)),
            times(reading.usage.cpu_seconds, reading.floor_seconds),
            times(reading.usage.cpu_seconds, reading.isal_floor_seconds),
            seconds(reading.usage.wall_seconds),
            size(reading.usage.tree_bytes),
        ]
        for reading in (quarter, whole)
    ]
    limit = _LAYOUTS[options.source].max_times_the_floor
    checks = {
        f"reading took over {limit} times the floor": whole.usage.cpu_seconds <= limit * whole.floor_seconds,
        "memory grew with the input": whole.usage.tree_bytes <= MAX_MEMORY_GROWTH * quarter.usage.tree_bytes,
    }
    costs = ("Floor", "With ISA-L", "CPU time", "CPU to floor", "To that with ISA-L", "Wall time", "Process tree")
    failures = unmet(checks) if options.megabytes >= JUDGED_FROM_MEGABYTES else []
    return Result([table((f"--{options.source}", *costs), rows)], {"quarter": quarter, "whole": whole}, failures)


def sample_records(setting: str, samples: list[Path], scratch: Path) -> Iterator[bytes]:
    paths = []
    for number, sample in enumerate(samples):
        if ".tar" in sample.suffixes:
            shutil.unpack_archive(sample, scratch / str(number), filter="data")
            paths += sorted(path for path in (scratch / str(number)).rglob("*") if path.is_file())
        else:
            paths.append(sample)
    layout = _LAYOUTS[setting]
    terminator = b"\0" if layout.record_tag else b"\n"
    for file in identify(paths, scratch / "hashes.json"):
        blocks = (
            split_xml(file, 1 << 20, [layout.record_tag]) if layout.is_bzip2 else SOURCES[setting].split(file, 1 << 20)
        )
        for block in blocks:
            yield from filter(None, block.data.split(terminator))


def write_copies(layout: Layout, records: bytes, text_bytes: int, path: Path) -> int:
    """Gives the bytes that were written, before compression."""
    root = layout.root_tag.encode()
    template = _NUMBERED.sub(rb"\1\2" + b"\0", records).split(b"\0")
    with igzip.open(path, "wb", compresslevel=2) as file:
        written = file.write(b"<%b%b>\n" % (root, _ROOT_ATTRIBUTES)) if root else 0
        for copy in range(1000, 10_000):
            written += file.write(str(copy).encode().join(template))
            if written >= text_bytes:
                break
        return written + (file.write(b"</%b>\n" % root) if root else 0)


def write_streams(layout: Layout, records: bytes, text_bytes: int, path: Path) -> int:
    """A numbered page stands before each copy, so that no two blocks are alike and the cache saves nothing."""
    root, packed, copies = layout.root_tag.encode(), bz2.compress(records), -(-text_bytes // len(records))
    with path.open("wb") as file:
        file.write(bz2.compress(b"<%b>\n" % root))
        for copy in range(copies):
            file.write(bz2.compress(b"<page><title>%d</title></page>\n" % copy) + packed)
        file.write(bz2.compress(b"</%b>\n" % root))
    return copies * len(records)


def floor(layout: Layout, path: Path, unpack: Callable[..., Any]) -> float:
    """CPU seconds for unpacking, and `orjson.loads` of each line or lxml's tree of each article."""
    began = time.process_time()
    with unpack(path) as file:
        if layout.record_tag:
            # `recover` passes over the entities that only the DTD defines.
            for _, article in etree.iterparse(file, tag=layout.record_tag, recover=True):
                article.clear()
        else:
            for line in file:
                orjson.loads(line)
    return time.process_time() - began


def _read(setting: str, records: bytes, text_bytes: int, scratch: Path) -> Reading:
    layout, path, data_dir = _LAYOUTS[setting], scratch / "input", scratch / str(text_bytes)
    written = (write_streams if layout.is_bzip2 else write_copies)(layout, records, text_bytes, path)
    luigi = Path(sysconfig.get_path("scripts"), "luigi")
    task = ["--module", "refcat.tasks", SOURCES[setting].task, "--local-scheduler"]
    usage = measure([luigi, *task, "--data-dir", data_dir, f"--{setting}", path], data_dir)
    plain = floor(layout, path, bz2.open if layout.is_bzip2 else gzip.open)
    fastest = plain if layout.is_bzip2 else floor(layout, path, igzip.open)
    return Reading(written, plain, fastest, replace(usage, timeline=[]))
