"""The registry of exports. The choices of --export, the tasks and the lines of a build's summary follow from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from refcat.cited_only.works import export_cited_only
from refcat.engine.plugins import load_plugin
from refcat.engine.storage import Product
from refcat.errors import RefcatError
from refcat.publish.exports.citation_counts import export_citation_counts
from refcat.publish.exports.doi_tables import export_doi_table, export_opencitations
from refcat.publish.exports.elasticsearch import export_elasticsearch
from refcat.publish.exports.indexes import index_citations, index_missing_dois, index_names
from refcat.publish.exports.tables import export_edges, export_lists, export_records, export_works
from refcat.snapshot import layout


@dataclass(frozen=True, kw_only=True)
class Export:
    """Each table that `write` returns becomes a folder of the snapshot."""

    name: str  # of its main folder, and for --export
    task: str  # the name of the Luigi task that writes it
    description: str
    write: Callable[..., Product]  # takes a Runner, and then `needs` and `uses` by name
    needs: Mapping[str, str]  # for each of those arguments, the task whose tables it is given
    uses: tuple[str, ...] = ()  # settings
    outcome: str = "{rows:,} rows"  # the task's last log line, formatted with its counts
    is_optional: bool = True  # otherwise every snapshot has it


_ALL = (
    Export(
        name=layout.EDGES,
        task="ExportEdges",
        description="the edges as Parquet",
        write=export_edges,
        needs={"graph": "MergeReferences"},
        outcome="{rows:,} edges",
        is_optional=False,
    ),
    Export(
        name=layout.WORKS,
        task="ExportWorks",
        description="every release and book as Parquet, cited or not",
        write=export_works,
        needs={"catalog": "BuildCatalog", "books": "BuildBookCatalog"},
        outcome="{rows:,} releases and books",
        is_optional=False,
    ),
    Export(
        name=layout.RECORDS,
        task="ExportRecords",
        description="the releases as their sources spell them, with Open Library's editions in editions/",
        write=export_records,
        needs={"catalog": "BuildCatalog", "books": "BuildBookCatalog"},
        outcome="{rows:,} records for matching against the snapshot",
        is_optional=False,
    ),
    Export(
        name=layout.LISTS,
        task="ExportLists",
        description="how many references of each citing document are linked",
        write=export_lists,
        needs={"graph": "MergeReferences"},
        outcome="{rows:,} citing releases and articles",
        is_optional=False,
    ),
    Export(
        name=layout.CITED_BY,
        task="IndexCitations",
        description="an index of the edges by what they cite",
        write=index_citations,
        needs={"graph": "MergeReferences"},
        outcome="{rows:,} entries in the index of edges by what they cite",
        is_optional=False,
    ),
    Export(
        name=layout.NAMES,
        task="IndexNames",
        description="an index of the releases by their identifiers",
        write=index_names,
        needs={"works": "ExportWorks"},
        outcome="{rows:,} entries in the index of releases by identifier",
        is_optional=False,
    ),
    Export(
        name=layout.MISSING_DOIS,
        task="IndexMissingDois",
        description="the references to DOIs that the catalog lacks",
        write=index_missing_dois,
        needs={"graph": "MergeReferences"},
        outcome="{rows:,} references to DOIs that the catalog lacks",
        is_optional=False,
    ),
    Export(
        name="doi-table",
        task="ExportDoiTable",
        description="citing and cited DOIs",
        write=export_doi_table,
        needs={"dois": "PairDois"},
        outcome="{rows:,} citations between DOIs",
    ),
    Export(
        name="opencitations",
        task="ExportOpenCitations",
        description="citing and cited DOIs with dates and self-citation",
        write=export_opencitations,
        needs={"dois": "PairDois"},
        outcome="{rows:,} citations between DOIs",
    ),
    Export(
        name="citation-counts",
        task="ExportCitationCounts",
        description="citations per work, for a spreadsheet",
        write=export_citation_counts,
        needs={"index": "IndexCitations", "works": "ExportWorks"},
        outcome="{rows:,} cited works and books",
    ),
    Export(
        name=layout.CITED_ONLY,
        task="ExportCitedOnly",
        description="the cited works that the catalog lacks, with their edges in cited-only-edges/",
        write=export_cited_only,
        needs={"graph": "MergeReferences"},
        outcome="{works:,} cited works that the catalog lacks, with {edges:,} edges",
    ),
    Export(
        name="elasticsearch",
        task="ExportElasticsearch",
        description="bulk files for fatcat's fatcat_ref index",
        write=export_elasticsearch,
        needs={"graph": "MergeReferences", "works": "ExportWorks"},
        outcome="{rows:,} rows; {left_out:,} more were left out, since fatcat lacks their citing release",
    ),
)
EXPORTS = {export.name: export for export in _ALL}
OPTIONAL_EXPORTS = {export.name: export for export in _ALL if export.is_optional}


def choose_exports(names: Sequence[str]) -> list[Export]:
    """The exports that every snapshot has, and the named ones, which may be plugins."""
    chosen = {export.name: export for export in _ALL if not export.is_optional or export.name in names}
    for name in dict.fromkeys(names):
        if name not in EXPORTS:
            export = load_plugin(name, Export, OPTIONAL_EXPORTS)
            if export.name in EXPORTS or chosen.setdefault(export.name, export) is not export:
                raise RefcatError(f"the export {name} calls itself {export.name!r}, as another export does")
    return list(chosen.values())
