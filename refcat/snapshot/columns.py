"""The columns of a snapshot's tables. No reader imports this, so a new output column reads no input again."""

import polars as pl

from refcat.schema import FIELDS, FLAG, NUMBER, TEXT, TEXTS, Field, schema_of

# The columns of works/ that no source gives. The key of an Open Library work is both its `ident` and its `work`.
DERIVED_FIELDS = {
    "ident": Field(TEXT, "The release"),
    "work": Field(TEXT, "Its work"),
    "first_author": Field(TEXT, "The first of `authors`"),
    "author_details": Field(
        pl.List(pl.Struct(dict.fromkeys(("name", "surname", "given_name", "orcid"), TEXT))),
        "All authors in order, each with `name`, `surname`, `given_name` and `orcid`, where a source gives them",
    ),
    "front_matter": Field(
        FLAG,
        "It is no citable item, but a cover, an index, an editorial, an erratum or the like. "
        "An editorial with a title of its own is missed",
    ),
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
WORK = schema_of(WORK_FIELDS)

# A reference that may hold a URL. `ref` is its row in its chunk.
WEB_QUERY = pl.Schema({"ref": pl.UInt32(), "source_year": NUMBER, "url": TEXT, "unstructured": TEXT})

# The fields of a biblioref row that edges and unmatched rows share.
_ROW_FIELDS = {
    "_id": Field(
        TEXT,
        "Unique: `<source>_<ref_index>`, or `wikipedia_<title in base32>_<target>`. Where rows would share one, the "
        "later ones end in `-2`, `-3`…",
    ),
    "source_release_ident": Field(TEXT, "The citing release, which need not be in the catalog"),
    "source_work_ident": Field(TEXT, "Its work"),
    "source_release_stage": Field(TEXT, "Its stage, such as `published`"),
    "source_wikipedia_article": Field(TEXT, "Or else the citing Wikipedia article, as `en:Title`"),
    "source_year": Field(NUMBER, "The citing work's year"),
    "ref_index": Field(NUMBER, "The reference's position in its list, from 1"),
    "ref_key": Field(TEXT, "The list's own name for it"),
    "ref_locator": Field(TEXT, "The cited place within the work, such as a page"),
    "match_provenance": Field(TEXT, "The source that listed it, such as `crossref`, or a raw line's `ref_source`"),
    "match_provenances": Field(TEXTS, "Every source that lists it. An unmatched row has this only if several do"),
    "match_status": Field(TEXT, "`exact` or `strong` for an edge, and otherwise `unmatched`"),
    "match_reason": Field(TEXT, "Why it is linked, or why not: see [the rules](rules.md)"),
    "match_conflict": Field(
        TEXT,
        "An identifier that was not followed and why, as `doi:10.5555/x contradicted`. Or `citedbefore`, for a link "
        "by identifier to a work that is more than two years younger",
    ),
}
_PAGE_FIELDS = {
    "target_url": Field(TEXT, "The cited [web page](web.md), as cited but repaired"),
    "target_url_surt": Field(TEXT, "The key that all spellings of that page share"),
    "target_wayback_url": Field(TEXT, "Its capture in the Wayback Machine"),
    "target_archive_status": Field(TEXT, "`archived`, `notarchived`, `excluded` or `notchecked`"),
}
EDGE_FIELDS = {
    **_ROW_FIELDS,
    "target_release_ident": Field(TEXT, "The release that the reference fits best, which is in the catalog"),
    "target_work_ident": Field(TEXT, "Its work. Count citations by this"),
    "target_openlibrary_work": Field(TEXT, "The cited book, as `OL45804W`. A book can have this and a release"),
    **_PAGE_FIELDS,
}
EDGE = schema_of(EDGE_FIELDS)
WEB_LINK = pl.Schema({"ref": pl.UInt32(), **schema_of(_PAGE_FIELDS)})

UNMATCHED = pl.Schema(
    {
        **schema_of(_ROW_FIELDS),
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
