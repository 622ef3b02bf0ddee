"""The stored answers of the Wayback CDX API. They cost requests, so they are kept outside the cache."""

import contextlib
import sqlite3
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import polars as pl

from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Product, Table
from refcat.fetch.database import open_database
from refcat.formats.input_files import InputFile
from refcat.normalize.captures import KEY, capture_time, thin
from refcat.web.captures import CAPTURE, CAPTURES

ASKED = Table("asked", pl.Schema({"key": pl.UInt64(), "month": pl.String()}), key=BY_HASH)

STORE = Path("wayback/answers.sqlite")  # in the data directory
VERSION = 1
_BATCH = 20_000
_SCHEMA = """
    CREATE TABLE answers (
        surt TEXT PRIMARY KEY, url TEXT NOT NULL, month TEXT NOT NULL, status TEXT NOT NULL, timestamps TEXT NOT NULL
    )
"""


@dataclass(frozen=True)
class Answer:
    surt: str
    url: str
    month: str  # when it was asked for
    status: str
    timestamps: str = ""  # of successful captures, with spaces between them


def open_store(path: Path) -> contextlib.AbstractContextManager[sqlite3.Connection]:
    return open_database(path, _SCHEMA, VERSION)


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
