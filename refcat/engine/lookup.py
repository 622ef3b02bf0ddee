"""The one join between chunks and big tables: each chunk asks for keys, and is given the rows that have them.

A table is bucketed parts with a 64-bit `key`. A chunk asks for each key once, so a work cited a million times
costs one row per chunk. In place of the parts there may be shelves, where a key is an address that says its shelf.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, cast

import polars as pl

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import SortedKeys, distinct
from refcat.engine.runner import Call, Runner
from refcat.engine.shuffle import partition_count, single_buckets, split
from refcat.engine.storage import (
    KEY_BUCKET,
    Output,
    Part,
    Partition,
    Product,
    Table,
    holding,
    in_bucket_order,
    rows_in,
    total_rows,
)
from refcat.engine.unit import UnitFunction

REQUEST = pl.Schema({"key": pl.UInt64(), "asker": pl.UInt64()})
_ANSWERS = Table.transient("answers")
_COPIES = 2  # of the table, for each wave of requests
_MIN_TURNS = 4  # of each worker in a wave, so that few wait for the last


class Shelf(Protocol):
    """Rows whose keys are all in one bucket."""

    @property
    def bucket(self) -> int: ...

    @property
    def rows(self) -> int: ...

    @property
    def weight(self) -> int: ...

    def read(self, keys: pl.Series | None = None, /) -> pl.DataFrame: ...


Keyed = Sequence[Part] | Sequence[Shelf]


@dataclass(frozen=True)
class Lookup:
    """The rows of a table that one request asked for."""

    identity: str
    request: Part
    table: tuple[Any, ...] = ()  # when it is small enough for each chunk to read
    answers: Partition | None = None

    @property
    def chunk(self) -> str:
        return self.request.chunk

    def read(self, *columns: str) -> pl.DataFrame:
        if self.answers is not None:
            rows = self.answers.read().filter(asker=pl.lit(_asker(self.request.identity), pl.UInt64))
        elif self.table:
            whole, keys = _whole(self.table)
            rows = whole[keys.find(self.request.read("key")["key"])[1]]
        else:
            rows = REQUEST.to_frame()
        return rows.select(columns or pl.exclude("asker", "bucket"))


@functools.lru_cache(maxsize=1)
def _whole(table: tuple[Part | Shelf, ...]) -> tuple[pl.DataFrame, SortedKeys]:
    """A small table, kept for the worker's next chunk."""
    rows = pl.concat((some.read() for some in table), rechunk=True)
    return rows, SortedKeys(rows["key"])


def write_request(out: Output, table: Table, keys: pl.Series) -> None:
    """Write the keys that a later stage's `look_up` is to find."""
    asker = pl.lit(_asker(f"{out.unit}/{out.path(table, '').name}"), pl.UInt64)
    out.write_bucketed(table, distinct(keys).to_frame("key").with_columns(KEY_BUCKET, asker=asker))


def write_table(out: Output, table: Table, rows: pl.DataFrame, within: Partition | None = None) -> None:
    """Write rows with a `key` as a part of a table."""
    out.write_bucketed(table, rows.with_columns(KEY_BUCKET), within)


def look_up(
    run: Runner, function: UnitFunction, table: Keyed, requests: Sequence[Part], calls: Sequence[Call]
) -> Product:
    """Run `function(output, lookup, *call)` for each request. Only unfinished calls take part in the join."""
    table_identity = fingerprint(table)
    lookups = [Lookup(fingerprint(table_identity, request), request) for request in requests]
    if sum(part.weight for part in table) <= run.partition_bytes:
        lookups = [replace(lookup, table=tuple(table)) for lookup in lookups]
    elif not total_rows(requests) or not total_rows(table):
        lookups = [replace(lookup, table=tuple(table[:1])) for lookup in lookups]  # only for its columns
    else:
        return _in_waves(run, function, table, [(lookup, *call) for lookup, call in zip(lookups, calls, strict=True)])
    return run.map(function, [(lookup, *call) for lookup, call in zip(lookups, calls, strict=True)])


def look_up_chunks(
    run: Runner, function: UnitFunction, table: Keyed, chunks: Sequence[Call], *shared: object
) -> Product:
    """`look_up` for chunks from `by_chunk`, each with its request first. Every call ends with `shared`."""
    return look_up(run, function, table, [parts[0] for parts in chunks], [(*parts[1:], *shared) for parts in chunks])


def select(table: Sequence[Part], keys: pl.Series) -> pl.DataFrame:
    """The rows for some keys, read from just the row groups that can hold them."""
    asked = keys.to_frame("key").with_columns(KEY_BUCKET)
    found = []
    for part in holding(table, asked["bucket"]) or table[:1]:
        own = asked.filter(pl.col("bucket").is_between(part.start, part.stop - 1))
        found.append(rows_in([part], own["bucket"].unique(), pl.col("key").is_in(own["key"].implode())))
    return pl.concat(found)


