"""The stored answers of the Wayback CDX API. They cost requests, so they are kept outside the cache."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Product, Table
from refcat.errors import RefcatError
from refcat.formats.input_files import InputFile
from refcat.normalize.captures import KEY, capture_time, thin
from refcat.web.captures import CAPTURE, CAPTURES

ASKED = Table("asked", pl.Schema({"key": pl.UInt64(), "month": pl.String()}), key=BY_HASH)

STORE = Path("wayback/answers.sqlite")  # in the data directory
VERSION = 1
_BATCH = 20_000
_CREATE = f"""
    BEGIN;
    CREATE TABLE answers (
        surt TEXT PRIMARY KEY, url TEXT NOT NULL, month TEXT NOT NULL, status TEXT NOT NULL, timestamps TEXT NOT NULL
    );
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


@dataclass(frozen=True)
class Answer:
    surt: str
    url: str
    month: str  # when it was asked for
    status: str
    timestamps: str = ""  # of successful captures, with spaces between them


@contextlib.contextmanager
def open_store(path: Path) -> Iterator[sqlite3.Connection]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as store:
            version = store.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise RefcatError(f"{path} was written by a newer refcat: upgrade, or move the file away")
            if not version:
                store.executescript(_CREATE)
            yield store
    except sqlite3.OperationalError as error:
        raise RefcatError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise RefcatError(
            f"{path}: {error}. Restore it from a backup, or move it away to look the pages up again"
        ) from None


def add(store: sqlite3.Connection, answer: Answer) -> None:
    store.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?)", astuple(answer))


def asked_in(store: sqlite3.Connection, month: str) -> int:
    return store.execute("SELECT count(*) FROM answers WHERE month = ?", [month]).fetchone()[0]


def read_answers(run: Runner, files: Sequence[InputFile]) -> Product:
    """Write CAPTURES, and to ASKED the month in which each page was looked up."""
    return run.map(_read, [(file,) for file in files])


def _read(out: Output, file: InputFile) -> None:
    columns = ["surt", "original", "month", "status", "timestamps"]
    with open_store(Path(file.path)) as store:
        cursor = store.execute("SELECT surt, url, month, status, timestamps FROM answers")
        while rows := cursor.fetchmany(_BATCH):
            answers = pl.DataFrame(rows, columns, orient="row").with_columns(KEY)
            out.write(ASKED, answers.select("key", "month"))
            captures = answers.with_columns(pl.col("timestamps").str.split(" ")).explode("timestamps")
            captures = captures.with_columns(capture_time(pl.col("timestamps"))).select(CAPTURE.names())
            out.write(CAPTURES, pl.concat([thin(captures), captures.filter(pl.col("time").is_null())]))
            out.counts["answers"] += len(rows)
    file.check_unchanged()
