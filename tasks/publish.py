"""The end of the DAG: a checked snapshot, and the monthly run that makes one."""

import contextlib
import dataclasses
import functools
from datetime import UTC, datetime
from typing import Any, ClassVar

import luigi

from refcat.engine import cache
from refcat.engine.fingerprint import save_outlines
from refcat.engine.storage import Product
from refcat.errors import MachineError, RefcatError
from refcat.fetch.upstream import is_harvest
from refcat.publish.checks import check_cited_releases
from refcat.publish.cleanup import prune_work
from refcat.publish.exports.registry import choose_exports
from refcat.publish.harvest_gap import check_harvest
from refcat.publish.origins import StageRun
from refcat.publish.overrides import check_overrides, report_overrides
from refcat.publish.publish import FinishedBuild, check_current_link, is_current, manifest_checksum, publish
from refcat.publish.report.stats import Findings
from refcat.reading.batches import as_named
from refcat.settings import option
from refcat.sources.registry import RECORD_SOURCES, REFERENCE_SOURCES

from . import report
from .catalog import BuildCatalog, JoinWorks, NormalizeRecords, ReadOverrides
from .crossref import MarkUnasked
from .exports import export_task
from .graph import MergeReferences, WriteBiblioref
from .inputs import InputStage
from .match import EstimateAccuracy, IndexKeys
from .read import READERS
from .runtime.base import RefcatTask
from .runtime.parameters import check_month
from .runtime.progress import TaskProgress
from .runtime.session import session
from .runtime.stage import Stage
from .runtime.targets import SnapshotTarget
from .web import CheckLiveWeb


class CheckOverrideNames(Stage):
    """Runs right after the catalog, so that a typo is found before the hours of matching."""

    function: ClassVar[Any] = staticmethod(check_overrides)
    needs = {
        "overrides": ReadOverrides,
        "works": JoinWorks,
        "records": NormalizeRecords,
        "books": READERS["openlibrary"],
    }
    priority = 1
    outcome = "{lines:,} lines checked against the catalog"

    def wanted(self) -> bool:
        return "overrides" in self.upstream

    def context(self) -> dict[str, Any]:
        return {"data_dir": self.this_run.data_dir}


class CheckOverrides(CheckOverrideNames):
    function = staticmethod(report_overrides)
    needs = {**CheckOverrideNames.needs, "names": CheckOverrideNames, "graph": MergeReferences}
    priority = 0
    outcome = "{unapplied:,} of {lines:,} lines are not applied"


_FINDINGS: dict[str, type[Stage]] = {
    "overrides": CheckOverrides,
    "catalog": BuildCatalog,
    "graph": MergeReferences,
    "rows": report.CountRows,
    "cited": report.RankCitedWorks,
    "lacking": report.RankLackingWorks,
    "unasked": MarkUnasked,
    "rates": report.RateMatches,
    "keys": IndexKeys,
    "accuracy": EstimateAccuracy,
    "live_web": CheckLiveWeb,
    "overlap": report.CompareWithOtherGraphs,
}


class CheckCitedReleases(Stage):
    function = staticmethod(check_cited_releases)
    needs = {"graph": MergeReferences, "catalog": BuildCatalog}
    outcome = "all {cited:,} cited releases are in the catalog"


class CheckHarvest(Stage):
    function = staticmethod(check_harvest)
    needs = {"crossref": READERS["crossref"]}
    outcome = "the harvest leaves no gap"
    priority = 1  # so that the run fails before hours are spent on it

    def wanted(self) -> bool:
        return any(map(is_harvest, self.settings.crossref))

    def arguments(self) -> dict[str, Any]:
        return {"harvests": list(filter(is_harvest, self.settings.crossref))}

    def context(self) -> dict[str, Any]:
        mirrors = (
            [] if self.accept_shrink else [fetch.mirror for fetch in self.sibling(READERS["crossref"]).downloads()]
        )
        return {"skipped_days": {day: dois for mirror in mirrors for day, dois in mirror.skipped_days().items()}}


