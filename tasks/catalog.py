"""The catalogs, and their keys."""

from pathlib import Path
from typing import Any

from luigi.task_register import Register

from refcat.candidates.index import index_keys
from refcat.candidates.keys import plugin_fingerprints
from refcat.catalog.books import build_book_catalog
from refcat.catalog.merging import merge_records
from refcat.catalog.newest import pick_newest
from refcat.catalog.openlibrary import join_openlibrary
from refcat.catalog.papers import build_catalog
from refcat.catalog.records import normalize_sources
from refcat.catalog.releases import join_releases
from refcat.catalog.replies import SOURCE as REPLIES
from refcat.catalog.replies import read_replies
from refcat.catalog.works import join_works
from refcat.errors import RefcatError
from refcat.fetch.replies import STORE, Slice, slices
from refcat.graph.override_files import resolve_overrides
from refcat.schema import RECORDS
from refcat.snapshot.manifest import open_snapshot
from refcat.sources.overrides import WORK_ACTIONS, read_overrides

from .inputs import InputStage
from .read import READERS, readers_of
from .runtime.base import RefcatTask
from .runtime.stage import Stage


class BookStage(Stage):
    def wanted(self) -> bool:
        snapshots = map(open_snapshot, self.settings.patterns("catalog"))
        return bool(self.settings.openlibrary) or any(snapshot.has_books for snapshot in snapshots)


class KeyedStage(Stage):
    def arguments(self) -> dict[str, Any]:
        return {"keys": self.settings.keys, "plugins": plugin_fingerprints(self.settings.keys)}

    def check_inputs(self) -> None:
        plugin_fingerprints(self.settings.keys)


class ReadCrossrefReplies(Stage):
    """It is known by the stored replies, so a run that learns nothing new changes nothing downstream."""

    function = staticmethod(read_replies)
    outcome = "{records:,} records in {requests:,} replies of Crossref"

    @property
    def store(self) -> Path:
        return Path(self.data_dir).expanduser().resolve() / STORE

    def wanted(self) -> bool:
        return bool(self.crossref_budget) or self.store.exists()

    def requires(self) -> list[RefcatTask]:
        # By name, since that task's module imports this one.
        return [self.sibling(Register.get_task_cls("AskCrossref"))] if self.crossref_budget else []

    def arguments(self) -> dict[str, Any]:
        if not all(asker.is_done() for asker in self.requires()):
            raise RefcatError("Crossref has not been asked yet")
        return {"replies": self.replies()}

    def replies(self) -> list[Slice]:
        return slices(self.store)


class NormalizeRecords(Stage):
    function = staticmethod(normalize_sources)
    outcome = "{records:,} records normalised, including older copies"

    def needed(self) -> dict[str, type[Stage]]:
        return readers_of(RECORDS, self.settings) | {REPLIES: ReadCrossrefReplies}


class PickNewestRecords(Stage):
    function = staticmethod(pick_newest)
    needs = {"records": NormalizeRecords}
    outcome = "{kept:,} records kept, {replaced:,} replaced by newer ones, {deleted:,} deleted or redirected"


class RankedStage(Stage):
    def arguments(self) -> dict[str, Any]:
        return {"precedence": (*readers_of(RECORDS, self.settings), REPLIES)}


class CorrectedStage(Stage):
    """It reads the overrides itself, so that a line which only forces or forbids a link is no reason to run again."""

    def requires(self) -> list[RefcatTask]:
        return [*super().requires(), *self.sibling(ReadOverrides).fetches()]

    def corrections(self) -> list[tuple[str, str, str]]:
        files = self.sibling(ReadOverrides).files() if self.settings.overrides else []
        lines = (line for file in files for line in read_overrides(file.path) if line.action in WORK_ACTIONS)
        return [(line.action, line.source, line.target) for line in lines]


class JoinReleases(RankedStage, CorrectedStage):
    function = staticmethod(join_releases)
    needs = {"records": NormalizeRecords, "newest": PickNewestRecords}
    outcome = "{shared:,} identifiers are shared by several records, {disputed:,} of them by different publications"

    def arguments(self) -> dict[str, Any]:
        splits = [(source, target) for action, source, target in self.corrections() if action == "split"]
        return {**super().arguments(), "splits": splits}


class MergeRecords(RankedStage):
    function = staticmethod(merge_records)
    needs = {"records": NormalizeRecords, "newest": PickNewestRecords, "releases": JoinReleases}
    outcome = (
        "{releases:,} releases, {merged:,} of them from several records ({reused:,} reused); "
        "{disowned:,} records rejected for having another publication's identifier"
    )


class JoinWorks(CorrectedStage):
    function = staticmethod(join_works)
    needs = {"releases": MergeRecords, "newest": PickNewestRecords}
    outcome = "{joined_releases:,} releases were merged into {joined_works:,} works"

    def arguments(self) -> dict[str, Any]:
        return {"corrections": self.corrections()}


class BuildCatalog(Stage):
    function = staticmethod(build_catalog)
    needs = {"records": NormalizeRecords, "newest": PickNewestRecords, "releases": MergeRecords, "works": JoinWorks}
    outcome = "{records:,} records make {releases:,} releases of {works:,} works"


class IndexKeys(KeyedStage):
    function = staticmethod(index_keys)
    needs = {"catalog": BuildCatalog}
    uses = ("crowd_limit",)
    outcome = "{keys:,} search keys; of those too common, {narrowed_keys:,} were narrowed and {skipped_keys:,} skipped"

    def context(self) -> dict[str, Any]:
        return {"filter_bytes": self.settings.filter_bytes()}


class JoinOpenLibrary(Stage):
    function = staticmethod(join_openlibrary)
    needs = {"dumps": READERS["openlibrary"]}
    outcome = "{editions:,} editions, {works:,} works"

    def wanted(self) -> bool:
        return bool(self.upstream)


class BuildBookCatalog(BookStage):
    function = staticmethod(build_book_catalog)
    needs = {"editions": JoinOpenLibrary, "published": READERS["catalog"]}
    outcome = "{records:,} Open Library works"


class IndexBookKeys(BookStage, IndexKeys):
    needs = {"catalog": BuildBookCatalog}


class ReadOverrides(InputStage):
    function = staticmethod(resolve_overrides)
    setting = "overrides"
    needs = {"catalog": BuildCatalog, "books": BuildBookCatalog}
    outcome = "{overrides:,} links to force or forbid"
