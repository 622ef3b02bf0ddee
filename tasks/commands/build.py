"""`refcat build`: run the DAG, and say what came of it."""

import contextlib
from pathlib import Path
from typing import Any

import luigi

from refcat.report.summary import summary_lines
from refcat.snapshot.layout import CURRENT

from ..launch import add_settings, given_settings, launch
from ..publish import Build, Monthly


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "build",
        help="build the graph and publish it as a snapshot",
        description="Build the graph and publish it as a snapshot. P is a file, a folder, a glob or a URL, "
        "plain, gzip or zstd, and can be repeated. Every setting can also stand in luigi.cfg.",
    )
    add_settings(parser)
    parser.set_defaults(command=lambda options: build(Build, **given_settings(options)))


def build(kind: type[Build | Monthly] = Build, **parameters: Any) -> None:
    before = None
    with contextlib.suppress(ValueError, luigi.parameter.ParameterException):  # `launch` explains these
        trial = Build(**parameters)
        if trial.obstacle:
            raise trial.obstacle
        before = (trial.this_run.data_dir / CURRENT).resolve()
    data_dir = Path(launch(kind, **parameters).data_dir).expanduser()
    if (data_dir / CURRENT).resolve() == before:
        print("Nothing has changed, so there is no new snapshot.")
    print_summary(data_dir)


def print_summary(data_dir: Path) -> None:
    """Say what the current snapshot holds, and where its files are."""
    print(*summary_lines(data_dir.expanduser()), sep="\n")
