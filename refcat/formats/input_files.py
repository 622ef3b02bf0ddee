"""Input files: how one is identified and named in messages, which are skipped, and how very many are sorted."""

import contextlib
import hashlib
import itertools
import os
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from refcat.errors import MachineError, RefcatError

_NAMES_SORTED_IN_MEMORY = 20_000

Stamp = tuple[int, ...]

# What comes with a dump or is added by a file manager. A folder's name ends in `/`.
_NOTES = r"readme|licen[cs]e|manifest|(?:md5|sha[0-9]+)sums?"
_BESIDE_THE_DATA = (
    # `README_v2.md` and `LICENSE-CC0`, but not `License_plates.tei.xml`.
    rf"(?:{_NOTES})(?:[-_ ][^./]*)?(?:\.(?:txt|md|rst|html?|pdf|asc))?"
    r"|manifest\.json|.*\.(?:md5|sha1|sha256|sha512|crc)|thumbs\.db|desktop\.ini|~\$.*|_success|_(?:common_)?metadata"
    # Crossref's data folder holds the script `a.py`. The rest is what torrent clients and `wget` leave behind.
    r"|.*\.(?:py|ipynb|sh|torrent)|index\.html?(?:\?.*)?|robots\.txt|wget-log(?:\.[0-9]+)?|nohup\.out"
    r"|__macosx/|lost\+found/|\.git/"
)
# A paper's file may be named for its title: `_Why.tei.xml`, `.NET_in_schools.tei.xml`. `._a.tei.xml` is macOS's.
_DATA_DESPITE_PREFIX = re.compile(
    r"(?is)_(?!(?:manifest|metadata)\.json$)"
    r".*\.(?:n?xml|tei|jats|jsonl?|ndjson|[ct]sv|cdxj?|parquet|t?gz|tar|zst|bz2|xz|zip)"
    r"|\.[^_#].*\.tei\.xml"
)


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
    modified_ns: int = 0  # in a batch, that of its newest file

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


def why_not_data(name: str, source_pattern: str, folder: str = "", any_hidden: bool = True) -> str:
    """Why a file or folder of this name is skipped, if it is.

    `source_pattern` is a pattern for further names, alone or after that of their `folder`.
    """
    pattern = f"(?is){_BESIDE_THE_DATA}|{source_pattern}"
    if re.fullmatch(pattern, name) or re.fullmatch(f"(?is){source_pattern}", f"{folder}/{name}"):
        return "by its name, it comes with the data and is no part of it"
    is_hidden = any_hidden and name.startswith((".", "_")) and not _DATA_DESPITE_PREFIX.fullmatch(name)
    return f"its name begins with {name[0]!r}" if is_hidden else ""
