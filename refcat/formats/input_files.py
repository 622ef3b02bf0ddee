"""Input files: how one is identified and named in messages, and how the names of very many are sorted."""

import contextlib
import hashlib
import itertools
import os
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from refcat.errors import MachineError, RefcatError

_NAMES_SORTED_IN_MEMORY = 20_000

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class InputFile:
    path: str
    size: int
    sha256: str
    stamp: Stamp  # as it was when it was hashed
    origin: str = ""  # the URL that it came from
    label: str = ""  # what the user said of it, such as a Wikipedia's language
    count: int = 1  # of files: more in a batch
    in_folder: bool = False  # whether a folder or a glob led to it, so that the user did not name it

    @property
    def name(self) -> str:
        return shown(self.path.rpartition("/")[2])

    @property
    def identity(self) -> list[str]:
        # The name counts, since GROBID files say there which release they are from.
        return [self.name, self.sha256, self.label]

    @property
    def location(self) -> str:
        """Where the user knows it from: its URL, or else its path."""
        return self.origin or shown(self.path)

    def check_unchanged(self) -> None:
        now = stamp_of(self.path)
        # Some network file systems number their inodes anew on each machine.
        if now != self.stamp and (now[:-1] != self.stamp[:-1] or sha256_of(self.path) != self.sha256):
            raise RefcatError(f"{shown(self.path)} changed during the build: run again once it is complete")


def shown(name: str) -> str:
    """A file's name as text: a byte that is not UTF-8 is written like `\\xe9`."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def stamp_of(path: str) -> Stamp:
    """Size, times and inode. Files that were written together can agree in all but the last."""
    try:
        stat = os.stat(path)  # noqa: PTH116 - a Path for each of a million files is slow
    except FileNotFoundError:
        raise RefcatError(f"{shown(path)}: no such file") from None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino % (1 << 63)


def sha256_of(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while data := file.read(1 << 17):
            digest.update(data)
    return digest.hexdigest()


def sorted_on_disk(names: Iterator[bytes]) -> Iterator[bytes]:
    """In order, with bounded memory: many names go through SQLite."""
    first = list(itertools.islice(names, _NAMES_SORTED_IN_MEMORY))
    if len(first) < _NAMES_SORTED_IN_MEMORY:
        yield from sorted(first)
        return
    with contextlib.closing(sqlite3.connect("", check_same_thread=False)) as database:  # a temporary one
        database.execute("CREATE TABLE names (name BLOB)")
        try:
            database.executemany("INSERT INTO names VALUES (?)", zip(itertools.chain(first, names)))
            yield from (name for (name,) in database.execute("SELECT name FROM names ORDER BY name"))
        except sqlite3.OperationalError as error:
            raise MachineError(f"the names of many files are sorted in TMPDIR, and that failed: {error}") from None
