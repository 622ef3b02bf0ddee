"""The columns of a snapshot's tables. No reader imports this, so a new output column reads no input again."""

import polars as pl

from refcat.schema import FIELDS, FLAG, NUMBER, TEXT, TEXTS, Field

# The columns of works/ that no source gives. The key of an Open Library work is both its `ident` and its `work`.
DERIVED_FIELDS = {
    "ident": Field(TEXT, "The release"),
    "work": Field(TEXT, "Its work"),
    "first_author": Field(TEXT, "The first of `authors`"),
    "author_details": Field(
        pl.List(pl.Struct(dict.fromkeys(("name", "surname", "given_name", "orcid"), TEXT))),
        "All authors in order, each with `name`, `surname`, `given_name` and `orcid`, where a source gives them",
    ),
    "front_matter": Field(FLAG, "It is no citable item, but a cover, an index, an editorial, an erratum or the like"),
    "preferred": Field(FLAG, "True for the one release that stands for its work"),
    "records": Field(TEXTS, "Each record as its source's setting and its ident there: `pubmed pmid:123`"),
    "joined": Field(TEXTS, "Why its records are one release, and why it is in its work: `twin doi:10.5555/b`"),
    "aliases": Field(TEXTS, "Other idents that lead to it, such as redirects. `work_IDENT` is its former fatcat work"),
    "work_doi": Field(TEXT, "Where its work has several releases, the DOI of the best one that has any"),
}
WORK_FIELDS = {
    name: field
    for name, field in (FIELDS | DERIVED_FIELDS).items()  # `ident` and `work` keep their places at the front
    if field.published
}
WORK = pl.Schema({name: field.dtype for name, field in WORK_FIELDS.items()})

# A reference that may hold a URL. `ref` is its row in its chunk.
WEB_QUERY = pl.Schema({"ref": pl.UInt32(), "source_year": NUMBER, "url": TEXT, "unstructured": TEXT})

WEB_LINK = pl.Schema(
    {
        "ref": pl.UInt32(),
        "target_url": TEXT,
        "target_url_surt": TEXT,
        "target_wayback_url": TEXT,
        "target_archive_status": TEXT,  # archived, notarchived, excluded or notchecked
    }
)

# The fields of a biblioref row that edges and unmatched rows share.
_ROW = {
    "_id": TEXT,
    "source_release_ident": TEXT,
    "source_work_ident": TEXT,
    "source_release_stage": TEXT,
    "source_wikipedia_article": TEXT,
    "source_year": NUMBER,
    "ref_index": NUMBER,
    "ref_key": TEXT,
    "ref_locator": TEXT,
    "match_provenance": TEXT,
    "match_provenances": TEXTS,  # every source that lists the reference; on an unmatched row, only if several do
    "match_status": TEXT,
    "match_reason": TEXT,
    "match_conflict": TEXT,
}

EDGE = pl.Schema(
    {
        **_ROW,
        "target_release_ident": TEXT,
        "target_work_ident": TEXT,
        "target_openlibrary_work": TEXT,
        **{name: dtype for name, dtype in WEB_LINK.items() if name != "ref"},
    }
)

UNMATCHED = pl.Schema(
    {
        **_ROW,
        "cited": TEXT,  # a JSON object with `target_unstructured`, `target_csl` or both
    }
)

# What an edge joins. There is one edge for each pair of these.
EDGE_SOURCE = pl.coalesce("source_release_ident", "source_wikipedia_article").alias("source")
# Citations are counted by work on both ends, so a citing paper with two DOIs counts once.
CITING_WORK = pl.coalesce("source_work_ident", EDGE_SOURCE).alias("citing")
# What a person is shown as the target: the release and the URL, where EDGE_TARGET has the work and the SURT.
SHOWN_TARGETS = ("target_release_ident", "target_openlibrary_work", "target_url")
EDGE_TARGET = pl.coalesce("target_work_ident", "target_openlibrary_work", "target_url_surt").alias("target")
