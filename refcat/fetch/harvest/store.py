"""The files of a harvest, and a database of the works in them and of the windows that are complete.

Most of what Crossref sends is a work that we have, with only its index time and counts changed. Such a copy is not
stored, and the database notes its time. A file never changes once it is written, so a build reads it only once. It
belongs to the harvest from the transaction that lists it, so a run can be killed at any point.
"""

import contextlib
import hashlib
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
from isal import igzip, isal_zlib

from refcat.engine.pool import Progress
from refcat.errors import MachineError
from refcat.fetch.crossref_api import Work, indexed_at
from refcat.fetch.database import open_database, transaction
from refcat.fetch.harvest.windows import HOUR, Window, as_text
from refcat.fetch.transfer import PARTIAL
from refcat.formats.input_files import InputFile
from refcat.reading.inputs import HASHES, identify, sha256_of

DATABASE = "harvest.sqlite"
_DAMAGE: Any = (FileNotFoundError, EOFError, ValueError, isal_zlib.error, igzip.BadGzipFile)
# Crossref changes these without any change to the work, and no reader uses the counts.
_VOLATILE = frozenset(("indexed", "is-referenced-by-count", "reference-count", "references-count", "score"))
_VERSION = 1
_SCHEMA = """
    CREATE TABLE state (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    -- `recount_until` is null once a later count has confirmed that the window was complete.
    CREATE TABLE windows (start INTEGER PRIMARY KEY, end INTEGER, works INTEGER, recount_until INTEGER);
    -- Of a file's `works`, `live` are still the newest copy. `newest` is the latest index time in it.
    -- A `stale` one is to be rewritten with the index times that were last seen.
    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, origin TEXT, sha256 TEXT,
        works INTEGER, live INTEGER, newest INTEGER, stale INTEGER NOT NULL DEFAULT 0
    );
    -- The newest copy of each work, or several if they differ and have one index time. `stored` is the index time
    -- in the file, and `seen` the latest with which Crossref has sent this content.
    CREATE TABLE works (
        doi TEXT, digest BLOB, file INTEGER NOT NULL, stored INTEGER NOT NULL, seen INTEGER NOT NULL,
        PRIMARY KEY (doi, digest)
    ) WITHOUT ROWID
"""


class DamagedFile(MachineError):
    """A file of works is not the gzip of JSON lines that refcat wrote."""


