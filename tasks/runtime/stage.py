"""A task that is one library call, and is complete while nothing that the call depends on has changed."""

import abc
import contextlib
import dataclasses
import functools
import socket
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import luigi

from refcat.engine import cache
from refcat.engine.fingerprint import code_behind, code_notes, fingerprint
from refcat.engine.runner import Runner
from refcat.engine.storage import Product
from refcat.errors import MachineError, RefcatError
from refcat.snapshot.layout import published_stages

from .base import RefcatTask
from .progress import TaskProgress
from .recipe import Recipe, write_recipe
from .session import session
from .targets import TablesTarget

AnyStage = TypeVar("AnyStage", bound="Stage")
_STAGES: dict[str, type["Stage"]] = {}


class Stage(RefcatTask):
    """Calls `function(runner, **products of needs, **settings named in uses, **arguments())`.

    The function is given nothing else, so its fingerprint can miss nothing.
    """

    needs: ClassVar[dict[str, type["Stage"]]] = {}
    uses: ClassVar[tuple[str, ...]] = ()
    outcome: ClassVar[str] = "done"  # formatted with the product's counts

    _files_digest = ""  # A digest of the output files, set once they have been verified.

    def __init_subclass__(cls) -> None:
        _STAGES.setdefault(cls.__name__, cls)

    @staticmethod
    @abc.abstractmethod
    def function(*args: Any, **kwargs: Any) -> Product: ...

    def wanted(self) -> bool:
        """A stage that is not wanted is left out of the DAG, and those that need it get an empty product."""
        return True

    def can_run(self) -> bool:
        """Whether it has anything to work on, when it is asked for by name."""
        return self.wanted()

    def needed(self) -> dict[str, type["Stage"]]:
        """A stage whose `needs` depend on the settings overrides this."""
        return self.needs

    def arguments(self) -> dict[str, Any]:
        return {}

    def context(self) -> dict[str, Any]:
        """Further arguments that are no reason to run again, such as how long other stages took."""
        return {}

    @functools.cached_property
    def upstream(self) -> dict[str, "Stage"]:
        stages = {name: self.sibling(stage) for name, stage in self.needed().items()}
        return {name: stage for name, stage in stages.items() if stage.wanted()}

    @functools.cached_property
    def ancestry(self) -> list["Stage"]:
        """All the stages that this one depends on, directly or not, in topological order."""
        return list({earlier: None for stage in self.upstream.values() for earlier in (*stage.ancestry, stage)})

    @functools.cached_property
    def fingerprint(self) -> str:
        upstream = {name: stage.fingerprint for name, stage in self.upstream.items()}
        return fingerprint(self.function, upstream, self.own_arguments)

    @functools.cached_property
    def own_arguments(self) -> dict[str, Any]:
        """The arguments that are part of the fingerprint and do not come from another stage."""
        return {name: getattr(self.settings, name) for name in self.uses} | self.arguments()

    def recipe(self) -> Recipe:
        return write_recipe(self.function, self.own_arguments, list(vars(self.settings)))

    def awaited(self) -> list[luigi.Task]:
        """The user's own tasks that have yet to make an input of this stage."""
        return []

    @property
    def folder(self) -> Path:
        return self.this_run.work_dir / self.task_family

    @property
    def marker(self) -> Path:
        """The file that lists the stage's product. It is written last."""
        return self.folder / f"{self.fingerprint}.json"

    def check_inputs(self) -> None:
        """Check this stage's inputs before the build starts, so that a bad one fails it early."""

    def check_names(self) -> None:
        """For a dry run: like `check_inputs`, but it reads and writes no file."""

    def why_undone(self) -> str:
        """The reason that a dry run gives where nothing has changed, and yet the stage is not done."""
        return "its files are missing or damaged, or its last run did not finish all its work"

    def requires(self) -> list[RefcatTask]:
        """Only the direct predecessors, so that the scheduler's graph can be followed."""
        indirect = {earlier for stage in self.upstream.values() for earlier in stage.ancestry}
        return [stage for stage in self.upstream.values() if stage not in indirect]

    def output(self) -> TablesTarget:
        return TablesTarget(self)

    def is_done(self) -> bool:
        return self._is_made()

    def has_run(self) -> bool:
        """Whether it is done, for a stage that may be no part of the build."""
        with contextlib.suppress(RefcatError):
            return self.can_run() and self.is_done()
        return False

    def _is_made(self) -> bool:
        """The stages upstream must be done too, since Luigi does not look behind a task that is complete."""
        if not self._files_digest and self.marker.exists() and all(stage.is_done() for stage in self.upstream.values()):
            product = cache.confirm(self.marker, self.this_run.work_dir)
            if product and product.notes.get("made_from") == self._made_from():
                self._files_digest = fingerprint(product.parts)
        return bool(self._files_digest)

    def _made_from(self) -> str:
        """Upstream rows may be split into files differently, so a result is valid only for the files that it read."""
        return fingerprint([stage._files_digest for stage in self.upstream.values()])

    def product(self) -> Product:
        if self._is_made() and (product := cache.load_intact(self.marker, self.this_run.work_dir)):
            return product
        raise _damaged(self)

    def mark_done(self, product: Product) -> None:
        product.notes["made_from"] = self._made_from()
        needs = {stage.task_family: stage.fingerprint for stage in self.upstream.values()}
        product.notes["recipe"] = self.recipe() | {"needs": needs}
        cache.save(product, self.marker, self.this_run.work_dir)
        self._files_digest = ""

    def work(self, progress: TaskProgress) -> str:
        if not self.can_run():
            raise RefcatError(f"{self} is no part of this build: name the input or the setting that it works on")
        if self.is_done():  # Luigi could not know before the stages upstream had run
            return "unchanged"
        run = self.this_run
        with self.runner(progress) as runner:
            try:
                product = self._call(runner)
            except RefcatError as error:
                if not isinstance(error, MachineError):  # Delete the results of earlier bad inputs.
                    cache.prune(self.folder, {marker.name for marker in cache.markers(self.folder)}, runner.wanted)
                raise
        self.mark_done(product.lasting())
        runner.remove_transient()
        cache.prune(self.folder, {self.marker.name, published_stages(run.data_dir).get(self.task_family, "")})
        return self.outcome.format_map(product.counts)

    @contextlib.contextmanager
    def runner(self, progress: TaskProgress) -> Iterator[Runner]:
        with self.this_run.pool_for(code_behind(self.function.__module__)) as pool:
            yield Runner(self.folder, pool, self.this_run.partition_rows, progress)

    def _call(self, runner: Runner) -> Product:
        products = {name: Product() for name in self.needed()}
        products |= {name: stage.product() for name, stage in self.upstream.items()}
        began, cpu_began = time.monotonic(), time.process_time()
        try:
            product = self.function(runner, **products, **self.own_arguments, **self.context())
        except (RefcatError, OSError, KeyboardInterrupt):
            raise
        except BaseException:  # This includes a panic in Polars.
            self._discard_corrupt(products, runner)
            raise
        finally:
            self._check_needs(products, runner)
        product.notes |= code_notes(self.function.__module__)
        runner.usage.cpu_seconds += time.process_time() - cpu_began
        product.notes["usage"] = dataclasses.asdict(runner.usage) | {"wall_seconds": time.monotonic() - began}
        return product

    def _discard_corrupt(self, products: dict[str, Product], runner: Runner) -> None:
        """A disk may lose data and keep a file's size and times. Such a file would fail every later run too."""
        reused = [cache.load(unit / cache.UNIT_MARKER, self.this_run.work_dir) for unit in runner.wanted]
        parts = {part for product in [*products.values(), *reused] if product for part in product.all_parts()}
        if corrupt := [part for part in parts if not cache.has_its_checksum(part)]:
            for part in corrupt:
                part.discard()
            raise _damaged(self) from None

    def _check_needs(self, products: dict[str, Product], runner: Runner) -> None:
        """If an input was damaged while it was being read, report that, and discard what was computed from it."""
        for name, product in products.items():
            if not product.intact():
                for unit in runner.made:
                    cache.remove_unit(unit)
                raise _damaged(self.upstream[name])

    @property
    def resources(self) -> dict[str, int]:
        # Each stage uses all the cores and memory that the run has, so Luigi must run them one at a time.
        return {f"cores of process {session().process} on {socket.gethostname()}": 1}


def _damaged(stage: Stage) -> MachineError:
    return MachineError(f"files of {stage} were deleted or damaged during the build: run again to rebuild them")


def stage_named(name: str) -> type[Stage]:
    return _STAGES[name]


def declare(name: str, base: type[AnyStage], module: str, doc: str, **attributes: Any) -> type[AnyStage]:
    """Make the task for an entry of a registry, or for a plugin. It is in `module` as if it were written there."""
    if known := _STAGES.get(name):
        if not issubclass(known, base) or any(getattr(known, key) != value for key, value in attributes.items()):
            raise RefcatError(f"a plugin calls its task {name}, but another task has that name")
        return known
    attributes = {key: staticmethod(value) if callable(value) else value for key, value in attributes.items()}
    metaclass: Any = type(base)
    task = metaclass(name, (base,), {"__module__": module, "__doc__": doc, **attributes})
    setattr(sys.modules[module], name, task)
    return task
