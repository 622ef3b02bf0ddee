"""Stages that read the files which a setting names."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import luigi

from refcat.engine.fingerprint import fingerprint
from refcat.engine.storage import Product
from refcat.errors import MachineError, RefcatError
from refcat.fetch.ledger import release_pins
from refcat.fetch.upstream import is_remote
from refcat.formats.input_files import InputFile
from refcat.publish.own_files import TOP_NAMES, is_own
from refcat.reading.batches import Listed, list_files
from refcat.reading.finding import Finder, Found
from refcat.sources.source import Source

from .fetch import Fetch
from .runtime.base import RefcatTask
from .runtime.stage import Stage


class InputStage(Stage):
    """Its function is given `files`. What the setting names on the network is fetched first."""

    setting: ClassVar[str]
    source: ClassVar[Source | None] = None  # if it hands its files to `read_files`, which also takes batches
    priority = 1  # so that a bad file is found before hours are spent on the good ones

    def wanted(self) -> bool:
        return bool(self.patterns())

    def patterns(self) -> list[tuple[str, str]]:
        """What the setting names, each after its label: a Wikipedia's language, the name of another graph, or none."""
        return [("", pattern) for pattern in self.settings.patterns(self.setting)]

    def fetches(self) -> list[luigi.Task]:
        """The tasks that must be complete before `files` is called: the user's own that make some, and downloads."""
        return [*self._producers(), *self.downloads()]

    def _producers(self) -> list[luigi.Task]:
        return [task for setting, task in self.producers if setting == self.setting]

    def awaited(self) -> list[luigi.Task]:
        return [task for task in self._producers() if not task.complete()]

    def downloads(self) -> list[Fetch]:
        sources = tuple(dict.fromkeys(pattern for _, pattern in self.patterns() if is_remote(pattern)))
        if not sources:
            return []
        fetch = self.sibling(Fetch, setting=self.setting, sources=sources)
        fetch.local_inputs = self._local_fingerprint
        return [fetch]

    def _local_fingerprint(self) -> str:
        """Of the setting's files on disk, or nothing while one of them has yet to be made."""
        return "" if self.awaited() else fingerprint(list(self.listed().files.values()))

    def requires(self) -> list[RefcatTask]:
        return [*super().requires(), *self.fetches()]

    def local_patterns(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys((label, pattern) for label, pattern in self.patterns() if not is_remote(pattern)))

    def finder(self, label: str) -> Finder:
        """One serves all the patterns with this label, so that a file which two of them match is read once."""
        data_dir = Path(self.settings.data_dir).expanduser().resolve()
        return Finder(self.source.not_data if self.source else "", data_dir, TOP_NAMES, is_own)

    def files(self) -> list[InputFile]:
        if waiting := self.awaited():
            raise RefcatError(f"{waiting[0]}, which makes an input of {self}, is not complete")
        copies = {source: files for fetch in self.downloads() for source, files in fetch.files().items()}
        labelled = (
            dataclasses.replace(file, label=label)
            for label, pattern in self.patterns()
            for file in (copies[pattern] if pattern in copies else self.listed().files[label, pattern])
        )
        return list(dict.fromkeys(labelled))

    def listed(self) -> Listed:
        if isinstance(self._listed, RefcatError):
            raise self._listed
        return self._listed

    @functools.cached_property
    def _listed(self) -> Listed | RefcatError:
        """A failure is kept too: every task downstream asks, and each must not hash a growing file anew."""
        try:
            return list_files(self._found(), self.folder, batched=bool(self.source))
        except RefcatError as error:
            return error

    def _found(self) -> Iterator[tuple[tuple[str, str], str, Iterator[Found]]]:
        finder = functools.cache(self.finder)
        return (((label, pattern), *finder(label).find(pattern)) for label, pattern in self.local_patterns())

    def local_paths(self) -> Iterator[str]:
        """The files on disk that it would read. None is opened."""
        return (f"{root}/{each.name}" for _, root, found in self._found() for each in found if not each.skipped)

    def check_names(self) -> None:
        collections.deque(self.local_paths(), maxlen=0)

    def check_inputs(self) -> None:
        self.listed()

    def arguments(self) -> dict[str, Any]:
        return {"files": self.files()}

    @functools.cached_property
    def fingerprint(self) -> str:
        """What was skipped counts too, since the snapshot names it."""
        return fingerprint(super().fingerprint, [skipped.names for skipped in self.listed().skipped])

    def mark_done(self, product: Product) -> None:
        product.notes["read_from"] = self._whereabouts()
        product.counts["skipped"] += sum(skipped.count for skipped in self.listed().skipped)
        super().mark_done(product)

    def product(self) -> Product:
        """A file that has moved is not read again, but its rejected lines must name it where it is now."""
        product = super().product()
        now = dict(zip(product.notes["read_from"], self._whereabouts(), strict=True))
        for position in product.notes.get("positions", []):
            position["file"] = now[position["file"]]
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
