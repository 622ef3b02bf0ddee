"""Stages that read the files which a setting names."""

import contextlib
import dataclasses
from concurrent.futures import BrokenExecutor
from typing import Any, ClassVar

import luigi

from refcat.errors import RefcatError
from refcat.fetch.ledger import release_pins
from refcat.fetch.upstream import is_remote
from refcat.inputs import InputFile, find_files, identify

from .base import RefcatTask
from .fetch import Fetch
from .stage import Stage


class InputStage(Stage):
    """Its function is given `files`. What the setting names on the network is fetched first."""

    setting: ClassVar[str]

    def wanted(self) -> bool:
        return bool(self.patterns())

    def patterns(self) -> list[tuple[str, str]]:
        """What the setting names, each with its label."""
        named = getattr(self.settings, self.setting)
        return [("", pattern) for pattern in ([named] if isinstance(named, str) else named) if pattern]

    def fetches(self) -> list[Fetch]:
        sources = tuple(dict.fromkeys(pattern for _, pattern in self.patterns() if is_remote(pattern)))
        return [self.sibling(Fetch, setting=self.setting, sources=sources)] if sources else []

    def requires(self) -> list[RefcatTask]:
        return [*super().requires(), *self.fetches()]

    def files(self) -> list[InputFile]:
        copies = {source: files for fetch in self.fetches() for source, files in fetch.files().items()}
        paths = {pattern: find_files(pattern) for _, pattern in self.patterns() if pattern not in copies}
        distinct = dict.fromkeys(path for found in paths.values() for path in found)
        local = dict(zip(distinct, identify(distinct, self.folder / "hashes.json"), strict=True))
        named = copies | {pattern: [local[path] for path in found] for pattern, found in paths.items()}
        labelled = (
            dataclasses.replace(file, label=label) for label, pattern in self.patterns() for file in named[pattern]
        )
        return list({file.path: file for file in labelled}.values())

    def arguments(self) -> dict[str, Any]:
        return {"files": self.files()}


@RefcatTask.event_handler(luigi.Event.FAILURE)
def release_suspect_dumps(task: RefcatTask, error: BaseException) -> None:
    """A month keeps to its dumps, unless they may be why it failed: upstream may have mended them by the next run."""
    machine_failed = isinstance(error.__context__, OSError | BrokenExecutor)
    if task.month and isinstance(error, RefcatError) and not machine_failed and not isinstance(task, Fetch):
        with contextlib.suppress(RefcatError, OSError):  # as when another run holds the data directory
            setting = task.setting if isinstance(task, InputStage) else "*"
            release_pins(task.this_run.data_dir, task.month, task.started, setting)
