"""The catalog's keys: a table from key to record, and a filter of the keys that it has."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from refcat.candidates.clues import KEYED_FIELDS, RecordClues
from refcat.candidates.key_filter import (
    CROWDED_KEYS,
    FILTER,
    FILTER_RANGES,
    Shape,
    join_filter,
    write_crowded_keys,
    write_filter_ranges,
)
from refcat.candidates.keys import choose_keys
from refcat.catalog.books import FINDABLE
from refcat.catalog.shelves import Shelf, shelves_of
from refcat.engine.hashes import distinct, is_repeated, runs
from refcat.engine.keys import BY_HASH
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.schema import FLAG, KEY, NUMBER

# `crowd` is how many records have the key. Where there is a `year`, the reference's must be near it.
_ENTRY = {"key": KEY, "record": KEY, "sketch": KEY, "year": NUMBER, "is_loose": FLAG}
INDEX = Table("index", pl.Schema({**_ENTRY, "crowd": pl.UInt16()}), Packing.RAW, BY_HASH)
_ENTRIES = Table.transient("entries", pl.Schema({**_ENTRY, "name": KEY, "shows_year": FLAG}), key=BY_HASH)

NARROWINGS = (("year",), ("name",), ("year", "name"))


def narrowed(by: Sequence[str]) -> pl.Expr:
    """A key with a year or a name mixed into its low bits only, so that it stays in its bucket."""
    mixed = pl.col("key")
    for name in by:
        mixed = mixed.hash() + pl.col(name).cast(pl.UInt64)
    return (pl.col("key") // (1 << 32) * (1 << 32) + mixed.hash() % (1 << 32)).alias("key")


def index_keys(
    run: Runner,
    catalog: Product,
    keys: Sequence[str],
    crowd_limit: int,
    plugins: object = (),
    filter_bytes: float = math.inf,
) -> Product:
    """`plugins` fingerprints the code of the user's own keys."""
    findable = catalog[FINDABLE] or shelves_of(catalog)
    entries = run.map(_key_records, [(records, keys, plugins) for records in findable])[_ENTRIES]
    shape = Shape.for_keys(total_rows(entries), filter_bytes)
    index = run.map(_sort_keys, [(share, crowd_limit, shape) for share in partition(run, entries, growth=2)])
    index[FILTER] = run.one(join_filter, shape, index[FILTER_RANGES], index[CROWDED_KEYS])[FILTER]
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


def _sort_keys(out: Output, share: Partition, crowd_limit: int, shape: Shape) -> None:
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
    write_filter_ranges(out, entries["key"], share, shape)
    write_crowded_keys(out, distinct(crowded["key"]))


def _with_crowd(entries: pl.DataFrame) -> pl.DataFrame:
    """In order of the keys. A crowd is then the length of a run, which needs no hash table."""
    entries = entries.sort("key")
    _, lengths = runs(entries["key"])
    return entries.with_columns(crowd=np.repeat(lengths, lengths))
