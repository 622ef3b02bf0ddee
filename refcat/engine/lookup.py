"""The join between chunks and big tables: each chunk requests keys, and is given the rows that have them.

A chunk requests each key once, so a work that is cited a million times costs one row per chunk. The big table is
either parts with a 64-bit `key`, or row stores, in which case a key is an address that says which store has its row.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, cast

import polars as pl

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import SortedKeys, distinct
from refcat.engine.keys import BY_ADDRESS, BY_HASH, PartitionKey
from refcat.engine.packing import Packing
from refcat.engine.runner import Call, Runner
from refcat.engine.shuffle import Delivery, check_keys, deliver, partition_count, split
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.engine.unit import UnitFunction

# `requester` is the address of the request itself, to which the answers are delivered.
_REQUEST = pl.Schema({"key": pl.UInt64(), "requester": pl.UInt64()})
_ANSWERS = Table.transient("answers", key=replace(BY_ADDRESS, columns=("requester",)))
_TABLE_COPIES_PER_BATCH = 2
_MIN_CALLS_PER_WORKER = 4  # in a batch, so that few workers wait for the last one


def request_table(name: str, key: PartitionKey = BY_HASH) -> Table:
    """A table for `write_request`. Its key must be of the same kind as that of the table which it asks."""
    return Table(name, _REQUEST, Packing.QUICK, key)


class RowStore(Protocol):
    """Rows whose keys are all in one bucket."""

    @property
    def bucket(self) -> int: ...

    @property
    def rows(self) -> int: ...

    @property
    def weight(self) -> int: ...

    def read(self, keys: pl.Series | None = None, /) -> pl.DataFrame: ...


Keyed = Sequence[Part] | Sequence[RowStore]


@dataclass(frozen=True)
class Lookup:
    """The rows of a table that one request asked for."""

    identity: str
    request: Part
    table: tuple[Any, ...] = ()  # Set if the table is small enough for each chunk to read.
    answers: Delivery | None = None

    @property
    def chunk(self) -> str:
        return self.request.chunk

    def read(self, *columns: str) -> pl.DataFrame:
        if self.answers is not None:
            rows = self.answers.read().drop("row")
        elif self.table:
            whole, keys = _whole(self.table)
            rows = whole[keys.find(self.request.read("key")["key"])[1]]
        else:
            rows = _REQUEST.to_frame().select("key")
        return rows.select(columns or pl.exclude("bucket"))


@functools.lru_cache(maxsize=1)
def _whole(table: tuple[Part | RowStore, ...]) -> tuple[pl.DataFrame, SortedKeys]:
    """A small table, cached for the worker's next chunk."""
    rows = pl.concat((some.read() for some in table), rechunk=True)
    return rows, SortedKeys(rows["key"])


def write_request(out: Output, table: Table, keys: pl.Series) -> None:
    """Write the keys that a later `look_up` is to find."""
    requester = pl.lit(_requester(f"{out.unit}/{out.path(table, '').name}"), pl.UInt64)
    out.write(table, distinct(keys).to_frame("key").with_columns(requester=requester))


def _requester(request_identity: str) -> int:
    """The file's suffix is left out, since it depends on how the request is packed."""
    return int(fingerprint(request_identity.partition(".")[0])[:16], 16)


def look_up(
    run: Runner, function: UnitFunction, table: Keyed, requests: Sequence[Part], calls: Sequence[Call]
) -> Product:
    """Run `function(output, lookup, *call)` for each request. Only unfinished calls take part in the join."""
    check_keys([*requests, *(part for part in table if isinstance(part, Part))])
    table_identity = fingerprint(table)
    lookups = [Lookup(fingerprint(table_identity, request), request) for request in requests]
    if sum(part.weight for part in table) <= run.partition_bytes:
        lookups = [replace(lookup, table=tuple(table)) for lookup in lookups]
    elif not total_rows(requests) or not total_rows(table):
        lookups = [replace(lookup, table=tuple(table[:1])) for lookup in lookups]  # It only gives the columns.
    else:
        return _in_batches(run, function, table, [(lookup, *call) for lookup, call in zip(lookups, calls, strict=True)])
    return run.map(function, [(lookup, *call) for lookup, call in zip(lookups, calls, strict=True)])


def look_up_chunks(
    run: Runner, function: UnitFunction, table: Keyed, chunks: Sequence[Call], *shared: object
) -> Product:
    """`look_up` for chunks from `by_chunk`, each with its request first. Every call ends with `shared`."""
    return look_up(run, function, table, [parts[0] for parts in chunks], [(*parts[1:], *shared) for parts in chunks])


def _in_batches(run: Runner, function: UnitFunction, table: Keyed, calls: list[Call]) -> Product:
    """Each request gets its own copy of a row. So join in batches, and delete each batch's copies to cap disk use."""
    done = [run.finished(function, *call) for call in calls]
    waiting = _waiting(run, function, calls, done)
    run.usage.units_reused += len(calls) - len(waiting)
    requested = sum(calls[n][0].request.rows for n in waiting)
    for_disk = requested // (_TABLE_COPIES_PER_BATCH * total_rows(table))
    count = max(min(for_disk, len(waiting) // (_MIN_CALLS_PER_WORKER * run.pool.workers)), 1)
    for batch in (waiting[first::count] for first in range(count)):
        if not all(done[n] for n in batch):
            for n, product in zip(batch, _run_batch(run, function, table, [calls[n] for n in batch]), strict=True):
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


def _run_batch(run: Runner, function: UnitFunction, table: Keyed, calls: list[Call]) -> list[Product]:
    requests = sorted({lookup.request for lookup, *_ in calls}, key=lambda request: _requester(request.identity))
    made_before = len(run.made)
    requesters = [_requester(lookup.request.identity) for lookup, *_ in calls]
    answers = deliver(run, _ANSWERS, _answer(run, table, requests), requesters)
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
    # A unit reads several stores, one after another, so that a chunk finds its answers in few files.
    stores = sorted(cast("Sequence[RowStore]", table), key=lambda store: store.bucket)
    count = max(partition_count(run, answers_weight), run.pool.workers)
    calls = [
        ([store for store in stores if some.start <= store.bucket < some.stop], some, run.partition_bytes)
        for some in split(run, requests, count)
    ]
    return run.map(_fetch_rows, [call for call in calls if call[0]])[_ANSWERS]


def _join_keys(out: Output, table: Partition, requests: Partition) -> None:
    _write_answers(out, table.read().drop("bucket"), requests.read(*_REQUEST))


def _fetch_rows(out: Output, stores: list[RowStore], requests: Partition, max_bytes: int) -> None:
    requested = requests.read()
    fetched, answers_weight = [], 0.0
    for store in stores:
        keys = requested.filter(bucket=store.bucket)["key"]
        fetched.append(store.read(keys))
        answers_weight += len(keys) * store.weight / max(store.rows, 1)  # Each requester gets a copy of its own.
        if store is stores[-1] or answers_weight > max_bytes:
            _write_answers(out, pl.concat(fetched), requested)
            fetched, answers_weight = [], 0.0


def _write_answers(out: Output, rows: pl.DataFrame, requests: pl.DataFrame) -> None:
    """The requests are sorted by requester first, so that the wide columns are moved only once."""
    requests = _ANSWERS.in_bucket_order(requests)
    requested, found = SortedKeys(rows["key"]).find(requests["key"])
    answers = rows.rechunk()[found].hstack(requests.select("requester")[requested])
    out.write(_ANSWERS.like(answers), answers)
