"""Whether a snapshot's files are what its manifest says."""

import contextlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from refcat.snapshot.damage import damage_error, file_fault
from refcat.snapshot.layout import BIBLIOREF, EDGES, MANIFEST
from refcat.snapshot.manifest import Entry, Snapshot


def is_whole(snapshot: Snapshot, entries: Iterable[Entry] | None = None) -> bool:
    """Reads every byte of the files, since damage need not show in a size or a date."""
    return not _damage(snapshot, snapshot.files if entries is None else entries) and not any(_miscounts(snapshot))


def faults(snapshot: Snapshot) -> list[str]:
    """All that is wrong with a snapshot, after reading every byte of it."""
    return [*_damage(snapshot, snapshot.files), *_strangers(snapshot), *_miscounts(snapshot)]


@contextlib.contextmanager
def naming_damage(snapshot: Snapshot) -> Iterator[None]:
    """For code that reads a snapshot: if it fails because a file is damaged, the error says which, and what to do."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        if not isinstance(error, BrokenPipeError) and (found := _damage(snapshot, snapshot.files)):
            raise damage_error(snapshot.path, found[0]) from None
        raise


def _damage(snapshot: Snapshot, entries: Iterable[Entry]) -> list[str]:
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda entry: file_fault(snapshot.path, entry.path, entry.bytes, entry.sha256), entries)
        return list(filter(None, found))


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
