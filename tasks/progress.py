"""Shows a task's progress in the terminal, in the log and in the scheduler's web page."""

import contextlib
import logging
import shutil
import sys
import time

import luigi

log = logging.getLogger("refcat")

_SCHEDULER_SECONDS = 1
_LOG_SECONDS = 60


class TaskProgress:
    def __init__(self, task: luigi.Task) -> None:
        self.task = task
        self.began = self.logged = time.monotonic()
        self.told = 0.0
        self.in_terminal = sys.stderr.isatty()

    def __call__(self, doing: str, done: int, total: int) -> None:
        """`total` is 0 where it is not known."""
        message = f"{doing}: {done:,} of {total:,}" if total else doing
        now = time.monotonic()
        if self.in_terminal:
            self._draw(f"{self.task}: {message}")
        elif now - self.logged > _LOG_SECONDS:
            self.logged = now
            log.info("%s: %s", self.task, message)
        if now - self.told > _SCHEDULER_SECONDS:
            self._tell_scheduler(message, 100 * done // total if total else None)
            self.told = time.monotonic()

    def finish(self, outcome: str) -> None:
        self.clear()
        log.info("%s: %s (%.1f s)", self.task, outcome, time.monotonic() - self.began)
        self._tell_scheduler(outcome, 100)

    def clear(self) -> None:
        if self.in_terminal:
            self._draw("")

    def _draw(self, line: str) -> None:
        sys.stderr.write(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}")
        sys.stderr.flush()

    def _tell_scheduler(self, message: str, percent: int | None) -> None:
        if getattr(self.task, "set_status_message", None):
            with contextlib.suppress(luigi.RPCError):  # the work goes on while luigid restarts
                self.task.set_status_message(message)
                if percent is not None:
                    self.task.set_progress_percentage(percent)
