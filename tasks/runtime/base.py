"""What all tasks share: the settings, the run that they belong to, progress and failure."""

import abc
import dataclasses
import functools
import multiprocessing
import os
import signal
import sys
from typing import Any, ClassVar, TypeVar

import luigi
from luigi.parameter import ParameterVisibility

from refcat.engine.pool import exit_with_parent
from refcat.errors import MachineError, RefcatError
from refcat.settings import Settings

from . import defaults, rerun
from .parameters import SettingsTask, check_typed, explained, split_producers
from .process import config_error
from .progress import TaskProgress
from .scheduler import for_scheduler_page
from .session import Run, absolute, is_run_of, session, settings_of_run

defaults.apply()

AnyTask = TypeVar("AnyTask", bound="RefcatTask")
_SETTINGS = [setting.name for setting in dataclasses.fields(Settings)]
_UNLISTED = {"significant": False, "positional": False, "visibility": ParameterVisibility.HIDDEN}


class RefcatTask(SettingsTask):
    # This is part of the task id, so that the scheduler's record of a failed or killed run never blocks the next run.
    started = luigi.Parameter(default="", description="set by refcat: tells one run's tasks from another's")
    month = luigi.Parameter(default="", description="set by Monthly", **_UNLISTED)
    with_settings = luigi.Parameter(default="", description="set by refcat in a command to re-run", **_UNLISTED)
    # Pairs of a setting and a task of the user's own that was given for it instead of a file.
    producers = luigi.TupleParameter(
        default=(), description="set by refcat", **_UNLISTED | {"visibility": ParameterVisibility.PRIVATE}
    )

    is_numbered: ClassVar[bool] = True  # whether it is counted in `stage 7 of 30`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._initial_attributes = {*vars(self), "_initial_attributes"}  # `clear_cache` keeps these.

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Luigi calls this to make a task. Here the task is assigned to the run that has its settings."""
        kwargs, withheld = _restored(split_producers(kwargs))
        try:
            values = dict(super().get_param_values(params, args, kwargs | {"producers": ()}))
        except ValueError as error:  # Luigi's own message would list every setting, with any password
            if isinstance(error.__cause__, RefcatError):
                raise error.__cause__ from None
            if fault := config_error(error):
                raise RefcatError(fault) from None
            raise
        settings = Settings(**{name: values[name] for name in _SETTINGS})
        rerun.check_supplied(settings, withheld)
        if not is_run_of(values["started"], settings):
            check_typed(settings, values["month"])
            values["started"] = session().name_run(settings)
        return list((values | {"producers": kwargs["producers"]}).items())

    def to_str_params(self, only_significant: bool = False, only_public: bool = False) -> dict[str, str]:
        """The parameters sent to the scheduler, from which its page builds the "Command to re-run"."""
        params = super().to_str_params(only_significant, only_public)
        params["data_dir"] = rerun.shown(absolute(self.data_dir))
        if "with_settings" in params:
            params["with_settings"] = rerun.pack(self.settings)
        return params

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in _SETTINGS})

    @property
    def this_run(self) -> Run:
        return session().run(self.settings)

    def clear_cache(self) -> None:
        """Drop the attributes that remember the state of the input files and of the work directory."""
        for name in vars(self).keys() - self._initial_attributes:
            is_state = name.startswith("_") and hasattr(type(self), name)  # The class has its initial value.
            if is_state or isinstance(getattr(type(self), name, None), functools.cached_property):
                delattr(self, name)

    def sibling(self, task: type[AnyTask], **parameters: Any) -> AnyTask:
        """Another task of this run."""
        shared = {"started": self.started, "month": self.month, "producers": self.producers}
        made = task(**vars(self.settings), **shared, **parameters)
        session().refresh_once(made)
        return made

    @abc.abstractmethod
    def is_done(self) -> bool: ...

    @abc.abstractmethod
    def work(self, progress: TaskProgress) -> str:
        """Do the task, and return a short summary of the result for the log."""

    def complete(self) -> bool:
        with session().task_scope(self):
            try:
                done = bool(self.this_run) and self.is_done()  # the run must begin before Luigi forks
            except (RefcatError, OSError):
                done = False  # `run` will raise the same error, and Luigi reports errors from `run` more clearly.
        if (now := session()).worker:
            now.required.add(self)
            if not done:
                now.pending.add(self)
        return done

    def run(self) -> None:
        if isinstance(multiprocessing.current_process(), luigi.worker.TaskProcess):
            _end_with_luigi()
        now = session()
        if now.worker:
            now.worker.explain_in_case_of_kill(self)
        with now.task_scope(self):
            self.before_work()
            run = self.this_run
            try:
                with TaskProgress(self, now.pending, run.work_dir, now.recorders.get(run.data_dir)) as progress:
                    progress.finish(self.work(progress))
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else error
                raise MachineError(f"{error.filename or run.data_dir}: {cause}") from None

    def before_work(self) -> None:
        """Raise an error if the task cannot start."""

    def on_failure(self, exception: BaseException) -> str:
        return for_scheduler_page(
            explained(exception) if isinstance(exception, RefcatError) else super().on_failure(exception)
        )

    def __repr__(self) -> str:
        return self.task_family


def _restored(kwargs: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Rebuild a task's arguments from its public parameters. Also returns the names of the settings left out."""
    if not (packed := kwargs.get("with_settings")):
        return kwargs, []
    known = settings_of_run(kwargs.get("started", ""))  # as for a task that another yields from its `run`
    settings, withheld = (vars(known), []) if known else rerun.unpack(packed)
    given = kwargs | {"with_settings": "", "started": kwargs["started"] if known else ""}
    if given.get("data_dir") == rerun.shown(absolute(settings.get("data_dir", ""))):
        del given["data_dir"]
    return settings | given, withheld


def _end_with_luigi() -> None:
    """Make a process that Luigi forked for one task exit silently when the main process, which reports it, does."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    sys.warnoptions.append("ignore:resource_tracker")  # It warns when it frees a stopped task's semaphores.
    exit_with_parent()
