"""A task that is one library call, and is complete while nothing that the call depends on has changed."""

import abc
import dataclasses
import functools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import luigi

from refcat.engine import cache
from refcat.engine.fingerprint import code_fingerprint, fingerprint
from refcat.engine.runner import Runner
from refcat.errors import RefcatError
from refcat.snapshot.layout import published_stages
from refcat.storage import Product

from .base import RefcatTask
from .progress import TaskProgress


class Stage(RefcatTask):
    """Calls `function(runner, **products of needs, **settings named in uses, **arguments())`.

    The function is given nothing else, so its fingerprint can miss nothing.
    """

    needs: ClassVar[dict[str, type["Stage"]]] = {}
    uses: ClassVar[tuple[str, ...]] = ()
    outcome: ClassVar[str] = "done"  # formatted with the product's counts

    @staticmethod
    @abc.abstractmethod
    def function(*args: Any, **kwargs: Any) -> Product: ...

    def wanted(self) -> bool:
        """A stage that is not wanted is left out of the DAG, and those that need it get an empty product."""
        return True

    def arguments(self) -> dict[str, Any]:
        return {}

    def context(self) -> dict[str, Any]:
        """Further arguments that are no reason to run again, such as how long other stages took."""
        return {}

    @functools.cached_property
    def upstream(self) -> dict[str, "Stage"]:
        stages = {name: self.sibling(stage) for name, stage in self.needs.items()}
        return {name: stage for name, stage in stages.items() if stage.wanted()}

    def ancestry(self) -> Iterator["Stage"]:
        """All the stages that this one rests on, each once and after those that it needs."""
        return iter(self._ancestry)

    @functools.cached_property
    def _ancestry(self) -> dict["Stage", None]:
        return {earlier: None for stage in self.upstream.values() for earlier in (*stage.ancestry(), stage)}

    @functools.cached_property
    def fingerprint(self) -> str:
        upstream = {name: stage.fingerprint for name, stage in self.upstream.items()}
        return fingerprint(self.function, upstream, self.own_arguments)

    @functools.cached_property
    def own_arguments(self) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in self.uses} | self.arguments()

    @property
    def folder(self) -> Path:
        return self.this_run.work_dir / self.task_family

    @property
    def marker(self) -> Path:
        return self.folder / f"{self.fingerprint}.json"

    def requires(self) -> list[RefcatTask]:
        return list(self.upstream.values())

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.marker)

    def is_done(self) -> bool:
        return cache.load_intact(self.marker, self.this_run.work_dir) is not None

    def product(self) -> Product:
        if product := cache.load_intact(self.marker, self.this_run.work_dir):
            return product
        raise RefcatError(f"files of {self} were deleted or damaged during the build: run again to rebuild them")

    def work(self, progress: TaskProgress) -> str:
        if self.is_done():  # Luigi could not know before the inputs were downloaded
            return "unchanged"
        run = self.this_run
        runner = Runner(self.folder, run.pool, run.partition_rows, progress)
        products = {name: self.upstream[name].product() if name in self.upstream else Product() for name in self.needs}
        began, cpu_began = time.monotonic(), time.process_time()
        product = self.function(runner, **products, **self.own_arguments, **self.context())
        runner.usage.cpu_seconds += time.process_time() - cpu_began
        product.notes["code"] = {self.function.__module__: code_fingerprint(self.function.__module__)}
        product.notes["usage"] = dataclasses.asdict(runner.usage) | {"wall_seconds": time.monotonic() - began}
        cache.save(product, self.marker, run.work_dir)
        cache.prune(self.folder, {self.marker.name, published_stages(run.data_dir).get(self.task_family, "")})
        return self.outcome.format_map(product.counts)

    @property
    def resources(self) -> dict[str, int]:
        # Each stage uses all the cores and memory that the run has, so Luigi must run them one at a time.
        return {f"refcat workers of {self.started}": 1}
