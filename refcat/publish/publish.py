"""Checks a finished graph, and makes it the current snapshot."""

import hashlib
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import orjson

from refcat.engine import cache
from refcat.engine.runner import Runner
from refcat.engine.storage import Part, total_rows
from refcat.errors import RefcatError
from refcat.publish.changes.compare import Changes, compare_graphs
from refcat.publish.changes.graph import graph_of, published_graph
from refcat.publish.checks import check_accounting, check_shrinkage
from refcat.publish.draft import Draft, clear_leftovers, files_of
from refcat.publish.origins import StageRun, describe_origins
from refcat.publish.overrides import remembered_overrides
from refcat.publish.rejected import list_left_out
from refcat.publish.report.page import as_previous_report, render_report
from refcat.publish.report.stats import Findings, gather_stats, stage_costs
from refcat.settings import Settings
from refcat.snapshot import layout
from refcat.snapshot.history import History, read_history
from refcat.snapshot.manifest import FORMAT_VERSION, Snapshot, counts_of, read_snapshot
from refcat.snapshot.verify import is_whole, recounted


@dataclass(frozen=True)
class FinishedBuild:
    fingerprint: str
    settings: Settings
    stages: Sequence[StageRun]
    findings: Findings
    folders: dict[str, list[Part]]  # the snapshot's folders, and what goes in each


def is_current(data_dir: Path, build: str) -> bool:
    """Whether the current snapshot is from this build, and is undamaged."""
    try:
        current = read_snapshot(data_dir / layout.CURRENT)
    except RefcatError:
        return False
    return current.build == build and is_whole(current)


def publish(run: Runner, data_dir: Path, build: FinishedBuild, force: bool = False) -> str:
    """Publish the build unless it is current already, and return a message for the log."""
    clear_leftovers(data_dir)
    if not force and is_current(data_dir, build.fingerprint):
        return "the current snapshot is up to date"
    stats = gather_stats(build.stages, build.findings, build.settings.sources())
    check_accounting(stats, total_rows(build.folders[layout.BIBLIOREF]))
    previous = _previous(data_dir, read_history(data_dir), build.settings.accept_shrink)
    try:
        published = _write(run, data_dir, build, stats, previous)
    finally:
        clear_leftovers(data_dir)
    # The cache now points at the snapshot's files. If one is damaged or deleted, its stage runs again.
    markers = (run.stage_dir.parent / stage.name / stage.marker for stage in build.stages)
    cache.replace_by_copies(markers, {part: published / path for path, part in files_of(build.folders)})
    return f"published {published.name}"


def manifest_checksum(data_dir: Path) -> str | None:
    try:
        return hashlib.sha256((data_dir / layout.CURRENT / layout.MANIFEST).read_bytes()).hexdigest()
    except OSError:
        return None


def check_current_link(data_dir: Path) -> None:
    """Fail if `current` is a file, folder or link of the user's own, since publishing replaces it."""
    link = data_dir / layout.CURRENT
    if not os.path.exists(link):  # noqa: PTH110 - false for a loop of links too
        return
    if not link.is_symlink():
        raise RefcatError(f"{link} must be a symbolic link for a build to switch it: move it away, and run again")
    if link.resolve().parent != (data_dir / layout.SNAPSHOTS).resolve() and not (link / layout.MANIFEST).exists():
        raise RefcatError(f"{link} is a link that refcat did not make: move it away, or name another data directory")


def _previous(data_dir: Path, history: History, unchecked: bool) -> Snapshot | None:
    """The current snapshot, or the newest one if the link `current` is missing or broken."""
    link = data_dir / layout.CURRENT
    check_current_link(data_dir)
    try:
        if os.path.exists(link):  # noqa: PTH110
            return recounted(read_snapshot(link))
        if readable := history.own or sorted(history.others, key=lambda snapshot: snapshot.created):
            return recounted(readable[-1])
        if history.damaged:
            raise next(iter(history.damaged.values()))
    except RefcatError as error:
        if not unchecked:
            raise RefcatError(
                f"not published, since the check for a shrinking graph can't run: {error}. "
                "To publish without that check, run again with --accept-shrink"
            ) from None
    return None


def _write(run: Runner, data_dir: Path, build: FinishedBuild, stats: dict[str, Any], previous: Snapshot | None) -> Path:
    began, cpu_began = time.monotonic(), time.process_time()
    origins = describe_origins(build.settings, build.stages)
    old = previous and published_graph(previous)
    changes = compare_graphs(run, old, graph_of(build.folders.__getitem__, origins)) if old else None
    if previous and not build.settings.accept_shrink:
        before = changes.without_merged(previous.counts) if changes else previous.counts
        check_shrinkage(before, counts_of(stats), build.settings.max_shrink)
    folders = build.folders | (changes.lists.parts if changes else {})
    folders |= list_left_out(run, build.stages)
    draft = Draft(data_dir)
    draft.copy(folders, run.progress)
    run.usage.cpu_seconds += time.process_time() - cpu_began
    own_usage = asdict(run.usage) | {"wall_seconds": time.monotonic() - began}
    costs = stage_costs(build.stages, layout.published_stages(data_dir), own_usage)
    stats = stats | {"changes": previous and _summary(previous, changes), "stages": costs}
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": draft.name,
        "created": draft.created.isoformat(),
        "series": read_history(data_dir).next_in_series(),
        "build": build.fingerprint,
        "previous": previous and previous.name,
        "counts": counts_of(stats),
        **origins,
        "known_overrides": sorted({*remembered_overrides(data_dir), *build.findings.overrides.notes.get("known", [])}),
    }
    draft.write(layout.STATS, _json(stats))
    draft.write(layout.REPORT, render_report(stats, manifest, data_dir, _keep_report(draft, previous)).encode())
    draft.write(layout.MANIFEST, _json(manifest | {"files": draft.files}))
    return draft.publish()


def _summary(previous: Snapshot, changes: Changes | None) -> dict[str, Any]:
    known = {"previous": previous.name, "edges_before": previous.counts["edges"], "compared": bool(changes)}
    return known | (changes.summary if changes else {})


def _keep_report(draft: Draft, previous: Snapshot | None) -> str | None:
    """Copy the previous report for the new one to link to, and return its path."""
    entries = [entry for entry in previous.files if entry.path == layout.REPORT] if previous else []
    if not (previous and entries and is_whole(previous, entries)):
        return None
    path = layout.PREVIOUS_REPORT.format(name=f"{previous.created:%Y-%m-%dT%H%M%SZ}")
    draft.write(path, as_previous_report((previous.path / layout.REPORT).read_bytes()))
    return path


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
