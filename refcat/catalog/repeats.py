"""Drops the records that a source sent again unchanged, with their references, before any work is spent on them.

Of consecutive copies with one content, the oldest stays. It outranks the same other copies as the newest would, so the
catalog is the same. And last month's parts stay as they are, so all that was computed from them stays cached.
"""

from dataclasses import dataclass

import polars as pl

from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import differs_from_previous, is_repeated
from refcat.engine.keys import BY_ADDRESS
from refcat.engine.runner import Runner
from refcat.engine.shuffle import Delivery, deliver, partition
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.reading.contract import COPY_DIGESTS, part_address
from refcat.schema import KEY, RECORDS, REFERENCES

col = pl.col

_PART_ORDER = Table("part-order", pl.Schema({"part": KEY}))
_REPEATS = Table.transient("repeats", pl.Schema({"key": KEY, "entry": KEY}), key=BY_ADDRESS)
# The records to drop from one part.
_DROPPED = Table.transient("dropped", pl.Schema({"entry": KEY}))


def drop_repeats(run: Runner, read: Product) -> Product:
    """RECORDS and REFERENCES of one source, with the counts of those that were `repeated`."""
    parts: dict[int, tuple[Part, ...]] = {}
    for own in zip(read[COPY_DIGESTS], read[RECORDS], read[REFERENCES], strict=True):
        parts.pop(address := part_address(own[0].identity), None)  # A file that is given twice counts where it is last.
        parts[address] = own
    order = run.one(_write_order, list(parts))[_PART_ORDER][0]
    partitions = partition(run, [listed for listed, *_ in parts.values()], growth=3)
    repeats = [part for part in run.map(_find_repeats, [(some, order) for some in partitions])[_REPEATS] if part.rows]
    kept = Product()
    kept[RECORDS], kept[REFERENCES] = ([own[n] for own in parts.values()] for n in (1, 2))
    if repeats:
        found = run.each(_collect_repeats, [(own,) for own in deliver(run, _REPEATS, repeats, list(parts))])
        dropped = {n: _ByContent(own[_DROPPED][0], own.notes["rows"]) for n, own in enumerate(found) if own.notes}
        calls = [(kept[RECORDS][n], kept[REFERENCES][n], entries) for n, entries in dropped.items()]
        for n, rest in zip(dropped, run.each(_drop_repeats, calls), strict=True):
            kept[RECORDS][n], kept[REFERENCES][n] = rest[RECORDS][0], rest[REFERENCES][0]
    for table in (RECORDS, REFERENCES):
        kept.counts[f"repeated_{table.name}"] = total_rows(read[table]) - total_rows(kept[table])
    return kept


@dataclass(frozen=True)
class _ByContent:
    """A part that is fingerprinted by its rows and not by the unit that wrote it, so it is the same next month."""

    part: Part
    identity: str


def _write_order(out: Output, parts: list[int]) -> None:
    out.write(_PART_ORDER, pl.DataFrame({"part": parts}, _PART_ORDER.schema))


def _find_repeats(out: Output, some: Partition, order: Part) -> None:
    copies = some.scan(COPY_DIGESTS.schema).collect()
    copies = copies.filter(is_repeated(copies["key"])).join(order.read().with_row_index("order"), on="part")
    ordered = copies.sort("key", "revision", "order", "position")
    # Identical blocks in one part give the same `entry` twice, and dropping that would drop both copies.
    is_repeat = ~differs_from_previous("key", "digest") & pl.struct("part", "entry").is_unique()
    out.write(_REPEATS, ordered.filter(is_repeat).select("entry", key="part"))


def _collect_repeats(out: Output, repeats: Delivery) -> None:
    if len(entries := repeats.read()["entry"].sort()):
        out.write(_DROPPED, entries.to_frame())
        out.notes["rows"] = fingerprint(entries.to_numpy().tobytes())


def _drop_repeats(out: Output, records: Part, references: Part, dropped: _ByContent) -> None:
    # The references of a document that is no record, such as an article without an identifier, have no `entry`.
    is_kept = ~col("entry").is_in(dropped.part.read()["entry"].implode()).fill_null(False)
    for table, part in ((RECORDS, records), (REFERENCES, references)):
        out.write(table, part.scan().filter(is_kept).collect())
