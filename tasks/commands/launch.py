"""Runs a task from the `refcat` command, as `luigi` would."""

import signal
from typing import Any

import luigi

from refcat.errors import RefcatError

from ..runtime.base import RefcatTask
from ..runtime.defaults import no_scheduler
from ..runtime.session import session

_SCHEDULER_OPTIONS = [f"{prefix}scheduler_{name}" for prefix in ("", "default_") for name in ("url", "host", "port")]


class TaskFailed(RefcatError):
    def __init__(self, task: RefcatTask, is_explained: bool) -> None:
        super().__init__(f"{task} failed, and the current snapshot is as it was")
        self.task, self.is_explained = task, is_explained


def launch(kind: type[RefcatTask], **parameters: Any) -> Any:
    """Run a task and all that it needs, up to the first failure. Returns the task, or raises RefcatError."""
    task = kind(**parameters)
    failed: list[RefcatTask] = []

    @RefcatTask.event_handler(luigi.Event.FAILURE)
    def stop(task: RefcatTask, error: BaseException) -> None:
        """Luigi would go on with other tasks, and bury the error in the log. SIGUSR1 tells it to stop."""
        failed.append(task)
        if callable(signal.getsignal(signal.SIGUSR1)):
            signal.raise_signal(signal.SIGUSR1)

    session().never_forks = True
    config = luigi.configuration.get_config()
    central = any(config.has_option("core", name) for name in _SCHEDULER_OPTIONS)
    try:
        result = luigi.build([task], detailed_summary=True, local_scheduler=not central, log_level="WARNING", workers=1)
    except luigi.RPCError as error:
        session()  # This releases the data directory, so that the caller can record the failure there.
        raise RefcatError(no_scheduler(error, "or take the scheduler out of luigi.cfg")) from None
    finally:
        RefcatTask.remove_event_handler(luigi.Event.FAILURE, stop)
    session()  # This ends the finished session, which stops its worker processes.
    if result.status != luigi.LuigiStatusCode.SUCCESS:
        raise TaskFailed(failed[0] if failed else task, is_explained=bool(failed))
    return task
