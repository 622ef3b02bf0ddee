"""The missing DOIs of a snapshot of format 1, which has no index of them."""

import polars as pl

from refcat.graph.biblioref import parse_lines
from refcat.graph.cited import as_references
from refcat.graph.missing import namings, with_named_dois
from refcat.normalize.mentions import find_mentions


def read_namings(lines: pl.Series) -> pl.DataFrame:
    """NAMING, from lines of biblioref."""
    rows = parse_lines(lines).with_row_index("ref").cast({"ref": pl.UInt32})
    mentions = find_mentions(as_references(rows["cited"]).with_columns(piece=rows["ref"]))
    return namings(with_named_dois(rows, rows.select("ref", piece="ref"), mentions))
