"""A snapshot's catalog as its sources spell it, which is all that matching needs: records/ and editions/.

Formats 1 and 2 lack these folders, so their works/ is read instead, with the fewer fields that it has.
"""

import polars as pl

from refcat.engine.storage import Table
from refcat.normalize.schemes import RELEASE_SCHEMES, ident_of
from refcat.schema import FIELDS, FLAG, TEXTS, Merge, conform
from refcat.snapshot import layout

col = pl.col

_EDITION = pl.Schema(
    {name: field.dtype for name, field in FIELDS.items() if field.merge is not Merge.NEVER or name in ("ident", "work")}
)
# Open Library's editions and works. The `work` of each is the book that a reference is linked to.
EDITIONS = Table(layout.EDITIONS, _EDITION)
# A row for each release. `idents` are the names that only it has, and `aliases` further names that lead to it.
RELEASE_RECORDS = Table(layout.RECORDS, pl.Schema({**_EDITION, "preferred": FLAG, "idents": TEXTS, "aliases": TEXTS}))

_IS_BOOK = col("work").str.contains("^OL[0-9]+[MW]$")


def catalog_folders(format_version: int) -> tuple[str, ...]:
    return (layout.RECORDS, layout.EDITIONS) if format_version >= 3 else (layout.WORKS,)


def read_catalog_rows(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """RELEASE_RECORDS and EDITIONS, from the rows of any file in `catalog_folders`."""
    if "authors" not in rows.columns:  # format 1
        rows = rows.with_columns(authors=pl.concat_list("first_author").list.drop_nulls())
    releases = conform(rows.filter(~_IS_BOOK), RELEASE_RECORDS.schema)
    if "idents" not in rows.columns:
        idents = pl.concat_list("ident", *(ident_of(name, col(name)) for name in RELEASE_SCHEMES))
        releases = releases.with_columns(col("preferred").fill_null(True), idents=idents.list.drop_nulls())
    return releases, conform(rows.filter(_IS_BOOK), _EDITION)
