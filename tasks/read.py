"""Reading: one task per source."""

import dataclasses
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from refcat.catalog.repeats import drop_repeats
from refcat.engine.storage import Table
from refcat.errors import RefcatError
from refcat.formats.input_files import InputFile
from refcat.reading.files import read_files
from refcat.reading.finding import Finder
from refcat.schema import RECORDS, REFERENCES
from refcat.settings import Settings, option
from refcat.snapshot.manifest import Entry, Snapshot, damage_error, open_snapshot
from refcat.snapshot.records import catalog_folders
from refcat.sources.registry import SOURCES
from refcat.sources.source import Source

from .inputs import InputStage
from .runtime.stage import Stage, declare

_WITH_LANGUAGE = re.compile(r"([a-z]{2,3}(?:-[a-z]+)*|simple)=(.+)", re.IGNORECASE)


class ReadSource(InputStage):
    function = staticmethod(read_files)
    uses = ("max_rejected",)
    outcome = "{lines:,} lines, {rejected_lines:,} rejected, {skipped:,} files skipped"

    def arguments(self) -> dict[str, Any]:
        source = self.source
        if source and REFERENCES in source.tables and not self.settings.takes_references_from(self.setting):
            source = dataclasses.replace(source, skips_references=True)
        return super().arguments() | {"source": source}


class ReadByLanguage(ReadSource):
    """Each of its inputs may be given as `de=P`, which overrules what the files say."""

    def patterns(self) -> list[tuple[str, str]]:
        return [_with_language(pattern) for _, pattern in super().patterns()]

    def finder(self, label: str) -> Finder:
        finder = super().finder(label)
        for language, pattern in self.local_patterns():
            if language and not label:
                finder.find(pattern)  # so that it leaves these files to their language
        return finder

    def files(self) -> list[InputFile]:
        files: dict[tuple[str, str], InputFile] = {}
        for file in super().files():
            label = files.setdefault((file.path, file.sha256), file).label
            if label and file.label and label != file.label:
                raise RefcatError(f"{file.location} is given both as {label} and as {file.label}")
            if file.label:
                files[file.path, file.sha256] = file
        return list(files.values())


class ReadSnapshots(ReadSource):
    """Its setting names snapshots. Their manifests say which files to read, so a missing or damaged one is an error."""

    @functools.cached_property
    def snapshots(self) -> list[Snapshot]:
        return [open_snapshot(path) for path in self.settings.patterns(self.setting)]

    def patterns(self) -> list[tuple[str, str]]:
        return [("", str(snapshot.path / entry.path)) for snapshot, entry in self._entries()]

    def wanted(self) -> bool:
        return bool(self.settings.patterns(self.setting))

    def files(self) -> list[InputFile]:
        files = super().files()
        checksums = {file.sha256 for file in files}
        for snapshot, entry in self._entries():
            if entry.sha256 not in checksums:
                raise damage_error(snapshot.path, f"{entry.path} does not have the checksum that the manifest lists")
        return files

    def check_inputs(self) -> None:
        self.files()

    def _entries(self) -> Iterator[tuple[Snapshot, Entry]]:
        for snapshot in self.snapshots:
            for folder in catalog_folders(snapshot.format_version):
                yield from ((snapshot, entry) for entry in snapshot.entries(folder))


def _with_language(pattern: str) -> tuple[str, str]:
    named = _WITH_LANGUAGE.fullmatch(pattern)
    return (named[1].lower(), named[2]) if named and not Path(pattern).exists() else ("", pattern)


def _reader(source: Source) -> type[ReadSource]:
    base = {"wikipedia": ReadByLanguage, "catalog": ReadSnapshots}.get(source.setting, ReadSource)
    return declare(
        source.task, base, __name__, f"Reads {option(source.setting)}.", setting=source.setting, source=source
    )


class DropRepeats(Stage):
    function = staticmethod(drop_repeats)
    outcome = "{repeated_records:,} records were sent again unchanged, with {repeated_references:,} references"

    def wanted(self) -> bool:
        return bool(self.upstream)


def _last_stage(source: Source) -> type[Stage]:
    """A source's records and references are taken from its reader, or from the stage that drops its repeats."""
    if RECORDS not in source.tables:
        return _reader(source)
    name, doc = f"Deduplicate{source.task.removeprefix('Read')}", "Drops the records that were sent again unchanged."
    return declare(name, DropRepeats, __name__, doc, needs={"read": _reader(source)})


def readers_of(table: Table, settings: Settings) -> dict[str, type[Stage]]:
    """The tasks that give this table for the sources in use, in their order of precedence."""
    return {setting: _last_stage(source) for setting, source in settings.sources().items() if table in source.tables}


READERS = {setting: _reader(source) for setting, source in SOURCES.items()}
for _source in SOURCES.values():
    _last_stage(_source)  # so that Luigi finds it by name
