"""Build with --memory while the kernel caps the whole process tree at that size.

Fails if no cap can be set, or if any process is killed, even though refcat would start a killed worker again.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from refcat.errors import RefcatError
from refcat.settings import parse_size

from .. import BenchmarkError, cgroup
from ..build import build
from ..meter import measure
from ..result import Result, unmet
from ..tables import USAGE_COLUMNS, size, stage_table, table, usage_cells
from . import add_corpus


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("--memory", default="2GB", metavar="SIZE", help="the setting and the cap (default 2GB)")


def run(options: Namespace, scratch: Path) -> Result:
    try:
        limit = parse_size(options.memory)
    except RefcatError as error:
        raise BenchmarkError(error) from None
    with cgroup.capped(limit) as launcher:
        _require_cap(launcher, limit, scratch)
        built = build(scratch / "refcat", "--releases", options.corpus, "--memory", options.memory, launcher=launcher)
    cap = built.usage.cap
    row = [size(cap["limit"]), built.references, *usage_cells(built.usage), size(cap.get("peak")), cap["kills"]]
    columns = ("Cap", "References", *USAGE_COLUMNS, "Peak with page cache", "Processes killed")
    failures = unmet({f"{cap['kills']} processes were killed for lack of memory": not cap["kills"]})
    return Result([table(columns, [row]), stage_table(built)], {"build": built}, failures)


def _require_cap(launcher: list[str], limit: int, scratch: Path) -> None:
    try:
        cap = measure(["true"], scratch, launcher).cap
    except BenchmarkError as error:
        raise BenchmarkError(f"no memory cap can be set: {error}") from None
    if cap.get("limit", limit + 1) > limit or "kills" not in cap:
        raise BenchmarkError("no memory cap can be set: the kernel does not show the one that was asked for")