def _asker(request_identity: str) -> int:
    """Without the file's suffix, which depends on how the request is packed."""
    return int(fingerprint(request_identity.partition(".")[0])[:16], 16)


def _in_waves(run: Runner, function: UnitFunction, table: Keyed, calls: list[Call]) -> Product:
    """Each request gets its own copy of a row. So they take turns, and a wave's copies go before the next is made."""
    done = [run.finished(function, *call) for call in calls]
    waiting = _waiting(run, function, calls, done)
    run.usage.units_reused += len(calls) - len(waiting)
    asked = sum(calls[n][0].request.rows for n in waiting)
    count = max(min(asked // (_COPIES * total_rows(table)), len(waiting) // (_MIN_TURNS * run.pool.workers)), 1)
    for wave in (waiting[first::count] for first in range(count)):
        if not all(done[n] for n in wave):
            for n, product in zip(wave, _run_wave(run, function, table, [calls[n] for n in wave]), strict=True):
                done[n] = product
    return Product.gather(filter(None, done))


def _waiting(run: Runner, function: UnitFunction, calls: list[Call], done: list[Product | None]) -> list[int]:
    """Which calls to join for. A resumed run takes the same ones as before, so that it can reuse the join."""
    waiting = [n for n, product in enumerate(done) if not product]
    earlier = run.finished(function, calls)
    if waiting and earlier and set(waiting) <= set(earlier.notes["waiting"]):
        return earlier.notes["waiting"]
    run.remember(Product(notes={"waiting": waiting}), function, calls)
    return waiting


def _run_wave(run: Runner, function: UnitFunction, table: Keyed, calls: list[Call]) -> list[Product]:
    requests = sorted({lookup.request for lookup, *_ in calls}, key=lambda request: _asker(request.identity))
    made_before = len(run.made)
    buckets = [_asker(lookup.request.identity) >> 48 for lookup, *_ in calls]
    answers = single_buckets(run, _answer(run, table, requests), buckets)
    copies = run.made[made_before:]
    answered = [(replace(lookup, answers=own), *call) for (lookup, *call), own in zip(calls, answers, strict=True)]
    products = run.each(function, answered)
    for unit in copies:
        cache.remove_unit(unit)
    return products


def _answer(run: Runner, table: Keyed, requests: list[Part]) -> list[Part]:
    table_weight = sum(some.weight for some in table)
    answers_weight = total_rows(requests) * (table_weight / total_rows(table) + 32)
    if isinstance(table[0], Part):
        count = partition_count(run, table_weight + answers_weight)
        sides = (split(run, parts, count) for parts in (cast("Sequence[Part]", table), requests))
        return run.map(_join_keys, list(zip(*sides, strict=True)))[_ANSWERS]
    # A unit takes several shelves, one after another, so that a chunk finds its answers in few files.
    shelves = sorted(cast("Sequence[Shelf]", table), key=lambda shelf: shelf.bucket)
    count = max(partition_count(run, answers_weight), run.pool.workers)
    calls = [
        ([shelf for shelf in shelves if some.start <= shelf.bucket < some.stop], some, run.partition_bytes)
        for some in split(run, requests, count)
    ]
    return run.map(_take_from_shelves, [call for call in calls if call[0]])[_ANSWERS]


def _join_keys(out: Output, table: Partition, requests: Partition) -> None:
    _write_answers(out, table.read().drop("bucket"), requests.read("key", "asker"))


def _take_from_shelves(out: Output, shelves: list[Shelf], requests: Partition, most_bytes: int) -> None:
    asked = requests.read("key", "asker", "bucket")
    taken, answers_weight = [], 0.0
    for shelf in shelves:
        keys = asked.filter(bucket=shelf.bucket)["key"]
        taken.append(shelf.read(keys))
        answers_weight += len(keys) * shelf.weight / max(shelf.rows, 1)  # each asker gets a copy of its own
        if shelf is shelves[-1] or answers_weight > most_bytes:
            _write_answers(out, pl.concat(taken), asked.drop("bucket"))
            taken, answers_weight = [], 0.0


def _write_answers(out: Output, rows: pl.DataFrame, requests: pl.DataFrame) -> None:
    """The requests are put in order of their askers first, so that the wide columns are moved only once."""
    requests = in_bucket_order(requests.with_columns(bucket=(pl.col("asker") // (1 << 48)).cast(pl.UInt16)))
    asked, found = SortedKeys(rows["key"]).find(requests["key"])
    answers = rows.rechunk()[found].hstack(requests.select("asker", "bucket")[asked])
    out.write_bucketed(_ANSWERS.like(answers), answers)
