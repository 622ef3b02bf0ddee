"""The funnel: identifiers, then fuzzy matching, first with papers and then with books."""

from typing import Any, ClassVar

from refcat.candidates.exact import find_citing, join_identifier
from refcat.candidates.fuzzy import find_candidates, key_references
from refcat.graph.accuracy import estimate_accuracy
from refcat.graph.clean import clean_references
from refcat.graph.leftovers import find_pages, select_book_queries
from refcat.verify.stages import check_identifiers, verify_candidates

from .catalog import BookStage, BuildBookCatalog, BuildCatalog, IndexBookKeys, IndexKeys, KeyedStage
from .read import ReadCrossref, ReadGrobid, ReadRefs, ReadReleases, ReadWikipedia
from .stage import Stage


class CleanReferences(Stage):
    function = staticmethod(clean_references)
    needs = {
        "releases": ReadReleases,
        "refs": ReadRefs,
        "crossref": ReadCrossref,
        "grobid": ReadGrobid,
        "wikipedia": ReadWikipedia,
    }
    outcome = "{references:,} references"


class FindCitingWorks(Stage):
    function = staticmethod(find_citing)
    needs = {"references": CleanReferences, "catalog": BuildCatalog}
    outcome = "{found:,} found in the catalog"


class MatchIdentifier(Stage):
    function = staticmethod(join_identifier)
    needs = {"references": CleanReferences, "catalog": BuildCatalog}
    outcome = "{pairs:,} found in the catalog"
    scheme: ClassVar[str]

    def arguments(self) -> dict[str, Any]:
        return {"scheme": self.scheme}


class MatchNamedTarget(MatchIdentifier):
    scheme = "target"


class MatchDoi(MatchIdentifier):
    scheme = "doi"


class MatchPmid(MatchIdentifier):
    scheme = "pmid"


class MatchPmcid(MatchIdentifier):
    scheme = "pmcid"


class MatchArxiv(MatchIdentifier):
    scheme = "arxiv"


class MatchIsbn(MatchIdentifier):
    scheme = "isbn"


class CheckIdentifiers(Stage):
    function = staticmethod(check_identifiers)
    needs = {
        "references": CleanReferences,
        "catalog": BuildCatalog,
        **{join.scheme: join for join in (MatchNamedTarget, MatchDoi, MatchPmid, MatchPmcid, MatchArxiv, MatchIsbn)},
    }
    outcome = "{links:,} links"


class KeyReferences(KeyedStage):
    function = staticmethod(key_references)
    needs = {"references": CleanReferences, "exact": CheckIdentifiers, "index": IndexKeys}
    outcome = "{keys:,} keys that the catalog may have"


class FindCandidates(Stage):
    function = staticmethod(find_candidates)
    needs = {"keyed": KeyReferences, "index": IndexKeys}
    uses = ("max_candidates",)
    outcome = "{pairs:,} pairs"


class VerifyCandidates(Stage):
    function = staticmethod(verify_candidates)
    needs = {
        "references": CleanReferences,
        "catalog": BuildCatalog,
        "exact": CheckIdentifiers,
        "candidates": FindCandidates,
    }
    outcome = "{links:,} links, with those by identifier"


class EstimateAccuracy(Stage):
    function = staticmethod(estimate_accuracy)
    needs = {"references": CleanReferences, "catalog": BuildCatalog, "index": IndexKeys}
    uses = ("evaluation_sample", "keys", "max_candidates")
    outcome = "{right:,} right and {wrong:,} wrong, of {wanted:,} hidden DOIs that the catalog has"

    def wanted(self) -> bool:
        return self.settings.evaluation_sample > 0


class SelectBookQueries(BookStage):
    function = staticmethod(select_book_queries)
    needs = {"references": CleanReferences, "papers": VerifyCandidates}
    outcome = "{queries:,} references may be to books"


class MatchBookIsbn(BookStage, MatchIsbn):
    needs = {"references": SelectBookQueries, "catalog": BuildBookCatalog}


class CheckBookIsbn(BookStage, CheckIdentifiers):
    needs = {"references": SelectBookQueries, "catalog": BuildBookCatalog, "isbn": MatchBookIsbn}


class KeyBookQueries(BookStage, KeyReferences):
    needs = {"references": SelectBookQueries, "exact": CheckBookIsbn, "index": IndexBookKeys}


class FindBookCandidates(BookStage, FindCandidates):
    needs = {"keyed": KeyBookQueries, "index": IndexBookKeys}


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
    outcome = "{queries:,} references may be to web pages"
