"""The catalog's keys: a table from key to record, and a filter that tells in one step which keys it may have."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from refcat.candidates.clues import RecordClues
from refcat.candidates.keys import choose_keys
from refcat.catalog.tables import CATALOG_RECORDS
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.schema import FLAG, KEY, NUMBER
from refcat.storage import BUCKETS, Output, Part, Partition, Product, Table, total_rows

# `crowd` is how many records have the key. Only a loose key has a `year`, which the reference's must be near.
INDEX = Table("index", pl.Schema({"key": KEY, "record": KEY, "year": NUMBER, "crowd": pl.UInt16()}))
FILTER = Table("filter")
_ENTRIES = Table(
    "entries", pl.Schema({"key": KEY, "record": KEY, "year": NUMBER, "name": KEY, "is_loose": FLAG, "is_book": FLAG})
)

NARROWINGS = (("year",), ("name",), ("year", "name"))

# The filter has a bit for each value of a key's top bits: some 16 a key, and at most 512 MiB of them.
_MIN_FILTER_BITS, _MAX_FILTER_BITS = 19, 32
_CROWDED_MARK = 1 << 47  # just below the bucket


def narrowed(by: Sequence[str]) -> pl.Expr:
    """A key with a year or a name mixed into its low bits only, so that it stays in its bucket."""
    mixed = pl.col("key")
    for name in by:
        mixed = mixed.hash() + pl.col(name).cast(pl.UInt64)
    return (pl.col("key") // (1 << 32) * (1 << 32) + mixed.hash() % (1 << 32)).alias("key")


class KeyFilter:
    def __init__(self, part: Part) -> None:
        self.bits = np.asarray(np.memmap(part.path, np.uint8, "r"))
        self.shift = np.uint64(65 - (8 * len(self.bits)).bit_length())

    def may_have(self, keys: pl.Series) -> np.ndarray:
        slots = (keys.to_numpy() >> self.shift).view(np.int64)
        return (self.bits.take(slots >> 3) >> (slots.astype(np.uint8) & 7) & 1).view(bool)

    def may_be_crowded(self, keys: pl.Series) -> np.ndarray:
        return self.may_have(keys ^ _CROWDED_MARK)


def index_keys(run: Runner, catalog: Product, keys: Sequence[str], crowd_limit: int, plugins: object = ()) -> Product:
    """`plugins` fingerprints the code of the user's own keys."""
    entries = run.map(
        _key_records, [(records, keys, plugins) for records in catalog["findable"] or catalog[CATALOG_RECORDS]]
    )[_ENTRIES]
    bits = min(max((16 * total_rows(entries)).bit_length(), _MIN_FILTER_BITS), _MAX_FILTER_BITS)
    index = run.map(_sort_keys, [(share, crowd_limit, bits) for share in partition(run, entries, growth=2)])
    index[FILTER] = run.one(_join_filter, index[FILTER])[FILTER]
    return index


def _key_records(out: Output, records: Part, keys: Sequence[str], plugins: object) -> None:
    clues = RecordClues(records.read())
    entries = pl.concat(
        key.hashed(key.of_records(clues)).with_columns(is_loose=key.is_loose) for key in choose_keys(keys)
    )
    known = clues.frame.select("row", "year", record="key", is_book=pl.col("type").eq_missing("book")).join(
        clues.names, on="row", how="left"
    )
    write_table(out, _ENTRIES, entries.join(known, on="row").drop("row"))


def _sort_keys(out: Output, share: Partition, crowd_limit: int, bits: int) -> None:
    entries = _with_crowd(share.read().unique(["key", "record"]))
    crowded = entries.filter(pl.col("crowd") > crowd_limit)
    narrowings = [crowded.drop_nulls(by).with_columns(narrowed(by), base="key") for by in NARROWINGS]
    narrow = _with_crowd(pl.concat(narrowings)).filter(pl.col("crowd") <= crowd_limit)
    table = pl.concat([entries.filter(pl.col("crowd") <= crowd_limit), narrow.drop("base")])
    write_table(
        out,
        INDEX,
        table.select(
            "key",
            "record",
            pl.when("is_loose", ~pl.col("is_book")).then(pl.col("year")),
            pl.col("crowd").cast(pl.UInt16),
        ).sort("key"),
        share,
    )
    out.counts["keys"] = entries["key"].n_unique()
    out.counts["narrowed_keys"] = narrow["base"].n_unique()
    out.counts["skipped_keys"] = crowded["key"].n_unique() - narrow["base"].n_unique()

    slots = pl.concat([entries["key"], crowded["key"] ^ _CROWDED_MARK]).to_numpy() >> np.uint64(64 - bits)
    per_bucket = (1 << bits) // BUCKETS
    slots = slots.view(np.int64) - share.start * per_bucket
    filled = np.zeros((share.stop - share.start) * per_bucket // 8, np.uint8)
    np.bitwise_or.at(filled, slots >> 3, np.uint8(1) << (slots & 7).astype(np.uint8))
    out.write_bytes(FILTER, filled.data, ".bits")


def _with_crowd(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.with_columns(crowd=pl.len().over("key"))


def _join_filter(out: Output, parts: list[Part]) -> None:
    path = out.path(FILTER, ".bits")
    with path.open("wb") as whole:
        for part in parts:
            whole.write(Path(part.path).read_bytes())
    out.add(FILTER, path)
