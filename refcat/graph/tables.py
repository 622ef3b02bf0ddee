"""The tables that merging writes beside biblioref. Each unit that merges writes one part of each."""

import polars as pl

from refcat.engine.keys import by_text
from refcat.engine.packing import Packing
from refcat.engine.storage import Table
from refcat.normalize.schemes import SCHEMES
from refcat.schema import TEXT, schema_of
from refcat.snapshot.columns import EDGE
from refcat.snapshot.index_rows import LIST_FIELDS, NAMING

BY_SOURCE = by_text("source_release_ident", "source_wikipedia_article")

# The Internet Archive's codes for the fields of a raw reference. A reference's `fields` has a bit for each.
_CODES = {
    **{"CN": "container", "CRN": "authors", "IS": "issue", "P": "pages", "PUB": "publisher", "T": "title"},
    **{"TID": "target_ident", "U": "unstructured", "URL": "url", "V": "volume", "Y": "year"},
    **{name.upper(): name for name in SCHEMES},
}
FIELD_CODES = dict(sorted(_CODES.items()))

EDGES = Table("edges", EDGE, Packing.QUICK, BY_SOURCE)
# A row for each citing release or article, with how many of its references are linked and unmatched. The `digest`
# changes with what they say, but not with their order or with how they are matched.
LIST = schema_of(LIST_FIELDS)
# `unit` says which file of biblioref has its rows.
LISTS = Table("lists", pl.Schema({**LIST, "unit": TEXT}), key=by_text("source"))
# The references that name a DOI which the catalog lacks.
NAMINGS = Table("namings", NAMING, key=by_text("target_doi"))
# The unmatched rows that different works fit equally well. One with an identifier does not have the reason `ambiguous`.
TIES = Table("ties", pl.Schema({"_id": TEXT}))
# The text of unmatched references is only in biblioref. This table counts their rows.
UNMATCHED_COUNTS = Table(
    "unmatched-counts", pl.Schema({"match_provenance": TEXT, "match_reason": TEXT, "rows": pl.UInt32()})
)
