"""Reading: one task per source."""

from typing import Any, ClassVar

from refcat.sources.fatcat import FATCAT
from refcat.sources.raw_refs import RAW_REFS
from refcat.sources.reading import read_files
from refcat.sources.source import Source

from .inputs import InputStage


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
