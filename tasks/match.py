"""The funnel: identifiers, then fuzzy matching, first with papers and then with books."""

from typing import Any, ClassVar

from refcat.matching.accuracy import estimate_accuracy
from refcat.matching.citing import find_citing
from refcat.matching.clean import clean_references
from refcat.matching.exact import join_identifier
from refcat.matching.leftovers import find_pages, select_book_queries
from refcat.matching.scoring import keep_best_candidates
from refcat.matching.search import search_index
from refcat.matching.verifying import check_identifiers, verify_candidates
from refcat.normalize.schemes import MENTIONED_SCHEMES
from refcat.schema import REFERENCES

from .catalog import BookStage, BuildBookCatalog, BuildCatalog, IndexBookKeys, IndexKeys, KeyedStage
from .read import readers_of
from .runtime.stage import Stage, declare


class CleanReferences(Stage):
    function = staticmethod(clean_references)
    outcome = "{references:,} references cleaned"

    def needed(self) -> dict[str, type[Stage]]:
        readers = readers_of(REFERENCES, self.settings)
        return {setting: task for setting, task in readers.items() if self.settings.takes_references_from(setting)}


class FindCitingWorks(Stage):
    function = staticmethod(find_citing)
    needs = {"references": CleanReferences, "catalog": BuildCatalog}
    outcome = "{found:,} citing works found in the catalog"


class MatchIdentifier(Stage):
    function = staticmethod(join_identifier)
    needs = {"references": CleanReferences, "catalog": BuildCatalog}
    outcome = "{pairs:,} distinct identifiers found in the catalog"
    scheme: ClassVar[str]

    def arguments(self) -> dict[str, Any]:
        return {"scheme": self.scheme}


def _join(scheme: str) -> type[MatchIdentifier]:
    name = "MatchNamedTarget" if scheme == "target" else f"Match{scheme.capitalize()}"
    return declare(name, MatchIdentifier, __name__, f"Looks up each reference's {scheme}.", scheme=scheme)


JOINS = {scheme: _join(scheme) for scheme in MENTIONED_SCHEMES}


class CheckIdentifiers(Stage):
    function = staticmethod(check_identifiers)
    needs = {
        "references": CleanReferences,
        "catalog": BuildCatalog,
        "citing": FindCitingWorks,
        **JOINS,
    }
    outcome = "{computed:,} distinct references checked, {reused:,} reused from the last build"


class KeyReferences(KeyedStage):
    """Searches the index by each reference's keys, and ranks the hits."""

    function = staticmethod(search_index)
    needs = {"references": CleanReferences, "exact": CheckIdentifiers, "index": IndexKeys}
    outcome = "{computed:,} distinct references searched for, {reused:,} reused from the last build; {pairs:,} hits"


class FindCandidates(Stage):
    """Keeps each reference's best hits."""

    function = staticmethod(keep_best_candidates)
    needs = {"searched": KeyReferences}
    uses = ("max_candidates",)
    outcome = "{pairs:,} candidates"


class VerifyCandidates(Stage):
    function = staticmethod(verify_candidates)
    needs = {
        "references": CleanReferences,
        "catalog": BuildCatalog,
        "exact": CheckIdentifiers,
        "candidates": FindCandidates,
    }
    outcome = "{computed:,} distinct references verified, {reused:,} reused from the last build"


class EstimateAccuracy(Stage):
    function = staticmethod(estimate_accuracy)
    needs = {"references": CleanReferences, "citing": FindCitingWorks, "catalog": BuildCatalog, "index": IndexKeys}
    uses = ("evaluation_sample", "keys", "max_candidates")
    outcome = "{right:,} right and {wrong:,} wrong, of {wanted:,} hidden DOIs that the catalog has"

    def wanted(self) -> bool:
        return self.settings.evaluation_sample > 0


class SelectBookQueries(BookStage):
    function = staticmethod(select_book_queries)
    needs = {"references": CleanReferences, "papers": VerifyCandidates}
    outcome = "{queries:,} distinct references may be to books"


class MatchBookIsbn(BookStage, MatchIdentifier):
    scheme = "isbn"
    needs = {"references": SelectBookQueries, "catalog": BuildBookCatalog}


class CheckBookIsbn(BookStage, CheckIdentifiers):
    needs = {"references": SelectBookQueries, "catalog": BuildBookCatalog, "isbn": MatchBookIsbn}


class KeyBookQueries(BookStage, KeyReferences):
    needs = {"references": SelectBookQueries, "exact": CheckBookIsbn, "index": IndexBookKeys}


class FindBookCandidates(BookStage, FindCandidates):
    needs = {"searched": KeyBookQueries}


class VerifyBookCandidates(BookStage, VerifyCandidates):
    needs = {
        "references": SelectBookQueries,
        "catalog": BuildBookCatalog,
        "exact": CheckBookIsbn,
        "candidates": FindBookCandidates,
    }


class FindPages(Stage):
    function = staticmethod(find_pages)
    needs = {"references": CleanReferences, "papers": VerifyCandidates, "books": VerifyBookCandidates}
    outcome = "{queries:,} unlinked references have the URL of a page"
