"""Reads a catalog's releases or books for matching, from the chunks in which they were normalised.

A shelf is a chunk of normalised records, which lasts from month to month, and this month's amendments to it. The
directory says on which shelf each record is.
"""

from dataclasses import dataclass

import polars as pl

from refcat.catalog.addresses import MAX_CHUNK_ROWS, NORMAL, address, first_address
from refcat.engine.keys import BY_HASH, BY_ROW
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.normalize.records import NORMAL_RECORD
from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.schema import FLAG, KEY, TEXT

col = pl.col

_NORMAL_FIELDS = {name: dtype for name, dtype in NORMAL_RECORD.items() if name not in ("author_keys", "people")}
# A reference's candidates name a record by its `key`, which does not depend on where it is stored.
CATALOG_RECORD = pl.Schema({"key": KEY, "preferred": FLAG, **_NORMAL_FIELDS})
AMENDED = ("ident", "work", "journals", *RECORD_SCHEMES)
# A row for each current record. A field is null if it is unchanged from NORMAL, and empty if it was removed.
AMENDMENTS = Table(
    "amendments",
    pl.Schema({"row": pl.UInt32(), "key": KEY, "preferred": FLAG, **dict.fromkeys(AMENDED, TEXT)}),
    key=BY_ROW,
)
# The `digest` changes with any field of the record.
DIRECTORY = Table("directory", pl.Schema({"key": KEY, "address": KEY, "digest": KEY}), Packing.RAW, key=BY_HASH)
SHELF_TABLES = (NORMAL, AMENDMENTS, DIRECTORY)
_LISTED = Table.transient("listed", DIRECTORY.schema, key=BY_HASH)


@dataclass(frozen=True)
class Shelf:
    normal: Part
    amendments: Part

    @property
    def first(self) -> int:
        return first_address(self.amendments.chunk)

    @property
    def bucket(self) -> int:
        return self.first >> 48

    @property
    def rows(self) -> int:
        return self.amendments.rows

    @property
    def weight(self) -> int:
        return self.normal.weight

    def records(self, *fields: str) -> pl.DataFrame:
        """CATALOG_RECORD, or its `key` and these fields."""
        amendments = self.amendments.read()
        normal = self.normal.read(*fields or _NORMAL_FIELDS)
        amended = _amend(normal if normal.height == amendments.height else normal[amendments["row"]], amendments)
        return amended.select("key", *fields) if fields else amended.select(*CATALOG_RECORD)

    def read(self, addresses: pl.Series | None = None) -> pl.DataFrame:
        """For a look-up: by the address as `key`, with the record's own key as `record`."""
        amendments = self.amendments.read()
        if addresses is not None:
            amendments = amendments.filter(col("row").is_in((addresses % MAX_CHUNK_ROWS).cast(pl.UInt32).implode()))
        own = amendments.select(key=address(self.amendments.chunk, col("row")))
        return self._with_normal(amendments).rename({"key": "record"}).hstack(own)

    def select(self, rows: pl.Series) -> pl.DataFrame:
        """A few records, from just the row groups that hold them."""
        return self._with_normal(AMENDMENTS.read_rows([self.amendments], rows))

    def _with_normal(self, amendments: pl.DataFrame) -> pl.DataFrame:
        normal = NORMAL.read_rows([self.normal], amendments["row"], *_NORMAL_FIELDS)
        return _amend(normal, amendments).select(*CATALOG_RECORD)


def _amend(normal: pl.DataFrame, amendments: pl.DataFrame) -> pl.DataFrame:
    changes = (amendments[name] for name in AMENDED if name in normal.columns and amendments[name].count())
    fields = (change.fill_null(normal[change.name]).set((change == "").fill_null(False), None) for change in changes)
    return normal.with_columns(*fields, *amendments.drop(*AMENDED))


def shelves_of(catalog: Product) -> list[Shelf]:
    return [Shelf(*parts) for parts in zip(catalog[NORMAL], catalog[AMENDMENTS], strict=True)]


def from_look_up(rows: pl.DataFrame) -> pl.DataFrame:
    """CATALOG_RECORD, from what `Shelf.read` gave."""
    return rows.drop("key").rename({"record": "key"})


def select_records(catalog: Product, keys: pl.Series) -> pl.DataFrame:
    """CATALOG_RECORD, for a few keys."""
    addresses = DIRECTORY.read_rows(catalog[DIRECTORY], keys)["address"]
    firsts = addresses // MAX_CHUNK_ROWS * MAX_CHUNK_ROWS
    needed = set(firsts.unique())
    found = [
        shelf.select((addresses.filter(firsts == shelf.first) % MAX_CHUNK_ROWS).cast(pl.UInt32))
        for shelf in shelves_of(catalog)
        if shelf.first in needed
    ]
    return pl.concat(found) if found else CATALOG_RECORD.to_frame()


def write_amendments(out: Output, unit: str, normal: pl.DataFrame, records: pl.DataFrame) -> None:
    """Write how `records` differ from `normal`, which has the same records as `unit` normalised them."""
    changes = (
        pl.when(records[name].ne_missing(normal[name])).then(records[name].fill_null("")).alias(name)
        for name in AMENDED
    )
    amendments = normal.select("row", *records.select("key", "preferred"), *changes)
    out.chunk = unit
    out.write(AMENDMENTS, amendments)
    digest = normal["digest"] + amendments.drop("row").hash_rows()
    out.write(_LISTED, amendments.select("key", address=address(unit, col("row")), digest=digest))


def make_directory(run: Runner, written: Product) -> list[Part]:
    """DIRECTORY, from the units that called `write_amendments`."""
    return run.map(_sort_directory, [(some,) for some in partition(run, written[_LISTED], growth=2)])[DIRECTORY]


def _sort_directory(out: Output, some: Partition) -> None:
    out.write(DIRECTORY, some.scan(DIRECTORY.schema).collect().sort("key"), some)
