"""The one join between chunks and big tables: each chunk asks for keys, and is given the rows that have them.

A table is bucketed parts with a 64-bit `key`. A chunk asks for each key once, so a work cited a million times
costs one row per chunk.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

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
        return rows.select(columns or pl.exclude("bucket")).collect()


@functools.lru_cache(maxsize=1)
def _whole(table: tuple[Part, ...]) -> pl.DataFrame:
    """A small table, kept for the worker's next chunk."""
    return scan(table).collect()


def write_request(out: Output, table: Table | str, keys: pl.Series) -> None:
    """Write the keys that a later stage's `look_up` is to find."""
    asker = pl.lit(_asker(f"{out.unit}/{out.path(table, '.parquet').name}"), pl.UInt64)
    ordered = np.sort(keys.drop_nulls().to_numpy())
    wanted = pl.DataFrame({"key": ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]})
    out.write_bucketed(table, wanted.with_columns(KEY_BUCKET, asker=asker))


def write_table(out: Output, table: Table | str, rows: pl.DataFrame, within: Partition | None = None) -> None:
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
    elif waiting := _waiting(run, function, lookups, calls):
        answers = _join(run, table, [requests[position] for position in waiting])
        for position in waiting:
            bucket = _asker(requests[position].identity) >> 48
            nearby = answers[bucket * len(answers) // BUCKETS]
            lookups[position] = replace(lookups[position], answers=Partition(nearby.parts, bucket, bucket + 1))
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


def _waiting(run: Runner, function: UnitFunction, lookups: list[Lookup], calls: Sequence[Call]) -> list[int]:
    """Which calls to join for. A resumed run takes the same ones as before, so that it can reuse the join."""
    waiting = [n for n, lookup in enumerate(lookups) if not run.finished(function, lookup, *calls[n])]
    earlier = run.finished(function, lookups, calls)
    if waiting and earlier and set(waiting) <= set(earlier.notes["waiting"]):
        return earlier.notes["waiting"]
    run.remember(Product(notes={"waiting": waiting}), function, lookups, calls)
    return waiting


def _join(run: Runner, table: Sequence[Part], requests: list[Part]) -> list[Partition]:
    requests = list(dict.fromkeys(requests))
    table_weight = sum(part.weight for part in table)
    answers_weight = total_rows(requests) * (table_weight / total_rows(table) + 32)
    count = partition_count(run, table_weight + answers_weight)
    pairs = zip(split(run, table, count), split(run, requests, count), strict=True)
    return split(run, run.map(_join_keys, list(pairs))[_ANSWERS], min(len(requests), BUCKETS))


def _join_keys(out: Output, table: Partition, requests: Partition) -> None:
    found = requests.scan().select("key", "asker").join(table.scan().drop("bucket"), on="key")
    answers = found.with_columns(bucket=(pl.col("asker") // (1 << 48)).cast(pl.UInt16)).collect()
    out.write_bucketed(_ANSWERS.like(answers), answers)
