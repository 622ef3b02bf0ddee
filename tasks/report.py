"""What the report and stats.json say of the graph."""

from refcat.publish.report.lacking import rank_lacking
from refcat.publish.report.match_rates import rate_matches
from refcat.publish.report.most_cited import rank_cited
from refcat.publish.report.overlap import compare_with_graphs, read_graphs
from refcat.publish.report.tally import count_rows
from refcat.snapshot.layout import CITED_BY, CITED_ONLY, MISSING_DOIS, WORKS
from refcat.sources.other_graphs.source import SOURCE as OTHER_GRAPH

from .exports import EXPORT_TASKS, PairDois
from .graph import MergeReferences
from .inputs import InputStage
from .runtime.stage import Stage


class CountRows(Stage):
    function = staticmethod(count_rows)
    needs = {"graph": MergeReferences}
    outcome = "{edges:,} edges from {citing:,} works and Wikipedia articles"


class RankCitedWorks(Stage):
    function = staticmethod(rank_cited)
    needs = {"index": EXPORT_TASKS[CITED_BY], "works": EXPORT_TASKS[WORKS]}
    outcome = "{cited:,} works, books and web pages are cited"


class RankLackingWorks(Stage):
    function = staticmethod(rank_lacking)
    outcome = "{lacking:,} works or DOIs that the catalog lacks were ranked by their citations"

    def needed(self) -> dict[str, type[Stage]]:
        grouped = {"cited_only": EXPORT_TASKS[CITED_ONLY]} if CITED_ONLY in self.settings.export else {}
        return {"missing_dois": EXPORT_TASKS[MISSING_DOIS], **grouped}


class RateMatches(Stage):
    function = staticmethod(rate_matches)
    needs = {"graph": MergeReferences, "works": EXPORT_TASKS[WORKS]}
    outcome = "{lists:,} citing documents, by journal, publisher and year"


class ReadOtherGraphs(InputStage):
    setting = "overlap_with"
    source = OTHER_GRAPH
    function = staticmethod(read_graphs)
    uses = ("max_rejected",)
    outcome = "{lines:,} lines, {rejected_lines:,} rejected"

    def patterns(self) -> list[tuple[str, str]]:
        return [(pattern, pattern) for _, pattern in super().patterns()]


class CompareWithOtherGraphs(Stage):
    function = staticmethod(compare_with_graphs)
    needs = {"ours": PairDois, "theirs": ReadOtherGraphs}
    outcome = "{in_no_other_graph:,} citations between DOIs are in no other graph"

    def wanted(self) -> bool:
        return "theirs" in self.upstream
