"""A published snapshot as its manifest describes it, and the check of a file against its entry."""

import contextlib
import functools
import hashlib
import os
import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from refcat.engine.keys import BUCKETS
from refcat.engine.storage import Part
from refcat.errors import RefcatError
from refcat.snapshot.layout import CURRENT, EDITIONS, MANIFEST, SNAPSHOTS, is_snapshot

FORMAT_VERSION = 3
_READABLE_VERSIONS = range(1, FORMAT_VERSION + 1)
_PLAIN_PATH = re.compile(r"(\w[\w-]*/)?\w[\w.-]*")


@dataclass(frozen=True)
class Entry:
    """One file of a snapshot."""

    path: str
    bytes: int
    sha256: str
    rows: int = 0
    buckets: tuple[int, int] = (0, BUCKETS)  # the first, and the one after the last
    memory: int = 0  # bytes once read, which sizes the partitions of a comparison

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]


@dataclass(frozen=True)
class PublishedPart(Part):
    """A file of a snapshot. `changed_ns` is the change time of the manifest, which is written last."""

    sha256: str = ""

    @property
    def identity(self) -> str:
        # Every snapshot uses the same file names.
        return self.sha256

    def scan(self) -> pl.LazyFrame:
        self.verify()
        return super().scan()

    def verify(self) -> None:
        """Check a file that was touched after it was published, since damaged Parquet may read as other rows."""
        path = Path(self.path)
        with contextlib.suppress(OSError):
            if (stat := path.stat()).st_size == self.size and stat.st_ctime_ns <= self.changed_ns:
                return
        if fault := file_fault(path.parents[1], f"{path.parent.name}/{path.name}", self.size, self.sha256):
            raise damage_error(path.parents[1], fault)


@dataclass(frozen=True)
class Snapshot:
    path: Path
    created: datetime
    build: str  # the fingerprint of its inputs, settings and code
    previous: str | None
    counts: dict[str, Any]
    files: tuple[Entry, ...]
    format_version: int = FORMAT_VERSION
    published_as: str = ""  # the name that refcat gave it
    series: str = ""  # the same for all that one data directory publishes
    number: int = 0  # in that series

    stages: dict[str, str] = field(default_factory=dict, compare=False)  # the marker of each stage in work/
    settings: dict[str, Any] = field(default_factory=dict, compare=False)  # those that matching depends on
    credits: list[dict[str, str]] = field(default_factory=list, compare=False)
    has_books: bool = False

    @property
    def name(self) -> str:
        return self.path.name

    def entries(self, folder: str) -> list[Entry]:
        return [entry for entry in self.files if entry.folder == folder]

    def parts(self, folder: str) -> list[Part]:
        try:
            published_ns = (self.path / MANIFEST).stat().st_ctime_ns
        except FileNotFoundError:
            raise RefcatError(f"snapshot {self.name} has been deleted") from None
        return [self._part(entry, published_ns) for entry in self.entries(folder)]

    def _part(self, entry: Entry, published_ns: int) -> Part:
        path = str(self.path / entry.path)
        return PublishedPart(
            path,
            entry.rows,
            entry.memory,
            *entry.buckets,
            entry.bytes,
            0,
            published_ns,
            key_kind="text",
            sha256=entry.sha256,
        )


def read_snapshot(path: Path) -> Snapshot:
    """The snapshot in a folder. A link is followed once, so a build that switches `current` disturbs no reader."""
    path = Path(os.path.realpath(path))  # `resolve` would raise on a loop of links
    try:
        manifest = orjson.loads((path / MANIFEST).read_bytes())
        if (version := manifest["format_version"]) not in _READABLE_VERSIONS:
            raise RefcatError(
                f"{path} has format version {version!r}, and this refcat reads up to {FORMAT_VERSION}: upgrade refcat"
            )
        created, counts = datetime.fromisoformat(manifest["created"]), manifest["counts"]
        files = tuple(map(_entry, manifest["files"]))
        series = manifest.get("series", {"id": "", "number": 0})
        origin = (version, manifest["name"], str(series["id"]), int(series["number"]))
        build, previous = manifest["build"], manifest["previous"]
        return Snapshot(path, created, build, previous, _counts(counts), files, *origin, **_made_with(manifest))
    except FileNotFoundError:
        raise RefcatError(f"{path} is not a complete snapshot: it has no {MANIFEST}") from None
    except OSError as error:
        raise RefcatError(f"{path / MANIFEST} can't be read: {error.strerror}") from None
    except KeyError as error:
        raise RefcatError(f"{path / MANIFEST} is damaged: it lacks {error}") from None
    except (ValueError, TypeError) as error:
        raise RefcatError(f"{path / MANIFEST} is damaged: {error}") from None


