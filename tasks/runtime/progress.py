"""Shows a task's progress in the terminal, in the log, in `refcat status` and on the scheduler's page."""

import contextlib
import logging
import math
import mmap
import sys
import time
from pathlib import Path
from typing import Any

import luigi

from refcat.engine.atomic import read_checksummed, write_checksummed
from refcat.engine.progress import Estimate, duration
from refcat.engine.run_status import RunRecorder
from refcat.fetch.redact import redact
from refcat.query.terminal import printable

from .scheduler import for_scheduler_page

log = logging.getLogger("refcat")

_SCHEDULER_SECONDS = 1
_LOG_SECONDS = 60
_MAX_TASKS = 1 << 16
_TIMINGS = "refcat-timings.json"  # in the work directory: the seconds of each step of each task, when it last ran
_NO_MARKUP = str.maketrans("<>", "‹›")  # The scheduler's page renders a status message as HTML.


class PendingTasks:
    """The tasks that this run must do, and which of them have finished. Forked processes share the latter."""

    def __init__(self) -> None:
        self._tasks: dict[luigi.Task, int] = {}
        self._finished = mmap.mmap(-1, _MAX_TASKS)

    def add(self, task: luigi.Task) -> None:
        self._tasks.setdefault(task, len(self._tasks))

    def finish(self, task: luigi.Task) -> None:
        if task in self._tasks:
            self._finished[self._tasks[task]] = 1

    def unfinished(self) -> list[Any]:
        return [task for task, number in self._tasks.items() if not self._finished[number]]

    def after(self, task: luigi.Task) -> list[luigi.Task]:
        return [other for other in self.unfinished() if other != task and other.is_numbered]

    def position(self, task: luigi.Task) -> tuple[int, int]:
        """The two numbers in `stage 7 of 30`."""
        total = sum(other.is_numbered for other in {*self._tasks, task})
        return total - len(self.after(task)), total


class TaskProgress:
    def __init__(self, task: Any, pending: PendingTasks, work_dir: Path, recorder: RunRecorder | None) -> None:
        self._recorder, self._recorded = recorder, ""
        self._task, self._pending, self._file = task, pending, work_dir / _TIMINGS
        self._timings = read_checksummed(self._file) or {}
        self._estimate = Estimate(self._timings.get(str(task), {}))
        self._stage = "stage {} of {}".format(*pending.position(task)) if task.is_numbered else "all stages"
        later = [self._timings.get(str(other)) for other in pending.after(task)]
        self._later_seconds = 0 if None in later else sum(sum(steps.values()) for steps in later if steps)
        self._began = self._logged = time.monotonic()
        self._reported = -math.inf
        self._bar = _Bar(f"{task}, {self._stage}") if sys.stderr.isatty() else None

    def __enter__(self) -> "TaskProgress":
        self._tell_scheduler(f"{self._stage.capitalize()}: starting", 0)
        self._record("starting", "")
        return self

    def __exit__(self, *error: Any) -> None:
        if self._bar:
            self._bar.close()

    def __call__(self, step: str, done: int, total: int) -> None:
        """`step` stays the same while `done` grows. `total` is 0 where it is not known."""
        self._estimate.report(step, done, total)
        doing = printable(f"{step}: {done:,} of {total:,}" if total else step)
        percent, left, now = int(100 * self._estimate.share), self._time_left(), time.monotonic()
        if self._bar:
            self._bar.show(percent, f"{left}; {doing}")
        elif now - self._logged > _LOG_SECONDS:
            self._logged = now
            log.info("%s: %s, %d%% done, %s; %s", self._task, self._stage, percent, left, doing)
        if now - self._reported > _SCHEDULER_SECONDS:
            self._tell_scheduler(f"{self._stage.capitalize()}: {percent}% done, {left}\n{doing}", percent)
            self._record(doing, f"{percent}% done, {left}; ")
            self._reported = time.monotonic()

    def finish(self, outcome: str) -> None:
        self.__exit__()
        self._pending.finish(self._task)
        log.info("%s: %s (%s, %.1f s)", self._task, outcome, self._stage, time.monotonic() - self._began)
        self._tell_scheduler(f"{self._stage.capitalize()}: {outcome}", 100)
        self._estimate.report("", 0, 0)
        if self._estimate.seconds or str(self._task) not in self._timings:
            with contextlib.suppress(OSError):
                write_checksummed(self._file, self._timings | {str(self._task): self._estimate.seconds})

    def _record(self, doing: str, estimate: str) -> None:
        """Only when something has changed, so that the time of the record shows whether the run is stuck."""
        if self._recorder and doing != self._recorded:
            self._recorder.report(printable(redact(f"{self._task}, {self._stage}: {estimate}{doing}")))
            self._recorded = doing

    def _time_left(self) -> str:
        if (seconds := self._estimate.seconds_left()) is None:
            return "time left not known yet"
        whole = f" ({duration(seconds + self._later_seconds)} in all)" if self._later_seconds >= 1 else ""
        return f"about {duration(seconds)} left{whole}"

    def _tell_scheduler(self, message: str, percent: int) -> None:
        if self._task.set_status_message:
            with contextlib.suppress(luigi.RPCError):  # the work goes on while luigid restarts
                self._task.set_status_message(for_scheduler_page(message).translate(_NO_MARKUP))
                self._task.set_progress_percentage(percent)


class _Bar:
    """A progress bar in the terminal, which is removed when the task ends."""

    def __init__(self, title: str) -> None:
        from rich import console, progress, table

        cut = table.Column(no_wrap=True, overflow="ellipsis", ratio=1)
        self._rich = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=12),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[detail]}", markup=False, table_column=cut),
            console=console.Console(stderr=True),
            transient=True,
            expand=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self._row = self._rich.add_task(title, total=100, detail="")
        self._rich.start()

    def show(self, percent: int, detail: str) -> None:
        self._rich.update(self._row, completed=percent, detail=detail)

    def close(self) -> None:
        if self._rich.live.is_started:
            self._rich.stop()
