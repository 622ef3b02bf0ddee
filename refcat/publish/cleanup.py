"""Frees disk space: old intermediate files after every build, and snapshots on request."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from refcat.engine import cache
from refcat.errors import RefcatError
from refcat.snapshot.layout import CURRENT, MANIFEST, SNAPSHOTS
from refcat.snapshot.manifest import Snapshot, read_snapshot, snapshot_folders


def prune_work(work_dir: Path, markers: Mapping[str, str]) -> None:
    """Keep only what these stages' markers need. A stage that is not among them has left the DAG."""
    for folder in work_dir.iterdir():
        if folder.is_dir():
            cache.remove_scratch(folder)
            cache.prune(folder, {markers.get(folder.name, "")})


def all_but_newest(data_dir: Path, keep: int) -> list[Snapshot]:
    """The snapshots older than the newest `keep`, but never the current one."""
    older = snapshot_folders(data_dir)[::-1][keep:]
    return [read_snapshot(folder) for folder in reversed(older) if not _is_current(data_dir, folder)]


def check_deletable(data_dir: Path, snapshot: Snapshot) -> None:
    if snapshot.path.parent != (data_dir / SNAPSHOTS).resolve():
        raise RefcatError(f"{snapshot.path} is not a snapshot of {data_dir}")
    if _is_current(data_dir, snapshot.path):
        raise RefcatError(f"{snapshot.name} is the current snapshot, which is never deleted")


def delete_snapshot(snapshot: Snapshot) -> bool:
    """Delete the files that the manifest lists, and say whether that was all. Any other file is someone else's."""
    for entry in snapshot.files:
        (snapshot.path / entry.path).unlink(missing_ok=True)
    (snapshot.path / MANIFEST).unlink()  # last, so that an interrupted deletion can be repeated
    for folder in sorted({entry.folder for entry in snapshot.files} | {""}, reverse=True):
        with contextlib.suppress(OSError):
            (snapshot.path / folder).rmdir()
    return not snapshot.path.exists()


def _is_current(data_dir: Path, folder: Path) -> bool:
    return folder.resolve() == (data_dir / CURRENT).resolve()