def _made_with(manifest: dict[str, Any]) -> dict[str, Any]:
    settings = dict(manifest["settings"])
    limits = {name: max(int(settings[name]), 1) for name in ("crowd_limit", "max_candidates")}
    has_editions = any(listed["path"].startswith(f"{EDITIONS}/") for listed in manifest["files"])
    return {
        "stages": {name: str(marker) for name, marker in dict(manifest["stages"]).items()},
        "settings": {"keys": tuple(map(str, settings["keys"])), **limits},
        "credits": [{name: str(credit[name]) for name in ("source", "terms")} for credit in manifest["credits"]],
        "has_books": has_editions or bool(settings.get("openlibrary")),
    }


def _entry(listed: dict[str, Any]) -> Entry:
    if not _PLAIN_PATH.fullmatch(listed["path"]):
        raise ValueError(f"{listed['path']!r} is not a path inside the snapshot")
    start, stop = listed["buckets"]
    return Entry(listed["path"], listed["bytes"], listed["sha256"], listed["rows"], (start, stop), listed["memory"])


def _counts(counts: dict[str, Any]) -> dict[str, Any]:
    totals = {name: int(counts[name]) for name in ("rows", "edges", "unmatched")}
    return counts | totals | {name: dict(counts[name]) for name in ("edges_by_provenance", "edges_by_target")}


def counts_of(stats: dict[str, Any]) -> dict[str, Any]:
    """The manifest's `counts`, from the numbers of stats.json."""
    edges = stats["edges"]
    return {
        "rows": stats["rows"]["total"],
        "edges": edges["total"],
        "unmatched": stats["rows"]["unmatched"],
        "edges_by_provenance": edges["by_provenance"],
        "edges_by_target": {"papers": edges["to_papers"], "books": edges["to_books"], "web": edges["to_web_pages"]},
    }


def find_snapshot(data_dir: Path | None, name: str = CURRENT) -> Snapshot:
    """The snapshot that a user means: `current`, a name in the data directory, or the path of any snapshot."""
    folders = [data_dir / SNAPSHOTS / name, data_dir / name] if data_dir else []
    if data_dir and is_snapshot(data_dir):  # it stands for `current`, and other names are those of its neighbours
        folders = [data_dir if name == CURRENT else Path(os.path.realpath(data_dir)).parent / name]
    if name != CURRENT or not data_dir:
        folders.append(Path(os.path.expanduser(name)))  # noqa: PTH111 - Path's own raises for an unknown user
    if found := next(filter(os.path.isdir, folders), None):
        return read_snapshot(found)
    if data_dir and name == CURRENT and (data_dir / CURRENT).is_symlink():
        raise RefcatError(f"{data_dir / CURRENT} leads to no snapshot: `refcat build` repairs the link")
    if data_dir and name == CURRENT:
        raise RefcatError(f"{data_dir} has no snapshot yet: `refcat build` makes one")
    raise RefcatError(f"no snapshot is called {name}: `refcat snapshots --data-dir DIR` lists them")


def file_fault(snapshot: Path, name: str, size: int, sha256: str) -> str | None:
    """How a published file differs from its entry in the manifest, or None if it does not."""
    try:
        stat = (snapshot / name).stat()
        if stat.st_size != size:
            return f"{name} has {stat.st_size:,} bytes, not {size:,}"
        digest = _sha256(snapshot / name, stat.st_ctime_ns)
    except FileNotFoundError:
        return f"{name} is missing"
    except OSError as error:
        return f"{name} can't be read: {error.strerror}"
    return None if digest == sha256 else f"{name} has changed: its SHA-256 is not the manifest's"


@functools.lru_cache(maxsize=200_000)
def _sha256(path: Path, changed_ns: int) -> str:
    """Cached, since several steps of a build check the same file. `changed_ns` makes a changed file miss the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damage_error(snapshot: Path, fault: str) -> RefcatError:
    return RefcatError(f"{snapshot} is damaged: {fault}. If it is the current snapshot, the next build replaces it")


def open_snapshot(path: str | os.PathLike[str], name: str = CURRENT) -> Snapshot:
    """`path` is a snapshot's folder, or a data directory."""
    folder = Path(os.path.expanduser(path))  # noqa: PTH111
    if not folder.is_dir():
        raise RefcatError(f"{folder}: no such data directory or snapshot")
    return find_snapshot(folder, name)
