"""The names of the files and folders in a data directory and in a snapshot."""

import os
from pathlib import Path

import orjson

CURRENT = "current"
SNAPSHOTS = "snapshots"

MANIFEST = "manifest.json"
STATS = "stats.json"
REPORT = "report.html"
PREVIOUS_REPORT = "report-{name}.html"

# A snapshot's folders of parts. Later releases read those from BIBLIOREF to EDITIONS.
BIBLIOREF = "biblioref"
EDGES = "edges"
WORKS = "works"
CITED_BY = "cited-by"
NAMES = "names"
MISSING_DOIS = "missing-dois"  # from format 2
LISTS = "lists"  # from format 2
CITED_ONLY = "cited-only"  # these two from format 3, on request
CITED_ONLY_EDGES = "cited-only-edges"
RECORDS = "records"  # from format 3
EDITIONS = "editions"  # from format 3
ADDED = "added"
REMOVED = "removed"
REGROUPED = "regrouped"
NEWLY_ARCHIVED = "archived"
REJECTED = "rejected"
SKIPPED = "skipped"


def published_stages(data_dir: Path) -> dict[str, str]:
    """The marker of each stage behind the current snapshot. `refcat explain` reads those stages, so they are kept."""
    try:
        return dict(orjson.loads((data_dir / CURRENT / MANIFEST).read_bytes())["stages"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def has_snapshot_files(folder: Path) -> bool:
    """Whether a folder looks like a snapshot. A `manifest.json` is no proof, since other programs write one too."""
    return os.path.lexists(folder / BIBLIOREF) or all(os.path.lexists(folder / name) for name in (STATS, REPORT))


def is_snapshot(folder: Path) -> bool:
    """Tells a snapshot's folder from a data directory, which may hold a `manifest.json` of the user's own."""
    has_own_files = os.path.lexists(folder / MANIFEST) or has_snapshot_files(folder)
    return has_own_files and not any(os.path.lexists(folder / name) for name in (CURRENT, SNAPSHOTS))
