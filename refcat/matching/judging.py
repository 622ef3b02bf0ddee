"""Judges each chunk's pieces against their records, but only where something has changed since the last build.

A decision follows from the code, the piece's rows in the tables that the code is given, and the content of the
records that the piece is paired with. A digest of all that is kept with the decisions. Where a later build arrives at
the same digest it takes the decision over, and does not even fetch the records.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from refcat.catalog.shelves import DIRECTORY, from_look_up, shelves_of
from refcat.engine.chunks import by_chunk
from refcat.engine.earlier import Earlier, are_sound, earlier_parts, last_product
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import distinct, sums_by_number
from refcat.engine.lookup import REQUEST, Lookup, look_up, look_up_chunks, write_request
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, scan
from refcat.matching.clean import is_among, read_pieces
from refcat.schema import FLAG, KEY

col = pl.col

_ADDRESS_REQUEST = Table("address-request", REQUEST)
_PIECE_DIGESTS = Table(
    "piece-digests", pl.Schema({"piece": pl.UInt32(), "digest": KEY, "is_same": FLAG}), Packing.DELTAS
)
# The last build's. They still hold for each piece whose digest `is_same`.
_EARLIER_DECISIONS = Table("earlier-decisions")
_POOLED_REQUEST = Table("pooled-request", REQUEST)

# Pairs are wide once judged, so only so many are at a time.
_SLICE_PAIRS = 150_000
_FEW_RECORDS = 1 / 32  # of a partition's rows
_BATCH_CHUNKS = 8


@dataclass(frozen=True)
class Judge:
    """`decide(records, pairs, *further)` gives rows of `table`. All but `records` have a `piece` column.

    It may use nothing else, and what it decides of one piece may not depend on the others.
    """

    decide: Callable[..., pl.DataFrame]
    table: Table


@dataclass(frozen=True)
class _JudgedChunk:
    request: Part  # for the records of the pieces that have changed
    digests: Part
    earlier: Part
    pairs: Part
    pieces: Part
    further: Sequence[Part]

    @staticmethod
    def of(parts: Sequence[Part]) -> "_JudgedChunk":
        request, digests, earlier, pairs, pieces, *further = parts
        return _JudgedChunk(request, digests, earlier, pairs, pieces, further)

    def changed(self) -> list[pl.DataFrame]:
        """The judge's tables, without the pieces whose decisions are taken over."""
        known = self.digests.read("piece", "is_same")
        pairs, *further = (
            part.read().filter(~is_among(known.filter("is_same"))) for part in (self.pairs, *self.further)
        )
        return [pairs, read_pieces(self.pieces, known.filter(~col("is_same"))), *further]

    def with_taken_over(self, decisions: pl.DataFrame) -> pl.DataFrame:
        same = self.digests.read("piece", "is_same").filter("is_same")
        return pl.concat([decisions, self.earlier.read().filter(is_among(same))]) if same.height else decisions


def judge_chunks(run: Runner, judge: Judge, catalog: Product, *tables: Sequence[Part]) -> Product:
    """`tables` are the requests for the pairs' records, the pairs, the pieces, and what further the judge takes."""
    earlier = earlier_parts(last_product(run), _PIECE_DIGESTS, judge.table)
    code = int(fingerprint(judge, _find_changes)[:15], 16)
    calls = [(request, code, Earlier(earlier.get(request.chunk, ())), *own) for request, *own in by_chunk(*tables)]
    compared = look_up_chunks(run, _find_changes, catalog[DIRECTORY], calls)
    chunks = by_chunk(compared[_ADDRESS_REQUEST], compared[_PIECE_DIGESTS], compared[_EARLIER_DECISIONS], *tables[1:])
    batches = _batches(run, list(map(_JudgedChunk.of, chunks)))
    pooled = run.map(_pool_requests, [([chunk.request for chunk in batch],) for batch in batches])
    calls = [(judge, batch) for batch in batches]
    judged = look_up(run, _judge_changes, shelves_of(catalog), pooled[_POOLED_REQUEST], calls)
    return Product.gather([compared, pooled, judged])


