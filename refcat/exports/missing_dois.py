"""A snapshot's index of the DOIs that references name and the catalog lacks."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.exports.files import write_parquet
from refcat.graph.cited import as_references
from refcat.graph.merge import EDGES, UNMATCHED_ROWS
from refcat.normalize.identifiers import DOI_START
from refcat.normalize.mentions import find_mentions
from refcat.snapshot.index_rows import NAMING
from refcat.snapshot.layout import MISSING_DOIS
from refcat.storage import Output, Part, Partition, Product, Table, stable_bucket

col = pl.col

_KEPT = NAMING.names()[1:]
_FILED = Table("filed", NAMING)
_INDEX = Table(MISSING_DOIS, NAMING)

_NOT_FOUND = "identifiernotfound"
_TIDY_DOI_FIELD = rf'"DOI":"({DOI_START}[A-Za-z0-9./_()-]*[A-Za-z0-9])"'


def index_missing_dois(run: Runner, graph: Product) -> Product:
    filed = run.map(_file_by_doi, list(zip(graph[EDGES], graph[UNMATCHED_ROWS], strict=True)))[_FILED]
    return run.map(_write_index, [(rows,) for rows in partition(run, filed)])


def namings(rows: pl.DataFrame) -> pl.DataFrame:
    """NAMING, from rows of the graph. One that was linked in spite of its DOI has that in its `match_conflict`."""
    in_conflict = col("match_conflict").str.extract(rf"\bdoi:(\S+) {_NOT_FOUND}")
    unplaced = rows.filter(match_reason=_NOT_FOUND)
    # Nearly all have a tidy DOI field, which spares decoding them.
    unplaced = unplaced.with_columns(target_doi=col("cited").str.extract(_TIDY_DOI_FIELD).str.to_lowercase())
    untidy = unplaced.filter(col("target_doi").is_null(), col("cited").str.contains("10.", literal=True))
    mentions = find_mentions(as_references(untidy["cited"]).with_row_index("piece"))
    readings = mentions.filter(col("scheme") == "doi", ~col("unsure")).unique(["piece", "value"], maintain_order=True)
    found = [
        rows.with_columns(target_doi=in_conflict),
        unplaced,
        untidy[readings["piece"]].with_columns(target_doi=readings["value"]),
    ]
    return pl.concat(some.select(NAMING.names()).drop_nulls("target_doi") for some in found)


def _file_by_doi(out: Output, edges: Part, unmatched: Part) -> None:
    linked = edges.scan().filter(col("match_conflict").is_not_null()).select(*_KEPT, "match_conflict")
    unplaced = unmatched.scan().filter(match_reason=_NOT_FOUND).select(*_KEPT, "match_conflict", "cited")
    found = namings(pl.concat([linked, unplaced], how="diagonal").collect())
    out.write_bucketed(_FILED, found.with_columns(stable_bucket(col("target_doi"))))


def _write_index(out: Output, rows: Partition) -> None:
    write_parquet(out, _INDEX, rows.scan(NAMING).collect(), rows)
