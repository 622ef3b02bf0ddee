"""Says which tasks a build would run and why, and what that would cost. It takes no lock, and writes nothing."""

from collections.abc import Iterator
from pathlib import Path

from refcat.engine import atomic, cache
from refcat.engine.fingerprint import fingerprint
from refcat.errors import RefcatError
from refcat.snapshot.layout import published_stages

from ..crossref import AskCrossref
from ..fetch import Fetch
from ..inputs import InputStage
from ..publish import Build
from ..runtime.base import RefcatTask
from ..runtime.recipe import Recipe, differences, some, write_recipe
from ..runtime.session import session
from ..runtime.stage import Stage
from .budget import Budget, compressed_size


def plan(build: Build) -> tuple[dict[RefcatTask, str], int, list[str]]:
    """The tasks that would run, in order and each with its reasons; the number of all tasks; the budget's lines."""
    with session().task_scope(build, dry=True), atomic.read_only():
        build.check_settings()
        tasks = _in_order(build, {})
        due: dict[RefcatTask, str] = {}
        for task in tasks:
            reasons = [task.would_do()] if isinstance(task, Fetch) else _reasons(task, due)
            if said := "; ".join(filter(None, reasons)):
                due[task] = said
        if not due:
            return due, len(tasks), []
        budget = _budget([task for task in tasks if isinstance(task, InputStage)])
        for task in due:
            if isinstance(task, AskCrossref):  # as if all of its budget were spent
                budget.add_requests(task.crossref_budget, task.api())
        return due, len(tasks), list(budget.lines(build.this_run.data_dir, build.settings.plan()[0]))


def _budget(readers: list[InputStage]) -> Budget:
    budget = Budget()
    for reader in readers:
        earlier = _earlier_recipe(reader)
        now = write_recipe(reader.function, {"source": reader.source}, [])
        is_cached = earlier and all(now[kind].items() <= earlier[kind].items() for kind in ("code", "libraries"))
        new, cached = _local_bytes(reader, earlier["inputs"] if earlier and is_cached else None)
        for forecast in (fetch.forecast for fetch in reader.downloads()):
            budget.download_bytes += forecast.new_bytes
            budget.network_seconds += forecast.seconds
            budget.has_unknown_size |= forecast.has_unknown_size
            new += forecast.new_bytes + (0 if is_cached else forecast.kept_bytes)
            cached += forecast.kept_bytes if is_cached else 0
        budget.add_input(reader.setting, new, cached)
    return budget


def _local_bytes(reader: InputStage, read_before: dict[str, str] | None) -> tuple[float, float]:
    """The compressed size of its local files that are still to be read, and of those that are cached."""
    size = sum(compressed_size(path, Path(path).stat().st_size) for path in reader.local_paths())
    if not read_before or not size:
        return size, 0
    files = [file for some in reader.listed().files.values() for file in some]
    known = set(read_before.values())
    # A recipe has only one entry for all the batches of a folder.
    cached = (file for file in files if fingerprint(file) in known or (file.count > 1 and file.location in read_before))
    share = sum(file.size for file in cached) / sum(file.size for file in files)
    return size * (1 - share), size * share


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
    if not cache.markers(stage.folder):
        yield "it has no result in this data directory"
        return
    waiting = [str(task) for task in _direct(stage) if task in due]
    if not waiting and stage.is_done():
        return
    if not (earlier := _earlier_recipe(stage)):
        yield "its result is damaged, or is of an earlier refcat"
        return
    changes = _changes(stage, earlier, bool(waiting))
    yield from changes
    if waiting:
        yield f"follows {some(waiting)}"
    elif not changes:
        yield stage.why_undone()


def _earlier_recipe(stage: Stage) -> Recipe | None:
    """That of its result in the current snapshot, or else of its latest result."""
    published = published_stages(stage.this_run.data_dir).get(stage.task_family)
    markers = sorted(cache.markers(stage.folder), key=lambda marker: (marker.name == published, marker.stat().st_mtime))
    earlier = cache.load(markers[-1], stage.this_run.work_dir) if markers else None
    return earlier.notes["recipe"] if earlier else None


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
