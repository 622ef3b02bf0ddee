"""The floor, a baseline in the original's style, and a default build, whole and by stage."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path

from .. import baseline, corpus
from ..build import build
from ..meter import Usage, measure
from ..result import Result
from ..tables import UNKNOWN, USAGE_COLUMNS, seconds, size, stage_table, table, times, usage_cells
from . import add_corpus


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)


def run(options: Namespace, scratch: Path) -> Result:
    shape, floor = corpus.shape(options.corpus), corpus.floor(options.corpus)
    original, links = _baseline(options.corpus, scratch / "baseline")
    built = build(scratch / "refcat", "--releases", options.corpus)

    def cells(usage: Usage) -> list[str]:
        ratios = times(usage.cpu_seconds, floor.cpu_seconds), times(usage.wall_seconds, floor.wall_seconds)
        return [*usage_cells(usage), *ratios]

    floor_times = seconds(floor.cpu_seconds), seconds(floor.wall_seconds)
    rows: list[list[object]] = [
        ["Floor: gunzip and `orjson.loads`", *floor_times, *UNKNOWN * 3, "1×", "1×", UNKNOWN],
        ["Baseline: TSV, GNU sort, merge join", *cells(original), links.total()],
        ["`refcat build`", *cells(built.usage), built.edges],
    ]
    steps = ", ".join(f"{count:,} by {step}" for step, count in built.links_by_step.items() if count)
    blocks = [
        f"{built.records:,} records and {built.references:,} references: {size(shape.text_bytes)} of JSON, "
        f"{size(shape.gzip_bytes)} in gzip. Passes for the floor's median: {floor.passes}.",
        table(("Run", *USAGE_COLUMNS, "CPU to floor", "Wall to floor", "Links"), rows),
        f"The baseline links {links['doi']:,} by DOI and {links['title']:,} by title, and writes only the links. "
        f"refcat links {steps}, at {built.references / built.usage.wall_seconds:,.0f} references a second. "
        f"Measuring it took a further {seconds(built.usage.meter_cpu_seconds)} of CPU time.",
        stage_table(built),
    ]
    return Result(
        blocks, {"input": shape, "floor": floor, "baseline": original, "baseline_links": links, "build": built}
    )


def _baseline(releases: Path, folder: Path) -> tuple[Usage, Counter[str]]:
    usage = measure([sys.executable, "-P", baseline.__file__, releases, folder], folder)
    with (folder / "links.tsv").open(encoding="utf-8") as lines:
        return replace(usage, timeline=[]), Counter(line.split()[-1] for line in lines)
