"""Packs the parts that readers wrote into chunks of about one partition's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import polars as pl

from refcat.engine.fingerprint import fingerprint
from refcat.storage import Part, scan, total_rows


@dataclass(frozen=True)
class Chunk:
    parts: tuple[Part, ...]
    offset: int = 0
    length: int | None = None
    copy: int = 0  # tells apart chunks of the very same rows

    def scan(self, schema: pl.Schema) -> pl.LazyFrame:
        return scan(self.parts, schema).slice(self.offset, self.length)


def pack(sources: Sequence[Sequence[Part]], rows: int) -> list[Chunk]:
    """At least one chunk. A part that is added, changed or removed alters only its own."""
    chunks = []
    for parts in sources:
        small = [part for part in parts if part.rows < rows // 8]
        chunks += [Chunk(group) for group in _groups([(fingerprint(part), part) for part in small], rows, 0)]
        for part in parts:
            if part.rows >= rows // 8:
                length = ceil(part.rows / ceil(part.rows / (rows * 1.3)))
                chunks += [Chunk((part,), offset, length) for offset in range(0, part.rows, length)]
    # The largest go first, so that the workers finish together.
    chunks.sort(key=lambda chunk: -(chunk.length or total_rows(chunk.parts)))
    return list(_numbered(chunks)) or [Chunk(())]


def _groups(named: list[tuple[str, Part]], rows: int, bit: int) -> Iterator[tuple[Part, ...]]:
    """Halve by one bit of the parts' names after another, so that a group's members do not depend on the rest."""
    parts = tuple(part for _, part in sorted(named, key=lambda pair: pair[0]))
    if total_rows(parts) > rows and bit < 64:
        for side in (0, 1):
            yield from _groups([pair for pair in named if int(pair[0], 16) >> bit & 1 == side], rows, bit + 1)
    elif parts:
        yield parts


def _numbered(chunks: list[Chunk]) -> Iterator[Chunk]:
    seen: Counter[Chunk] = Counter()
    for chunk in chunks:
        yield Chunk(chunk.parts, chunk.offset, chunk.length, seen[chunk])
        seen[chunk] += 1
