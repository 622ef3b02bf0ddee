"""The edges between works with DOIs, with what the two catalog records say of each."""

import polars as pl

from refcat.catalog.conditions import is_preprint
from refcat.catalog.tables import WORKS
from refcat.engine.keys import by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition, partition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.graph.tables import EDGES
from refcat.normalize.fields import list_of
from refcat.schema import FLAG, TEXT, TEXTS
from refcat.snapshot.columns import EDGE

_DOI = r"^10\.[^\s/]+/\S+$"
_DATE = r"^[0-9]{4}(?:-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12][0-9]|3[01]))?)?"

_CITING = {"citing": TEXT, "citing_date": TEXT}
_FROM_DOIS = Table(
    "from-dois",
    pl.Schema({**_CITING, "ident": TEXT, "citing_issns": TEXTS, "citing_authors": TEXTS}),
    key=by_text("ident"),
)
# A row for each pair of DOIs. As in OpenCitations, the same journal is one ISSN, and the same author one ORCID.
DOI_LINKS = Table(
    "links",
    pl.Schema({**_CITING, "cited": TEXT, "cited_date": TEXT, "same_journal": FLAG, "same_author": FLAG}),
    key=by_text("citing"),
)
_BETWEEN_DOIS = Table("between-dois", DOI_LINKS.schema, key=DOI_LINKS.key)


def pair_dois(run: Runner, graph: Product, catalog: Product) -> Product:
    if not graph[EDGES]:
        return Product()
    citing = run.map(_describe_citing_works, copartition(run, graph[EDGES], catalog[WORKS], growth=2))[_FROM_DOIS]
    partitions = [pair for pair in copartition(run, citing, catalog[WORKS], growth=2) if pair[0].parts]
    cited = run.map(_describe_cited_works, partitions)[_BETWEEN_DOIS]
    return run.map(_drop_repeats, [(links,) for links in partition(run, cited) if links.parts])


def _describe_citing_works(out: Output, edges: Partition, works: Partition) -> None:
    between_releases = edges.scan(EDGE).select("source_year", ident="source_release_ident", to="target_release_ident")
    described = between_releases.drop_nulls(["ident", "to"]).collect().join(_records(works), on="ident", how="left")
    # A citing work that the catalog lacks may still be known by its DOI.
    doi = pl.coalesce("doi", pl.col("ident").str.extract("^doi:(.+)"))
    citing = described.select(
        ident="to",
        citing=doi,
        citing_date=pl.coalesce("date", pl.col("source_year").cast(TEXT)),
        citing_issns="issns",
        citing_authors="orcids",
    )
    out.write(_FROM_DOIS, citing.filter(pl.col("citing").str.contains(_DOI)))


def _describe_cited_works(out: Output, edges: Partition, works: Partition) -> None:
    records = _records(works).filter(pl.col("doi").str.contains(_DOI))
    numbered = edges.read().with_row_index("edge")
    # Join on single ORCIDs, so that a much cited work's thousands of authors are not copied to each of its edges.
    ours = numbered.select("edge", "ident", author="citing_authors").explode("author")
    theirs = records.select("ident", author="orcids").explode("author")
    self_citing = ours.join(theirs, on=["ident", "author"], how="semi")["edge"]
    links = numbered.join(records.drop("orcids"), on="ident").select(
        "citing",
        "citing_date",
        cited="doi",
        cited_date="date",
        same_journal=(pl.col("citing_issns").list.set_intersection("issns").list.len() > 0).fill_null(False),
        same_author=pl.col("edge").is_in(self_citing.implode()),
    )
    out.write(_BETWEEN_DOIS, links.filter(pl.col("citing") != pl.col("cited")))


def _drop_repeats(out: Output, links: Partition) -> None:
    """Keep one row for each pair of DOIs, since two releases can share a DOI."""
    details = ("citing_date", "cited_date", "same_journal", "same_author")
    ordered = links.read().sort("bucket", "citing", "cited", *details, nulls_last=True)
    distinct = ordered.unique(["citing", "cited"], keep="first", maintain_order=True)
    out.write(DOI_LINKS, distinct, links)
    out.counts["links"] = distinct.height


def _records(works: Partition) -> pl.DataFrame:
    """Each release with its own DOI, as other graphs use it. A published copy without one gets its work's DOI."""
    doi = pl.coalesce("doi", pl.when(~is_preprint(pl.col)).then("work_doi"))
    issns = pl.when(pl.col("issns").list.len() > 0).then("issns").otherwise(list_of(pl.col("issn")))  # or fatcat's id
    records = works.scan(WORKS.schema).select("ident", "year", "date", "orcids", issns=issns, doi=doi).collect()
    date = pl.coalesce(pl.col("date").str.extract(_DATE, 0), pl.col("year").cast(TEXT))
    return records.with_columns(date=date).drop("year")
