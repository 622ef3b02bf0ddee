"""Frees disk space: old intermediate files after every build, and snapshots on request."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from refcat.engine import cache
from refcat.errors import RefcatError
from refcat.snapshot.history import History
from refcat.snapshot.layout import CURRENT, MANIFEST, SNAPSHOTS
from refcat.snapshot.manifest import Snapshot


def prune_work(work_dir: Path, markers: Mapping[str, str]) -> None:
    """Delete the intermediate files that these stages do not need, and all those of any other stage."""
    for folder in work_dir.iterdir():
        if folder.is_dir() and os.access(folder, os.R_OK | os.W_OK):
            cache.remove_scratch(folder)
            cache.prune(folder, {markers.get(folder.name, "")})


def all_but_newest(data_dir: Path, history: History, keep: int) -> list[Snapshot]:
    """The snapshots before the newest `keep`, except the current one and any that the user linked to."""
    older = history.own[: max(len(history.own) - keep, 0)]
    return [old for old in older if old not in history.others and not _is_current(data_dir, old.path)]


def check_deletable(data_dir: Path, snapshot: Snapshot) -> None:
    if snapshot.path.parent != (data_dir / SNAPSHOTS).resolve():
        raise RefcatError(f"{snapshot.path} is not a snapshot of {data_dir}")
    if _is_current(data_dir, snapshot.path):
        raise RefcatError(f"{snapshot.name} is the current snapshot, which is never deleted")


def delete_snapshot(snapshot: Snapshot) -> bool:
    """Delete only the files that the manifest lists, and return whether the folder is gone."""
    for entry in snapshot.files:
        (snapshot.path / entry.path).unlink(missing_ok=True)
    (snapshot.path / MANIFEST).unlink()  # last, so that an interrupted deletion can be repeated
    for folder in sorted({entry.folder for entry in snapshot.files} | {""}, reverse=True):
        with contextlib.suppress(OSError):
            (snapshot.path / folder).rmdir()
    return not snapshot.path.exists()


def _is_current(data_dir: Path, folder: Path) -> bool:
    return os.path.realpath(folder) == os.path.realpath(data_dir / CURRENT)