@contextlib.contextmanager
def open_store(folder: Path) -> Iterator["Store"]:
    with open_database(folder / DATABASE, _SCHEMA, _VERSION) as database:
        database.execute("PRAGMA cache_size = -100000")  # 100 MB
        yield Store(folder, database)


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self.database = database
        self.sql = database.execute

    def get(self, name: str) -> Any:
        row = self.sql("SELECT value FROM state WHERE name = ?", [name]).fetchone()
        return row and orjson.loads(row[0])

    def set(self, name: str, value: Any) -> None:
        self.sql("REPLACE INTO state VALUES (?, ?)", [name, orjson.dumps(value).decode()])

    def complete_windows(self) -> list[Window]:
        return [Window(*row) for row in self.sql("SELECT start, end FROM windows ORDER BY start")]

    def unconfirmed_windows(self, since: int) -> dict[Window, int]:
        """Each with the number of works that it gave."""
        rows = self.sql("SELECT start, end, works FROM windows WHERE recount_until NOT NULL AND end > ?", [since])
        return {Window(start, end): works for start, end, works in rows}

    def mark_complete(self, window: Window, works: int, recount_until: int) -> None:
        if window.end > window.start:
            self.sql("REPLACE INTO windows VALUES (?, ?, ?, ?)", [window.start, window.end, works, recount_until])

    def record_recount(self, short: list[Window], now: int) -> None:
        with transaction(self.database):
            self.database.executemany("DELETE FROM windows WHERE start = ?", [[window.start] for window in short])
            self.sql("UPDATE windows SET recount_until = NULL WHERE recount_until <= ?", [now])

    def files(self, since: int) -> tuple[list[InputFile], list[int]]:
        """The files that a build reads, and the ids of those among them that are missing or damaged."""
        query = "SELECT id, name, origin, sha256 FROM files WHERE live > 0 AND newest >= ? ORDER BY id"
        rows = self.sql(query, [since - HOUR]).fetchall()
        paths = [path for _, name, _, _ in rows if (path := self.folder / name).is_file()]
        found = {file.name: file for file in identify(paths, self.folder / HASHES)}
        damaged = [id for id, name, _, sha256 in rows if name not in found or found[name].sha256 != sha256]
        return [replace(found[name], origin=origin) for id, name, origin, _ in rows if id not in damaged], damaged

    def forget(self, file: int) -> None:
        """Have a lost file's works harvested again. They may have moved to any later window since."""
        with transaction(self.database):
            self.sql("DELETE FROM windows WHERE end > (SELECT min(stored) FROM works WHERE file = ?)", [file])
            self.sql("DELETE FROM works WHERE file = ?", [file])
            self.sql("UPDATE files SET live = 0 WHERE id = ?", [file])

    def add(self, download: Path, start: int, origin: str) -> int:
        """Store those works of a download that the harvest lacks. Returns the number of works in the download."""
        count = 0
        with self._new_file(start, origin) as file:
            for line, work in _read(download):
                count += 1
                doi, digest, time = _doi(work), _digest(work), indexed_at(work)
                if self._is_new(doi, digest, time, file.superseded):
                    self.sql("INSERT INTO works VALUES (?, ?, ?, ?, ?)", [doi, digest, file.id, time, time])
                    file.write(line, time or start)
        return count

    def _is_new(self, doi: str, digest: bytes, time: int, superseded: Counter[int]) -> bool:
        """Whether this copy must be stored. Those that it supersedes are unlisted, and counted by their file."""
        is_new = True
        copies = self.sql("SELECT digest, file, stored, seen FROM works WHERE doi = ?", [doi]).fetchall()
        for other, file, stored, seen in copies:
            is_new &= time >= seen and other != digest
            if time > seen and other == digest:
                self.sql("UPDATE works SET seen = ? WHERE doi = ? AND digest = ?", [time, doi, other])
            elif time > seen:
                self.sql("DELETE FROM works WHERE doi = ? AND digest = ?", [doi, other])
                superseded[file] += 1
            elif time == seen > stored and other != digest:  # a tie, which the reader must see as one
                self.sql("UPDATE files SET stale = 1 WHERE id = ?", [file])
        return is_new

    def compact(self, since: int, other_inputs: str, progress: Progress) -> None:
        """Rewrite the files that are mostly superseded, and those in which an old index time could mislead a build.

        A stored copy may be older than the one that it stands for. That matters if another input has a copy from in
        between, which must not win, and if `since` has moved past it. `other_inputs` is a fingerprint, or empty.
        """
        if other_inputs not in ("", self.get("other_inputs")):
            self.sql("UPDATE files SET stale = 1 WHERE id IN (SELECT file FROM works WHERE seen > stored)")
            self.set("other_inputs", other_inputs)
        first = since - HOUR
        listed = self.sql("SELECT id, newest, stale OR 2 * live < works FROM files WHERE live > 0 ORDER BY id")
        due = {id: first if newest < first else 0 for id, newest, is_due in listed if is_due or newest < first}
        if any(due.values()):  # of the files before `since`, only those with a work that was seen later
            seen_later = {id for (id,) in self.sql("SELECT DISTINCT file FROM works WHERE seen >= ?", [first])}
            due = {id: cutoff for id, cutoff in due.items() if not cutoff or id in seen_later}
        for number, (id, cutoff) in enumerate(due.items()):
            progress("compacting the harvest, files", number, len(due))
            self._rewrite(id, cutoff)

    def _rewrite(self, id: int, cutoff: int) -> None:
        """Move a file's live works that were seen from `cutoff` on to a new file, each with its latest index time."""
        name, origin, newest = self.sql("SELECT name, origin, newest FROM files WHERE id = ?", [id]).fetchone()
        move = (
            "UPDATE works SET file = ?, stored = seen WHERE doi = ? AND digest = ? AND file = ? AND stored = ? "
            "AND seen >= ? RETURNING seen"
        )
        try:
            with self._new_file(newest, origin) as file:
                for line, work in _read(self.folder / name):
                    key = [_doi(work), _digest(work), id, time := indexed_at(work)]
                    for (seen,) in self.sql(move, [file.id, *key, cutoff]).fetchall():
                        file.write(line if seen == time else _with_index_time(work, seen), seen or newest)
                        file.superseded[id] += 1
        except DamagedFile:
            self.forget(id)
            raise

    def delete_unused(self, since: int) -> None:
        """Delete the files that a build from `since` on does not read."""
        with transaction(self.database):
            before = "SELECT id FROM files WHERE newest < ? AND live > 0"
            if self.sql(before, [since - HOUR]).fetchone():  # or else the whole table would be scanned in vain
                self.sql(f"DELETE FROM works WHERE file IN ({before})", [since - HOUR])
            self.sql("DELETE FROM files WHERE live = 0 OR newest < ?", [since - HOUR])
            self.sql("DELETE FROM windows WHERE start < ? AND end <= ?", [since, since])
            self.sql("UPDATE windows SET start = ? WHERE start < ?", [since, since])
        listed = {name for (name,) in self.sql("SELECT name FROM files")}
        for path in [*self.folder.glob("indexed-*-part*.jsonl.gz*"), *self.folder.glob("window-[0-9]*")]:
            if path.name not in listed:
                path.unlink()

    @contextlib.contextmanager
    def _new_file(self, start: int, origin: str) -> Iterator["_NewFile"]:
        """The file and the block's changes to the database are kept together or not at all."""
        with transaction(self.database):
            id = self.sql("INSERT INTO files (origin) VALUES (?)", [origin]).lastrowid or 0
            path = self.folder / f"indexed-{as_text(start)}-part{id}.jsonl.gz"
            partial = path.with_name(path.name + PARTIAL)
            with partial.open("wb") as raw:
                with igzip.IGzipFile("", "wb", fileobj=raw, mtime=0) as compressed:
                    yield (file := _NewFile(id, compressed))
                raw.flush()
                os.fsync(raw.fileno())
            partial.replace(path)
            listing = [path.name, sha256_of(str(path)), file.works, file.works, file.newest, id]
            self.sql("UPDATE files SET name = ?, sha256 = ?, works = ?, live = ?, newest = ? WHERE id = ?", listing)
            for other, count in file.superseded.items():
                self.sql("UPDATE files SET live = live - ? WHERE id = ?", [count, other])
            if not file.works:
                self.sql("DELETE FROM files WHERE id = ?", [id])
                path.unlink()


class _NewFile:
    def __init__(self, id: int, stream: igzip.IGzipFile) -> None:
        self.id = id
        self.stream = stream
        self.works = self.newest = 0
        self.superseded: Counter[int] = Counter()  # how many copies in each file are no longer the newest

    def write(self, line: bytes, time: int) -> None:
        self.stream.write(line)
        self.works += 1
        self.newest = max(self.newest, time)


def _read(path: Path) -> Iterator[tuple[bytes, Work]]:
    try:
        with igzip.open(path) as lines:
            for line in lines:
                yield line, orjson.loads(line)
    except _DAMAGE as error:
        raise DamagedFile(f"{path} is damaged ({error}): run again to harvest it anew") from None


def _doi(work: Work) -> str:
    return str(work.get("DOI", "")).lower()


def _digest(work: Work) -> bytes:
    content = {name: value for name, value in work.items() if name not in _VOLATILE}
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).digest()[:12]


def _with_index_time(work: Work, time: int) -> bytes:
    indexed = {"date-time": as_text(time, "%Y-%m-%dT%H:%M:%SZ"), "timestamp": time}
    return orjson.dumps(work | {"indexed": indexed}) + b"\n"
