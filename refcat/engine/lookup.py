"""The one join between chunks and big tables: each chunk asks for keys, and is given the rows that have them.

A table is bucketed parts with a 64-bit `key`. A chunk asks for each key once, so a work cited a million times
costs one row per chunk.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.runner import Call, Runner
from refcat.engine.shuffle import partition_count, split
from refcat.engine.unit import UnitFunction
from refcat.storage import (
    BUCKETS,
    KEY_BUCKET,
    Output,
    Part,
    Partition,
    Product,
    Table,
    holding,
    rows_in,
    scan,
    total_rows,
)

REQUEST = pl.Schema({"key": pl.UInt64(), "asker": pl.UInt64()})
_ANSWERS = Table("answers")
_COPIES = 2  # of the table, for each wave of requests
_MIN_TURNS = 4  # of each worker in a wave, so that few wait for the last


@dataclass(frozen=True)
class Lookup:
    """The rows of a table that one request asked for."""

    identity: str
    request: Part
    table: tuple[Part, ...] = ()  # when it is small enough for each chunk to read
    answers: Partition | None = None

    @property
    def chunk(self) -> str:
        return self.request.chunk

    def read(self, *columns: str) -> pl.DataFrame:
        if self.answers is not None:
            rows = self.answers.scan().filter(pl.col("asker") == _asker(self.request.identity)).drop("asker")
        elif not self.table:
            rows = REQUEST.to_frame().lazy().select("key")
        elif self.request.rows:
            rows = _whole(self.table).lazy().join(self.request.scan().select("key"), on="key", how="semi")
        else:
            rows = scan(self.table).head(0)
        return rows.select(columns or pl.exclude("bucket")).collect().rechunk()


@functools.lru_cache(maxsize=1)
def _whole(table: tuple[Part, ...]) -> pl.DataFrame:
    """A small table, kept for the worker's next chunk."""
    return scan(table).collect().rechunk()


def write_request(out: Output, table: Table, keys: pl.Series) -> None:
    """Write the keys that a later stage's `look_up` is to find."""
    asker = pl.lit(_asker(f"{out.unit}/{out.path(table, '.parquet').name}"), pl.UInt64)
    ordered = np.sort(keys.drop_nulls().to_numpy())
    wanted = pl.DataFrame({"key": ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]})
    out.write_bucketed(table, wanted.with_columns(KEY_BUCKET, asker=asker))


def write_table(out: Output, table: Table, rows: pl.DataFrame, within: Partition | None = None) -> None:
    """Write rows with a `key` as a part of a table."""
    out.write_bucketed(table, rows.with_columns(KEY_BUCKET), within)


def look_up(
    run: Runner, function: UnitFunction, table: Sequence[Part], requests: Sequence[Part], calls: Sequence[Call]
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
    run: Runner, function: UnitFunction, table: Sequence[Part], chunks: Sequence[Call], *shared: object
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
    return int(fingerprint(request_identity)[:16], 16)


def _in_waves(run: Runner, function: UnitFunction, table: Sequence[Part], calls: list[Call]) -> Product:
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


def _run_wave(run: Runner, function: UnitFunction, table: Sequence[Part], calls: list[Call]) -> list[Product]:
    requests = list(dict.fromkeys(lookup.request for lookup, *_ in calls))
    table_weight = sum(part.weight for part in table)
    answers_weight = total_rows(requests) * (table_weight / total_rows(table) + 32)
    count = partition_count(run, table_weight + answers_weight)
    shares = split(run, table, count)
    made_before = len(run.made)
    joined = run.map(_join_keys, list(zip(shares, split(run, requests, count), strict=True)))
    answers = split(run, joined[_ANSWERS], min(len(requests), BUCKETS))
    copies = run.made[made_before:]

    def answered(lookup: Lookup) -> Lookup:
        bucket = _asker(lookup.request.identity) >> 48
        return replace(lookup, answers=Partition(answers[bucket * len(answers) // BUCKETS].parts, bucket, bucket + 1))

    products = run.each(function, [(answered(lookup), *call) for lookup, *call in calls])
    for unit in copies:
        cache.remove_unit(unit)
    return products


def _join_keys(out: Output, table: Partition, requests: Partition) -> None:
    """The answers are put in order while they are row numbers, so that the wide columns are moved only once."""
    rows = table.read().drop("bucket").rechunk()
    found = requests.read("key", "asker").join(rows.select("key").with_row_index("row"), on="key")
    found = found.with_columns(bucket=(pl.col("asker") // (1 << 48)).cast(pl.UInt16))
    found = found[np.argsort(found["bucket"].to_numpy(), kind="stable")]
    answers = rows[found["row"]].hstack(found.select("asker", "bucket"))
    out.write_bucketed(_ANSWERS.like(answers), answers)
