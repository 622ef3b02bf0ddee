"""A copy of a snapshot on its own: the time and disk of its index, and then 50 strings against it."""

import os
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..build import build
from ..meter import disk_use
from ..result import Result, unmet
from ..tables import size, table
from . import add_corpus
from .match import match_strings, printed_records

_STRINGS = 50
_LEAST_LINKED = 0.8


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a folder to build in, and to reuse the next time")


def run(options: Namespace, scratch: Path) -> Result:
    built = build(
        (options.keep or scratch).resolve() / "refcat", "--releases", options.corpus, "--references-from", "none"
    )
    copy = shutil.copytree(built.snapshot, scratch / "copy")
    os.environ["REFCAT_CACHE_DIR"] = str(cache := scratch / "cache")
    strings = printed_records(copy, _STRINGS)
    (first, _), (second, linked) = (match_strings(strings, copy, scratch) for _ in range(2))
    millions, disk = built.records / 1e6, disk_use(cache)[0]
    cpu, wall = first.cpu_seconds - second.cpu_seconds, first.wall_seconds - second.wall_seconds
    rows = [
        ["The index", f"{cpu:.1f} s", f"{wall:.1f} s", size(first.tree_bytes), size(disk)],
        [
            "The same per million records",
            f"{cpu / millions:.1f} s",
            f"{wall / millions:.1f} s",
            "",
            size(int(disk / millions)),
        ],
        [
            f"Then {_STRINGS} strings",
            f"{second.cpu_seconds:.2f} s",
            f"{second.wall_seconds:.2f} s",
            size(second.tree_bytes),
            "",
        ],
    ]
    blocks = [
        f"{built.records:,} records, which take {size(disk_use(copy / 'records')[0])} in the snapshot's records/.",
        table(("", "CPU time", "Wall time", "Memory", "Disk"), rows),
    ]
    figures = {"records": built.records, "index_bytes": disk, "first": first, "second": second}
    return Result(blocks, figures, unmet({"too few strings were linked": linked >= _LEAST_LINKED}))
