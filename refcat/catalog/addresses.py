"""Records stay in their chunk while the catalog is built. Only their addresses, and a few facts, are shuffled.

An address is a 64-bit key: 44 bits of its chunk's name, and 20 for its row there. So all the addresses of a chunk
fall in one bucket, so rows that are keyed by address can be sent back to their chunk without a join.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from refcat.engine import shuffle
from refcat.engine.keys import BY_ADDRESS, BY_ROW, MAX_NUMBERED_ROWS
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import Delivery, partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.errors import MachineError
from refcat.normalize.records import NORMAL_RECORD
from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.schema import FLAG, KEY, RECORD, TEXT, TEXTS

MAX_CHUNK_ROWS = MAX_NUMBERED_ROWS

GIVEN = Table("given", RECORD)
# The normalised records, in the same order as GIVEN.
NORMAL = Table(
    "normal",
    pl.Schema(
        {
            **NORMAL_RECORD,
            "source": TEXT,
            "title_has_plus": FLAG,
            "is_translated": FLAG,
            "roman_page": TEXT,
            "digest": KEY,
            "row": pl.UInt32(),
        }
    ),
    Packing.QUICK,
    key=BY_ROW,
)
# The rows of a chunk that are releases, with the identifiers of each.
RELEASES = Table(
    "releases",
    pl.Schema(
        {
            "row": pl.UInt32(),
            **dict.fromkeys(("ident", "work", *RECORD_SCHEMES), TEXT),  # `work` is fatcat's
            "idents": TEXTS,  # every ident that leads to this release and no other
            "fatcat_works": TEXTS,
            "records": TEXTS,
            "joined": TEXTS,
            "retracted": FLAG,
        }
    ),
    Packing.QUICK,
)


def by_address(name: str, **columns: pl.DataType) -> Table:
    """A table whose `key` is an address."""
    return Table(name, pl.Schema({"key": KEY, **columns}), Packing.RAW, BY_ADDRESS)


def address(unit: str, row: pl.Expr) -> pl.Expr:
    """The address of a row in the chunk that this unit of work normalised."""
    return pl.lit(first_address(unit), KEY) + row.cast(KEY)


def first_address(unit: str) -> int:
    return int(unit[:11], 16) * MAX_CHUNK_ROWS


def is_listed(rows: pl.DataFrame) -> pl.Expr:
    """Whether a record's `row` number occurs in `rows`."""
    return pl.col("row").is_in(rows["row"].implode())


def extra_facts(given: pl.DataFrame) -> pl.DataFrame:
    """What normalising loses, and only the catalog's rules need."""
    return given.select(
        title_has_plus=pl.col("title").str.contains("+", literal=True),  # `CD8+ cells` are not `CD8- cells`
        is_translated=pl.col("title").str.contains(r'^"?\[.*\]'),  # PubMed puts its English titles in brackets
        roman_page=pl.col("pages").str.extract(r"(?i)^[ivxl]+\b", 0).str.to_lowercase(),
    )


def write_normal(out: Output, given: pl.DataFrame, normal: pl.DataFrame, source: str | None = None) -> pl.DataFrame:
    """Write and return NORMAL, from records as given and as normalised. Merged records have no `source`."""
    fields = normal.select(*NORMAL_RECORD)
    rows = fields.with_row_index("row").with_columns(
        *extra_facts(given),
        source=pl.lit(source, TEXT),
        digest=fields.hash_rows(),
    )
    out.write(NORMAL, rows)
    return rows


@dataclass(frozen=True)
class RecordChunk:
    given: Part
    normal: Part
    releases: Part | None = None  # once its records have been merged

    @property
    def unit(self) -> str:
        return self.normal.unit

    def rows(self, columns: Sequence[str]) -> pl.DataFrame:
        """Read `row` and these columns of NORMAL. After merging, read only releases, from RELEASES too."""
        if not self.releases:
            return self.normal.read("row", *(name for name in columns if name in NORMAL.schema))
        releases = self.releases.read("row", *(name for name in columns if name in RELEASES.schema))
        others = [name for name in columns if name not in RELEASES.schema]
        return releases.hstack(self.normal.read(*others)[releases["row"]]) if others else releases


def chunks_of(product: Product) -> list[RecordChunk]:
    """Pair up the parts of the tables, since each unit of work wrote one part of each."""
    releases: Sequence[Part | None] = product[RELEASES] or [None] * len(product[NORMAL])
    chunks = [RecordChunk(*parts) for parts in zip(product[GIVEN], product[NORMAL], releases, strict=True)]
    if len({first_address(chunk.unit) for chunk in chunks}) < len(chunks):
        raise MachineError("two chunks of records happen to have one address: change --partition-rows a little")
    return chunks


def deliver(run: Runner, product: Product, table: Table, chunks: Sequence[RecordChunk]) -> list[Delivery]:
    """What a table by address has for each chunk of records."""
    parts, firsts = [part for part in product[table] if part.rows], [first_address(chunk.unit) for chunk in chunks]
    return shuffle.deliver(run, table, parts, firsts, MAX_CHUNK_ROWS)


def filled_partitions(run: Runner, parts: Sequence[Part], growth: float = 2) -> list[Partition]:
    """Skip empty partitions, since most of the catalog's tables are empty in most builds."""
    return [some for some in partition(run, [part for part in parts if part.rows], growth) if some.parts]
