"""`refcat build` and `refcat monthly`: run the DAG, and print a summary of the result."""

import argparse
import contextlib
import logging
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from refcat.engine.run_status import read_runs, record_failure_to_start
from refcat.errors import RefcatError, SettingError, UsageError
from refcat.fetch.redact import redact
from refcat.publish.exports.registry import OPTIONAL_EXPORTS
from refcat.publish.report.summary import summary_lines
from refcat.query.terminal import printable
from refcat.snapshot.layout import CURRENT

from ..publish import Build, Monthly
from ..runtime.parameters import check_month, check_settings
from ..runtime.session import error_text
from .dry_run import plan
from .launch import TaskFailed, launch
from .options import add_settings, data_dir, given_settings

log = logging.getLogger("refcat")

_STALLED_AFTER = timedelta(hours=24)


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
    text = "for a daily cron job: do nothing if the month's run has succeeded, or if another run is still working"
    parser.add_argument("--if-due", action="store_true", help=text)
    _add_options(parser)
    parser.set_defaults(command=monthly)


def monthly(options: argparse.Namespace) -> int:
    try:
        check_month(options.month)
    except SettingError as error:
        raise UsageError(str(error)) from None
    month, given = options.month or f"{datetime.now(UTC):%Y-%m}", given_settings(options)
    if options.if_due and (reason := _why_not_due(_data_dir(given), month)):
        log.info("Nothing to do: %s", reason)
        return 0
    return build(Monthly, options.dry_run, month=month, **given)


def _why_not_due(folder: Path, month: str) -> str:
    runs = read_runs(folder)
    if running := runs.running:
        name, latest = f"process {running.process} on {running.host}", running.progressed or running.started
        if datetime.now(UTC) - datetime.fromisoformat(latest) > _STALLED_AFTER:
            raise RefcatError(f"the run in {name} has made no progress since {latest}: stop it, and run again")
        return f"the run that started at {running.started} is still working, in {name}"
    return f"the graph of {month} is published" if runs.finished_month == month and (folder / CURRENT).exists() else ""


def _data_dir(typed: dict[str, Any]) -> Path:
    """Found without making a task, which any other wrong setting would prevent."""
    return data_dir(argparse.Namespace(data_dir=typed.get("data_dir")))


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="say which stages would run and why, estimate the download, disk and time, and do nothing",
    )
    add_settings(parser, exports=", ".join(OPTIONAL_EXPORTS))


def build(kind: type[Build | Monthly] = Build, dry_run: bool = False, **typed: Any) -> int:
    try:
        return _build(kind, dry_run, typed)
    except RefcatError as error:
        is_mistyped = isinstance(error, SettingError) and error.setting in typed
        if not (dry_run or is_mistyped or isinstance(error, TaskFailed)):  # A task records its own failure.
            with contextlib.suppress(RefcatError):
                record_failure_to_start(_data_dir(typed), kind.__name__, error_text(error))
        raise


def _build(kind: type[Build | Monthly], dry_run: bool, typed: dict[str, Any]) -> int:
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
