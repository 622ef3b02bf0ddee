"""Judges each chunk's pieces against their records, but only where something has changed since the last build.

A decision follows from the code, the piece's rows in the tables that the code is given, and the content of the
records that the piece is paired with. A digest of all that is kept with the decisions. Where a later build arrives at
the same digest it takes the decision over, and does not even fetch the records.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from refcat.candidates.fuzzy import RECORD_REQUEST
from refcat.engine import cache
from refcat.engine.chunks import by_chunk
from refcat.engine.fingerprint import fingerprint
from refcat.engine.lookup import Lookup, look_up_chunks, write_request, write_table
from refcat.engine.runner import Runner
from refcat.references.clean import is_among
from refcat.schema import FLAG, KEY
from refcat.storage import Output, Part, Partition, Product, Table

col = pl.col

RECORD_DIGESTS = Table("record-digests", pl.Schema({"key": KEY, "digest": KEY}))
_PIECE_DIGESTS = Table("piece-digests", pl.Schema({"piece": pl.UInt32(), "digest": KEY, "is_same": FLAG}))
_TAKEN_OVER = Table("taken-over")

# Pairs are wide once judged, so only so many are at a time.
_SLICE_PAIRS = 150_000


@dataclass(frozen=True)
class Judge:
    """`decide(records, pairs, *further)` gives rows of `table`. All but `records` have a `piece` column.

    It may use nothing else, and what it decides of one piece may not depend on the others.
    """

    decide: Callable[..., pl.DataFrame]
    table: Table


@dataclass(frozen=True)
class _Earlier:
    """A chunk's digests and decisions from the stage's last run, if any. They save work, and change no result."""

    parts: tuple[Part, ...] = ()
    identity: str = ""


def digest_records(run: Runner, records: Sequence[Part]) -> Product:
    return run.map(_digest_records, [(part,) for part in records])


def _digest_records(out: Output, records: Part) -> None:
    rows = records.read().drop("bucket")
    digests = rows.select("key", digest=pl.struct(pl.all()).hash())
    write_table(out, RECORD_DIGESTS, digests, Partition((), records.start, records.stop))


def judge_chunks(
    run: Runner, judge: Judge, records: Sequence[Part], digests: Sequence[Part], *tables: Sequence[Part]
) -> Product:
    """`tables` are the requests for the pairs' records, the pairs, and whatever further tables the judge takes."""
    earlier = _earlier(run, judge.table)
    code = int(fingerprint(judge, _find_changes)[:15], 16)
    calls = [(request, code, earlier.get(request.chunk, _Earlier()), *own) for request, *own in by_chunk(*tables)]
    compared = look_up_chunks(run, _find_changes, digests, calls)
    chunks = by_chunk(compared[RECORD_REQUEST], compared[_PIECE_DIGESTS], compared[_TAKEN_OVER], *tables[1:])
    judged = look_up_chunks(run, _judge_changes, records, [(request, judge, *own) for request, *own in chunks])
    return Product.gather([compared, judged])


def _earlier(run: Runner, table: Table) -> dict[str, _Earlier]:
    markers = sorted(cache.markers(run.stage_dir), key=lambda marker: marker.stat().st_mtime_ns)
    products = filter(None, (cache.load(marker, run.stage_dir.parent) for marker in markers))
    return {
        parts[0].chunk: _Earlier(parts)
        for product in products
        if product[_PIECE_DIGESTS]
        for parts in by_chunk(product[_PIECE_DIGESTS], product[table])
    }


def _find_changes(out: Output, records: Lookup, code: int, earlier: _Earlier, pairs: Part, *further: Part) -> None:
    paired = pairs.read().join(records.read(), left_on="record", right_on="key", how="left")
    digests = _piece_digests([paired, *(part.read().filter(is_among(paired)) for part in further)], code)
    is_same, taken_over = pl.lit(False), digests.select("piece").clear()
    if earlier.parts and all(map(cache.has_its_checksum, earlier.parts)):
        is_same = col("digest").is_in(earlier.parts[0].read("digest").to_series().implode())
        taken_over = earlier.parts[1].read().filter(is_among(digests.filter(is_same)))
    digests = digests.with_columns(is_same=is_same)
    out.write(_PIECE_DIGESTS, digests)
    out.write(_TAKEN_OVER.like(taken_over), taken_over)
    write_request(out, RECORD_REQUEST, paired.filter(is_among(digests.filter(~col("is_same"))))["record"])
    out.counts.update(judged=int((~digests["is_same"]).sum()), taken_over=int(digests["is_same"].sum()))


def _piece_digests(frames: Sequence[pl.DataFrame], code: int) -> pl.DataFrame:
    """A sum of the hashes of each piece's rows, so their order does not matter. The piece's number is among them."""
    hashed = (rows.select("piece", digest=pl.struct(pl.all()).hash(code + n)) for n, rows in enumerate(frames))
    return pl.concat(hashed).group_by("piece").agg(col("digest").sum()).sort("piece")


def _judge_changes(out: Output, fetched: Lookup, judge: Judge, digests: Part, taken_over: Part, *inputs: Part) -> None:
    frames, records = [part.read() for part in inputs], fetched.read()
    if (same := digests.read().filter("is_same")).height:
        frames = [rows.filter(~is_among(same)) for rows in frames]
    slices = frames[0].height // _SLICE_PAIRS + 1
    decided = [
        judge.decide(records, *(rows.filter(col("piece") % slices == n) if slices > 1 else rows for rows in frames))
        for n in range(slices)
    ]
    decisions = pl.concat([*decided, taken_over.read()] if taken_over.rows else decided)
    out.write(judge.table, decisions)
    out.counts["links"] = decisions["ident"].count()
