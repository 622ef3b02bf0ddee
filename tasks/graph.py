"""From decisions to the rows of the graph."""

from typing import Any

from refcat.graph.biblioref import list_biblioref
from refcat.graph.merge import merge_references
from refcat.graph.place import place_references
from refcat.sources.registry import SOURCES

from .catalog import ReadOverrides
from .crossref import MarkUnasked
from .match import CleanReferences, FindCitingWorks, VerifyBookCandidates, VerifyCandidates
from .runtime.stage import Stage
from .web import LinkWebPages


class PlaceReferences(Stage):
    function = staticmethod(place_references)
    needs = {"references": CleanReferences, "citing": FindCitingWorks, "overrides": ReadOverrides}
    outcome = "{references:,} references have their citing works; {shared:,} lists are to be merged with others"


class MergeReferences(Stage):
    function = staticmethod(merge_references)
    needs = {
        "references": CleanReferences,
        "placed": PlaceReferences,
        "papers": VerifyCandidates,
        "books": VerifyBookCandidates,
        "pages": LinkWebPages,
    }
    outcome = (
        "references: {linked:,} linked, {unmatched:,} unmatched, {duplicates:,} duplicates, {self_loops:,} self-loops"
    )

    def arguments(self) -> dict[str, Any]:
        # Raw reference lines may name the provenance of any source.
        sources = (SOURCES if self.settings.refs else {}) | self.settings.sources()
        return {"provenances": [name for source in sources.values() for name in source.provenances]}

    def needed(self) -> dict[str, type[Stage]]:
        return self.needs | ({"papers": MarkUnasked} if self.crossref_budget else {})


class WriteBiblioref(Stage):
    function = staticmethod(list_biblioref)
    needs = {"graph": MergeReferences}
    outcome = "{rows:,} rows of JSON written"
