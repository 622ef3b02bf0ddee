"""Runs a function for each of many calls in parallel, and skips the calls that an earlier run finished."""

import functools
import logging
from collections.abc import Iterable, Sized
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.pool import Pool, Progress
from refcat.engine.progress import REGROUPING
from refcat.engine.storage import Part, Product
from refcat.engine.unit import Cost, UnitFunction, run_unit
from refcat.errors import MachineError, RefcatError

log = logging.getLogger("refcat")
Call = tuple[Any, ...]

POOL_RESTARTS = 2
BYTES_PER_ROW = 480
_CHECK_SECONDS = 10


@dataclass
class Usage:
    """What a stage's workers spent."""

    units_run: int = 0
    units_reused: int = 0
    cpu_seconds: float = 0.0
    peak_bytes: int = 0

    def add(self, cost: Cost) -> None:
        self.units_run += 1
        self.cpu_seconds += cost.cpu_seconds
        self.peak_bytes = max(self.peak_bytes, cost.peak_bytes)


class Runner:
    """A stage's access to the workers and to its own folder of the cache.

    A unit is known by its function's code and its arguments, so the arguments must hold all that its result
    depends on. The stage function itself runs in the main process, and must run no Polars query there: that would
    hang Luigi's forked workers.
    """

    def __init__(self, stage_dir: Path, pool: Pool, partition_rows: int, progress: Progress) -> None:
        self.stage_dir = stage_dir
        self.pool = pool
        self.partition_rows = partition_rows
        self.partition_bytes = partition_rows * BYTES_PER_ROW
        self.progress = progress
        self.usage = Usage()
        self.wanted: set[Path] = set()  # the units that the stage has asked for
        self.made: list[Path] = []  # and those of them that it ran
        self._transient: list[Part] = []
        cache.remove_scratch(stage_dir)

    def in_full_rounds(self, units: float) -> int:
        """Round up to a number of units of which every worker gets equally many."""
        return ceil(units / self.pool.workers) * self.pool.workers

    def map(self, function: UnitFunction, calls: Iterable[Call]) -> Product:
        """Run `function(output, *call)` for each call, and gather the products in the order of the calls."""
        return Product.gather(self.each(function, calls))

    def one(self, function: UnitFunction, *call: Any) -> Product:
        return self.each(function, [call])[0]

    def each(self, function: UnitFunction, calls: Iterable[Call]) -> list[Product]:
        """Like `map`, with a product per call. Calls are drawn from an iterator only as workers come free."""
        named: Iterable[tuple[Path, Call]] = ((self.folder(function, call), call) for call in calls)
        if isinstance(calls, Sized):
            named = list(named)
        batch = _Batch(self, function, len(dict(named)) if isinstance(named, Sized) else None)
        try:
            units = [batch.start(unit, call) for unit, call in named]
            batch.wait_until(0)
        except BaseException:
            if batch.running:
                self.pool.close()
                cache.remove_scratch(self.stage_dir)
            raise
        products = [batch.products[unit] for unit in units]
        self._transient += [part for product in products for part in product.all_parts() if part.is_transient]
        return products

    def remove_transient(self) -> None:
        """Delete the transient parts once the stage is done. Until then, a resumed run can reuse them."""
        while self._transient:
            Path(self._transient.pop().path).unlink(missing_ok=True)

    def finished(self, function: UnitFunction, *call: Any) -> Product | None:
        return cache.confirm(self.folder(function, call) / cache.UNIT_MARKER, self.stage_dir.parent)

    def remember(self, product: Product, function: UnitFunction, *call: Any) -> None:
        """Save a product that was made some other way as the result of this call."""
        cache.save(product, self.folder(function, call) / cache.UNIT_MARKER, self.stage_dir.parent)

    def folder(self, function: UnitFunction, call: Call) -> Path:
        self.wanted.add(unit := self.stage_dir / fingerprint(function, call))
        return unit


class _Batch:
    def __init__(self, runner: Runner, function: UnitFunction, total: int | None) -> None:
        self.runner = runner
        self.function = function
        self.total = total
        self.products: dict[Path, Product] = {}
        self.running: dict[Path, tuple[Call, Future[Cost]]] = {}
        self.restarts = 0

    @functools.cached_property
    def in_flight(self) -> int:
        return self.runner.pool.workers + 1

    def start(self, unit: Path, call: Call) -> Path:
        if unit in self.products or unit in self.running:
            return unit
        if product := cache.confirm(unit / cache.UNIT_MARKER, unit.parents[1]):
            self.products[unit] = product
            self.runner.usage.units_reused += 1
        else:
            self._report()
            self._submit(unit, call)
            self.wait_until(self.in_flight)
        return unit

    def wait_until(self, at_most: int) -> None:
        while len(self.running) > at_most:
            done, _ = wait([future for _, future in self.running.values()], _CHECK_SECONDS, FIRST_COMPLETED)
            if not done:
                self._report()
                self.runner.pool.check()
            try:
                for unit in [unit for unit, (_, future) in self.running.items() if future in done]:
                    self._collect(unit)
            except BrokenExecutor:
                self._restart()
            except (RefcatError, OSError):
                raise
            except Exception:
                self.runner.pool.check()
                raise

    def _submit(self, unit: Path, call: Call) -> None:
        try:
            future = self.runner.pool.submit(functools.partial(run_unit, self.function, call, unit, cache.this_boot()))
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self.running[unit] = call, future

    def _collect(self, unit: Path) -> None:
        # The product comes by disk: a worker killed in the middle of a long answer would hang the executor.
        self.runner.usage.add(self.running[unit][1].result())
        self.runner.made.append(unit)
        if not (product := cache.load(unit / cache.UNIT_MARKER, unit.parents[1])):
            raise MachineError(f"{unit} was just written, but is not there: run again")
        self.products[unit] = product
        del self.running[unit]
        self._report()

    def _report(self) -> None:
        if self.total:
            is_own = not self.function.__module__.startswith(__package__)
            step = self.function.__name__.strip("_").replace("_", " ") if is_own else REGROUPING
            self.runner.progress(f"{step}, partitions done", len(self.products), self.total)

    def _restart(self) -> None:
        self.restarts += 1
        if self.restarts > POOL_RESTARTS:
            raise MachineError("workers keep being killed, most likely for lack of memory: lower --memory or --workers")
        log.warning("A worker was lost, so its work is started again")
        self.runner.pool.close()
        for unit, (call, future) in list(self.running.items()):
            if not future.done() or future.exception():
                self._submit(unit, call)
