"""The DOIs that references name and the catalog lacks."""

import polars as pl

from refcat.matching.questions import NOT_ASKED
from refcat.snapshot.index_rows import NAMING

col = pl.col

NOT_FOUND = "identifiernotfound"
# Of a row of NAMING. Then the catalog probably has the work under another DOI.
WAS_LINKED = col("match_status") != "unmatched"


def with_named_dois(verdicts: pl.DataFrame, owners: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """Add `named_dois`, with a line per DOI, for each `ref` whose identifiers were not found."""
    is_unfound = verdicts["match_reason"].is_in([NOT_FOUND, NOT_ASKED])
    rows = verdicts.select("ref").with_row_index("row").filter(is_unfound).join(owners, on="ref")
    dois = mentions.filter(col("scheme") == "doi", ~col("unsure")).select("piece", "value")
    named = rows.join(dois, on="piece").select("row", "value")
    has_several = named["row"].is_duplicated()
    several = named.filter(has_several).unique().group_by("row").agg(col("value").str.join("\n"))
    named = pl.concat([named.filter(~has_several), several])
    return verdicts.with_columns(named_dois=named["value"].clear(verdicts.height).scatter(named["row"], named["value"]))


def namings(rows: pl.DataFrame) -> pl.DataFrame:
    """NAMING, from rows with `named_dois`. One that was linked in spite of its DOI has that in its `match_conflict`."""
    rows = rows.select(*NAMING.names()[1:], "named_dois", "match_conflict")
    in_conflict = col("match_conflict").str.extract(rf"\bdoi:(\S+) {NOT_FOUND}")
    unplaced = rows.drop_nulls("named_dois").with_columns(target_doi="named_dois")
    has_several = unplaced["named_dois"].str.contains("\n", literal=True)
    found = [
        rows.drop_nulls("match_conflict").with_columns(target_doi=in_conflict).drop_nulls("target_doi"),
        unplaced.filter(~has_several),
        unplaced.filter(has_several).with_columns(col("target_doi").str.split("\n")).explode("target_doi"),
    ]
    return pl.concat(found).select(NAMING.names())
