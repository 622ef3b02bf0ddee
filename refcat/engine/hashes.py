"""Joins, counts and sums of 64-bit hashes. They sort or index arrays, which is faster than Polars' hash tables."""

from typing import TypeVar

import numpy as np
import polars as pl

_Column = TypeVar("_Column", pl.Expr, pl.Series)


def hash_pair(first: _Column, second: _Column) -> _Column:
    """A hash of an ordered pair. With one seed for both, (a, b) and (b, a) would have the same sum."""
    return first.hash(1) + second.hash(2)


class SortedKeys:
    """The keys of a table, ready to be joined with others. As in any join, null matches nothing."""

    def __init__(self, keys: pl.Series) -> None:
        is_ready = keys.is_sorted() and not keys.has_nulls()
        self._rows = None if is_ready else keys.arg_sort(nulls_last=True).head(keys.count()).to_numpy()
        self._keys = keys if self._rows is None else keys.gather(self._rows)
        # The length of each run of equal keys, at its first position. A last 0 serves searches past the last key.
        self._lengths = np.zeros(len(self._keys) + 1, np.uint32)
        starts, lengths = runs(self._keys)
        self._lengths[starts] = lengths

    def find(self, wanted: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """For each match, its row in `wanted` and its row in the table. Wanted keys in order are found fastest."""
        first = self._keys.search_sorted(wanted)
        is_there = (self._keys.gather(first, null_on_oob=True) == wanted).fill_null(False).to_numpy()
        from_wanted, found = spans(first.to_numpy(), self._lengths.take(first.to_numpy()) * is_there)
        return from_wanted, found if self._rows is None else self._rows[found]


def spans(firsts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each span's numbers, and which span they are from: 5 and 9, of lengths 2 and 1, give [0, 0, 1] and [5, 6, 9]."""
    which = np.repeat(np.arange(len(firsts), dtype=np.uint32), lengths)
    shifts = (firsts + lengths).astype(np.uint32, copy=False) - np.cumsum(lengths, dtype=np.uint32)
    return which, np.repeat(shifts, lengths) + np.arange(len(which), dtype=np.uint32)


def distinct(keys: pl.Series) -> pl.Series:
    """The distinct keys, sorted and without null."""
    ordered = keys.drop_nulls().sort()
    return ordered.filter(opens_run(ordered))


def factorize(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct values in order of first appearance, and each row's position among them. A null has none."""
    encoded = values.rechunk().to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode()
    return pl.Series(values.name, encoded.dictionary), pl.Series(encoded.indices).cast(pl.UInt32)


def first_rows(positions: pl.Series) -> np.ndarray:
    """Where each value first appears, given the positions from `factorize`, which must have no null."""
    return np.flatnonzero(opens_run(positions.cum_max()))


def is_repeated(keys: pl.Series) -> pl.Series:
    """A faster `is_duplicated`, for keys that are never null."""
    ordered = keys.sort()
    return keys.is_in(ordered.filter(~opens_run(ordered)).implode())


def opens_run(ordered: pl.Series) -> np.ndarray:
    """Whether each value differs from the one before it."""
    values = ordered.to_numpy()
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def differs_from_previous(*names: str) -> pl.Expr:
    """Whether a row starts a run of rows that are equal in these columns."""
    changes = (pl.col(name).ne_missing(pl.col(name).shift(1)) for name in names)
    return pl.any_horizontal(pl.int_range(pl.len()) == 0, *changes)


def runs(ordered: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The first position and the length of each run of equal values."""
    starts = np.flatnonzero(opens_run(ordered))
    return starts, np.diff(starts, append=len(ordered))


def sums_by_number(numbers: pl.Series, hashes: pl.Series, count: int) -> np.ndarray:
    """For each number below `count`, the sum of the hashes beside it, in whatever order they come."""
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, numbers.to_numpy(), hashes.to_numpy())
    return sums
