"""Look-ups in a snapshot of format 1, which has no index of the DOIs that the catalog lacks."""

import re

import polars as pl

from refcat.graph.biblioref import parse_lines
from refcat.graph.cited import as_references
from refcat.graph.missing import namings, with_named_dois
from refcat.normalize.mentions import find_mentions
from refcat.query.reader import SnapshotReader
from refcat.schema import TEXT
from refcat.snapshot.layout import BIBLIOREF


def scan_for_doi(reader: SnapshotReader, doi: str) -> pl.DataFrame:
    """The rows that missing-dois/ would have for it, from all of biblioref/."""
    # A reference may escape or break the DOI, so `10.5555/j.tides.7` is looked for as `5555` and `tides`.
    prefix, _, suffix = doi.removeprefix("10.").partition("/")
    word = max(re.findall("[0-9a-z]+", suffix), key=len, default="")
    blocks = (block for part in reader.parts(BIBLIOREF) for block in reader.lines(part, [prefix]))
    likely = (lines.filter(lines.str.contains_any([word], ascii_case_insensitive=True)) for lines in blocks)
    rows = parse_lines(pl.concat([pl.Series("line", [], TEXT), *likely])).with_row_index("ref").cast({"ref": pl.UInt32})
    mentions = find_mentions(as_references(rows["cited"]).with_columns(piece=rows["ref"]))
    return namings(with_named_dois(rows, rows.select("ref", piece="ref"), mentions)).filter(target_doi=doi)
