"""A first build from Crossref and OpenAlex, months of Crossref's updates, and a month with a new OpenAlex snapshot."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import corpus
from ..build import Build, build, rows_digest
from ..generator.months import write_months
from ..result import Result, unmet
from ..tables import USAGE_COLUMNS, percent, size, stage_table, table, times, usage_cells
from . import add_corpus, positive

_SOURCES = ("crossref", "openalex")
_REBUILT_MONTH = 3


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("--months", type=positive, default=6, metavar="N", help="of ordinary updates (default 6)")
    text = f"compare month {_REBUILT_MONTH} and the last month with full rebuilds from the same files"
    parser.add_argument("--verify", action="store_true", help=text)


def run(options: Namespace, scratch: Path) -> Result:
    last = options.months + 1
    write_months(options.corpus, scratch / "months", last)
    shape = corpus.shape(*(scratch / "months/0").glob("*/*.gz"))
    inputs = [f"--{source}={scratch / source}" for source in _SOURCES]
    runs: dict[str, Build] = {}
    checks, previous = {}, None
    for month in range(last + 1):
        if month == last:
            shutil.rmtree(scratch / "openalex")
        for arrived in (scratch / "months" / str(month)).iterdir():
            shutil.copytree(arrived, scratch / arrived.name, copy_function=shutil.move, dirs_exist_ok=True)
        name = {0: "First build", last: f"Month {month}, with a new OpenAlex snapshot"}.get(month, f"Month {month}")
        runs[name] = built = build(scratch / "refcat", *inputs)
        if previous:
            checks[f"the new works of month {month} gave no edges"] = built.edges > previous.edges
            shutil.rmtree(previous.snapshot)
        previous = built
        if options.verify and month in (_REBUILT_MONTH, last):
            runs[f"Full rebuild of month {month}"] = rebuilt = build(scratch / "rebuilt", *inputs)
            is_equal = rows_digest(built.snapshot) == rows_digest(rebuilt.snapshot)
            checks[f"the rows of month {month} are not those of a full rebuild"] = is_equal
            shutil.rmtree(scratch / "rebuilt")
    first, second = runs["First build"], runs["Month 1"]

    def cells(built: Build) -> list[object]:
        share = percent(built.usage.cpu_seconds / first.usage.cpu_seconds, 0)
        cache = size(built.cache_bytes), times(built.cache_bytes, first.cache_bytes)
        return [built.references, built.edges, *usage_cells(built.usage), share, *cache]

    columns = ("Run", "References", "Edges", *USAGE_COLUMNS, "CPU to first build", "work/", "work/ to first build")
    blocks = [
        table(columns, [[name, *cells(built)] for name, built in runs.items()]),
        *("The stages of the first build:", stage_table(first)),
        *("The stages of month 1:", stage_table(second)),
    ]
    data = {"input": shape, "build": first, "second_month": second, "runs": runs}
    return Result(blocks, data, unmet(checks))
