"""`refcat build` and `refcat monthly`: run the DAG, and print a summary of the result."""

import argparse
import os
from pathlib import Path
from typing import Any

from refcat.errors import RefcatError, SettingError, UsageError
from refcat.fetch.redact import redact
from refcat.publish.exports.registry import OPTIONAL_EXPORTS
from refcat.publish.report.summary import summary_lines
from refcat.query.terminal import printable
from refcat.snapshot.layout import CURRENT

from ..publish import Build, Monthly
from ..runtime.parameters import check_month, check_settings
from .dry_run import plan
from .launch import TaskFailed, launch
from .options import add_settings, given_settings


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "build",
        help="build the graph and publish it as a snapshot",
        description="Build the graph and publish it as a snapshot. P is a file, a folder, a glob or a URL, "
        "plain or compressed, and can be repeated. Every setting can also be given in luigi.cfg.",
    )
    _add_options(parser)
    parser.set_defaults(command=lambda options: build(Build, options.dry_run, **given_settings(options)))

    parser = commands.add_parser("monthly", help="build a month's graph, from the dumps first seen in that month")
    parser.add_argument("--month", default="", metavar="YYYY-MM", help="this month by default")
    _add_options(parser)
    parser.set_defaults(command=monthly)


def monthly(options: argparse.Namespace) -> int:
    try:
        check_month(options.month)
    except SettingError as error:
        raise UsageError(str(error)) from None
    return build(Monthly, options.dry_run, month=options.month, **given_settings(options))


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="say which stages would run and why, estimate the download, disk and time, and do nothing",
    )
    add_settings(parser, exports=", ".join(OPTIONAL_EXPORTS))


def build(kind: type[Build | Monthly] = Build, dry_run: bool = False, **typed: Any) -> int:
    task = kind(**typed)
    try:
        check_settings(task.settings)
    except RefcatError as error:
        if isinstance(error, SettingError) and error.setting in typed:
            raise  # The run itself reports any other error, so that it also appears on the scheduler's page.
    if dry_run:
        _say_what_would_run(task.sibling(Build))
        return 0
    current = Path(os.path.expanduser(task.data_dir), CURRENT)  # noqa: PTH111 - Path's own raises for an unknown user
    before = os.path.realpath(current)
    try:
        launch(kind, **typed)
    except TaskFailed as failure:
        if isinstance(failure.task, Build) and failure.is_explained:  # The log's last line has the error.
            return 1
        raise
    if os.path.realpath(current) == before:
        print("Nothing has changed, so there is no new snapshot.")
    print(*summary_lines(current.parent, task.settings.export), sep="\n")
    return 0


def _say_what_would_run(task: Build) -> None:
    due, total, budget = plan(task)
    for stage, reasons in due.items():
        print(f"{stage}: {printable(redact(reasons))}")
    print(f"\n{len(due)} of {total} stages would run." if due else "Nothing has changed, so no stage would run.")
    if budget:
        print("", *map(printable, budget), sep="\n")
