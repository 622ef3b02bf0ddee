"""Whether a snapshot's files are what its manifest says."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import orjson

from refcat.snapshot.layout import BIBLIOREF, EDGES, MANIFEST, STATS
from refcat.snapshot.manifest import Entry, Snapshot, counts_of, file_fault

_COUNTED = {"rows": BIBLIOREF, "edges": EDGES}


def is_whole(snapshot: Snapshot, entries: Iterable[Entry] | None = None) -> bool:
    """Whether the files are undamaged. This reads every byte, since damage need not change a size or a date."""
    return not _damage(snapshot, snapshot.files if entries is None else entries) and not any(_miscounts(snapshot))


def faults(snapshot: Snapshot) -> list[str]:
    """All that is wrong with a snapshot, after reading every byte of it."""
    return [*_damage(snapshot, snapshot.files), *_unlisted_files(snapshot), *_miscounts(snapshot)]


def recounted(snapshot: Snapshot) -> Snapshot:
    """The snapshot with its counts taken from its files, since no checksum covers the counts in the manifest."""
    return replace(snapshot, counts=snapshot.counts | _listed_rows(snapshot) | _stated_counts(snapshot))


def _damage(snapshot: Snapshot, entries: Iterable[Entry]) -> list[str]:
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda entry: file_fault(snapshot.path, entry.path, entry.bytes, entry.sha256), entries)
        return list(filter(None, found))


def _unlisted_files(snapshot: Snapshot) -> Iterator[str]:
    """Files that a reader of `folder/*` would take for part of the graph."""
    listed = {snapshot.path / entry.path for entry in snapshot.files}
    for folder in sorted({entry.folder for entry in snapshot.files} - {""}):
        for path in sorted((snapshot.path / folder).glob("[!.]*")):
            if path not in listed:
                yield f"{folder}/{path.name} is not in the manifest"


def _miscounts(snapshot: Snapshot) -> Iterator[str]:
    counts, listed = snapshot.counts, _listed_rows(snapshot)
    for count, folder in _COUNTED.items():
        if listed[count] != counts[count]:
            yield f"{MANIFEST} counts {counts[count]:,} {count}, but its files in {folder}/ have {listed[count]:,}"
    for count, stated in _stated_counts(snapshot).items():
        if count not in listed and stated != counts[count]:
            yield f"{MANIFEST} and {STATS} differ in {count}"


def _listed_rows(snapshot: Snapshot) -> dict[str, int]:
    return {count: sum(entry.rows for entry in snapshot.entries(folder)) for count, folder in _COUNTED.items()}


def _stated_counts(snapshot: Snapshot) -> dict[str, Any]:
    """The counts in stats.json, or none if that file is damaged."""
    entries = [entry for entry in snapshot.files if entry.path == STATS]
    if not entries or _damage(snapshot, entries):
        return {}
    return counts_of(orjson.loads((snapshot.path / STATS).read_bytes()))
