"""`refcat snapshots`, `refcat check` and `refcat delete`: list, verify and delete snapshots."""

import argparse
import contextlib
import os
import sys
from pathlib import Path
from typing import Any

from refcat.engine import lock
from refcat.errors import RefcatError, UsageError
from refcat.query.terminal import printable, table_lines
from refcat.snapshot.history import read_history
from refcat.snapshot.layout import CURRENT, is_snapshot
from refcat.snapshot.manifest import Snapshot, find_snapshot

from .options import add_data_dir, built_directory, data_dir


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("snapshots", help="list the snapshots")
    add_data_dir(parser)
    parser.set_defaults(command=list_snapshots)

    parser = commands.add_parser("check", help="verify a snapshot's files against its manifest")
    parser.add_argument("snapshot", nargs="?", default=CURRENT, help="a name or a path (default: the current one)")
    add_data_dir(parser)
    parser.set_defaults(command=check)

    parser = commands.add_parser("delete", help="delete snapshots, but never the current one")
    parser.add_argument("names", nargs="*", metavar="SNAPSHOT", help="a name that `refcat snapshots` lists")
    parser.add_argument("--keep", type=int, metavar="N", help="instead of names: delete all but the newest N")
    add_data_dir(parser, "the data directory that has the snapshots")
    parser.set_defaults(command=delete)


def named_snapshot(options: argparse.Namespace, name: str) -> Snapshot:
    """A snapshot that is named by its path needs no data directory."""
    with contextlib.suppress(RefcatError):
        options.data_dir = data_dir(options)
    if not options.data_dir and os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112 - these never raise
        return find_snapshot(None, name)
    return find_snapshot(built_directory(options), name)


def list_snapshots(options: argparse.Namespace) -> None:
    folder = built_directory(options)
    if is_snapshot(folder):
        print(*table_lines(("Snapshot", "Edges", "Size", ""), [_describe(find_snapshot(folder), folder, "")]), sep="\n")
        return
    history, current = read_history(folder), Path(os.path.realpath(folder / CURRENT))
    yours = {snapshot.path: snapshot for snapshot in history.others if snapshot not in history.own}
    rows = [_describe(snapshot, current, "") for snapshot in history.own]
    rows += [_describe(snapshot, current, "yours: --keep never deletes it") for snapshot in yours.values()]
    rows += [(path.name, "", "", str(error)) for path, error in history.damaged.items()]
    print(*table_lines(("Snapshot", "Edges", "Size", ""), rows), sep="\n")


def _describe(snapshot: Snapshot, current: Path, remark: str) -> tuple[str, ...]:
    size = f"{sum(entry.bytes for entry in snapshot.files) / 1e6:,.1f} MB"
    return snapshot.name, f"{snapshot.counts['edges']:,}", size, CURRENT if snapshot.path == current else remark


def check(options: argparse.Namespace) -> None:
    from refcat.snapshot.verify import faults

    snapshot = named_snapshot(options, options.snapshot)
    if found := faults(snapshot):
        raise RefcatError("\n  ".join([f"{snapshot.path} is damaged:", *map(printable, found)]))
    print(f"{snapshot.name} is whole: {len(snapshot.files):,} files, {snapshot.counts['edges']:,} edges")


def delete(options: argparse.Namespace) -> None:
    from refcat.publish.cleanup import all_but_newest, check_deletable, delete_snapshot

    if bool(options.names) == (options.keep is not None):
        raise UsageError("name the snapshots to delete, or else say how many to keep with --keep")
    folder = built_directory(options)
    if is_snapshot(folder):
        raise UsageError(f"{folder} is a snapshot: give its data directory as --data-dir, and name it")
    with lock.hold(folder):
        if options.names:
            unwanted = [find_snapshot(folder, name) for name in options.names]
        else:
            history = read_history(folder)
            unwanted = all_but_newest(folder, history, options.keep)
            for path, error in history.damaged.items():
                print(f"Left {path.name}, since its list of files can't be read: {error}", file=sys.stderr)
        for snapshot in unwanted:
            check_deletable(folder, snapshot)
        for snapshot in {snapshot.path: snapshot for snapshot in unwanted}.values():
            rest = "" if delete_snapshot(snapshot) else f", except files in {snapshot.path} that refcat did not write"
            print(f"Deleted {snapshot.name}{rest}")
