"""Open Library's dumps as a catalog of books."""

from refcat.catalog.openlibrary import join_openlibrary

from .read import READERS
from .runtime.stage import Stage


class JoinOpenLibrary(Stage):
    function = staticmethod(join_openlibrary)
    needs = {"dumps": READERS["openlibrary"]}
    outcome = "{editions:,} editions, {works:,} works"

    def wanted(self) -> bool:
        return bool(self.upstream)
