"""Opens the SQLite files in which refcat keeps what it has fetched. Each has a format version."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from refcat.engine.atomic import is_read_only
from refcat.errors import MachineError, RefcatError


@contextlib.contextmanager
def open_database(path: Path, schema: str, version: int) -> Iterator[sqlite3.Connection]:
    """Create the file if it is missing, except in a dry run. Each statement commits, unless in a `transaction`."""
    in_memory = is_read_only() and not path.exists()
    if not in_memory:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.closing(sqlite3.connect(":memory:" if in_memory else path, isolation_level=None)) as database:
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > version:
                raise RefcatError(f"{path} was written by a newer refcat: upgrade, or move the file away")
            if not found:
                database.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {version}; COMMIT;")
            yield database
    except sqlite3.OperationalError as error:
        raise MachineError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise RefcatError(
            f"{path}: {error}. Restore it from a backup, or move it away to ask for its content again"
        ) from None


@contextlib.contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    database.execute("BEGIN")
    with database:
        yield
