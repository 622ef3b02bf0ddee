"""`refcat status`: what is running, how the last run ended, how old the graph is, and what the disk holds."""

import argparse
from typing import Any

import orjson

from refcat.query.status import read_status, status_lines

from .options import add_data_dir, built_directory


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "status",
        help="show the running build, the last one, the age of the graph and the disk",
        description="Show the state of a data directory. Exits 1 if the last run failed, was stopped or was killed.",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_data_dir(parser)
    parser.set_defaults(command=status)


def status(options: argparse.Namespace) -> int:
    found = read_status(built_directory(options))
    print(orjson.dumps(found).decode() if options.json else "\n".join(status_lines(found)))
    return 0 if found["ok"] else 1
