"""Which folders in snapshots/ this data directory published, and in what order.

Folders get renamed or copied in, and clocks get set back, so the manifests' series and numbers decide.
"""

import os
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from refcat.errors import RefcatError
from refcat.snapshot.layout import CURRENT, MANIFEST, SNAPSHOTS, has_snapshot_files
from refcat.snapshot.manifest import Snapshot, read_snapshot


@dataclass(frozen=True)
class History:
    own: list[Snapshot]  # oldest first
    others: list[Snapshot]  # that the user copied here, renamed or linked to
    damaged: dict[Path, RefcatError]
    series: str

    def next_in_series(self) -> dict[str, Any]:
        """For the manifest of the next snapshot."""
        number = max((snapshot.number for snapshot in self.own), default=0) + 1
        return {"id": self.series or os.urandom(8).hex(), "number": number}


def read_history(data_dir: Path) -> History:
    found: list[Snapshot] = []
    linked: list[Snapshot] = []
    damaged = {}
    for manifest in sorted((data_dir / SNAPSHOTS).glob(f"[!.]*/{MANIFEST}")):
        try:
            snapshot = read_snapshot(manifest.parent)
        except RefcatError as error:
            if has_snapshot_files(manifest.parent):
                damaged[manifest.parent] = error
        else:
            (linked if manifest.parent.is_symlink() else found).append(snapshot)
    unrenamed = [snapshot for snapshot in found if snapshot.name == snapshot.published_as]
    current = Path(os.path.realpath(data_dir / CURRENT))
    series = _series(unrenamed, current)
    chain = _chain(found, current, series)
    own = [each for each in unrenamed if (each.series == series if each.series else each.name in chain)]
    times = _times_in_order(own)
    own.sort(key=lambda snapshot: (snapshot.number, times[snapshot.name]))
    return History(own, [snapshot for snapshot in found if snapshot not in own] + linked, damaged, series)


def _series(snapshots: list[Snapshot], current: Path) -> str:
    """The series of the current snapshot, or else the most common series."""
    named = [snapshot.series for snapshot in snapshots if snapshot.series and snapshot.path == current]
    counts = Counter(named or (snapshot.series for snapshot in reversed(snapshots) if snapshot.series))
    return max(counts, key=counts.__getitem__, default="")


def _chain(snapshots: list[Snapshot], current: Path, series: str) -> set[str]:
    """The names of the snapshots that preceded `current`. Format 1 has no series, so follow `previous`."""
    previous = {snapshot.published_as: snapshot.previous for snapshot in snapshots}

    def back_from(name: str | None) -> set[str]:
        names = set()
        while name and name not in names:
            names.add(name)
            name = previous.get(name)
        return names

    known = [each for each in snapshots if each.path == current or (series and each.series == series)]
    if known:
        return set().union(*(back_from(snapshot.published_as) for snapshot in known))
    return max(map(back_from, reversed(previous)), key=len, default=set())  # without `current`, take the longest chain


def _times_in_order(snapshots: list[Snapshot]) -> dict[str, datetime]:
    """Format 1 has no numbers. If the clock was set back, a snapshot is still later than the one that it replaced."""
    times = {snapshot.name: snapshot.created for snapshot in snapshots}
    for _ in snapshots:
        for snapshot in snapshots:
            if snapshot.previous in times:
                times[snapshot.name] = max(times[snapshot.name], times[snapshot.previous] + timedelta(microseconds=1))
    return times
