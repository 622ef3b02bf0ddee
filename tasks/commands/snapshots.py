"""`refcat snapshots`: what a data directory has published."""

import argparse
import contextlib
import os
from pathlib import Path
from typing import Any

from refcat.errors import RefcatError
from refcat.query.terminal import table_lines
from refcat.snapshot.history import read_history
from refcat.snapshot.layout import CURRENT
from refcat.snapshot.manifest import Snapshot, find_snapshot

from .options import add_data_dir, data_dir


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("snapshots", help="list the snapshots")
    add_data_dir(parser)
    parser.set_defaults(command=list_snapshots)


def named_snapshot(options: argparse.Namespace, name: str) -> Snapshot:
    """A snapshot that is named by its path needs no data directory."""
    with contextlib.suppress(RefcatError):
        options.data_dir = data_dir(options)
    if not options.data_dir and os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112 - these never raise
        return find_snapshot(None, name)
    return find_snapshot(built_directory(options), name)


def list_snapshots(options: argparse.Namespace) -> None:
    folder = built_directory(options)
    history, current = read_history(folder), Path(os.path.realpath(folder / CURRENT))
    yours = {snapshot.path: snapshot for snapshot in history.others if snapshot not in history.own}
    rows = [_describe(snapshot, current, "") for snapshot in history.own]
    rows += [_describe(snapshot, current, "yours: --keep leaves it") for snapshot in yours.values()]
    rows += [(path.name, "", "", str(error)) for path, error in history.damaged.items()]
    print(*table_lines(("Snapshot", "Edges", "Size", ""), rows), sep="\n")


def built_directory(options: argparse.Namespace) -> Path:
    folder = data_dir(options)
    if not folder.is_dir():
        raise RefcatError(f"{folder}: no such data directory")
    return folder


def _describe(snapshot: Snapshot, current: Path, remark: str) -> tuple[str, ...]:
    size = f"{sum(entry.bytes for entry in snapshot.files) / 1e6:,.1f} MB"
    return snapshot.name, f"{snapshot.counts['edges']:,}", size, CURRENT if snapshot.path == current else remark
