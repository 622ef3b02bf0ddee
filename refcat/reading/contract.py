"""Checks what each source's parser returns, so that a reader can't lose a row unnoticed."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
from isal import isal_zlib

from refcat.engine.fingerprint import fingerprint
from refcat.engine.keys import BY_HASH
from refcat.engine.storage import Output, Table
from refcat.errors import MachineError
from refcat.formats.blocks import Block, Rejection
from refcat.normalize.schemes import RELEASE_SCHEMES, canonical_idents
from refcat.normalize.text import is_present
from refcat.schema import KEY, RECORDS, REFERENCES
from refcat.sources.source import Parsed, Source

# A row for each record, by the hash of its ident. The `digest` covers its references, and each field but `revision`.
# Each part belongs with the parts of RECORDS and REFERENCES in the same position, and `part` is its address.
COPY_DIGESTS = Table(
    "copy-digests",
    pl.Schema(
        {**dict.fromkeys(("key", "entry", "digest", "part"), KEY), "revision": pl.Int64(), "position": pl.UInt32()}
    ),
    key=BY_HASH,
)

_UNNAMED = f"no ident: a record needs a valid identifier ({', '.join(RELEASE_SCHEMES)})"
_UNCITED = "no citing work: nothing names the work whose reference this is"


def parse_block(source: Source, block: Block) -> Parsed:
    """Parses a block, and rejects the records without an identifier and the references without a citing work."""
    parse = source.parse_records if source.skips_references and source.parse_records else source.parse
    parsed = parse(block)
    _check_tables(source, parsed)
    if source.skips_references:
        parsed.tables.pop(REFERENCES, None)
        parsed.counts["references"] = 0
        parsed.rejections = [replace(rejection, references=0) for rejection in parsed.rejections]
    records, references = (parsed.tables.get(table, table.empty()) for table in (RECORDS, REFERENCES))
    if records.height:
        records = records.with_columns(canonical_idents(records["ident"]))
        records, references = _without_unnamed(parsed, records, references)
        records, references = _with_unique_entries(records, references, isal_zlib.crc32(block.data))
        parsed.tables[RECORDS] = records
    if REFERENCES in parsed.tables:
        parsed.tables[REFERENCES] = _without_uncited(parsed, references)
    return parsed


def _check_tables(source: Source, parsed: Parsed) -> None:
    faults = [
        f"gives the table {table.name}, which it does not declare" for table in {*parsed.tables} - {*source.tables}
    ]
    for table in (RECORDS, REFERENCES):
        rows = parsed.tables.get(table, table.empty())
        if rows.height != parsed.counts[table.name]:
            faults.append(f"counts {parsed.counts[table.name]:,} {table.name}, but gives {rows.height:,}")
        if RECORDS in source.tables and rows["entry"].has_nulls():
            faults.append(f"gives {table.name} without their `entry`")
    if REFERENCES in parsed.tables and parsed.tables[REFERENCES]["provenance"].has_nulls():
        faults.append("gives references without a `provenance`")
    if faults:
        raise MachineError(f"the reader of --{source.setting} {faults[0]}. This is a fault in it, not in the input")


def _without_unnamed(
    parsed: Parsed, records: pl.DataFrame, references: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rejects the records without an ident, and their references."""
    if not records["ident"].has_nulls():
        return records, references
    unnamed = records.filter(pl.col("ident").is_null())
    lost = Counter(dict(references.join(unnamed, on="entry", how="semi")["entry"].value_counts().rows()))
    parsed.rejections += [
        Rejection(entry, _UNNAMED, title or "", references=lost[entry], unreadable=False)
        for entry, title in unnamed.select("entry", "title").rows()
    ]
    parsed.counts.subtract({"records": unnamed.height, "references": lost.total()})
    return records.drop_nulls("ident"), references.join(unnamed, on="entry", how="anti", maintain_order="left")


def _without_uncited(parsed: Parsed, references: pl.DataFrame) -> pl.DataFrame:
    uncited = references["source_ident"].is_null() & references["source_article"].is_null()
    if not uncited.any():
        return references
    lost = references.filter(uncited)
    text = lost.select(pl.coalesce("unstructured", "title", pl.lit(""))).item(0, 0)
    parsed.rejections.append(Rejection(1, _UNCITED, text, references=lost.height, unreadable=False))
    parsed.counts["references"] -= lost.height
    return references.filter(~uncited)


def _with_unique_entries(
    records: pl.DataFrame, references: pl.DataFrame, block_checksum: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Replaces `entry`, a line in the block, by a hash that tells this copy of a record from all others."""
    unique = records.select(pl.struct("ident", "entry", block=pl.lit(block_checksum, pl.UInt32)).hash()).to_series()
    by_line = pl.Series("entry", dtype=pl.UInt64).extend_constant(None, _last_line(records, references) + 1)
    by_line = by_line.scatter(records["entry"], unique)
    return records.with_columns(entry=unique), references.with_columns(by_line.gather(references["entry"]))


def _last_line(*tables: pl.DataFrame) -> int:
    return max(table.select(pl.col("entry").max().fill_null(0)).item() for table in tables)


def part_address(identity: str) -> int:
    return int(fingerprint(identity)[:16], 16)


def write_copy_digests(out: Output, records: pl.DataFrame, references: pl.DataFrame) -> None:
    lists = references.select("entry", listed=_row_hashes(references.drop("entry"))).group_by("entry").sum()
    listed = records.select("entry").join(lists, on="entry", how="left", maintain_order="left")["listed"]
    fields = records.drop("entry").with_columns(pl.col("revision").is_null(), listed)
    address = part_address(f"{out.unit}/{out.path(COPY_DIGESTS, COPY_DIGESTS.packing.suffix).name}")
    copies = records.select("entry", "revision", key=pl.col("ident").hash(), part=pl.lit(address, KEY))
    out.write(COPY_DIGESTS, copies.with_columns(digest=_row_hashes(fields)).with_row_index("position"))


def _row_hashes(rows: pl.DataFrame) -> pl.Series:
    """Most columns are null for a whole source. They add nothing to the hash, so they can be skipped."""
    total = np.zeros(rows.height, np.uint64)
    for seed, column in enumerate(rows):
        if column.count():
            total += column.hash(seed).to_numpy() * is_present(column)
    return pl.Series(total).hash()
