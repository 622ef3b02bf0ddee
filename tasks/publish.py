"""The end of the DAG: a checked snapshot, and the monthly run that makes one."""

import dataclasses
import functools
import re
from datetime import UTC, datetime
from typing import Any, ClassVar

import luigi

from refcat.engine import cache
from refcat.engine.runner import Runner
from refcat.errors import MachineError, RefcatError
from refcat.publish.checks import check_cited_releases
from refcat.publish.cleanup import prune_work
from refcat.publish.publish import FinishedBuild, is_current, publish
from refcat.report.stats import Findings
from refcat.settings import option
from refcat.snapshot.stages import StageRun
from refcat.sources.registry import RECORD_SOURCES, REFERENCE_SOURCES
from refcat.storage import Product

from . import exports, report
from .base import RefcatTask
from .catalog import BuildCatalog
from .graph import MergeReferences, WriteBiblioref
from .inputs import InputStage
from .match import EstimateAccuracy, IndexKeys
from .progress import TaskProgress
from .stage import Stage
from .web import CheckLiveWeb

_FINDINGS: dict[str, type[Stage]] = {
    "catalog": BuildCatalog,
    "graph": MergeReferences,
    "rows": report.CountRows,
    "cited": report.RankCitedWorks,
    "lacking": report.RankLackingWorks,
    "rates": report.RateMatches,
    "keys": IndexKeys,
    "accuracy": EstimateAccuracy,
    "live_web": CheckLiveWeb,
    "overlap": report.CompareWithOtherGraphs,
}
_FOLDERS: dict[str, type[Stage]] = {
    stage.__name__: stage for stage in (WriteBiblioref, *exports.Export.__subclasses__())
}


class CheckCitedReleases(Stage):
    function = staticmethod(check_cited_releases)
    needs = {"graph": MergeReferences, "catalog": BuildCatalog}
    outcome = "all {cited:,} are in the catalog"


class Build(Stage):
    """Complete while `current` is this build. What it is compared with, and how strictly, is no part of that."""

    function: ClassVar[Any] = staticmethod(publish)
    needs = {**_FINDINGS, **_FOLDERS, "checked": CheckCitedReleases}
    uses = ("licence",)

    @functools.cached_property
    def obstacle(self) -> RefcatError | None:
        """Why nothing can be built. Then no other task is scheduled, so that it is said once."""
        sources = dict.fromkeys(RECORD_SOURCES + REFERENCE_SOURCES)
        if not any(getattr(self.settings, name) for name in sources):
            options = ", ".join(map(option, sources))
            return RefcatError(f"no references to read: name at least one of {options}, here or in luigi.cfg")
        if self.month and not re.fullmatch(r"[12][0-9]{3}-(0[1-9]|1[0-2])", self.month):
            return RefcatError(f"--month must be written YYYY-MM, such as 2025-03, not {self.month!r}")
        try:
            self.this_run  # noqa: B018 - checks the settings, and takes the data directory
            for stage in self.ancestry:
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

    def is_done(self) -> bool:
        if self.obstacle or not super().is_done():
            return False
        # The stages count too, since `refcat explain` reads them.
        return is_current(self.this_run.data_dir, self.fingerprint) and all(stage.is_done() for stage in self.stages)

    def run(self) -> None:
        if self.obstacle:
            raise self.obstacle
        super().run()

    def work(self, progress: TaskProgress) -> str:
        run = self.this_run
        # The marker is written last, so a run that is killed while it cleans up leaves work for the next.
        cache.prune(self.folder, keep=())
        runner = Runner(self.folder, run.pool, run.partition_rows, progress)
        outcome = publish(runner, run.data_dir, self._finished_build())
        prune_work(run.work_dir, {stage.task_family: stage.marker.name for stage in self.stages})
        self.record(Product())
        return outcome

    def _finished_build(self) -> FinishedBuild:
        runs = {stage: _stage_run(stage) for stage in self.stages}
        products = {
            name: runs[self.upstream[name]].product if name in self.upstream else Product() for name in self.needs
        }
        findings = Findings(**{field.name: products[field.name] for field in dataclasses.fields(Findings)})
        folders = Product.gather(products[name] for name in _FOLDERS).parts
        return FinishedBuild(self.fingerprint, self.settings, list(runs.values()), findings, folders)


def _stage_run(stage: Stage) -> StageRun:
    inputs = (stage.setting, stage.own_arguments["files"]) if isinstance(stage, InputStage) else ()
    return StageRun(stage.task_family, stage.marker.name, stage.product(), *inputs)


class Monthly(RefcatTask):
    """A build whose `latest` dumps are those first seen in its month, so that a resumed run uses the same ones."""

    month = luigi.Parameter(default="", description="YYYY-MM; this month by default")

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        values = dict(super().get_param_values(params, args, kwargs))
        return list((values | {"month": values["month"] or f"{datetime.now(UTC):%Y-%m}"}).items())

    @functools.cached_property
    def build(self) -> Build:
        return self.sibling(Build)

    def requires(self) -> list[RefcatTask]:
        return [self.build]

    def is_done(self) -> bool:
        return self.build.is_done()

    def work(self, progress: TaskProgress) -> str:
        return f"the graph of {self.month} is current"