class Build(Stage):
    """Publishes a snapshot, and is complete while that is `current`. A changed --max-shrink is no reason to run."""

    function: ClassVar[Any] = staticmethod(publish)
    uses = ("licence",)

    _has_published = False  # and so need not read the snapshot back

    def needed(self) -> dict[str, type[Stage]]:
        return {**_FINDINGS, **self._folder_tasks(), "checked": CheckCitedReleases, "harvest": CheckHarvest}

    def _folder_tasks(self) -> dict[str, type[Stage]]:
        """The tasks whose tables become the folders of the snapshot."""
        tasks: list[type[Stage]] = [WriteBiblioref, *map(export_task, choose_exports(self.settings.export))]
        return {task.__name__: task for task in tasks}

    def check_settings(self) -> None:
        check_month(self.month)
        sources = dict.fromkeys(RECORD_SOURCES + REFERENCE_SOURCES)
        if not any(getattr(self.settings, name) for name in (*sources, "own_source")):
            options = ", ".join(map(option, sources))
            raise RefcatError(f"no references to read: name at least one of {options}, here or in luigi.cfg")
        self.this_run  # noqa: B018 - checks the rest, and takes the data directory

    @functools.cached_property
    def obstacle(self) -> RefcatError | None:
        """Why nothing can be built. Then no other task is scheduled, so that it is said once."""
        try:
            with session().task_scope(self):
                self.check_settings()
                check_current_link(self.this_run.data_dir)
                for stage in self.ancestry:
                    if not stage.awaited():
                        stage.check_inputs()
        except RefcatError as error:
            return error
        except OSError as error:
            return MachineError(f"{error.filename or self.settings.data_dir}: {error.strerror}")
        return None

    @functools.cached_property
    def stages(self) -> list[Stage]:
        """Every stage of the DAG, each after those that it needs."""
        found: dict[Stage, None] = {}

        def visit(task: RefcatTask) -> None:
            for needed in task.requires():
                if isinstance(needed, Stage) and needed not in found:
                    visit(needed)
                    found[needed] = None

        visit(self)
        return list(found)

    def requires(self) -> list[RefcatTask]:
        return [] if self.obstacle else super().requires()

    def output(self) -> SnapshotTarget:
        return SnapshotTarget(self)

    def is_done(self) -> bool:
        # The stages count too, since `refcat explain` reads them.
        if not super().is_done() or not all(stage.is_done() for stage in self.stages):
            return False
        if self.product().notes["manifest"] != manifest_checksum(self.this_run.data_dir):
            return False
        return self._has_published or is_current(self.this_run.data_dir, self.fingerprint)

    def complete(self) -> bool:
        with session().task_scope(self):
            return not self.obstacle and super().complete()

    def why_undone(self) -> str:
        return "the current snapshot is missing or damaged, or is of another build"

    def before_work(self) -> None:
        if self.obstacle:
            raise self.obstacle

    def work(self, progress: TaskProgress) -> str:
        run, earlier = self.this_run, cache.load(self.marker, self.this_run.work_dir)
        # No checksum in the manifest covers the manifest itself.
        is_altered = bool(earlier and earlier.notes["manifest"] != manifest_checksum(run.data_dir))
        cache.prune(self.folder, keep={self.marker.name})  # what a refused build left
        with self.runner(progress) as runner:
            outcome = publish(runner, run.data_dir, self._finished_build(), is_altered)
        # The marker is written last, so a run that is killed while it cleans up leaves work for the next.
        prune_work(run.work_dir, {stage.task_family: stage.marker.name for stage in self._stages_in_use()})
        for reader in self.stages:
            for fetch in reader.downloads() if isinstance(reader, InputStage) else ():
                fetch.mirror.delete_unused()
        self.mark_done(Product(notes={"manifest": manifest_checksum(run.data_dir)}))
        self._has_published = True
        with contextlib.suppress(OSError):
            save_outlines(run.outlines)
        run.close()
        return outcome

    def _stages_in_use(self) -> list[Stage]:
        """The build's stages, and any others that a task of the user's own requires and may not have read yet."""
        in_use = [*self.stages]
        for task in list(session().required):
            if isinstance(task, Stage) and not isinstance(task, Build) and task.started == self.started:
                in_use += [stage for stage in (*task.ancestry, task) if stage not in in_use and stage.has_run()]
        return in_use

    def _finished_build(self) -> FinishedBuild:
        runs = {stage: _stage_run(stage) for stage in self.stages}
        products = {
            name: runs[self.upstream[name]].product if name in self.upstream else Product() for name in self.needed()
        }
        findings = Findings(**{field.name: products[field.name] for field in dataclasses.fields(Findings)})
        folders = Product.gather(products[name] for name in self._folder_tasks()).parts
        return FinishedBuild(self.fingerprint, self.settings, list(runs.values()), findings, folders)


def _stage_run(stage: Stage) -> StageRun:
    run = StageRun(stage.task_family, stage.marker.name, stage.product())
    if not isinstance(stage, InputStage):
        return run
    files = as_named(stage.own_arguments["files"])
    tables = stage.source.tables if stage.source else ()
    return dataclasses.replace(run, setting=stage.setting, tables=tables, files=files, skipped=stage.listed().skipped)


class Monthly(RefcatTask):
    """A build whose `latest` dumps are those first seen in its month, so that a resumed run uses the same ones."""

    month = luigi.Parameter(default="", description="YYYY-MM; this month by default")
    is_numbered = False

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        values = dict(super().get_param_values(params, args, kwargs))
        return list((values | {"month": values["month"] or f"{datetime.now(UTC):%Y-%m}"}).items())

    @functools.cached_property
    def build(self) -> Build:
        return self.sibling(Build)

    def requires(self) -> list[RefcatTask]:
        return [self.build]

    def output(self) -> SnapshotTarget:
        return SnapshotTarget(self)

    def is_done(self) -> bool:
        return self.build.complete()

    def work(self, progress: TaskProgress) -> str:
        return f"the graph of {self.month} is current"
