"""Knows each input file by its content, and hashes an untouched one only once."""

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from refcat.engine.atomic import read_checksummed, write_checksummed
from refcat.formats.input_files import InputFile, Stamp, sha256_of, shown, stamp_of

log = logging.getLogger("refcat")

HASHES = "refcat-hashes.json"  # a name that no file of the user's has
_LARGE = 1 << 30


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
        sha256 = self.recall(shown(path), stamp, lambda: _hash(path, stamp))
        return InputFile(path, stamp[0], sha256, stamp, modified_ns=stamp[1])


@contextlib.contextmanager
def remembered_hashes(memo: Path) -> Iterator[Hashes]:
    hashes = Hashes(read_checksummed(memo) or {})
    try:
        yield hashes
    except BaseException:
        hashes.used = hashes.known | hashes.used  # hashing the earlier files may have taken hours
        raise
    finally:
        if hashes.used and hashes.used != hashes.known:
            write_checksummed(memo, hashes.used)


def identify(paths: Iterable[Path], memo: Path) -> list[InputFile]:
    with remembered_hashes(memo) as hashes:
        return [hashes.identify(str(path)) for path in paths]


def _hash(path: str, stamp: Stamp) -> str:
    if stamp[0] > _LARGE:
        log.info("Hashing %s (%.1f GB)", shown(path), stamp[0] / 1e9)
    file = InputFile(path, stamp[0], sha256_of(path), stamp)
    file.check_unchanged()
    return file.sha256
