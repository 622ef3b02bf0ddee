"""The catalog of a snapshot, as a source of records for another build."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.parquet import read_block, split_parquet
from refcat.normalize import fields
from refcat.schema import RECORD, RECORDS, conform
from refcat.snapshot.records import EDITIONS, read_catalog_rows
from refcat.sources.source import Parsed, Source


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    return split_parquet(file, block_bytes, lambda columns: columns)


def parse(block: Block) -> Parsed:
    rows = read_block(block)
    releases, editions = read_catalog_rows(rows.drop("line"))
    aliases = pl.col("aliases").list.eval(fields.relation(pl.lit("alias"), pl.element()))
    relations = fields.filled_list(pl.concat_list(pl.col("relations").fill_null([]), aliases.fill_null([])))
    records = conform(releases.with_row_index("entry", 1).with_columns(relations=relations), RECORD)
    return Parsed(rows.height, {RECORDS: records, EDITIONS: editions}, counts=Counter(records=records.height))


SOURCE = Source(
    setting="catalog",
    task="ReadCatalog",
    help="a snapshot's folder, whose works and books become records of this build",
    description="a file of a snapshot's catalog",
    credit="The catalog of another snapshot",
    terms="those of its sources, which are listed too",
    tables=(RECORDS, EDITIONS),
    split=split,
    parse=parse,
)