def _batches(run: Runner, chunks: list[_JudgedChunk]) -> list[list[_JudgedChunk]]:
    """Chunks that ask for few records are judged together: the rules take a tenth of a second even for one pair."""
    few = [chunk for chunk in chunks if chunk.request.rows <= run.partition_rows * _FEW_RECORDS]
    many = [[chunk] for chunk in chunks if chunk.request.rows > run.partition_rows * _FEW_RECORDS]
    return many + [few[first : first + _BATCH_CHUNKS] for first in range(0, len(few), _BATCH_CHUNKS)]


def _pool_requests(out: Output, requests: list[Part]) -> None:
    write_request(out, _POOLED_REQUEST, scan(requests).select("key").collect().to_series())


def _find_changes(
    out: Output, records: Lookup, code: int, earlier: Earlier, pairs: Part, pieces: Part, *further: Part
) -> None:
    paired = pairs.read().join(records.read(), left_on="record", right_on="key", how="left")
    digests = _piece_digests(paired.drop("address"), [pieces.read("piece", "revision"), *map(Part.read, further)], code)
    if are_sound(earlier.parts):
        before, out.product[_EARLIER_DECISIONS] = earlier.parts[0].read("digest"), [earlier.parts[1]]
    else:
        out.write(_EARLIER_DECISIONS, pl.DataFrame())
        before = digests.clear()
    digests = digests.with_columns(is_same=col("digest").is_in(before["digest"].implode()))
    out.write(_PIECE_DIGESTS, digests)
    write_request(out, _ADDRESS_REQUEST, paired.filter(is_among(digests.filter(~col("is_same"))))["address"])
    out.counts.update(judged=int((~digests["is_same"]).sum()), taken_over=int(digests["is_same"].sum()))


def _piece_digests(pairs: pl.DataFrame, further: Sequence[pl.DataFrame], code: int) -> pl.DataFrame:
    """For each piece that has pairs, the sum of the hashes of its rows in all these tables, its number among them."""
    paired = distinct(pairs["piece"])
    tables = [pairs, *(rows.filter(is_among(pairs)) for rows in further)]
    hashes = pl.concat(rows.hash_rows(code + n) for n, rows in enumerate(tables))
    sums = sums_by_number(pl.concat(rows["piece"] for rows in tables), hashes, paired[-1] + 1 if len(paired) else 0)
    return pl.DataFrame({"piece": paired, "digest": sums[paired.to_numpy()]})


def _judge_changes(out: Output, fetched: Lookup, judge: Judge, chunks: list[_JudgedChunk]) -> None:
    """Each chunk's pieces are numbered on from those of the chunk before, and get their own numbers back."""
    bounds, renumbered = [0], []
    for chunk in chunks:
        tables = [rows.with_columns(col("piece") + bounds[-1]) for rows in chunk.changed()]
        bounds.append(max(rows.select(col("piece").max().fill_null(bounds[-1])).item() for rows in tables) + 1)
        renumbered.append(tables)
    decided = _decide(judge, from_look_up(fetched.read()), [pl.concat(rows) for rows in zip(*renumbered, strict=True)])
    for chunk, (first, stop) in zip(chunks, itertools.pairwise(bounds), strict=True):
        own = decided.filter(col("piece").is_between(first, stop - 1)).with_columns(col("piece") - first)
        out.chunk = chunk.pieces.chunk
        out.write(judge.table, decisions := chunk.with_taken_over(own))
        out.counts["links"] += decisions["ident"].count()


def _decide(judge: Judge, records: pl.DataFrame, frames: list[pl.DataFrame]) -> pl.DataFrame:
    if (slices := frames[0].height // _SLICE_PAIRS + 1) == 1:
        return judge.decide(records, *frames)
    return pl.concat(
        judge.decide(records, *(rows.filter(col("piece") % slices == n) for rows in frames)) for n in range(slices)
    )
