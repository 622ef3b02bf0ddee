"""Knows each input file by its content, and hashes an untouched one only once."""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from refcat.engine.sealed import read_sealed, write_sealed
from refcat.errors import RefcatError

log = logging.getLogger("refcat")

HASHES = "refcat-hashes.json"  # a name that no file of the user's has
_LARGE = 1 << 30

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


class Hashes:
    """Each hash that was worked out, with the stamp that it holds for."""

    def __init__(self, known: dict[str, list]) -> None:
        self.known = known
        self.used: dict[str, list] = {}

    def recall(self, key: str, stamp: Stamp, work_out: Callable[[], str]) -> str:
        known = self.known.get(key)
        if not known or tuple(known[1:]) != stamp:
            known = [work_out(), *stamp]
        self.used[key] = known
        return known[0]

    def identify(self, path: str) -> InputFile:
        stamp = stamp_of(path)
        return InputFile(path, stamp[0], self.recall(shown(path), stamp, lambda: _hash(path, stamp)), stamp)


@contextlib.contextmanager
def remembered_hashes(memo: Path) -> Iterator[Hashes]:
    hashes = Hashes(read_sealed(memo) or {})
    try:
        yield hashes
    except BaseException:
        hashes.used = hashes.known | hashes.used  # hashing the earlier files may have taken hours
        raise
    finally:
        if hashes.used and hashes.used != hashes.known:
            write_sealed(memo, hashes.used)


def identify(paths: Iterable[Path], memo: Path) -> list[InputFile]:
    with remembered_hashes(memo) as hashes:
        return [hashes.identify(str(path)) for path in paths]


def _hash(path: str, stamp: Stamp) -> str:
    if stamp[0] > _LARGE:
        log.info("Hashing %s (%.1f GB)", shown(path), stamp[0] / 1e9)
    file = InputFile(path, stamp[0], sha256_of(path), stamp)
    file.check_unchanged()
    return file.sha256
