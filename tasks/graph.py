"""From decisions to the rows of the graph."""

from refcat.graph.biblioref import write_biblioref
from refcat.graph.merge import merge_references
from refcat.graph.place import place_references

from .catalog import ReadOverrides
from .match import CleanReferences, FindCitingWorks, VerifyBookCandidates, VerifyCandidates
from .stage import Stage
from .web import LinkWebPages


class PlaceReferences(Stage):
    function = staticmethod(place_references)
    needs = {
        "references": CleanReferences,
        "citing": FindCitingWorks,
        "papers": VerifyCandidates,
        "books": VerifyBookCandidates,
        "pages": LinkWebPages,
    }
    outcome = "{references:,} references sent to their citing works"


class MergeReferences(Stage):
    function = staticmethod(merge_references)
    needs = {"placed": PlaceReferences, "overrides": ReadOverrides}
    outcome = (
        "references: {linked:,} linked, {unmatched:,} unmatched, {duplicates:,} duplicates, {self_loops:,} self-loops"
    )


class WriteBiblioref(Stage):
    function = staticmethod(write_biblioref)
    needs = {"graph": MergeReferences}
    outcome = "{rows:,} rows of JSON written"
