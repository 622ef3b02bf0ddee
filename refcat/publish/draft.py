"""Writes a snapshot in a hidden folder, and then makes it current atomically."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from isal import isal_zlib

from refcat.engine.atomic import UNFINISHED
from refcat.engine.pool import Progress
from refcat.engine.storage import Part
from refcat.errors import RefcatError
from refcat.snapshot.layout import CURRENT, SNAPSHOTS
from refcat.snapshot.manifest import Entry

_NEXT = ".refcat.next"  # a link to the unfinished snapshot, which is renamed to `current` at the end
_COPIES_AT_ONCE = 4


class Draft:
    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir
        self._choose_name()
        self.folder = _hidden(data_dir / SNAPSHOTS / self.name)
        (data_dir / _NEXT).symlink_to(Path(SNAPSHOTS, self.name))
        _sync(data_dir)
        self.folder.mkdir(parents=True)
        self.files: list[Entry] = []

    def _choose_name(self) -> None:
        while True:
            self.created = datetime.now(UTC).replace(microsecond=0)
            self.name = f"{self.created:%Y-%m-%dT%H%M%SZ}"
            if not os.path.lexists(self.data_dir / SNAPSHOTS / self.name):
                return
            time.sleep(0.1)

    def copy(self, folders: Mapping[str, Sequence[Part]], progress: Progress) -> None:
        """Copy parts from the cache. A hard link would let damage there reach the snapshot."""
        copies = list(files_of(folders))
        with ThreadPoolExecutor(_COPIES_AT_ONCE) as threads:
            for entry in threads.map(lambda copy: self._copy(*copy), copies):
                self.files.append(entry)
                progress("copy the snapshot, files done", len(self.files), len(copies))

    def write(self, path: str, data: bytes) -> None:
        self.files.append(Entry(path, len(data), self._save(path, [data])))

    def publish(self) -> Path:
        """Make the draft current. After a crash, `current` is the old snapshot or the new, and `clear_leftovers`
        removes the rest.
        """
        for folder in {self.folder / entry.folder for entry in self.files}:
            _sync(folder)
        published = self.folder.with_name(self.name)
        self.folder.rename(published)
        _sync(published.parent)
        (self.data_dir / _NEXT).replace(self.data_dir / CURRENT)
        _sync(self.data_dir)
        return published

    def _copy(self, path: str, part: Part) -> Entry:
        sha256 = self._save(path, _checked_blocks(part))
        return Entry(path, part.size, sha256, part.rows, (part.start, part.stop), part.weight)

    def _save(self, path: str, blocks: Iterable[bytes]) -> str:
        digest, target = hashlib.sha256(), self.folder / path
        target.parent.mkdir(exist_ok=True)
        with target.open("xb") as file:
            for block in blocks:
                digest.update(block)
                file.write(block)
            file.flush()
            os.utime(target, (self.created.timestamp(),) * 2)
            os.fsync(file.fileno())
        return digest.hexdigest()


def files_of(folders: Mapping[str, Sequence[Part]]) -> Iterator[tuple[str, Part]]:
    """Each part with its path in a snapshot."""
    for folder, parts in folders.items():
        for position, part in enumerate(parts):
            yield f"{folder}/part-{position:05}{''.join(Path(part.path).suffixes)}", part


def clear_leftovers(data_dir: Path) -> None:
    """Remove what a run that failed or was killed had written but not yet made current."""
    link = data_dir / _NEXT
    if link.is_symlink():
        unpublished = data_dir / SNAPSHOTS / link.readlink().name
        if unpublished.is_dir() and os.path.realpath(unpublished) != os.path.realpath(data_dir / CURRENT):
            unpublished.rename(_hidden(unpublished))
        if _hidden(unpublished).exists():
            shutil.rmtree(_hidden(unpublished))
        link.unlink()


def _hidden(snapshot: Path) -> Path:
    return snapshot.with_name(f".{snapshot.name}{UNFINISHED}")


def _checked_blocks(part: Part) -> Iterator[bytes]:
    checksum = 0
    with Path(part.path).open("rb") as file:
        while block := file.read(1 << 20):
            checksum = isal_zlib.crc32(block, checksum)
            yield block
    if checksum != part.crc:
        part.discard()
        raise RefcatError(f"{part.path} was damaged, so nothing was published: run again to rebuild it")


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
