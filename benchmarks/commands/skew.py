"""Build inputs in which one work, title or DOI dominates, and check every row."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

import polars as pl

from ..build import build
from ..generator import skewed
from ..result import Result, unmet
from ..tables import USAGE_COLUMNS, table, usage_cells
from . import positive


def add_arguments(parser: ArgumentParser) -> None:
    text = "references of one work, and records of one title; ten times as many cite one work (default 100000)"
    parser.add_argument("--size", type=positive, default=100_000, metavar="N", help=text)


def run(options: Namespace, scratch: Path) -> Result:
    rows, data, checks = [], {}, {}
    for name, releases in skewed.cases(options.size).items():
        expected = skewed.write(releases, scratch / "releases.json.gz")
        built = build(scratch / "refcat", "--releases", scratch / "releases.json.gz")
        found = _rows(built.snapshot)
        shutil.rmtree(scratch / "refcat")
        lacking, wrong = (
            rows.join(others, rows.columns, "anti", nulls_equal=True).height
            for rows, others in ((expected, found), (found, expected))
        )
        checks[f"{name}: {built.records:,} different publications made {built.works:,} works"] = (
            built.works == built.records
        )
        rows.append([name, built.references, built.edges, lacking, *usage_cells(built.usage)])
        data[name] = {"build": built, "lacking": lacking, "wrong": wrong}
        complaint = (
            f"{name}: of {expected.height:,} rows {lacking:,} are lacking; of {found.height:,} {wrong:,} are wrong"
        )
        checks[complaint] = not lacking and not wrong and found.height == expected.height
    columns = ("Input", "References", "Edges", "Rows not as expected", *USAGE_COLUMNS)
    return Result([table(columns, rows)], data, unmet(checks))


def _rows(snapshot: Path) -> pl.DataFrame:
    return pl.concat(pl.read_ndjson(path, schema=skewed.ROW) for path in (snapshot / "biblioref").iterdir())
