"""Finds the files that an input names, and knows each by its content."""

import glob
import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import orjson

from refcat.engine.cache import write_atomically
from refcat.errors import RefcatError

log = logging.getLogger("refcat")

# What dumps are shipped with, and what file managers add. In a folder these are not data.
BESIDE_THE_DATA = ("readme", "license", "licence", "manifest", "md5sum", "sha1sum", "sha256sum", "thumbs.db", ".", "_")
_LARGE = 1 << 30


@dataclass(frozen=True)
class InputFile:
    path: str
    size: int
    sha256: str
    stamp: tuple[int, ...]  # its size and times when it was hashed
    origin: str = ""  # the URL that it came from
    label: str = ""  # what the user said of it, such as a Wikipedia's language

    @property
    def identity(self) -> list[str]:
        # The name counts, since GROBID files say there which release they are from.
        return [Path(self.path).name, self.sha256, self.label]

    @property
    def location(self) -> str:
        """Where the user knows it from: its URL, or else its path."""
        return self.origin or self.path

    def check_unchanged(self) -> None:
        if _stamp(Path(self.path)) != self.stamp:
            raise RefcatError(f"{self.path} changed during the build: run again once it is complete")


def find_files(pattern: str, data_dir: Path | None = None) -> list[Path]:
    """The files of a file, a folder or a glob, save those of a data directory that lies below it."""
    path = Path(pattern).expanduser()
    matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    files = [file for match in matches for file in (_files_below(match) if match.is_dir() else [match])]
    if data_dir and not path.resolve().is_relative_to(data_dir):
        files = [file for file in files if not file.parent.resolve().is_relative_to(data_dir)]
    if not files:
        raise RefcatError(f"{pattern}: {'the folder holds no data file' if path.is_dir() else 'no such file'}")
    for file in files:
        if str(file) != str(file).encode(errors="replace").decode():
            raise RefcatError(f"{str(file)!a}: the name is not UTF-8, so no manifest could state it: rename the file")
    return sorted({file.absolute() for file in files})


def _files_below(folder: Path) -> Iterable[Path]:
    for entry in folder.iterdir():
        if not entry.name.lower().startswith(BESIDE_THE_DATA):
            yield from _files_below(entry) if entry.is_dir() else [entry]


def identify(paths: Iterable[Path], memo: Path) -> list[InputFile]:
    """Hash the files. `memo` remembers each hash by size and times, so an untouched file is hashed once."""
    try:
        known = dict(orjson.loads(memo.read_bytes()))
    except (OSError, ValueError, TypeError):
        known = {}
    files: list[InputFile] = []
    try:
        for path in paths:
            files.append(_identify(path, known.get(str(path))))
    except BaseException:
        _remember(known | _entries(files), known, memo)  # hashing the earlier ones may have taken hours
        raise
    _remember(_entries(files), known, memo)
    return files


def _entries(files: Iterable[InputFile]) -> dict[str, list]:
    return {file.path: [file.sha256, *file.stamp] for file in files}


def _remember(entries: dict[str, list], known: dict[str, list], memo: Path) -> None:
    if entries != known:
        write_atomically(memo, orjson.dumps(entries))


def _identify(path: Path, known: list | None) -> InputFile:
    stamp = _stamp(path)
    if isinstance(known, list) and tuple(known[1:]) == stamp:
        return InputFile(str(path), stamp[0], known[0], stamp)
    if not path.is_file():
        raise RefcatError(f"{path} is not a regular file: a pipe can't be read twice, so save it first")
    if stamp[0] > _LARGE:
        log.info("Hashing %s (%.1f GB)", path, stamp[0] / 1e9)
    with path.open("rb") as content:
        file = InputFile(str(path), stamp[0], hashlib.file_digest(content, "sha256").hexdigest(), stamp)
    file.check_unchanged()
    return file


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except FileNotFoundError:
        raise RefcatError(f"{path}: no such file") from None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
