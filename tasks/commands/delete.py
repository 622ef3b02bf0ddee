"""`refcat delete`: remove snapshots."""

import argparse
import sys
from typing import Any

from refcat.engine import lock
from refcat.errors import UsageError
from refcat.publish.cleanup import all_but_newest, check_deletable, delete_snapshot
from refcat.snapshot.history import read_history
from refcat.snapshot.manifest import find_snapshot

from .options import add_data_dir
from .snapshots import built_directory


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("delete", help="delete snapshots, but never the current one")
    parser.add_argument("names", nargs="*", metavar="SNAPSHOT")
    parser.add_argument("--keep", type=int, metavar="N", help="instead of names: delete all but the newest N")
    add_data_dir(parser)
    parser.set_defaults(command=delete)


def delete(options: argparse.Namespace) -> None:
    if bool(options.names) == (options.keep is not None):
        raise UsageError("name the snapshots to delete, or else say how many to keep with --keep")
    folder = built_directory(options)
    with lock.hold(folder):
        if options.names:
            doomed = [find_snapshot(folder, name) for name in options.names]
        else:
            history = read_history(folder)
            doomed = all_but_newest(folder, history, options.keep)
            for path, error in history.damaged.items():
                print(f"Left {path.name}, since there is no telling which files are its own: {error}", file=sys.stderr)
        for snapshot in doomed:
            check_deletable(folder, snapshot)
        for snapshot in {snapshot.path: snapshot for snapshot in doomed}.values():
            rest = "" if delete_snapshot(snapshot) else f", but for files in {snapshot.path} that refcat did not write"
            print(f"Deleted {snapshot.name}{rest}")
