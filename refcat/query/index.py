"""The user's cache of snapshot indexes: the tables that matching searches, made once from a snapshot's own files."""

import contextlib
import fcntl
import logging
import os
import re
import shutil
import time
from pathlib import Path
from typing import Any

from refcat.candidates.keys import KEYS
from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint, installation
from refcat.engine.pool import Progress
from refcat.engine.progress import byte_size, duration
from refcat.engine.storage import Part, Product, total_rows
from refcat.errors import MachineError
from refcat.matching.matcher import Matcher
from refcat.query.reader import SnapshotReader
from refcat.query.status import folder_bytes
from refcat.snapshot.layout import WORKS
from refcat.snapshot.manifest import Snapshot, damage_error, file_fault
from refcat.snapshot.records import catalog_folders
from refcat.web.captures import CAPTURES

log = logging.getLogger("refcat")

CACHE_VARIABLE = "REFCAT_CACHE_DIR"
UNUSED_DAYS = 30

_FOLDER = re.compile("index-[0-9a-f]{24}")
_STAGES = ("papers", "books", "captures")
_MARKER = f"{0:024}.json"
_LOCK = "lock"  # its modification time is that of the index's last use
_PEAK_BYTES_PER_RECORD = 1500  # two thirds of that stay
_REPORT_SECONDS = 10


def open_index(reader: SnapshotReader) -> tuple[Matcher, Matcher | None, list[Part]]:
    """The matchers for papers and books, and the captures of web pages. The first call for a snapshot builds them."""
    snapshot, settings = reader.snapshot, _matching_settings(reader.snapshot)
    files = [entry.sha256 for entry in snapshot.files if entry.folder]
    folder = cache_dir() / f"index-{fingerprint(files, settings, installation())}"
    try:
        papers, books, captures = _load(folder) or _build_once(folder, snapshot, settings)
        with contextlib.suppress(OSError):
            (folder / _LOCK).touch()
    except OSError as error:
        raise MachineError(
            f"can't write the index of {snapshot.name} to {folder}: {error.strerror}. "
            f"Set {CACHE_VARIABLE} to another folder"
        ) from None
    reader.verify_once(WORKS, folder)
    matchers = [Matcher(tables, tables, settings["keys"], settings["max_candidates"]) for tables in (papers, books)]
    return matchers[0], matchers[1] if books.all_parts() else None, captures[CAPTURES]


def cache_dir() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(os.environ.get(CACHE_VARIABLE) or f"{user_cache}/refcat")).resolve()  # noqa: PTH111


def plugin_keys(snapshot: Snapshot) -> set[str]:
    """The search keys of the snapshot's build that are the builder's own code."""
    return set(snapshot.settings["keys"]) - {"all", *(key.name for key in KEYS)}


def _matching_settings(snapshot: Snapshot) -> dict[str, Any]:
    """Those of the snapshot's build, without its own keys: a downloaded manifest must not choose code to import."""
    if plugins := plugin_keys(snapshot):
        log.warning("The snapshot was built with search keys that its index does without: %s", ascii(sorted(plugins)))
    return snapshot.settings | {"keys": tuple(name for name in snapshot.settings["keys"] if name not in plugins)}


def _load(folder: Path) -> list[Product] | None:
    products = [cache.confirm(folder / stage / _MARKER, folder) for stage in _STAGES]
    return list(filter(None, products)) if all(products) else None


def _build_once(folder: Path, snapshot: Snapshot, settings: dict[str, Any]) -> list[Product]:
    """The kernel releases the lock of a killed process, and the next one reuses the partitions that were finished."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _LOCK).open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            log.warning("Waiting for another process that is building the index in %s", folder)
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.utime(lock.fileno())
        return _load(folder) or _build(folder, snapshot, settings)


def _build(folder: Path, snapshot: Snapshot, settings: dict[str, Any]) -> list[Product]:
    from refcat.query.indexing import index_snapshot  # late, since it loads much of a build's code

    files = [entry for name in catalog_folders(snapshot.format_version) for entry in snapshot.entries(name)]
    records, began = total_rows(files), time.monotonic()
    _remove_unused(folder.parent)
    if (needed := records * _PEAK_BYTES_PER_RECORD) > shutil.disk_usage(folder).free + folder_bytes(folder):
        raise MachineError(
            f"the index of {snapshot.name} needs about {byte_size(needed)}, which is not free in {folder.parent}. "
            f"Set {CACHE_VARIABLE} to a folder on a larger disk"
        )
    log.warning(f"Indexing the {records:,} records of {snapshot.name} in %s. This is done once.", folder)
    for entry in files:  # The index is named after these checksums, so it would outlive the repair of a damaged copy.
        if fault := file_fault(snapshot.path, entry.path, entry.bytes, entry.sha256):
            raise damage_error(snapshot.path, fault)
    index_snapshot(snapshot, settings, [folder / stage / _MARKER for stage in _STAGES], progress_log("Indexing"))
    took = duration(time.monotonic() - began)
    log.warning(f"The index took {took} and has {byte_size(folder_bytes(folder))}. It can be deleted at any time.")
    if not (products := _load(folder)):
        raise MachineError(f"the index in {folder} was deleted while it was being built: run again")
    return products


def progress_log(title: str) -> Progress:
    last = time.monotonic()

    def report(step: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _REPORT_SECONDS:
            log.warning(f"{title}: {step}: {done:,} of {total:,}")
            last = time.monotonic()

    return report


def _remove_unused(indexes: Path) -> None:
    for lock in indexes.glob(f"index-*/{_LOCK}"):
        with contextlib.suppress(OSError), lock.open("ab") as held:
            if _FOLDER.fullmatch(lock.parent.name) and lock.stat().st_mtime < time.time() - UNUSED_DAYS * 86_400:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(lock.parent)
