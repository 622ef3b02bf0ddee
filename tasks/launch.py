"""Runs a task from the `refcat` command, with the options that `luigi` would take."""

import argparse
import dataclasses
import logging
from typing import Any

import luigi

from refcat.errors import RefcatError
from refcat.settings import Settings, option

from .base import RefcatTask
from .parameters import SECTION

_SCHEDULER_OPTIONS = ("scheduler_url", "scheduler_host", "scheduler_port")


def add_settings(parser: argparse.ArgumentParser, *only: str) -> None:
    for setting in dataclasses.fields(Settings):
        if only and setting.name not in only:
            continue
        # Under `luigi`, --workers is Luigi's own number of tasks at a time.
        names = ["--workers"] * (setting.name == "processes") + [option(setting.name)]
        kind, text = type(setting.default), setting.metadata["help"]
        how: dict[str, Any] = {"metavar": setting.metadata["value"]}
        how = (
            {"action": "store_true"}
            if kind is bool
            else how | ({"action": "append"} if kind is tuple else {"type": kind})
        )
        text += f" (default {setting.default})" if setting.default else ""
        parser.add_argument(*names, dest=setting.name, default=None, help=text.replace("%", "%%"), **how)


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    """The settings on the command line. Luigi takes the others from luigi.cfg."""
    given = {setting.name: getattr(options, setting.name, None) for setting in dataclasses.fields(Settings)}
    return {name: value for name, value in given.items() if value is not None}


def data_dir(options: argparse.Namespace) -> str:
    """The data directory of a command that only reads one."""
    if folder := options.data_dir or luigi.configuration.get_config().get(SECTION, "data_dir", ""):
        return folder
    raise RefcatError("no data directory: name one with --data-dir, or as data_dir in luigi.cfg")


def launch(kind: type[RefcatTask], **parameters: Any) -> Any:
    """Run a task and all that it needs. Returns the task, or raises RefcatError."""
    try:
        task = kind(**parameters)
    except (ValueError, luigi.parameter.ParameterException) as error:
        raise RefcatError(f"a setting in luigi.cfg can't be read: {error}") from None
    config = luigi.configuration.get_config()
    central = any(config.has_option("core", name) for name in _SCHEDULER_OPTIONS)
    logging.getLogger("luigi-interface").setLevel(logging.WARNING)
    try:
        result = luigi.build(
            [task], local_scheduler=not central, detailed_summary=True, log_level="WARNING", no_lock=True, workers=1
        )
    except luigi.RPCError as error:
        raise RefcatError(f"the scheduler that luigi.cfg names does not answer: {error}") from None
    if not result.scheduling_succeeded or not task.complete():
        raise RefcatError(f"{task} failed, and the current snapshot is as it was")
    return task
