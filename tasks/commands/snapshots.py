"""`refcat snapshots` and `refcat delete`: what a data directory has published."""

import argparse
import contextlib
import os
from pathlib import Path
from typing import Any

from refcat.engine import lock
from refcat.errors import RefcatError
from refcat.publish.cleanup import all_but_newest, check_deletable, delete_snapshot
from refcat.snapshot.layout import CURRENT
from refcat.snapshot.manifest import Snapshot, find_snapshot, read_snapshot, snapshot_folders
from refcat.terminal import table_lines

from ..options import add_data_dir, data_dir


def add_parser(commands: Any) -> None:
    listing = commands.add_parser("snapshots", help="list the snapshots")
    add_data_dir(listing)
    listing.set_defaults(command=list_snapshots)

    deleting = commands.add_parser("delete", help="delete snapshots, but never the current one")
    deleting.add_argument("names", nargs="*", metavar="SNAPSHOT")
    deleting.add_argument("--keep", type=int, metavar="N", help="instead of names: delete all but the newest N")
    add_data_dir(deleting)
    deleting.set_defaults(command=delete)


def named_snapshot(options: argparse.Namespace, name: str) -> Snapshot:
    """A snapshot that is named by its path needs no data directory."""
    with contextlib.suppress(RefcatError):
        options.data_dir = data_dir(options)
    if not options.data_dir and os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112 - these never raise
        return find_snapshot(None, name)
    return find_snapshot(_built_directory(options), name)


def list_snapshots(options: argparse.Namespace) -> None:
    folder = _built_directory(options)
    rows = [_describe(path, (folder / CURRENT).resolve()) for path in snapshot_folders(folder)]
    print(*table_lines(("Snapshot", "Edges", "Size", ""), rows), sep="\n")


def delete(options: argparse.Namespace) -> None:
    if bool(options.names) == (options.keep is not None) or (options.keep or 0) < 0:
        raise RefcatError("name the snapshots to delete, or else say how many to keep with --keep")
    folder = _built_directory(options)
    lock.hold(folder.resolve())
    doomed = [find_snapshot(folder, name) for name in options.names] or all_but_newest(folder, options.keep)
    for snapshot in doomed:
        check_deletable(folder, snapshot)
    for snapshot in {snapshot.path: snapshot for snapshot in doomed}.values():
        rest = "" if delete_snapshot(snapshot) else f", but for files in {snapshot.path} that refcat did not write"
        print(f"Deleted {snapshot.name}{rest}")


def _built_directory(options: argparse.Namespace) -> Path:
    folder = data_dir(options)
    if not folder.is_dir():
        raise RefcatError(f"{folder}: no such data directory")
    return folder


def _describe(path: Path, current: Path) -> tuple[str, ...]:
    try:
        snapshot = read_snapshot(path)
    except RefcatError as error:
        return path.name, "", "", str(error)
    size = f"{sum(entry.bytes for entry in snapshot.files) / 1e6:,.1f} MB"
    return snapshot.name, f"{snapshot.counts['edges']:,}", size, CURRENT if snapshot.path == current else ""
