"""The catalogs, and their keys."""

import functools
from typing import Any

from refcat.candidates.index import index_keys
from refcat.candidates.keys import plugin_fingerprints
from refcat.catalog.books import build_book_catalog
from refcat.catalog.merging import merge_records
from refcat.catalog.newest import pick_newest
from refcat.catalog.papers import build_catalog
from refcat.catalog.records import normalize_sources
from refcat.catalog.releases import join_releases
from refcat.catalog.works import join_works
from refcat.graph.overrides import resolve_overrides
from refcat.sources.overrides import WORK_ACTIONS, Override, read_overrides
from refcat.sources.registry import RECORD_SOURCES

from .books import JoinOpenLibrary
from .inputs import InputStage
from .read import READERS
from .runtime.base import RefcatTask
from .runtime.stage import Stage


class BookStage(Stage):
    def wanted(self) -> bool:
        return bool(self.settings.openlibrary)


class KeyedStage(Stage):
    def arguments(self) -> dict[str, Any]:
        return {"keys": self.settings.keys, "plugins": plugin_fingerprints(self.settings.keys)}

    def check_inputs(self) -> None:
        plugin_fingerprints(self.settings.keys)


class NormalizeRecords(Stage):
    function = staticmethod(normalize_sources)
    needs = {setting: READERS[setting] for setting in RECORD_SOURCES}
    outcome = "{records:,} records normalised, with those that a newer one replaces"


class PickNewestRecords(Stage):
    function = staticmethod(pick_newest)
    needs = {"records": NormalizeRecords}
    outcome = "{kept:,} records kept, {replaced:,} replaced by newer ones, {deleted:,} deleted or redirected"


class RankedStage(Stage):
    def arguments(self) -> dict[str, Any]:
        return {"precedence": RECORD_SOURCES}


class JoinReleases(RankedStage):
    function = staticmethod(join_releases)
    needs = {"records": NormalizeRecords, "newest": PickNewestRecords}
    outcome = "{shared:,} identifiers are on several records, {disputed:,} of them on different publications"


class MergeRecords(RankedStage):
    function = staticmethod(merge_records)
    needs = {"records": NormalizeRecords, "newest": PickNewestRecords, "releases": JoinReleases}
    outcome = "{releases:,} releases, {merged:,} of them from several records"


class JoinWorks(Stage):
    function = staticmethod(join_works)
    needs = {"releases": MergeRecords, "newest": PickNewestRecords}
    outcome = "{joined_releases:,} releases are in {joined_works:,} works of several"

    # It reads the overrides itself, so that a line which only forces or forbids a link is no reason to run again.
    def requires(self) -> list[RefcatTask]:
        return [*super().requires(), *self.sibling(ReadOverrides).fetches()]

    def arguments(self) -> dict[str, Any]:
        return {"corrections": [(line.action, line.source, line.target) for _, line in self._corrections]}

    def context(self) -> dict[str, Any]:
        return {"lines": [f"{file}: line {line.line}" for file, line in self._corrections]}

    @functools.cached_property
    def _corrections(self) -> list[tuple[str, Override]]:
        files = self.sibling(ReadOverrides).files() if self.settings.overrides else []
        lines = ((file.location, line) for file in files for line in read_overrides(file.path))
        return [(file, line) for file, line in lines if line.action in WORK_ACTIONS]


class BuildCatalog(Stage):
    function = staticmethod(build_catalog)
    needs = {"records": NormalizeRecords, "newest": PickNewestRecords, "releases": MergeRecords, "works": JoinWorks}
    outcome = "{records:,} records make {releases:,} releases of {works:,} works"


class IndexKeys(KeyedStage):
    function = staticmethod(index_keys)
    needs = {"catalog": BuildCatalog}
    uses = ("crowd_limit",)
    outcome = "{keys:,} keys; of the crowded ones {narrowed_keys:,} narrowed and {skipped_keys:,} skipped"


class BuildBookCatalog(BookStage):
    function = staticmethod(build_book_catalog)
    needs = {"editions": JoinOpenLibrary}
    outcome = "{records:,} Open Library works"


class IndexBookKeys(BookStage, IndexKeys):
    needs = {"catalog": BuildBookCatalog}


class ReadOverrides(InputStage):
    function = staticmethod(resolve_overrides)
    setting = "overrides"
    needs = {"catalog": BuildCatalog, "books": BuildBookCatalog}
    outcome = "{overrides:,} links to force or forbid"
