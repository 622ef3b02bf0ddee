"""A snapshot's indexes: edges by what they cite, releases by their identifiers, and references by missing DOIs."""

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.keys import by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.graph.tables import EDGES, NAMINGS
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import RECORD_SCHEMES, ident_of
from refcat.publish.exports.by_work import IS_BOOK
from refcat.snapshot import layout
from refcat.snapshot.columns import EDGE_TARGET
from refcat.snapshot.index_rows import CITATION, NAME, NAMING, name_of
from refcat.snapshot.parquet import sort_into_files, write_parquet

col = pl.col

CITATION_INDEX = Table(layout.CITED_BY, CITATION, key=by_text("cited"))
NAME_INDEX = Table(layout.NAMES, NAME, key=by_text("name"))
MISSING_DOI_INDEX = Table(layout.MISSING_DOIS, NAMING, key=NAMINGS.key)
_SHUFFLED_EDGES = Table.transient("shuffled-edges", CITATION, key=CITATION_INDEX.key)
_SHUFFLED_NAMES = Table.transient("shuffled-names", NAME, key=NAME_INDEX.key)


def index_citations(run: Runner, graph: Product) -> Product:
    shuffled = run.map(_shuffle_edges_by_target, [(part,) for part in graph[EDGES]])[_SHUFFLED_EDGES]
    return sort_into_files(run, CITATION_INDEX, shuffled, growth=1)


def index_names(run: Runner, works: Product) -> Product:
    shuffled = run.map(_shuffle_releases_by_name, [(part,) for part in works[WORKS]])[_SHUFFLED_NAMES]
    return run.map(_write_names, [(rows,) for rows in partition(run, shuffled)])


def index_missing_dois(run: Runner, graph: Product) -> Product:
    return sort_into_files(run, MISSING_DOI_INDEX, graph[NAMINGS])


def citations(index: pl.LazyFrame) -> pl.LazyFrame:
    """The index without its `alias` rows, so that each edge appears once."""
    return index.filter(~col("alias"))


def _shuffle_edges_by_target(out: Output, part: Part) -> None:
    edges = (
        part.scan().select(EDGE_TARGET.alias("cited"), pl.lit(False).alias("alias"), *CITATION.names()[2:]).collect()
    )
    book = col("target_openlibrary_work")
    aliases = edges.filter(book != col("cited")).with_columns(cited=book, alias=True)
    out.write(_SHUFFLED_EDGES, pl.concat([edges, aliases]))


def _shuffle_releases_by_name(out: Output, part: Part) -> None:
    works = part.read("ident", "work", "type", "isbns", "aliases", *RECORD_SCHEMES)
    # A chapter has its book's ISBN, which does not name the chapter.
    books = works.filter((col("type") == "book") | IS_BOOK)
    identifiers = [
        *(works.select("ident", name=ident_of(scheme, col(scheme))) for scheme in RECORD_SCHEMES),
        works.select("ident", name=ident_of("arxiv", without_version(col("arxiv")))),
        works.select("ident", name="aliases").explode("name"),
        books.select("ident", "isbns").explode("isbns").select("ident", name=ident_of("isbn", col("isbns"))),
    ]
    # A look-up tries a name as an ident too, so a release needs no row for its own.
    is_other = col("name") != col("ident")
    names = [
        works.select("ident", name="work").filter(is_other),
        pl.concat(some.filter(is_other) for some in identifiers).with_columns(name_of(col("name"))).unique(),
    ]
    out.write(_SHUFFLED_NAMES, pl.concat(names))


def _write_names(out: Output, rows: Partition) -> None:
    write_parquet(out, NAME_INDEX, rows.scan(NAME).collect().sort("bucket", "name", "ident"), rows)
