"""Build in thousands of small partitions, with few open files allowed: the same rows, and files that grow linearly."""

import math
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..build import build, rows_digest
from ..result import Result, unmet
from ..tables import USAGE_COLUMNS, table, usage_cells
from . import add_corpus, positive

_STEP = 4
_NEARLY_LINEAR = 1.3  # a file per pair of partitions would give an exponent of 2


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("--partitions", type=positive, default=2000, metavar="N", help="the most (default 2000)")
    parser.add_argument("--open-files", type=positive, default=1024, metavar="N", help="ulimit -n (default 1024)")


def run(options: Namespace, scratch: Path) -> Result:
    launcher = ["sh", "-c", f'ulimit -n {options.open_files} && exec "$@"', "sh"]
    default = build(scratch / "default", "--releases", options.corpus, launcher=launcher)
    expected = rows_digest(default.snapshot)
    smallest = math.ceil(default.references / options.partitions)
    rows, builds, checks = [], [], {}
    for size in (smallest * _STEP, smallest):
        built = build(scratch / "small", "--releases", options.corpus, f"--partition-rows={size}", launcher=launcher)
        same = rows_digest(built.snapshot) == expected
        shutil.rmtree(scratch / "small")
        count, files = math.ceil(built.references / size), built.usage.files
        rows.append([size, count, files, f"{files / count:.1f}", *usage_cells(built.usage), "yes" if same else "no"])
        checks[f"--partition-rows {size} gives other rows than a default build"] = same
        builds.append(built)
    exponent = math.log(builds[1].usage.files / builds[0].usage.files, _STEP)
    checks["files grow faster than partitions"] = exponent <= _NEARLY_LINEAR
    columns = (
        "`--partition-rows`",
        "Partitions, about",
        "Files",
        "Files per partition",
        *USAGE_COLUMNS,
        "Rows as by default",
    )
    summary = (
        f"{default.references:,} references, under `ulimit -n {options.open_files}`. A default build writes "
        f"{default.usage.files:,} files. Files grow with partitions to the power {exponent:.2f}."
    )
    data = {"default": default, "partitioned": builds, "exponent": exponent}
    return Result([table(columns, rows), summary], data, unmet(checks))
