"""A full build, and then a month that brings one new Crossref work for every hundred in the catalog."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import corpus
from ..build import Build, build, rows_digest
from ..generator.held_back import hold_back
from ..result import Result, unmet
from ..tables import UNKNOWN, USAGE_COLUMNS, percent, seconds, stage_table, table, times, usage_cells
from . import add_corpus


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("--verify", action="store_true", help="compare the month's rows with a build from nothing")


def run(options: Namespace, scratch: Path) -> Result:
    export, crossref = scratch / "releases.json.gz", scratch / "crossref.jsonl"
    new = hold_back(options.corpus, export, crossref)
    floor, data_dir = corpus.floor(export), scratch / "refcat"
    first = build(data_dir, "--releases", export)
    second = build(data_dir, "--releases", export, "--crossref", crossref)
    checks = {"the new works gave no edges": second.edges > first.edges}
    if options.verify:
        rows = rows_digest(second.snapshot)
        shutil.rmtree(data_dir)
        fresh = build(data_dir, "--releases", export, "--crossref", crossref)
        checks["the month's rows are not those of a build from nothing"] = rows == rows_digest(fresh.snapshot)

    def cells(built: Build) -> list[object]:
        cpu = built.usage.cpu_seconds
        shares = times(cpu, floor.cpu_seconds), percent(cpu / first.usage.cpu_seconds, 0)
        return [built.records, built.references, built.edges, *usage_cells(built.usage), *shares]

    floor_times = seconds(floor.cpu_seconds), seconds(floor.wall_seconds)
    runs = [
        ["Floor", *UNKNOWN * 3, *floor_times, *UNKNOWN * 3, "1×", UNKNOWN],
        ["First month", *cells(first)],
        [f"With {new:,} new works", *cells(second)],
    ]
    blocks = [
        table(("Run", "Records", "References", "Edges", *USAGE_COLUMNS, "CPU to floor", "Share of CPU time"), runs),
        *("The stages of the first month:", stage_table(first)),
        *("The stages of the second:", stage_table(second)),
    ]
    data = {"input": corpus.shape(export), "floor": floor, "build": first, "second_month": second}
    return Result(blocks, data, unmet(checks))
