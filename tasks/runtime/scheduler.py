"""Uses of Luigi's worker and scheduler that it has no public API for. This is why setup.cfg pins its minor version."""

import contextlib
import json
import textwrap
import threading
from typing import Any

import luigi
from luigi.cmdline_parser import CmdlineParser
from luigi.task_status import FAILED, PENDING, RUNNING

from refcat.fetch.redact import redact

_DIALOG_COLUMNS = 66
_PATIENCE_SECONDS = 5
_KILLED = (
    "The run ended without a word while this task was at work: it was killed, perhaps for lack of memory, or its "
    "machine went down. Finished work is kept, so run again."
)


class Worker:
    """The Luigi worker of this process, which lives for one `luigi` command or one call of `luigi.build`."""

    def __init__(self, pinger: Any) -> None:
        self.pinger: threading.Thread = pinger  # runs for just as long as the worker
        self._scheduler, self._id = pinger._scheduler, pinger._worker_id

    @staticmethod
    def find() -> "Worker | None":
        pingers = (thread for thread in threading.enumerate() if isinstance(thread, luigi.worker.KeepAliveThread))
        return next(map(Worker, pingers), None)

    def expect_a_kill(self, task: luigi.Task) -> None:
        """luigid fails the task of a worker that falls silent, and shows the explanation that it last had."""
        self._explain(task.task_id, RUNNING, _KILLED, resources=task.process_resources())

    def fail_unfinished(self, cause: str) -> None:
        """Fail the tasks at work, or else the run's final task. An absent luigid gets only a short wait."""
        thread = threading.Thread(target=self._fail_unfinished, args=[cause], daemon=True)
        thread.start()
        thread.join(_PATIENCE_SECONDS)

    def _fail_unfinished(self, cause: str) -> None:
        with contextlib.suppress(luigi.RPCError):
            running = [key for key, task in self._tasks(RUNNING) if task["worker_running"] == self._id]
            pending = sorted(
                (task["start_time"], key) for key, task in self._tasks(PENDING) if self._id in task["workers"]
            )
            for task_id in running or [key for _, key in pending[:1]]:
                self._explain(task_id, FAILED, cause)

    def _tasks(self, status: str) -> list[tuple[str, dict[str, Any]]]:
        return list(self._scheduler.task_list(status=status, limit=False).items())

    def _explain(self, task_id: str, status: str, text: str, **more: Any) -> None:
        if isinstance(self._scheduler, luigi.RemoteScheduler):
            with contextlib.suppress(luigi.RPCError):
                text = json.dumps(for_the_page(text))
                self._scheduler.add_task(task_id, status, runnable=None, expl=text, worker=self._id, **more)


def is_typed(name: str) -> bool:
    """Whether a parameter's value came from the command line of `luigi`."""
    parser = CmdlineParser.get_instance()
    return bool(parser and getattr(parser.known_args, name, None))


def for_the_page(text: str) -> str:
    """Without secrets, and in lines that fit the page's dialogs, which do not wrap. A path stays in one line."""
    wrapper = textwrap.TextWrapper(_DIALOG_COLUMNS, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, redact(text).splitlines()))
