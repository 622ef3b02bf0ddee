"""Maps a partition function over its calls, in parallel, skipping those that an earlier run finished."""

from collections.abc import Iterable, Sized
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.pool import Pool, Progress
from refcat.engine.unit import Cost, UnitFunction, run_unit
from refcat.errors import RefcatError
from refcat.storage import Product

Call = tuple[Any, ...]

POOL_RESTARTS = 2
BYTES_PER_ROW = 480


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
        cache.remove_scratch(stage_dir)

    def map(self, function: UnitFunction, calls: Iterable[Call]) -> Product:
        """Run `function(output, *call)` for each call, and gather the products in the order of the calls."""
        return Product.gather(self.each(function, calls))

    def one(self, function: UnitFunction, *call: Any) -> Product:
        return self.each(function, [call])[0]

    def each(self, function: UnitFunction, calls: Iterable[Call]) -> list[Product]:
        """Like `map`, with a product per call. Calls are drawn from an iterator only as workers come free."""
        batch = _Batch(self, function, len(calls) if isinstance(calls, Sized) else None)
        try:
            units = [batch.start(call) for call in calls]
            batch.wait_until(0)
        except BaseException:
            self.pool.close()
            raise
        return [batch.products[unit] for unit in units]

    def finished(self, function: UnitFunction, *call: Any) -> Product | None:
        return cache.load_intact(self.folder(function, call) / cache.UNIT_RECORD, self.stage_dir.parent)

    def remember(self, product: Product, function: UnitFunction, *call: Any) -> None:
        """Record a product that was made some other way as the result of this call."""
        cache.save(product, self.folder(function, call) / cache.UNIT_RECORD, self.stage_dir.parent)

    def folder(self, function: UnitFunction, call: Call) -> Path:
        return self.stage_dir / fingerprint(function, call)


class _Batch:
    def __init__(self, runner: Runner, function: UnitFunction, total: int | None) -> None:
        self.runner = runner
        self.function = function
        self.total = total
        self.products: dict[Path, Product] = {}
        self.running: dict[Path, tuple[Call, Future[tuple[Product, Cost]]]] = {}
        self.restarts = 0

    def start(self, call: Call) -> Path:
        unit = self.runner.folder(self.function, call)
        if unit in self.products or unit in self.running:
            return unit
        if product := cache.load_intact(unit / cache.UNIT_RECORD, unit.parents[1]):
            self.products[unit] = product
            self.runner.usage.units_reused += 1
        else:
            self._submit(unit, call)
            self.wait_until(self.runner.pool.workers + 1)
        return unit

    def wait_until(self, at_most: int) -> None:
        while len(self.running) > at_most:
            done, _ = wait([future for _, future in self.running.values()], return_when=FIRST_COMPLETED)
            try:
                for unit in [unit for unit, (_, future) in self.running.items() if future in done]:
                    self._collect(unit)
            except BrokenExecutor:
                self._restart()

    def _submit(self, unit: Path, call: Call) -> None:
        try:
            future = self.runner.pool.executor().submit(run_unit, self.function, call, unit)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self.running[unit] = call, future

    def _collect(self, unit: Path) -> None:
        self.products[unit], cost = self.running[unit][1].result()
        del self.running[unit]
        self.runner.usage.add(cost)
        if self.total:
            self.runner.progress(self.function.__name__.strip("_").replace("_", " "), len(self.products), self.total)

    def _restart(self) -> None:
        self.restarts += 1
        if self.restarts > POOL_RESTARTS:
            raise RefcatError("workers keep being killed, most likely for lack of memory: lower --memory or --workers")
        self.runner.pool.close()
        for unit, (call, _) in list(self.running.items()):
            self._submit(unit, call)
