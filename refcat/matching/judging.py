"""Runs the rules on each chunk's pairs of a piece and a record, but only for the pieces where something has changed.

A decision depends on the code, on the piece's rows in the tables that the code is given, and on the content of the
records that the piece is paired with. If the digest of all that is as in the last build, the decision is reused, and
the records are not even fetched.
"""

import functools
import heapq
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil

import polars as pl

from refcat.catalog.shelves import DIRECTORY, from_look_up, shelves_of
from refcat.engine.chunks import by_chunk
from refcat.engine.hashes import distinct, sums_by_number
from refcat.engine.keys import BY_ADDRESS
from refcat.engine.lookup import Lookup, look_up, look_up_chunks, request_table, write_request
from refcat.engine.reuse import REUSED, PreviousOutput, reuse_rows, update_chunks
from refcat.engine.runner import Call, Runner
from refcat.engine.storage import Output, Part, Product, Table, scan, total_rows
from refcat.matching.clean import is_among, read_pieces

col = pl.col

_ADDRESS_REQUEST = request_table("address-request", BY_ADDRESS).as_transient()
_UNCHANGED = Table.transient("unchanged", pl.Schema({"piece": pl.UInt32()}))
_CHANGED_PAIRS = Table.transient("changed-pairs")

# A judged pair has many columns, so only this many are in memory at a time.
_SLICE_PAIRS = 150_000
_BATCH_CHUNKS = 8


@dataclass(frozen=True)
class Judge:
    """`decide(records, pairs, pieces, *further)` gives rows of `table`. All but `records` have a `piece` column.

    It may use nothing else, and its decision on one piece may not depend on the other pieces.
    """

    decide: Callable[..., pl.DataFrame]
    table: Table


@dataclass(frozen=True)
class _Changes:
    """What is left to judge in a chunk."""

    tables: Sequence[Part]  # the pieces, and the judge's further tables
    request: Part
    pairs: Part
    unchanged: Part
    reused: Part

    def read(self) -> list[pl.DataFrame]:
        pairs, is_changed, (pieces, *further) = self.pairs.read(), ~is_among(self.unchanged.read()), self.tables
        return [pairs, read_pieces(pieces, pairs), *(part.read().filter(is_changed) for part in further)]


def judge_chunks(run: Runner, judge: Judge, catalog: Product, *tables: Sequence[Part]) -> Product:
    """`tables` are the requests for the pairs' records, the pairs, the pieces, and the judge's further tables."""
    update = functools.partial(_judge_chunks, run, judge, catalog)
    return update_chunks(run, update, [judge.table], by_chunk(*tables), (judge, judge_chunks), catalog[DIRECTORY])


def _judge_chunks(run: Runner, judge: Judge, catalog: Product, last: Product, chunks: list[Call]) -> Product:
    calls = [(request, judge, previous, *tables) for previous, request, *tables in chunks]
    compared = look_up_chunks(run, _find_changes, catalog[DIRECTORY], calls)
    found = by_chunk(compared[_ADDRESS_REQUEST], compared[_CHANGED_PAIRS], compared[_UNCHANGED], compared[REUSED])
    batches = _batches(run, [_Changes(tables, *own) for own, (_, _, _, *tables) in zip(found, chunks, strict=True)])
    requests = run.map(_join_requests, [([chunk.request for chunk in batch],) for batch in batches])[_ADDRESS_REQUEST]
    calls = [(judge, batch) for batch in batches]
    return Product.gather([compared, look_up(run, _judge_changes, shelves_of(catalog), requests, calls)])


def _find_changes(
    out: Output, records: Lookup, judge: Judge, previous: PreviousOutput, pairs: Part, pieces: Part, *further: Part
) -> None:
    """Reuse the decisions that still hold, and request the records of the other pieces."""
    paired = pairs.read().join(records.read(), left_on="record", right_on="key", how="left")
    digests = _piece_digests(paired.drop("address"), [pieces.read("piece", "revision"), *map(Part.read, further)])
    unchanged = reuse_rows(out, judge.table, digests, previous.verified()).to_frame("piece")
    out.write(_UNCHANGED, unchanged)
    changed = paired.filter(~is_among(unchanged))
    write_request(out, _ADDRESS_REQUEST, changed["address"])
    out.write(_CHANGED_PAIRS.like(changed := changed.drop("address", "digest")), changed)


def _piece_digests(pairs: pl.DataFrame, further: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """For each piece that has pairs, the sum of the hashes of its rows in all these tables."""
    paired = distinct(pairs["piece"])
    tables = [pairs, *(rows.filter(is_among(pairs)) for rows in further)]
    hashes = pl.concat(rows.hash_rows(seed) for seed, rows in enumerate(tables))
    sums = sums_by_number(pl.concat(rows["piece"] for rows in tables), hashes, paired[-1] + 1 if len(paired) else 0)
    return pl.DataFrame({"piece": paired, "digest": sums[paired.to_numpy()]})


def _batches(run: Runner, chunks: list[_Changes]) -> list[list[_Changes]]:
    """Chunks are judged together, since the rules take 0.2 s even for one pair."""
    pairs, most = total_rows(chunk.pairs for chunk in chunks), min(_SLICE_PAIRS, run.partition_rows // 2 + 1)
    count = max(ceil(pairs / most), ceil(len(chunks) / _BATCH_CHUNKS))
    if pairs > most // 8:  # Then it pays to keep every worker busy.
        count = run.in_full_rounds(count)
    lightest = [(0, number) for number in range(min(count, len(chunks)))]
    batches: list[list[_Changes]] = [[] for _ in lightest]
    for chunk in sorted(chunks, key=lambda chunk: -chunk.pairs.rows):
        rows, number = lightest[0]
        batches[number].append(chunk)
        heapq.heapreplace(lightest, (rows + chunk.pairs.rows + ceil(most / _BATCH_CHUNKS), number))
    return batches


def _join_requests(out: Output, requests: list[Part]) -> None:
    write_request(out, _ADDRESS_REQUEST, scan(requests).select("key").collect().to_series())


def _judge_changes(out: Output, fetched: Lookup, judge: Judge, chunks: list[_Changes]) -> None:
    """The pieces of a batch are numbered consecutively while they are judged, and then get their own numbers back."""
    bounds, renumbered = [0], []
    for chunk in chunks:
        tables = [rows.with_columns(col("piece") + bounds[-1]) for rows in chunk.read()]
        bounds.append(max(rows.select(col("piece").max().fill_null(bounds[-1])).item() for rows in tables) + 1)
        renumbered.append(tables)
    decided = _decide(judge, from_look_up(fetched.read()), [pl.concat(rows) for rows in zip(*renumbered, strict=True)])
    for reused, (first, stop) in zip((chunk.reused for chunk in chunks), itertools.pairwise(bounds), strict=True):
        own = decided.filter(col("piece").is_between(first, stop - 1)).with_columns(col("piece") - first)
        out.chunk = reused.chunk
        out.write(judge.table, pl.concat([own, reused.read()]) if reused.rows else own)


def _decide(judge: Judge, records: pl.DataFrame, tables: list[pl.DataFrame]) -> pl.DataFrame:
    if (slices := tables[0].height // _SLICE_PAIRS + 1) == 1:
        return judge.decide(records, *tables)
    return pl.concat(
        judge.decide(records, *(rows.filter(col("piece") % slices == n) for rows in tables)) for n in range(slices)
    )
