"""The tables that stages hand to each other."""

import polars as pl

TEXT = pl.String()
TEXTS = pl.List(pl.String)
NUMBER = pl.Int32()

# A citable thing, as its source spells it.
RECORD = pl.Schema(
    {
        "ident": TEXT,  # null for a Crossref work, until the catalog gives it one
        "work": TEXT,
        "redirect": TEXT,  # the ident that this one was merged into
        "indexed": pl.Int64(),  # Crossref's timestamp in milliseconds, 0 if it has none; null for other sources
        "type": TEXT,  # in fatcat's vocabulary: article-journal, paper-conference, chapter, book...
        "stage": TEXT,
        "title": TEXT,
        "subtitle": TEXT,
        "original_title": TEXT,
        "authors": TEXTS,  # whole names, in order
        "surnames": TEXTS,  # beside `authors`; null where the source does not split a name
        "year": NUMBER,
        "date": TEXT,  # 1999, 1999-09 or 1999-09-30
        "container": TEXT,
        "container_abbrev": TEXT,
        "issn": TEXT,
        "publisher": TEXT,
        "volume": TEXT,
        "issue": TEXT,
        "pages": TEXT,
        "article_number": TEXT,
        "doi": TEXT,
        "pmid": TEXT,
        "pmcid": TEXT,
        "arxiv": TEXT,
        "isbns": TEXTS,
        "related_dois": TEXTS,  # other versions of this work, according to DataCite
    }
)

# One entry of a reference list, as its source spells it.
REFERENCE = pl.Schema(
    {
        # The citing side is named by one of these three.
        "source_ident": TEXT,
        "source_doi": TEXT,
        "source_article": TEXT,  # en:Title
        "source_work": TEXT,
        "source_year": NUMBER,
        "source_stage": TEXT,
        "provenance": TEXT,
        "list_version": pl.Int64(),  # a citing work's list replaces its lists of a lower version; null never competes
        "index": NUMBER,  # from 1
        "key": TEXT,
        "locator": TEXT,
        "target_ident": TEXT,
        "unstructured": TEXT,
        "title": TEXT,
        "subtitle": TEXT,
        "authors": TEXTS,
        "year": NUMBER,
        "container": TEXT,
        "publisher": TEXT,
        "volume": TEXT,
        "issue": TEXT,
        "pages": TEXT,
        "doi": TEXT,
        "pmid": TEXT,
        "pmcid": TEXT,
        "arxiv": TEXT,
        "isbn": TEXT,  # may hold several
        "url": TEXT,
    }
)

# The fields of REFERENCE that say what is cited.
CITED_FIELDS = REFERENCE.names()[REFERENCE.names().index("target_ident") :]

# A reference that no paper or book took, and that may hold a URL. `ref` is its row in its chunk.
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
        "cited_key": pl.UInt64(),  # equal for references that seem to cite one thing; null if they say too little
    }
)

# What an edge joins. There is one edge for each pair of these.
EDGE_SOURCE = pl.coalesce("source_release_ident", "source_wikipedia_article").alias("source")
EDGE_TARGET = pl.coalesce("target_work_ident", "target_openlibrary_work", "target_url_surt").alias("target")


DOI_IDENT_PREFIX = "doi:"


def doi_ident(doi: pl.Expr) -> pl.Expr:
    """The ident of a work that only Crossref has."""
    return DOI_IDENT_PREFIX + doi


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Give a frame exactly the schema's columns, with nulls for those that it lacks."""
    missing = [pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in frame.columns]
    return frame.with_columns(missing).select(pl.col(name).cast(dtype) for name, dtype in schema.items())
