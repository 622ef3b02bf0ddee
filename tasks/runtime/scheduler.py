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
_TIMEOUT_SECONDS = 5
_KILLED = (
    "The run ended without an error message while this task was running: it was killed, perhaps for lack of memory, "
    "or its machine went down. Finished work is kept, so run again."
)


class Worker:
    """The Luigi worker of this process, which lives for one `luigi` command or one call of `luigi.build`."""

    def __init__(self, heartbeat: Any) -> None:
        self.heartbeat: threading.Thread = heartbeat  # Luigi's keep-alive thread, which ends with the worker.
        self._scheduler, self._id = heartbeat._scheduler, heartbeat._worker_id

    @staticmethod
    def find() -> "Worker | None":
        heartbeats = (thread for thread in threading.enumerate() if isinstance(thread, luigi.worker.KeepAliveThread))
        return next(map(Worker, heartbeats), None)

    def explain_in_case_of_kill(self, task: luigi.Task) -> None:
        """When a worker's heartbeat stops, luigid fails its task and shows the last explanation that it was sent."""
        self._explain(task.task_id, RUNNING, _KILLED, resources=task.process_resources())

    def fail_unfinished(self, cause: str) -> None:
        """Mark the running tasks as failed, or else the run's final task. Gives up soon if luigid does not answer."""
        thread = threading.Thread(target=self._fail_unfinished, args=[cause], daemon=True)
        thread.start()
        thread.join(_TIMEOUT_SECONDS)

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
                text = json.dumps(for_scheduler_page(text))
                self._scheduler.add_task(task_id, status, runnable=None, expl=text, worker=self._id, **more)


def is_typed(name: str) -> bool:
    """Whether a parameter's value came from the command line of `luigi`."""
    parser = CmdlineParser.get_instance()
    return bool(parser and getattr(parser.known_args, name, None))


def for_scheduler_page(text: str) -> str:
    """Remove secrets, and wrap the text to fit the page's dialogs. A path is never split."""
    wrapper = textwrap.TextWrapper(_DIALOG_COLUMNS, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, redact(text).splitlines()))
