"""`refcat diff`: what changed between two snapshots, and why."""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path
from typing import Any

from refcat.engine.pool import LocalPool
from refcat.engine.runner import Runner
from refcat.errors import RefcatError
from refcat.publish.changes.compare import compare_snapshots
from refcat.query.diff import LISTS, diff_lines, json_lines
from refcat.settings import Settings
from refcat.snapshot.layout import CURRENT
from refcat.snapshot.manifest import Snapshot, read_snapshot

from .options import add_settings, given_settings
from .snapshots import named_snapshot


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("diff", help="what changed between two snapshots, and why")
    parser.add_argument("old", nargs="?", help="a name or a path (default: the one before the new)")
    parser.add_argument("new", nargs="?", default=CURRENT, help="a name or a path (default: the current one)")
    parser.add_argument("--json", action="store_true", help="print every added and removed edge as a JSON line")
    parser.add_argument(
        "--list", choices=LISTS, help="print the changed edges, regrouped works or newly archived pages as JSON lines"
    )
    add_settings(parser, "data_dir", "processes", "memory")
    parser.set_defaults(command=diff)


def diff(options: argparse.Namespace) -> None:
    new = named_snapshot(options, options.new)
    old = named_snapshot(options, options.old) if options.old else _before(new)
    given: dict[str, Any] = dict(given_settings(options), data_dir=str(new.path))
    settings = Settings(**given)
    settings.check()
    workers, partition_rows = settings.plan()
    with tempfile.TemporaryDirectory(prefix="refcat-diff-") as scratch, contextlib.closing(LocalPool(workers)) as pool:
        run = Runner(Path(scratch, "diff"), pool, partition_rows, lambda *progress: None)
        changes = compare_snapshots(run, old, new)
        if options.json or options.list:
            sys.stdout.writelines(json_lines(changes, options.list or "edges"))
        else:
            print(*diff_lines(old, new, changes), sep="\n")


def _before(snapshot: Snapshot) -> Snapshot:
    if not snapshot.previous:
        raise RefcatError(f"{snapshot.name} is the first snapshot: name another to compare it with")
    if not (path := snapshot.path.with_name(snapshot.previous)).is_dir():
        raise RefcatError(
            f"{snapshot.previous}, the snapshot before {snapshot.name}, is not here: "
            f"name another, or read added/ and removed/ in {snapshot.path}"
        )
    return read_snapshot(path)
