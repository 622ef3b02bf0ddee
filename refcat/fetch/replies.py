"""Asks Crossref for works by DOI or by search, and keeps the replies. They cost requests, so they are not a cache."""

import contextlib
import hashlib
import itertools
import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson
from isal import isal_zlib

from refcat.engine.fingerprint import fingerprint
from refcat.engine.pool import Progress
from refcat.engine.progress import duration
from refcat.errors import MachineError
from refcat.fetch.client import FAILURES_OF_AN_OUTAGE, NetworkError, Overloaded, Refused
from refcat.fetch.crossref_api import CrossrefApi, Page, Work
from refcat.fetch.database import open_database

log = logging.getLogger("refcat")

STORE = Path("replies/crossref.sqlite")  # in the data directory
DOIS_PER_REQUEST = 100
SECONDS_PER_REQUEST = 1.0  # how long Crossref takes to answer
_VERSION = 1
# One row for each request. Rows are only ever added. A question is a DOI, or the words of a search.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS replies (
        id INTEGER PRIMARY KEY, month TEXT NOT NULL, digest TEXT NOT NULL,
        answered TEXT NOT NULL, refused TEXT NOT NULL, found TEXT NOT NULL,  -- questions and DOIs, one on each line
        works BLOB NOT NULL  -- JSON lines, compressed with zlib
    );
    CREATE INDEX IF NOT EXISTS listing ON replies (id, month, digest)
