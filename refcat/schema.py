"""The tables that sources give, and the rows of the graph."""

import polars as pl

from refcat.engine.storage import Table
from refcat.normalize.schemes import RECORD_SCHEMES, SCHEMES

TEXT = pl.String()
TEXTS = pl.List(pl.String)
NUMBER = pl.Int32()
FLAG = pl.Boolean()
KEY = pl.UInt64()

# What a record says of another, by that one's ident. The kinds `preprint`, `version`, `alias` and `identical`
# make the two one work, and `retracts` does not.
RELATIONS = pl.List(pl.Struct({"kind": TEXT, "ident": TEXT}))

# One source's description of a citable thing, as that source spells it.
RECORD = pl.Schema(
    {
        "ident": TEXT,  # what its source knows it by: a fatcat ident, or an identifier such as `pmid:123`
        "entry": KEY,  # a reader gives its line in the block, here and on each of its references
        "revision": pl.Int64(),  # of a source's records with one ident the highest wins, and then the last one read
        "deleted": FLAG,  # it only says that the source no longer has this ident
        "redirect": TEXT,  # the ident that this one was merged into
        "work": TEXT,  # fatcat's
        "type": TEXT,  # in fatcat's vocabulary: article-journal, paper-conference, chapter, book...
        "stage": TEXT,
        "title": TEXT,
        "subtitle": TEXT,
        "original_title": TEXT,
        "authors": TEXTS,  # whole names, in order
        "surnames": TEXTS,  # beside `authors`; null where the source does not split a name
        "orcids": TEXTS,  # of any of the authors, as 0000-0002-1825-0097
        "year": NUMBER,
        "other_year": NUMBER,  # where it came out online in one year and in print in another
        "date": TEXT,  # 1999, 1999-09 or 1999-09-30
        "container": TEXT,
        "container_abbrev": TEXT,
        "container_aliases": TEXTS,  # any further names
        "issn": TEXT,
        "publisher": TEXT,
        "volume": TEXT,
        "issue": TEXT,
        "pages": TEXT,
        "article_number": TEXT,
        "edition": TEXT,  # of a book, or the version of a program or dataset
        **dict.fromkeys(RECORD_SCHEMES, TEXT),
        "isbns": TEXTS,
        "retracted": FLAG,
        "relations": RELATIONS,
    }
)
RECORDS = Table("records", RECORD)

# One entry of a reference list, as its source spells it.
REFERENCE = pl.Schema(
    {
        # The citing side is named by one of these two.
        "source_ident": TEXT,  # a fatcat ident, or an identifier such as `doi:10.5555/a`
        "source_article": TEXT,  # en:Title
        "source_work": TEXT,
        "source_year": NUMBER,
        "source_stage": TEXT,
        "provenance": TEXT,
        "entry": KEY,  # that of the record which lists it, so that it goes when that is replaced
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
        "edition": TEXT,
        **dict.fromkeys(SCHEMES, TEXT),  # `isbn` may hold several
        "url": TEXT,
    }
)
REFERENCES = Table("references", REFERENCE)

# A release, or an Open Library work, as a snapshot shows it. The key of such a book is its `ident` and its `work`.
WORK = pl.Schema(
    {
        **dict.fromkeys(("ident", "work", "doi", "type", "title", "first_author"), TEXT),
        "year": NUMBER,
        **dict.fromkeys(("date", "container", "issn", "volume", "issue", "pages", "publisher", "stage"), TEXT),
        "authors": TEXTS,  # the first 30
        **{name: TEXT for name in RECORD_SCHEMES if name != "doi"},
        "isbns": TEXTS,
        "retracted": FLAG,
        "preferred": FLAG,  # whether this is the release that stands for its work
        "records": TEXTS,  # each as its source's setting and its ident there: `pubmed pmid:123`
        "joined": TEXTS,  # why its records are one release, and why it is in its work: `twin doi:10.5555/a`
        "aliases": TEXTS,  # idents that lead here: redirects, its records' own, and its former fatcat works
        "orcids": TEXTS,
        "work_doi": TEXT,  # the best DOI of a work that has several releases
    }
)

# The fields of REFERENCE that say what is cited.
CITED_FIELDS = REFERENCE.names()[REFERENCE.names().index("target_ident") :]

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
        "cited_key": pl.UInt64(),  # equal for references that seem to cite one thing; null if they say too little
    }
)

# What an edge joins. There is one edge for each pair of these.
EDGE_SOURCE = pl.coalesce("source_release_ident", "source_wikipedia_article").alias("source")
# What a person is shown as the target: the release and the URL, where EDGE_TARGET has the work and the SURT.
SHOWN_TARGETS = ("target_release_ident", "target_openlibrary_work", "target_url")
EDGE_TARGET = pl.coalesce("target_work_ident", "target_openlibrary_work", "target_url_surt").alias("target")


def conform(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Give a frame exactly the schema's columns, with nulls for those that it lacks."""
    missing = [pl.lit(None, dtype).alias(name) for name, dtype in schema.items() if name not in frame.columns]
    return frame.with_columns(missing).select(pl.col(name).cast(dtype) for name, dtype in schema.items())
