"""Reading: one task per source."""

import re
from pathlib import Path
from typing import Any, ClassVar

from refcat.errors import RefcatError
from refcat.inputs import InputFile
from refcat.sources.crossref import CROSSREF
from refcat.sources.fatcat import FATCAT
from refcat.sources.grobid import GROBID
from refcat.sources.openlibrary import OPENLIBRARY
from refcat.sources.raw_refs import RAW_REFS
from refcat.sources.reading import read_files
from refcat.sources.source import Source
from refcat.sources.wikipedia import DEFAULT_LANGUAGE, WIKIPEDIA

from .inputs import InputStage

_WITH_LANGUAGE = re.compile(r"([a-z]{2,3}(?:-[a-z]+)*|simple)=(.+)", re.IGNORECASE)


class ReadSource(InputStage):
    function = staticmethod(read_files)
    uses = ("max_rejected",)
    outcome = "{lines:,} lines, {rejected_lines:,} rejected"
    source: ClassVar[Source]

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"source": self.source}


class ReadReleases(ReadSource):
    setting = "releases"
    source = FATCAT


class ReadRefs(ReadSource):
    setting = "refs"
    source = RAW_REFS


class ReadCrossref(ReadSource):
    setting = "crossref"
    source = CROSSREF


class ReadGrobid(ReadSource):
    setting = "grobid"
    source = GROBID
    outcome = "{references:,} references in {lines:,} files, {rejected_lines:,} files with no citing work"


class ReadOpenLibrary(ReadSource):
    setting = "openlibrary"
    source = OPENLIBRARY


class ReadWikipedia(ReadSource):
    setting = "wikipedia"
    source = WIKIPEDIA

    def patterns(self) -> list[tuple[str, str]]:
        return [_with_language(pattern) for _, pattern in super().patterns()]

    def files(self) -> list[InputFile]:
        files: dict[str, InputFile] = {}
        for file in super().files():
            if files.setdefault(file.path, file).label != file.label:
                raise RefcatError(f"{file.path} is given both as {files[file.path].label} and as {file.label}")
        return list(files.values())


def _with_language(pattern: str) -> tuple[str, str]:
    named = _WITH_LANGUAGE.fullmatch(pattern)
    return (named[1].lower(), named[2]) if named and not Path(pattern).exists() else (DEFAULT_LANGUAGE, pattern)
