"""Whether a snapshot's files are what its manifest says."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from refcat.snapshot.layout import BIBLIOREF, EDGES, MANIFEST
from refcat.snapshot.manifest import Entry, Snapshot


def seems_whole(snapshot: Snapshot, entries: Iterable[Entry] | None = None) -> bool:
    """A quick look. Files are published with the snapshot's own date, so only one with another date is read."""
    wanted = snapshot.files if entries is None else entries
    return not any(_fault(snapshot, entry, trust_date=True) for entry in wanted)


def faults(snapshot: Snapshot) -> list[str]:
    """All that is wrong with a snapshot, after reading every byte of it."""
    with ThreadPoolExecutor(4) as threads:
        damaged = list(threads.map(lambda entry: _fault(snapshot, entry, trust_date=False), snapshot.files))
    return [*filter(None, damaged), *_strangers(snapshot), *_miscounts(snapshot)]


def _fault(snapshot: Snapshot, entry: Entry, trust_date: bool) -> str | None:
    path = snapshot.path / entry.path
    try:
        stat = path.stat()
        if stat.st_size != entry.bytes:
            return f"{entry.path} has {stat.st_size:,} bytes, not {entry.bytes:,}"
        if trust_date and stat.st_mtime == snapshot.created.timestamp():
            return None
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return f"{entry.path} is missing"
    except OSError as error:
        return f"{entry.path} can't be read: {error.strerror}"
    return None if digest == entry.sha256 else f"{entry.path} has changed: its SHA-256 is not the manifest's"


def _strangers(snapshot: Snapshot) -> Iterator[str]:
    """Files that a reader of `folder/*` would take for part of the graph."""
    listed = {snapshot.path / entry.path for entry in snapshot.files}
    for folder in sorted({entry.folder for entry in snapshot.files} - {""}):
        for path in sorted((snapshot.path / folder).glob("[!.]*")):
            if path not in listed:
                yield f"{folder}/{path.name} is not in the manifest"


def _miscounts(snapshot: Snapshot) -> Iterator[str]:
    for folder, count in ((BIBLIOREF, "rows"), (EDGES, "edges")):
        listed = sum(entry.rows for entry in snapshot.entries(folder))
        if listed != snapshot.counts[count]:
            yield f"{MANIFEST} counts {snapshot.counts[count]:,} {count}, but its files in {folder}/ have {listed:,}"
