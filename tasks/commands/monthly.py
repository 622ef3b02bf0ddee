"""`refcat monthly`: the build that cron runs."""

from typing import Any

from ..options import add_settings, given_settings
from ..publish import Monthly
from .build import build


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("monthly", help="build a month's graph, from the dumps first seen in that month")
    parser.add_argument("--month", default="", metavar="YYYY-MM", help="this month by default")
    add_settings(parser)
    parser.set_defaults(command=lambda options: build(Monthly, month=options.month, **given_settings(options)))
