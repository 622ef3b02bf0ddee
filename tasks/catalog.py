"""The catalogs, and their keys."""

from typing import Any

from refcat.candidates.index import index_keys
from refcat.candidates.keys import plugin_fingerprints
from refcat.catalog.books import build_book_catalog
from refcat.catalog.papers import build_catalog
from refcat.sources.registry import RECORD_SOURCES

from .books import JoinOpenLibrary
from .read import READERS
from .stage import Stage


class BookStage(Stage):
    def wanted(self) -> bool:
        return bool(self.settings.openlibrary)


class KeyedStage(Stage):
    def arguments(self) -> dict[str, Any]:
        return {"keys": self.settings.keys, "plugins": plugin_fingerprints(self.settings.keys)}

    def check_inputs(self) -> None:
        plugin_fingerprints(self.settings.keys)


class BuildCatalog(Stage):
    function = staticmethod(build_catalog)
    needs = {setting: READERS[setting] for setting in RECORD_SOURCES}
    outcome = "{records:,} records"


class IndexKeys(KeyedStage):
    function = staticmethod(index_keys)
    needs = {"catalog": BuildCatalog}
    uses = ("crowd_limit",)
    outcome = "{keys:,} keys; of the crowded ones {narrowed_keys:,} narrowed and {skipped_keys:,} skipped"


class BuildBookCatalog(BookStage):
    function = staticmethod(build_book_catalog)
    needs = {"editions": JoinOpenLibrary}
    outcome = "{records:,} works"


class IndexBookKeys(BookStage, IndexKeys):
    needs = {"catalog": BuildBookCatalog}
