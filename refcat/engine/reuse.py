"""Reuses the rows of a stage's last run, so that a month's work follows what has changed.

A chunk whose inputs are the same as in the last run keeps its parts. In any other chunk, the stage gives each item,
such as a piece of a reference, a digest of all that its rows depend on. The rows of an item whose digest is unchanged
are copied, and the stage computes only the others. A file with a wrong checksum is never reused, since its damage
would pass into every later month.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from refcat.engine import cache
from refcat.engine.chunks import chunk_of
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import hash_pair
from refcat.engine.packing import Packing
from refcat.engine.runner import Call, Runner
from refcat.engine.storage import Output, Part, Product, Table

col = pl.col

_DIGESTS = Table("digests", pl.Schema({"item": pl.UInt32(), "digest": pl.UInt64()}), Packing.DELTAS)
# The rows that `reuse_rows` copied. The stage adds its new rows to them.
REUSED = Table.transient("reused")
# The note in which a product has the fingerprint of the code and the settings that may reuse its rows.
REUSABLE_BY = "reusable_by"
# Some files are written once and then reused as they are, and what they lack is computed again each month. They are
# written anew once that is over this share.
MAX_CHANGED = 1 / 8


@dataclass(frozen=True)
class PreviousOutput:
    """A chunk's parts from the last run. They save work and change no row, so they are not in a unit's fingerprint."""

    parts: Mapping[Table, Part] = field(default_factory=dict)
    identity: str = ""

    def __bool__(self) -> bool:
        return bool(self.parts)

    def verified(self) -> "PreviousOutput":
        return self if all(map(cache.has_its_checksum, self.parts.values())) else PreviousOutput()


def update_chunks(
    run: Runner,
    update: Callable[[Product, list[Call]], Product],
    tables: Sequence[Table],
    chunks: Sequence[Call],
    code: object,
    shared: object,
) -> Product:
    """A part of each of the `tables` for each chunk, whose inputs are its call in `chunks` and what is `shared`.

    `update(last product, calls)` makes those of the chunks that have changed. Each of its calls begins with the
    chunk's PreviousOutput. Nothing is reused from a run with other `code`, which are its functions and settings.
    """
    tables, code = (_DIGESTS, *tables), fingerprint(update_chunks, code)
    last, shared = last_product(run, code), fingerprint(shared)
    parts: dict[str, dict[Table, Part]] = defaultdict(dict)
    for table in tables:
        for part in last[table]:
            parts[part.chunk][table] = part
    inputs = {chunk_of(call): fingerprint(shared, call) for call in chunks}
    changed = []
    for call, (chunk, digest) in zip(chunks, inputs.items(), strict=True):
        previous = PreviousOutput(dict(parts[chunk]))
        if not (previous and last.notes["inputs"][chunk] == digest and previous.verified()):
            changed.append((previous, *call))
    updated = update(last, changed) if changed else Product()
    product = Product(notes={REUSABLE_BY: code, "inputs": inputs})
    for table in tables:
        new = {part.chunk: part for part in updated[table]}
        product[table] = [new.get(chunk) or parts[chunk][table] for chunk in inputs]
    computed = updated.counts["computed"]
    product.counts.update(computed=computed, reused=sum(part.rows for part in product[_DIGESTS]) - computed)
    return product


def last_product(run: Runner, code: str, *tables: Table) -> Product:
    """The stage's newest product that is REUSABLE_BY this code and is whole, or just these tables of it.

    The parts of chunks are not checked here, since a damaged one need not keep the others from being reused.
    """
    for whole in cache.newest_first(run.stage_dir):
        product = whole.only(*tables) if tables else whole
        shared = (part for part in product.all_parts() if not part.chunk)
        if product.notes.get(REUSABLE_BY) == code and all(map(cache.has_its_checksum, shared)):
            return product
    return Product()


def reuse_rows(
    out: Output, table: Table, digests: pl.DataFrame, previous: PreviousOutput, only: pl.Series | None = None
) -> pl.Series:
    """Write the previous rows of the unchanged items as REUSED, and return those items.

    `digests` has each item and its digest, and the item is the first column of `table` too. `previous` must have been
    verified. A stage with further grounds for doubt names the `only` items that may be reused.
    """
    digests = digests.select(item=pl.nth(0), digest=pl.nth(1))
    out.write(_DIGESTS, digests)
    same, rows = digests["item"].clear(), table.empty()
    if previous:
        both = hash_pair(col("item"), col("digest"))
        same = digests.filter(both.is_in(previous.parts[_DIGESTS].read().select(both).to_series().implode()))["item"]
        same = same if only is None else same.filter(same.is_in(only.implode()))
        rows = previous.parts[table].read().filter(pl.nth(0).is_in(same.implode()))
    out.write(REUSED.like(rows), rows)
    out.counts["computed"] = digests.height - len(same)
    return same
