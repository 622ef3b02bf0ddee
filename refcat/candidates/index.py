"""The catalog's keys: a table from key to record, and a filter that tells in one step which keys it may have."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from refcat.candidates.clues import KEYED_FIELDS, RecordClues
from refcat.candidates.keys import choose_keys
from refcat.catalog.books import FINDABLE
from refcat.catalog.shelves import Shelf, shelves_of
from refcat.engine.hashes import is_repeated, run_lengths
from refcat.engine.keys import BUCKETS, BY_HASH
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.schema import FLAG, KEY, NUMBER

# `crowd` is how many records have the key. Where there is a `year`, the reference's must be near it.
_ENTRY = {"key": KEY, "record": KEY, "sketch": KEY, "year": NUMBER, "is_loose": FLAG}
INDEX = Table("index", pl.Schema({**_ENTRY, "crowd": pl.UInt16()}), Packing.RAW, BY_HASH)
FILTER = Table("filter")
_STRETCHES = Table.transient("stretches")  # of a filter
_ENTRIES = Table.transient("entries", pl.Schema({**_ENTRY, "name": KEY, "shows_year": FLAG}), key=BY_HASH)

NARROWINGS = (("year",), ("name",), ("year", "name"))

# The filter has a bit for each value of a key's top bits: some 16 a key, and at most 512 MiB of them.
_MIN_FILTER_BITS, _MAX_FILTER_BITS = 19, 32
_FILTERED_AT_ONCE = 1 << 15  # so many keys stay in the processor's cache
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
        self.shift = 65 - (8 * len(self.bits)).bit_length()

    def may_have(self, keys: pl.Series) -> np.ndarray:
        return self._has_slots(keys.to_numpy(), self.shift)

    def _has_slots(self, keys: np.ndarray, shift: int) -> np.ndarray:
        found = np.empty(len(keys), np.uint8)
        for first in range(0, len(keys), _FILTERED_AT_ONCE):
            slots = keys[first : first + _FILTERED_AT_ONCE] >> shift
            found[first : first + len(slots)] = (
                self.bits.take((slots >> 3).astype(np.intp)) >> (slots.astype(np.uint8) & 7) & 1
            )
        return found.view(bool)

    def may_be_crowded(self, keys: pl.Series) -> np.ndarray:
        return self.may_have(keys ^ _CROWDED_MARK)


def index_keys(run: Runner, catalog: Product, keys: Sequence[str], crowd_limit: int, plugins: object = ()) -> Product:
    """`plugins` fingerprints the code of the user's own keys."""
    findable = catalog[FINDABLE] or shelves_of(catalog)
    entries = run.map(_key_records, [(records, keys, plugins) for records in findable])[_ENTRIES]
    bits = min(max((16 * total_rows(entries)).bit_length(), _MIN_FILTER_BITS), _MAX_FILTER_BITS)
    index = run.map(_sort_keys, [(share, crowd_limit, bits) for share in partition(run, entries, growth=2)])
    index[FILTER] = run.one(_join_filter, index[_STRETCHES])[FILTER]
    return index


def _key_records(out: Output, records: Part | Shelf, keys: Sequence[str], plugins: object) -> None:
    fields = () if plugins else KEYED_FIELDS  # a key of the user's own may read any
    clues = RecordClues(records.records(*fields) if isinstance(records, Shelf) else records.read())
    each = (
        key.hashed(key.of_records(clues)).with_columns(
            is_loose=key.is_loose, shows_year=key.is_loose or key.is_yearless
        )
        for key in choose_keys(keys)
    )
    entries = pl.concat([*each, pl.DataFrame(schema={"sketch": KEY})], how="diagonal")
    # A record may have one key twice, as when its title has no subtitle to lose.
    is_twice = is_repeated(entries["key"] + entries["row"].hash())
    entries = pl.concat([entries.filter(~is_twice), entries.filter(is_twice).unique(["key", "row"], keep="first")])
    names = clues.names.filter(pl.col("row").is_first_distinct())
    known = clues.frame.select("row", "year", record="key", is_book=pl.col("type").eq_missing("book"))
    known = known.join(names, on="row", how="left", maintain_order="left").drop("row")
    entries = entries.drop("row").hstack(known[entries["row"]])
    out.write(_ENTRIES, entries.with_columns(pl.col("shows_year") & ~pl.col("is_book")).drop("is_book"))


def _sort_keys(out: Output, share: Partition, crowd_limit: int, bits: int) -> None:
    entries = _with_crowd(share.read().drop("bucket"))
    is_crowded = pl.col("crowd") > crowd_limit
    crowded = entries.filter(is_crowded)
    narrowings = [crowded.drop_nulls(by).with_columns(narrowed(by), base="key") for by in NARROWINGS]
    narrow = _with_crowd(pl.concat(narrowings)).filter(~is_crowded)
    shown = ("key", "record", "sketch", pl.when("shows_year").then("year"), pl.col("crowd").cast(pl.UInt16), "is_loose")
    out.write(INDEX, entries.filter(~is_crowded).select(shown).merge_sorted(narrow.select(shown), "key"), share)
    out.counts["keys"] = entries["key"].n_unique()
    out.counts["narrowed_keys"] = narrow["base"].n_unique()
    out.counts["skipped_keys"] = crowded["key"].n_unique() - narrow["base"].n_unique()
    _write_filter(out, pl.concat([entries["key"], crowded["key"] ^ _CROWDED_MARK]), share, bits)


def _with_crowd(entries: pl.DataFrame) -> pl.DataFrame:
    """In order of the keys. A crowd is then the length of a run, which needs no hash table."""
    entries = entries.sort("key")
    lengths = run_lengths(entries["key"])
    return entries.with_columns(crowd=np.repeat(lengths, lengths))


def _write_filter(out: Output, keys: pl.Series, share: Partition, bits: int) -> None:
    """This share's stretch of the filter."""
    per_bucket = (1 << bits) // BUCKETS
    slots = (keys.to_numpy() >> np.uint64(64 - bits)).view(np.int64) - share.start * per_bucket
    filled = np.zeros((share.stop - share.start) * per_bucket // 8, np.uint8)
    np.bitwise_or.at(filled, slots >> 3, np.uint8(1) << (slots & 7).astype(np.uint8))
    out.write_bytes(_STRETCHES, filled.data, ".bits")


def _join_filter(out: Output, parts: list[Part]) -> None:
    path = out.path(FILTER, ".bits")
    with path.open("wb") as whole:
        for part in parts:
            whole.write(Path(part.path).read_bytes())
    out.add(FILTER, path)
