"""`refcat monthly`: the build that cron runs."""

import argparse
from typing import Any

from refcat.errors import SettingError, UsageError

from ..publish import Monthly
from ..runtime.parameters import check_month
from .build import add_build_options, build
from .options import given_settings


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("monthly", help="build a month's graph, from the dumps first seen in that month")
    parser.add_argument("--month", default="", metavar="YYYY-MM", help="this month by default")
    add_build_options(parser)
    parser.set_defaults(command=monthly)


def monthly(options: argparse.Namespace) -> int:
    try:
        check_month(options.month)
    except SettingError as error:
        raise UsageError(str(error)) from None
    return build(Monthly, options.dry_run, month=options.month, **given_settings(options))
