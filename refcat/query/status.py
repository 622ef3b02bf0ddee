"""The state of a data directory, for an operator or a monitor. It takes no lock, and imports nothing slow."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from refcat.engine.progress import byte_size, duration
from refcat.engine.run_status import read_runs
from refcat.query.terminal import printable
from refcat.snapshot.layout import CURRENT, MANIFEST, SNAPSHOTS, is_snapshot

_FOLDERS = ("downloads", "work", SNAPSHOTS)
_SAMPLED_ENTRIES = 1000
_ENDINGS = {
    "succeeded": "succeeded",
    "failed": "failed",
    "stopped": "was stopped",
    "killed": "was killed, or its machine restarted",
}


def read_status(data_dir: Path) -> dict[str, Any]:
    runs, disk = read_runs(data_dir), shutil.disk_usage(data_dir)
    sources: dict[str, dict[str, Any]] = {}
    snapshot = problem = None
    current = data_dir if is_snapshot(data_dir) else data_dir / CURRENT
    try:
        snapshot, sources = _published(current)
    except (OSError, ValueError, LookupError, TypeError) as error:
        if os.path.lexists(current):
            problem = f"{current / MANIFEST} is missing or damaged ({type(error).__name__})"
    return {
        "ok": not problem and (not runs.last or runs.last.state == "succeeded"),
        "running": runs.running and asdict(runs.running),
        "last_run": runs.last and asdict(runs.last),
        "finished_month": runs.finished_month,
        "snapshot": snapshot,
        "snapshot_error": problem,
        "sources": sources,
        "disk": {
            **{f"{name}_bytes": folder_bytes(data_dir / name) for name in _FOLDERS},
            "snapshots": len(list((data_dir / SNAPSHOTS).glob(f"[!.]*/{MANIFEST}"))),
            "free_bytes": disk.free,
            "total_bytes": disk.total,
        },
    }


def _published(current: Path) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The snapshot, and its inputs by setting. Formats 1 and 2 do not say when an input was modified."""
    manifest = orjson.loads((current / MANIFEST).read_bytes())
    by_setting: dict[str, list[dict[str, Any]]] = {}
    for entry in manifest["inputs"]:
        by_setting.setdefault(entry["setting"], []).append(entry)
    sources = {}
    for setting, entries in by_setting.items():
        newest = max(entry.get("modified", "") for entry in entries) or None
        files, size = sum(entry.get("files", 1) for entry in entries), sum(entry["bytes"] for entry in entries)
        sources[setting] = {"files": files, "bytes": size, "modified": newest, "age_seconds": newest and _age(newest)}
    snapshot = {"name": manifest["name"], "created": manifest["created"], "age_seconds": _age(manifest["created"])}
    return snapshot | {"edges": int(manifest["counts"]["edges"])}, sources


def folder_bytes(folder: str | Path) -> int:
    """A full-size work directory has millions of files, so a very large folder is estimated from a sample."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError:  # A run may have just deleted it.
        return 0
    total = 0.0
    for kind in ([entry for entry in entries if entry.is_dir() == is_dir] for is_dir in (True, False)):
        sample = kind[:: len(kind) // _SAMPLED_ENTRIES or 1]
        total += sum(map(_entry_bytes, sample)) * len(kind) / (len(sample) or 1)
    return round(total)


def _entry_bytes(entry: os.DirEntry) -> int:
    with contextlib.suppress(OSError):
        is_folder = entry.is_dir(follow_symlinks=False)
        return folder_bytes(entry.path) if is_folder else entry.stat(follow_symlinks=False).st_size
    return 0


def status_lines(status: dict[str, Any]) -> Iterator[str]:
    running, last, snapshot, disk = status["running"], status["last_run"], status["snapshot"], status["disk"]
    rows = _run_rows("Running", running) if running else [("Running", "no")]
    rows += _run_rows("Last run", last) if last else [("Last run", "none is recorded")]
    if snapshot:
        rows += [("Snapshot", f"{snapshot['name']}, {_ago(snapshot['created'])}, {snapshot['edges']:,} edges")]
    else:
        rows += [("Snapshot", status["snapshot_error"] or "none yet")]
    for number, (setting, source) in enumerate(status["sources"].items()):
        newest = f"the newest from {_when(source['modified'])}" if source["modified"] else "of unknown age"
        files = f"{source['files']:,} file{'s' * (source['files'] != 1)}, {byte_size(source['bytes'])}"
        rows += [("" if number else "Sources", f"{setting}: {files}, {newest}")]
    used = ", ".join(f"{name}/ {byte_size(disk[f'{name}_bytes'])}" for name in _FOLDERS)
    rows += [("Disk", f"{used} ({disk['snapshots']:,} kept)")]
    rows += [("", f"{byte_size(disk['free_bytes'])} of {byte_size(disk['total_bytes'])} free")]
    return (f"{label:<10}{printable(text)}" for label, text in rows)


def _run_rows(label: str, run: dict[str, Any]) -> list[tuple[str, str]]:
    name, started = " ".join(filter(None, (run["task"], run["month"]))), _when(run["started"])
    if run["state"] == "running":
        rows = [(label, f"{name}, process {run['process']} on {run['host']}, since {started}")]
    else:
        took = f" after {duration(_age(run['started']) - _age(run['ended']))}" if run["ended"] else ""
        rows = [(label, f"{name} {_ENDINGS[run['state']]}{took}; it started {started}")]
    if run["error"]:
        rows.append(("", run["error"]))
    if run["progress"] and run["state"] != "failed":
        rows.append(("", f"{run['progress']} ({_ago(run['progressed'])})"))
    elif run["state"] == "running":
        rows.append(("", "checking its inputs and earlier results"))
    return rows


def _age(moment: str) -> int:
    return round((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds())


def _ago(moment: str) -> str:
    return f"{duration(_age(moment))} ago"


def _when(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%Y-%m-%d %H:%M} UTC ({_ago(moment)})"