"""
_MAX_FILTER_BYTES = 7000  # Crossref refuses a URL of more than about 8,000
_REPLIES_PER_SLICE = 1000
# A reference without a title has few words, and many works fit them as well as the right one does.
_FEW_WORDS, _HITS, _HITS_FOR_FEW_WORDS = 12, 5, 20
_UNUSED_FIELDS = ("reference", "abstract", "license", "link", "assertion", "funder", "score")


def open_store(path: Path) -> contextlib.AbstractContextManager[sqlite3.Connection]:
    return open_database(path, _SCHEMA, _VERSION)


@dataclass(frozen=True)
class Slice:
    """Some consecutive replies of one month. Later replies leave it as it is, so what is made of it stays cached."""

    path: str
    month: str
    first: int
    last: int
    identity: str

    def read(self, *columns: str) -> list[tuple[Any, ...]]:
        with open_store(Path(self.path)) as store:
            query = f"SELECT digest, {', '.join(columns)} FROM replies WHERE id BETWEEN ? AND ? ORDER BY id"
            rows = store.execute(query, [self.first, self.last]).fetchall()
        if fingerprint(self.month, [row[0] for row in rows]) != self.identity:
            raise MachineError(f"{self.path} was replaced during the run: run again")
        return [row[1:] for row in rows]


def slices(path: Path) -> list[Slice]:
    if not path.exists():
        return []
    with open_store(path) as store:
        rows = store.execute("SELECT id, month, digest FROM replies ORDER BY id")
        groups = (list(some) for _, some in itertools.groupby(rows, lambda row: (row[1], row[0] // _REPLIES_PER_SLICE)))
        return [
            Slice(str(path), some[0][1], some[0][0], some[-1][0], fingerprint(some[0][1], [row[2] for row in some]))
            for some in groups
        ]


def work_lines(works: bytes) -> list[bytes]:
    """From the column `works`."""
    return isal_zlib.decompress(works).splitlines(keepends=True)


def requests_in(store: sqlite3.Connection, month: str) -> int:
    return store.execute("SELECT count(*) FROM replies WHERE month = ?", [month]).fetchone()[0]


@dataclass(frozen=True)
class _Request:
    questions: tuple[str, ...]
    text: str = ""  # to search for. Without it, the questions are DOIs

    @property
    def query(self) -> dict[str, Any]:
        if self.text:
            hits = _HITS_FOR_FEW_WORDS if len(self.questions[0].split()) <= _FEW_WORDS else _HITS
            return {"query.bibliographic": self.text, "rows": hits}
        return {"filter": ",".join(f"doi:{doi}" for doi in self.questions), "rows": len(self.questions)}


class Asker:
    """Asks in the given order until the budget is spent. Only a proper reply is stored as the answer to a question."""

    def __init__(self, api: CrossrefApi, store: sqlite3.Connection, month: str, budget: int, progress: Progress):
        self.api, self.store, self.month, self.progress = api, store, month, progress
        self.budget = max(budget, 0)
        self.requests = self.failures = 0
        self.is_down = False
        self._failures_in_a_row = 0

    def ask_for_dois(self, dois: Sequence[str]) -> None:
        self._send(f"{len(dois):,} DOIs", [_Request(batch) for batch in _batches(dois)])

    def search(self, texts: Mapping[str, str]) -> None:
        """`texts` has the text to send for each question."""
        self._send(f"{len(texts):,} searches", [_Request((question,), text) for question, text in texts.items()])

    def _send(self, what: str, waiting: list[_Request]) -> None:
        if not (count := min(len(waiting), self.budget)) or self.is_down:
            return
        seconds = self.api.seconds_for(count, SECONDS_PER_REQUEST)
        log.info("Asking Crossref: %s, in %s requests, which take about %s", what, f"{count:,}", duration(seconds))
        done = 0
        while waiting and self.budget and not self.is_down:
            batch, waiting, again = waiting[: self.budget], waiting[self.budget :], []
            for request, reply in self.api.in_parallel(self._try, batch):
                if reply is not None:
                    self.budget, self.requests, done = self.budget - 1, self.requests + 1, done + 1
                    again += self._note(request, reply)
                    self.progress(f"asking for {what}, requests", done, max(count, done))
            waiting = again + waiting

    def _try(self, request: _Request) -> Page | NetworkError | None:
        try:
            return None if self.is_down else self.api.works(**request.query)
        except NetworkError as error:
            return error

    def _note(self, request: _Request, reply: Page | NetworkError) -> list[_Request]:
        """Store the reply, and return the requests that must follow from it."""
        questions = request.questions
        if isinstance(reply, Page) and (reply.works or not reply.total):
            self._failures_in_a_row = 0
            found = {str(work.get("DOI")).lower() for work in reply.works}
            is_short = not request.text and len(reply.works) < reply.total
            rest = tuple(doi for doi in questions if is_short and doi not in found)
            self._add([each for each in questions if each not in rest], (), reply.works)
            return [_Request(rest)] if 0 < len(rest) < len(questions) else []
        is_refused = isinstance(reply, Refused) and reply.status in (400, 414, 431)
        if is_refused:
            self._add((), questions if len(questions) == 1 else (), [])
            if half := len(questions) // 2:  # one DOI that Crossref takes for malformed fails its whole batch
                return [_Request(questions[:half]), _Request(questions[half:])]
        error = reply if isinstance(reply, NetworkError) else "it counts works, but sends none"
        log.warning("Crossref did not answer, so this question stays open: %s", error)
        self.failures += not is_refused
        self._failures_in_a_row += 1
        if self._failures_in_a_row >= FAILURES_OF_AN_OUTAGE or isinstance(reply, Overloaded):
            self.is_down = True
        return []

    def _add(self, answered: Sequence[str], refused: Sequence[str], works: list[Work]) -> None:
        works = [work for work in works if isinstance(work.get("DOI"), str)]
        kept = ({name: value for name, value in work.items() if name not in _UNUSED_FIELDS} for work in works)
        lines = b"".join(orjson.dumps(work) + b"\n" for work in kept)
        lists = ["\n".join(some) for some in (answered, refused, [work["DOI"].lower() for work in works])]
        digest = hashlib.sha256(orjson.dumps(lists) + lines).hexdigest()[:16]
        row = [self.month, digest, *lists, isal_zlib.compress(lines)]
        self.store.execute("INSERT INTO replies VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)


def _batches(dois: Sequence[str]) -> Iterator[tuple[str, ...]]:
    batch: list[str] = []
    size = 0
    for doi in dois:
        length = len(quote(f"doi:{doi},", safe=""))
        if len(batch) == DOIS_PER_REQUEST or (batch and size + length > _MAX_FILTER_BYTES):
            yield tuple(batch)
            batch, size = [], 0
        batch.append(doi)
        size += length
    if batch:
        yield tuple(batch)
