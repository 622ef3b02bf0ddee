"""What a task's `output()` gives to a task of the user's own."""

from pathlib import Path
from typing import Any

import luigi
import polars as pl

import refcat
from refcat.engine.storage import Part, scan
from refcat.errors import RefcatError
from refcat.snapshot.layout import CURRENT
from refcat.snapshot.manifest import find_snapshot

from .session import absolute, session


class TablesTarget(luigi.Target):
    """Named tables, each in one or more files."""

    def __init__(self, task: luigi.Task) -> None:
        self._task: Any = task

    def exists(self) -> bool:
        return self._task.complete()

    @property
    def tables(self) -> list[str]:
        return list(self._parts())

    def files(self, table: str | None = None) -> list[Path]:
        """The name may be left out where there is only one table."""
        return [Path(part.path) for part in self._table(table)]

    def scan(self, table: str | None = None) -> pl.LazyFrame:
        parts = self._table(table)
        if any(not (part.is_raw or part.path.endswith(".parquet")) for part in parts):
            raise RefcatError(f"that table of {self._task} is not Parquet or Arrow: `files` says where it is")
        return scan(parts).drop("bucket", strict=False)

    def _table(self, table: str | None) -> list[Part]:
        parts = self._parts()
        if table is None and len(parts) == 1:
            [table] = parts
        if table not in parts:
            raise RefcatError(f"name one of the tables of {self._task}: {', '.join(parts) or 'it wrote none'}")
        return parts[table]

    def _parts(self) -> dict[str, list[Part]]:
        stage = self._task
        with session().task_scope(stage):
            if not (stage.this_run and stage.complete()):  # the first raises if another run holds the directory
                raise RefcatError(f"{stage} is not complete: run it, or have your task require it")
            return stage.product().parts

    def __str__(self) -> str:
        return f"the tables of {self._task}"


class SnapshotTarget(TablesTarget):
    """The current snapshot. Its tables are its folders."""

    def __init__(self, task: luigi.Task) -> None:
        super().__init__(task)
        self._data_dir = Path(absolute(task.data_dir))
        self.path = str(self._data_dir / CURRENT)

    def open(self) -> Any:
        """For look-ups and matching, as `refcat.open` gives it."""
        return refcat.open(self._data_dir)

    def _parts(self) -> dict[str, list[Part]]:
        snapshot = find_snapshot(self._data_dir)
        folders = dict.fromkeys(entry.folder for entry in snapshot.files if entry.folder)
        return {folder: snapshot.parts(folder) for folder in folders}

    def __str__(self) -> str:
        return self.path
