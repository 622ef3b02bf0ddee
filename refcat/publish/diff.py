"""The changes between two snapshots, as text."""

from collections.abc import Iterator

import polars as pl

from refcat.snapshot.layout import ADDED, REMOVED
from refcat.snapshot.manifest import Snapshot
from refcat.storage import Product, scan
from refcat.terminal import table_lines

EXAMPLES = 10


def json_lines(changes: Product) -> Iterator[str]:
    for change in (ADDED, REMOVED):
        for part in changes[change]:
            yield part.read().select(pl.lit(change).alias("change"), pl.all()).write_ndjson()


def diff_lines(old: Snapshot, new: Snapshot, changes: Product) -> Iterator[str]:
    yield f"{old.name} has {old.counts['edges']:,} edges, and {new.name} has {new.counts['edges']:,}:"
    yield f"{changes.counts[ADDED]:,} added, {changes.counts[REMOVED]:,} removed"
    for change in (ADDED, REMOVED):
        if count := changes.counts[change]:
            some = f" (the first {EXAMPLES}; --json prints all)" if count > EXAMPLES else ""
            yield f"\n{change.capitalize()}{some}"
            edges = scan(changes[change]).select("source", "target", "match_provenance", "match_reason")
            yield from table_lines(("Citing", "Cited", "Provenance", "Reason"), edges.head(EXAMPLES).collect().rows())
    for name in ("gains", "losses"):
        if jumps := changes.notes[name]:
            yield f"\nLargest {name} in citations"
            rows = [
                (f"{jump['after'] - jump['before']:+,}", f"{jump['before']:,}", f"{jump['after']:,}", *_names(jump))
                for jump in jumps
            ]
            yield from table_lines(("Change", "Before", "After", "Title", "Cited"), rows, elastic="Title")


def _names(jump: dict[str, str]) -> tuple[str, str]:
    return jump.get("title", ""), jump.get("doi") or jump.get("url") or jump["cited"]
