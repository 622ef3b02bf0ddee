"""Decides what to do about overrides that could not be applied.

A line that was right when it was written must not stop a later month, so it is only reported. A line that was never
right is most likely a typo, and fails the build.
"""

import contextlib
import hashlib
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from refcat.catalog.addresses import NORMAL
from refcat.engine.keys import by_text
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.errors import RefcatError
from refcat.normalize.schemes import RECORD_SCHEMES, ident_of
from refcat.snapshot import layout
from refcat.snapshot.history import read_history
from refcat.snapshot.index_rows import name_of
from refcat.snapshot.manifest import Snapshot
from refcat.sources.openlibrary import ENTITIES

col = pl.col
log = logging.getLogger("refcat")

_LINE = ("action", "source", "target", "ref_index")
_NAME_COLUMNS = {layout.WORKS: "ident", layout.NAMES: "name", layout.LISTS: "source"}


def check_overrides(
    run: Runner, overrides: Product, records: Product, books: Product, data_dir: Path, **appliers: Product
) -> Product:
    """Fail for the first line that was never right. The notes have the other `unapplied` lines.

    `appliers` are the stages that note `faults`. Each has the columns of its line, a `cause`, the name that is
    `missing` if any, and a `severity`: `warning`, `error`, or `stale` for an error unless the data has changed.
    """
    faults = [fault for stage in (overrides, *appliers.values()) for fault in stage.notes.get("faults", [])]
    known = remembered_overrides(data_dir)
    stale = [fault for fault in faults if fault["severity"] == "stale" and _digest(fault) not in known]
    names = sorted({fault["missing"] for fault in stale if fault["missing"]})
    known.update(map(_name_digest, _names_once_known(run, names, records, books, _snapshots(data_dir))))

    by_line = {_digest(fault): fault for fault in faults}
    unapplied = []
    for line in overrides.notes["lines"]:
        if fault := by_line.get(digest := _digest(line)):
            was_right = digest in known or _name_digest(fault["missing"]) in known
            if fault["severity"] == "error" or (fault["severity"] == "stale" and not was_right):
                raise RefcatError(f"{line['file']}: line {line['line']}: {fault['cause']}")
            unapplied.append(line | {"cause": fault["cause"]})
    known.update(map(_digest, overrides.notes["lines"]))
    checked = Product(notes={"unapplied": unapplied, "known": sorted(known)})
    checked.counts.update(lines=len(overrides.notes["lines"]), unapplied=len(unapplied))
    return checked


def report_overrides(run: Runner, **arguments: Any) -> Product:
    checked = check_overrides(run, **arguments)
    for line in checked.notes["unapplied"]:
        log.warning("%s: line %d is not applied: %s", line["file"], line["line"], line["cause"])
    return checked


def _digest(line: dict[str, Any]) -> str:
    return _name_digest([line[name] for name in _LINE])


def _name_digest(name: object) -> str:
    return hashlib.sha256(orjson.dumps(name)).hexdigest()[:16]


def remembered_overrides(data_dir: Path) -> set[str]:
    """Digests of the lines and names that were once right. Each manifest carries them on, so pruning forgets none."""
    manifests = (orjson.loads((snapshot.path / layout.MANIFEST).read_bytes()) for snapshot in _snapshots(data_dir))
    return {digest for manifest in manifests for digest in manifest.get("known_overrides", [])}


def _snapshots(data_dir: Path) -> list[Snapshot]:
    history = read_history(data_dir)
    return history.own + history.others


def _names_once_known(
    run: Runner, names: list[str], records: Product, books: Product, snapshots: Sequence[Snapshot]
) -> set[str]:
    if not names:
        return set()
    folders = [{folder: snapshot.parts(folder) for folder in _NAME_COLUMNS} for snapshot in snapshots]
    found = [
        *run.each(_find_in_records, [(part, names) for part in records[NORMAL]]),
        *run.each(_find_in_deleted_books, [(part, names) for part in books[ENTITIES]]),
        *run.each(_find_in_snapshot, [(parts, names) for parts in folders]),
    ]
    return {name for product in found for name in product.notes["found"]}


def _find_in_records(out: Output, records: Part, names: list[str]) -> None:
    """The records include deletions, and the copies that those replace."""
    idents = records.scan().select("ident", *(ident_of(name, col(name)).alias(name) for name in RECORD_SCHEMES))
    out.notes["found"] = [name for column in idents.collect() for name in column.filter(column.is_in(names))]


def _find_in_deleted_books(out: Output, entities: Part, names: list[str]) -> None:
    deleted = entities.scan().filter(col("kind").is_in(["delete", "redirect"]), col("ident").is_in(names))
    out.notes["found"] = deleted.select("ident").collect()["ident"].to_list()


def _find_in_snapshot(out: Output, folders: dict[str, list[Part]], names: list[str]) -> None:
    out.notes["found"] = list(_in_snapshot(folders, pl.Series("ident", names)))


def _in_snapshot(folders: dict[str, list[Part]], idents: pl.Series) -> Iterator[str]:
    for folder, column in _NAME_COLUMNS.items():
        spelled = pl.select(name_of(pl.lit(idents))).to_series() if folder == layout.NAMES else idents
        with contextlib.suppress(RefcatError, OSError):  # a damaged old snapshot must not stop a build
            table = Table(folder, pl.Schema({column: pl.String()}), key=by_text(column))
            yield from idents.filter(spelled.is_in(table.read_rows(folders[folder], spelled, column)[column].implode()))
