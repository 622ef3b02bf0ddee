"""The graph in the forms that people use: one task for each."""

from typing import ClassVar

from refcat.publish.exports.citation_counts import export_citation_counts
from refcat.publish.exports.doi_links import pair_dois
from refcat.publish.exports.doi_tables import export_doi_table, export_opencitations
from refcat.publish.exports.elasticsearch import export_elasticsearch
from refcat.publish.exports.indexes import index_citations, index_names
from refcat.publish.exports.lists import export_lists
from refcat.publish.exports.missing_dois import index_missing_dois
from refcat.publish.exports.tables import export_edges, export_works

from .catalog import BuildBookCatalog, BuildCatalog
from .graph import MergeReferences
from .runtime.stage import Stage


class Export(Stage):
    """Each of its lists of parts becomes a folder of the snapshot."""

    choice: ClassVar[str] = ""  # its name for --export, unless every snapshot has it

    def wanted(self) -> bool:
        return not self.choice or self.choice in self.settings.export

    def can_run(self) -> bool:
        return True  # a task of the user's own may want an export that the snapshot does not


class ExportEdges(Export):
    function = staticmethod(export_edges)
    needs = {"graph": MergeReferences}
    outcome = "{rows:,} edges"


class ExportLists(Export):
    function = staticmethod(export_lists)
    needs = {"graph": MergeReferences}
    outcome = "{rows:,} citing releases and articles"


class ExportWorks(Export):
    function = staticmethod(export_works)
    needs = {"catalog": BuildCatalog, "books": BuildBookCatalog}
    outcome = "{rows:,} releases and books"


class IndexCitations(Export):
    function = staticmethod(index_citations)
    needs = {"graph": MergeReferences}
    outcome = "{rows:,} entries for edges, by what they cite"


class IndexNames(Export):
    function = staticmethod(index_names)
    needs = {"works": ExportWorks}
    outcome = "{rows:,} further names of releases"


class IndexMissingDois(Export):
    function = staticmethod(index_missing_dois)
    needs = {"graph": MergeReferences}
    outcome = "{rows:,} mentions of DOIs that the catalog lacks"


class PairDois(Stage):
    function = staticmethod(pair_dois)
    needs = {"graph": MergeReferences, "catalog": BuildCatalog}
    outcome = "{links:,} citations between DOIs"


class ExportDoiTable(Export):
    choice = "doi-table"
    function = staticmethod(export_doi_table)
    needs = {"dois": PairDois}
    outcome = "{rows:,} citations between DOIs"


class ExportOpenCitations(Export):
    choice = "opencitations"
    function = staticmethod(export_opencitations)
    needs = {"dois": PairDois}
    outcome = "{rows:,} citations between DOIs"


class ExportCitationCounts(Export):
    choice = "citation-counts"
    function = staticmethod(export_citation_counts)
    needs = {"index": IndexCitations, "works": ExportWorks}
    outcome = "{rows:,} cited works and books"


class ExportElasticsearch(Export):
    choice = "elasticsearch"
    function = staticmethod(export_elasticsearch)
    needs = {"graph": MergeReferences, "works": ExportWorks}
    outcome = "{rows:,} rows; fatcat lacks the citing side of {left_out:,} more"
