"""Which stage of how many is at work."""

import mmap

import luigi

_MOST_TASKS = 1 << 16


class Agenda:
    """The tasks that were found incomplete, and which of them have finished, in memory that forks share."""

    def __init__(self) -> None:
        self._tasks: dict[luigi.Task, int] = {}
        self._finished = mmap.mmap(-1, _MOST_TASKS)

    def add(self, task: luigi.Task) -> None:
        self._tasks.setdefault(task, len(self._tasks))

    def finish(self, task: luigi.Task) -> None:
        if task in self._tasks:
            self._finished[self._tasks[task]] = 1

    def after(self, task: luigi.Task) -> list[luigi.Task]:
        return [other for other, number in self._tasks.items() if not self._finished[number] and other != task]

    def position(self, task: luigi.Task) -> tuple[int, int]:
        """As in `stage 7 of 30`."""
        total = len(self._tasks) + (task not in self._tasks)
        return total - len(self.after(task)), total
