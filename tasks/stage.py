"""A task that is one library call, and is complete while nothing that the call depends on has changed."""

import abc
import dataclasses
import functools
import sys
import time
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import luigi

from refcat.engine import cache
from refcat.engine.fingerprint import code_fingerprint, fingerprint
from refcat.engine.runner import Runner
from refcat.errors import MachineError, RefcatError
from refcat.snapshot.layout import published_stages
from refcat.storage import Product

from .base import RefcatTask
from .progress import TaskProgress

AnyStage = TypeVar("AnyStage", bound="Stage")


class Stage(RefcatTask):
    """Calls `function(runner, **products of needs, **settings named in uses, **arguments())`.

    The function is given nothing else, so its fingerprint can miss nothing.
    """

    needs: ClassVar[dict[str, type["Stage"]]] = {}
    uses: ClassVar[tuple[str, ...]] = ()
    outcome: ClassVar[str] = "done"  # formatted with the product's counts

    _edition = ""  # names its files, once they have been found whole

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

    @functools.cached_property
    def ancestry(self) -> list["Stage"]:
        """All the stages that this one rests on, each once and after those that it needs."""
        return list({earlier: None for stage in self.upstream.values() for earlier in (*stage.ancestry, stage)})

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

    def check_inputs(self) -> None:
        """Raise at once what would else stop this stage only when its turn came."""

    def requires(self) -> list[RefcatTask]:
        return list(self.upstream.values())

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.marker)

    def is_done(self) -> bool:
        return self._is_made()

    def _is_made(self) -> bool:
        """Only if all upstream is too, since Luigi looks no further than the first task that is."""
        if not self._edition and self.marker.exists() and all(stage.is_done() for stage in self.upstream.values()):
            product = cache.confirm(self.marker, self.this_run.work_dir)
            if product and product.notes.get("made_from") == self._made_from():
                self._edition = fingerprint(product.parts)
        return bool(self._edition)

    def _made_from(self) -> str:
        """The same rows may be cut up in another way, so a stage fits only the very files that it was made from."""
        return fingerprint([stage._edition for stage in self.upstream.values()])

    def product(self) -> Product:
        if self._is_made() and (product := cache.load_intact(self.marker, self.this_run.work_dir)):
            return product
        raise _damaged(self)

    def record(self, product: Product) -> None:
        """Mark the stage as done."""
        product.notes["made_from"] = self._made_from()
        cache.save(product, self.marker, self.this_run.work_dir)
        self._edition = ""

    def work(self, progress: TaskProgress) -> str:
        if not self.wanted():
            raise RefcatError(f"{self} is no part of this build: name the input or the setting that it works on")
        if self.is_done():  # Luigi could not know before the stages upstream had run
            return "unchanged"
        run = self.this_run
        runner = Runner(self.folder, run.pool, run.partition_rows, progress)
        try:
            product = self._call(runner)
        except RefcatError as error:
            if not isinstance(error, MachineError):  # or else each month's bad input would leave its share behind
                cache.prune(self.folder, {marker.name for marker in cache.markers(self.folder)}, spare=runner.wanted)
            raise
        self.record(product)
        cache.prune(self.folder, {self.marker.name, published_stages(run.data_dir).get(self.task_family, "")})
        return self.outcome.format_map(product.counts)

    def _call(self, runner: Runner) -> Product:
        products = {name: self.upstream[name].product() if name in self.upstream else Product() for name in self.needs}
        began, cpu_began = time.monotonic(), time.process_time()
        try:
            product = self.function(runner, **products, **self.own_arguments, **self.context())
        finally:
            self._check_needs(products, runner)
        product.notes["code"] = {self.function.__module__: code_fingerprint(self.function.__module__)}
        runner.usage.cpu_seconds += time.process_time() - cpu_began
        product.notes["usage"] = dataclasses.asdict(runner.usage) | {"wall_seconds": time.monotonic() - began}
        return product

    def _check_needs(self, products: dict[str, Product], runner: Runner) -> None:
        """A file that was damaged while it was being read explains a failure, and discredits a success."""
        for name, product in products.items():
            if not product.intact():
                for unit in runner.made:
                    cache.remove_unit(unit)
                raise _damaged(self.upstream[name])

    @property
    def resources(self) -> dict[str, int]:
        # Each stage uses all the cores and memory that the run has, so Luigi must run them one at a time.
        return {f"cores of run {self.started[-6:]}": 1}


def _damaged(stage: Stage) -> MachineError:
    return MachineError(f"files of {stage} were deleted or damaged during the build: run again to rebuild them")


def declare(name: str, base: type[AnyStage], module: str, doc: str, **attributes: Any) -> type[AnyStage]:
    """A task for an entry of a registry. It is in `module` as if it were written there."""
    metaclass: Any = type(base)
    task = metaclass(name, (base,), {"__module__": module, "__doc__": doc, **attributes})
    setattr(sys.modules[module], name, task)
    return task
