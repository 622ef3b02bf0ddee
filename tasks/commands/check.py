"""`refcat check`: verify a snapshot against its manifest."""

import argparse
from typing import Any

from refcat.errors import RefcatError
from refcat.query.terminal import printable
from refcat.snapshot.layout import CURRENT
from refcat.snapshot.verify import faults

from .options import add_data_dir
from .snapshots import named_snapshot


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("check", help="verify a snapshot's files against its manifest")
    parser.add_argument("snapshot", nargs="?", default=CURRENT, help="a name or a path (default: the current one)")
    add_data_dir(parser)
    parser.set_defaults(command=check)


def check(options: argparse.Namespace) -> None:
    snapshot = named_snapshot(options, options.snapshot)
    if found := faults(snapshot):
        raise RefcatError("\n  ".join([f"{snapshot.path} is damaged:", *map(printable, found)]))
    print(f"{snapshot.name} is whole: {len(snapshot.files):,} files, {snapshot.counts['edges']:,} edges")
