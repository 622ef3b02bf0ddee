"""`refcat build`: run the DAG, and say what came of it."""

from pathlib import Path
from typing import Any

from refcat.report.summary import summary_lines
from refcat.snapshot.layout import CURRENT

from ..launch import launch
from ..options import add_settings, given_settings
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
    task = kind(**parameters)
    if obstacle := task.sibling(Build).obstacle:
        raise obstacle
    data_dir = Path(task.data_dir).expanduser()
    before = (data_dir / CURRENT).resolve()
    launch(kind, **parameters, started=task.started)
    if (data_dir / CURRENT).resolve() == before:
        print("Nothing has changed, so there is no new snapshot.")
    print(*summary_lines(data_dir), sep="\n")
