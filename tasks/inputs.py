"""Stages that read the files which a setting names."""

import contextlib
import dataclasses
import functools
from pathlib import Path
from typing import Any, ClassVar

import luigi

from refcat.errors import MachineError, RefcatError
from refcat.fetch.ledger import release_pins
from refcat.fetch.upstream import is_remote
from refcat.inputs import InputFile, find_files, identify
from refcat.storage import Product

from .base import RefcatTask
from .fetch import Fetch
from .stage import Stage


class InputStage(Stage):
    """Its function is given `files`. What the setting names on the network is fetched first."""

    setting: ClassVar[str]
    priority = 1  # so that a bad file is found before hours are spent on the good ones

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
        if isinstance(local := self._local_files, RefcatError):
            raise local
        named = copies | {pattern: [local[path] for path in found] for pattern, found in self._local_paths.items()}
        labelled = (
            dataclasses.replace(file, label=label) for label, pattern in self.patterns() for file in named[pattern]
        )
        return list(dict.fromkeys(labelled))

    @functools.cached_property
    def _local_paths(self) -> dict[str, list[Path]]:
        return {
            pattern: find_files(pattern, self.this_run.data_dir)
            for _, pattern in self.patterns()
            if not is_remote(pattern)
        }

    @functools.cached_property
    def _local_files(self) -> dict[Path, InputFile] | RefcatError:
        """A failure is kept too: every task downstream asks, and each must not hash a growing file anew."""
        try:
            distinct = dict.fromkeys(path for found in self._local_paths.values() for path in found)
            return dict(zip(distinct, identify(distinct, self.folder / "hashes.json"), strict=True))
        except RefcatError as error:
            return error

    def check_inputs(self) -> None:
        if isinstance(self._local_files, RefcatError):
            raise self._local_files

    def arguments(self) -> dict[str, Any]:
        return {"files": self.files()}

    def record(self, product: Product) -> None:
        product.notes["read_from"] = self._whereabouts()
        super().record(product)

    def product(self) -> Product:
        """A file that has moved is not read again, but its rejected lines must name it where it is now."""
        product = super().product()
        now = dict(zip(product.notes["read_from"], self._whereabouts(), strict=True))
        for place in product.notes.get("places", []):
            place["file"] = now[place["file"]]
        return product

    def _whereabouts(self) -> list[str]:
        return [file.location for file in self.own_arguments["files"]]


@RefcatTask.event_handler(luigi.Event.FAILURE)
def release_suspect_dumps(task: RefcatTask, error: BaseException) -> None:
    """A month keeps to its dumps, unless they may be why it failed: upstream may have mended them by the next run."""
    suspect = isinstance(error, RefcatError) and not isinstance(error, MachineError) and not isinstance(task, Fetch)
    if task.month and suspect:
        with contextlib.suppress(RefcatError, OSError):  # as when another run holds the data directory
            setting = task.setting if isinstance(task, InputStage) else "*"
            release_pins(task.this_run.data_dir, task.month, task.started, setting)
