"""A snapshot's two indexes: its edges by what they cite, and its releases by DOI and by work."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.exports.files import write_parquet
from refcat.schema import EDGE, EDGE_TARGET, TEXT
from refcat.snapshot.layout import CITED_BY, NAMES, WORKS
from refcat.storage import Output, Part, Partition, Product, stable_bucket

_KEPT = (
    *("source_release_ident", "source_work_ident", "source_wikipedia_article", "source_year", "ref_index"),
    *("match_provenance", "match_status", "match_reason"),
    *("target_release_ident", "target_openlibrary_work", "target_url", "target_archive_status"),
)

# An edge, filed under what it cites: a work, an Open Library work or a SURT.
# One that cites both a release and a book is filed again under the book, as an `alias`.
CITATION = pl.Schema({"cited": TEXT, "alias": pl.Boolean(), **{name: EDGE[name] for name in _KEPT}})
NAME = pl.Schema({"name": TEXT, "ident": TEXT})


def index_citations(run: Runner, graph: Product) -> Product:
    filed = run.map(_file_edges_by_target, [(part,) for part in graph["edges"]])["filed"]
    return run.map(_write_index, [(CITED_BY, rows) for rows in partition(run, filed)])


def index_names(run: Runner, works: Product) -> Product:
    filed = run.map(_file_releases_by_name, [(part,) for part in works[WORKS]])["filed"]
    return run.map(_write_index, [(NAMES, rows) for rows in partition(run, filed)])


def citations(index: pl.LazyFrame) -> pl.LazyFrame:
    """Each edge once."""
    return index.filter(~pl.col("alias"))


def with_releases(works: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    """Add the release and the URL by which each of these `cited` things is most often cited."""
    spellings = edges.join(works, on="cited", how="semi").group_by("cited", "target_release_ident", "target_url").len()
    commonest = spellings.sort(pl.col("len").cast(pl.Int64).neg(), "target_release_ident", "target_url")
    names = commonest.unique("cited", keep="first").select("cited", release="target_release_ident", url="target_url")
    return works.join(names, on="cited", how="left", maintain_order="left")


def _file_edges_by_target(out: Output, part: Part) -> None:
    edges = part.scan().select(EDGE_TARGET.alias("cited"), pl.lit(False).alias("alias"), *_KEPT).collect()
    book = pl.col("target_openlibrary_work")
    aliases = edges.filter(book != pl.col("cited")).with_columns(cited=book, alias=True)
    out.write_bucketed("filed", pl.concat([edges, aliases]).with_columns(stable_bucket(pl.col("cited"))))


def _file_releases_by_name(out: Output, part: Part) -> None:
    works = part.read("ident", "work", "doi")
    names = pl.concat(works.select(pl.col(column).alias("name"), "ident") for column in ("doi", "work"))
    other_names = names.filter(pl.col("name") != pl.col("ident"))
    out.write_bucketed("filed", other_names.with_columns(stable_bucket(pl.col("name"))))


def _write_index(out: Output, name: str, rows: Partition) -> None:
    write_parquet(out, name, rows.scan(CITATION if name == CITED_BY else NAME).collect(), rows)
