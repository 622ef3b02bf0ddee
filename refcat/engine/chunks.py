"""Packs the parts that readers wrote into chunks of about one partition's rows, and keeps a chunk's parts together."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import polars as pl

from refcat.engine.fingerprint import fingerprint
from refcat.engine.storage import Part, scan, total_rows

# Parts that are this many times smaller than others are grouped apart. A month's few new rows then alter no big chunk.
_TINY = 8


@dataclass(frozen=True)
class Chunk:
    parts: tuple[Part, ...]
    offset: int = 0
    length: int | None = None
    copy: int = 0  # It tells apart chunks that have the very same rows.

    @property
    def name(self) -> str:
        """It stays the same from month to month, as long as the rows do."""
        return fingerprint(self)

    @property
    def chunk(self) -> str:
        return chunk_of(self.parts)

    def scan(self, schema: pl.Schema | None = None) -> pl.LazyFrame:
        return scan(self.parts, schema).slice(self.offset, self.length)

    def read(self, *columns: str) -> pl.DataFrame:
        return self.scan().select(columns or pl.all()).collect().rechunk()


def as_chunks(parts: Iterable[Part]) -> dict[str, Chunk]:
    """For a table that has several consecutive parts for each chunk: the chunks by their names."""
    return {name: Chunk(tuple(own)) for name, own in itertools.groupby(parts, lambda part: part.chunk)}


def by_chunk(*tables: Sequence[Part | Chunk]) -> list[tuple[Any, ...]]:
    """For each chunk, its part of each table. Every table must have one part for every chunk."""
    named = [{part.chunk: part for part in parts} for parts in tables]
    for parts, by_name in zip(tables, named, strict=True):
        if len(by_name) != len(parts) or by_name.keys() != named[0].keys():
            raise ValueError(f"these parts are not one for each chunk: {parts[:3]}")
    return [tuple(by_name[chunk] for by_name in named) for chunk in named[0]]


def chunk_of(arguments: Iterable[object]) -> str:
    """The chunk that a unit works on, whose name its parts get. Row numbers mean nothing in another chunk."""
    names = {name for argument in arguments if (name := getattr(argument, "chunk", ""))}
    if len(names) > 1:
        raise ValueError(f"one unit was given parts of several chunks: {sorted(names)}")
    return names.pop() if names else ""


def pack(sources: Sequence[Sequence[Part]], rows: int, grouped_rows: int = 0) -> list[Chunk]:
    """Cut parts into chunks of at most about `rows`. Adding, changing or removing a part alters only a few chunks.

    Each chunk has a fixed cost, so small parts are grouped, up to `grouped_rows` or else `rows`. There is always
    at least one chunk.
    """
    chunks: list[Chunk] = []
    grouped_rows = grouped_rows or rows
    least = max(grouped_rows // 2, 1)  # the rows of a part that is not grouped with others
    for parts in sources:
        for fewest, most in ((1, least // _TINY), (max(least // _TINY, 1), least)):
            small = [(fingerprint(part), part) for part in parts if fewest <= part.rows < most]
            chunks += map(Chunk, _groups(small, grouped_rows))
        for part in parts:
            if part.rows >= least:
                length = ceil(part.rows / ceil(part.rows / (rows * 1.3)))
                chunks += [Chunk((part,), offset, length) for offset in range(0, part.rows, length)]
    # The largest go first, so that the workers finish together.
    chunks.sort(key=lambda chunk: -(chunk.length or total_rows(chunk.parts)))
    return list(_numbered(chunks)) or [Chunk(())]


def _groups(named: list[tuple[str, Part]], rows: int) -> Iterator[tuple[Part, ...]]:
    """Split the parts before the one with the lowest hash, and each side likewise, until the groups are small.

    Filling one group after another would be simpler, but a new part would then shift all the later groups. The parts
    stay in order, so that a month's new files mostly end up together.
    """
    parts = tuple(part for _, part in named)
    if total_rows(parts) > rows:
        cut = min(range(1, len(named)), key=lambda n: (named[n][0], abs(len(named) - 2 * n)))
        yield from _groups(named[:cut], rows)
        yield from _groups(named[cut:], rows)
    elif parts:
        yield parts


def _numbered(chunks: list[Chunk]) -> Iterator[Chunk]:
    seen: Counter[Chunk] = Counter()
    for chunk in chunks:
        yield Chunk(chunk.parts, chunk.offset, chunk.length, seen[chunk])
        seen[chunk] += 1
