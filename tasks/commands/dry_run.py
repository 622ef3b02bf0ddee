"""Says which tasks a build would run and why. It takes no lock, and writes nothing."""

from collections.abc import Iterator

from refcat.engine import atomic, cache
from refcat.errors import RefcatError
from refcat.snapshot.layout import published_stages

from ..fetch import Fetch
from ..publish import Build
from ..runtime.base import RefcatTask
from ..runtime.recipe import Recipe, differences, some
from ..runtime.session import session
from ..runtime.stage import Stage


def plan(build: Build) -> tuple[dict[RefcatTask, str], int]:
    """The tasks that would run, in order and each with its reasons, and how many tasks there are in all."""
    with session().task_scope(build, dry=True), atomic.read_only():
        build.check_settings()
        tasks = _in_order(build, {})
        due: dict[RefcatTask, str] = {}
        for task in tasks:
            reasons = [task.would_do()] if isinstance(task, Fetch) else _reasons(task, due)
            if said := "; ".join(filter(None, reasons)):
                due[task] = said
        return due, len(tasks)


def _in_order(task: Stage | Fetch, found: dict[Stage | Fetch, None]) -> list[Stage | Fetch]:
    for needed in _direct(task):
        if needed not in found:
            _in_order(needed, found)
    found[task] = None
    return list(found)


def _direct(task: Stage | Fetch) -> list[Stage | Fetch]:
    """Build's own `requires` first hashes every input, and gives nothing if one is missing."""
    return Stage.requires(task) if isinstance(task, Build) else task.requires()


def _reasons(stage: Stage, due: dict[RefcatTask, str]) -> Iterator[str]:
    stage.check_names()
    if not (markers := cache.markers(stage.folder)):
        yield "it has no result in this data directory"
        return
    waiting = [str(task) for task in _direct(stage) if task in due]
    if not waiting and stage.is_done():
        return
    published = published_stages(stage.this_run.data_dir).get(stage.task_family)
    marker = max(markers, key=lambda marker: (marker.name == published, marker.stat().st_mtime))
    if not (earlier := cache.load(marker, stage.this_run.work_dir)):
        yield "its result is damaged, or is of an earlier refcat"
        return
    changes = _changes(stage, earlier.notes["recipe"], bool(waiting))
    yield from changes
    if waiting:
        yield f"follows {some(waiting)}"
    elif not changes:
        yield stage.why_undone()


def _changes(stage: Stage, old: Recipe, is_waiting: bool) -> list[str]:
    try:
        changes = list(differences(old, stage.recipe()))
    except RefcatError:
        if is_waiting:  # for a download, say
            return []
        raise
    needs = {need.task_family: need for need in stage.upstream.values()}
    if gone := sorted(old["needs"].keys() - needs.keys()):
        changes.append(f"no longer follows {some(gone)}")
    if not is_waiting and (
        newer := [name for name, need in needs.items() if need.fingerprint != old["needs"].get(name)]
    ):
        changes.append(f"{some(newer)} gave a new result")
    return changes
