"""The columns of a snapshot's indexes, which the exports write and the look-ups read."""

import polars as pl

from refcat.schema import FLAG, KEY, REFERENCE, TEXT, Field, schema_of
from refcat.snapshot.columns import EDGE, EDGE_FIELDS

_CITING_SIDE = (
    *("source_release_ident", "source_work_ident", "source_wikipedia_article", "source_year", "ref_index"),
    *("match_provenance", "match_status", "match_reason"),
)
_CITED_SIDE = ("target_release_ident", "target_openlibrary_work", "target_url", "target_archive_status")

# cited-by/: an edge, indexed by what it cites, which is a work, an Open Library work or a SURT.
# One that cites both a release and a book has a second row for the book, as an `alias`.
CITATION = pl.Schema({"cited": TEXT, "alias": FLAG, **{name: EDGE[name] for name in _CITING_SIDE + _CITED_SIDE}})
# names/: an identifier, an alias or a work, and a release that it leads to.
NAME = pl.Schema({"name": TEXT, "ident": TEXT})
# missing-dois/: a reference that names a DOI which the catalog lacks.
NAMING = pl.Schema({"target_doi": TEXT, **{name: EDGE[name] for name in _CITING_SIDE}})
# Of lists/: the number of the file of biblioref/ that has the rows of a citing release or article.
LIST_PART = pl.Schema({"source": TEXT, "part": pl.UInt32()})

CITED_ONLY_PREFIX = "cited-only:"  # and 16 hexadecimal digits make the name of a cited-only work
CITED_ONLY_WORK_FIELDS = {
    "cited_only_work": Field(TEXT, "The name of a cited-only work, such as `cited-only:5f1c09a2be77d340`"),
    "citations": Field(pl.UInt32(), "The number of works that cite it"),
    "doi": Field(TEXT, "Its DOI, if over two thirds of the references with one agree, and not just one of over ten"),
    "text": Field(TEXT, "A typical reference to it"),
    **{
        name: Field(REFERENCE[name], "A field of that reference. A string has only a `year`")
        for name in ("title", "authors", "year", "container", "volume", "issue", "pages", "publisher")
    },
}
CITED_ONLY_WORK = schema_of(CITED_ONLY_WORK_FIELDS)
CITED_ONLY_EDGE = pl.Schema(
    {"cited_only_work": TEXT, **{name: EDGE[name] for name in _CITING_SIDE if not name.startswith("match_")}}
)
# lists/, without its `part`.
LIST_FIELDS = {
    "source": Field(TEXT, "The citing release or Wikipedia article"),
    "source_year": EDGE_FIELDS["source_year"],
    "linked": Field(pl.UInt32(), "How many of its distinct references are linked"),
    "unmatched": Field(pl.UInt32(), "How many are not"),
    "digest": Field(KEY, "A hash of its references, by which `refcat diff` tells that they changed"),
}


def name_of(ident: pl.Expr) -> pl.Expr:
    """An ident as names/ spells it: with its scheme, such as `pmid:123`, except that a DOI has no prefix."""
    return ident.str.strip_prefix("doi:")
