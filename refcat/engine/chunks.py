"""A chunk is about one partition's rows that stay together from stage to stage, each of which has its own parts."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from refcat.engine.fingerprint import fingerprint
from refcat.engine.storage import Part, scan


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

    def read(self, *columns: str, schema: pl.Schema | None = None) -> pl.DataFrame:
        """A source leaves many columns null. As literals they take no memory."""
        rows = self.scan(schema).select(columns or pl.all()).collect()
        return rows.with_columns(
            pl.lit(None, some.dtype).alias(some.name) for some in rows if not some.count()
        ).rechunk()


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
