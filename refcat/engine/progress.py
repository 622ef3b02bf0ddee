"""Estimates a stage's progress and the time left from the reports of its steps. The progress never decreases."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping

REGROUPING = "regroup rows"  # the engine's own steps, which prepare for a stage's real one

# A stage does not know its steps beforehand. Without an earlier run to go by, each is taken for this much of the rest.
_MAIN_STEP, _MINOR_STEP = 0.8, 0.15
_SECONDS_TO_JUDGE = 1.0


class Estimate:
    def __init__(self, last_time: Mapping[str, float], clock: Callable[[], float] = time.monotonic) -> None:
        """`last_time` is the `seconds` of this stage's last run."""
        self.share = 0.0
        self.seconds: dict[str, float] = defaultdict(float)
        self._to_come = dict(last_time)
        self._clock = clock
        self._step, self._done, self._total = "", 0, 0
        self._reported = self._step_began = clock()
        self._done_at_first, self._base, self._span = 0, 0.0, 0.0
        self._expected = 0.0  # the seconds that this step took last time

    def report(self, step: str, done: int, total: int) -> None:
        """`total` is 0 where it is not known."""
        now = self._clock()
        if self._step:
            self.seconds[self._step] += now - self._reported
        if step != self._step or done < self._done:
            self._base, self._span = self.share, (1 - self.share) * self._weight(step, total)
            self._step_began, self._done_at_first = now, done
        self._step, self._done, self._total, self._reported = step, done, total, now
        if total:
            self.share = max(self.share, self._base + self._span * min(done / total, 1))

    def _weight(self, step: str, total: int) -> float:
        self._expected = self._to_come.pop(step, 0)
        if self._expected:
            return 0.99 * self._expected / (self._expected + sum(self._to_come.values()))
        return _MINOR_STEP if total <= 1 or step.startswith(REGROUPING) or self._to_come else _MAIN_STEP

    def seconds_left(self) -> float | None:
        """This step's at its pace so far, and what the later ones took last time. None while it is too early to say."""
        spent, progress = self._reported - self._step_began, self._done - self._done_at_first
        if self._total and progress > 0 and spent >= _SECONDS_TO_JUDGE:
            return spent * max(self._total - self._done, 0) / progress + sum(self._to_come.values())
        return self._expected - spent + sum(self._to_come.values()) if self._expected > spent else None


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 72 * 3600 else f"{seconds / 86_400:.0f} days"


def byte_size(count: float) -> str:
    units = (1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")
    unit, name = next(pair for pair in units if pair[0] <= max(count, 1e3))
    return f"{count / unit:.{1 if count < 10 * unit else 0}f} {name}"
