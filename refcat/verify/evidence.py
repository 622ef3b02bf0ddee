"""The vocabulary that features and rules are written in.

A pair has the reference's columns (`cited.py`) and the record's, with `record_` in front. A feature that ends in
`_same` is true, false where both sides give the field and it differs, or null where either does not give it.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from rapidfuzz import process

from refcat.normalize.text import evaluate_where

col = pl.col

# By name, in any order. One whose name starts with `_` is only a step towards others.
Features = dict[str, pl.Expr]


IS_STRING = col("raw").is_not_null()


def record(name: str) -> pl.Expr:
    return col(f"record_{name}")


def holds(condition: pl.Expr) -> pl.Expr:
    """True only if known to be."""
    return condition.fill_null(False)


def fails(condition: pl.Expr) -> pl.Expr:
    """True only if known not to be."""
    return ~condition.fill_null(True)


Side = Callable[[str], pl.Expr]  # gives one side's column of that name


class Sides:
    """Conditions on a pair of two things of one kind, such as two records. Only the naming of the columns varies."""

    def __init__(self, first: Side = col, second: Side = lambda name: col(f"{name}_b")) -> None:
        self.first, self.second = first, second

    def same(self, name: str) -> pl.Expr:
        """Null if either side lacks the field, in which case `agree` and `differ` are both false."""
        return self.first(name) == self.second(name)

    def agree(self, name: str) -> pl.Expr:
        return holds(self.same(name))

    def differ(self, name: str) -> pl.Expr:
        return fails(self.same(name))

    def both_have(self, name: str) -> pl.Expr:
        return self.both(lambda side: side(name).is_not_null())

    def both(self, condition: Callable[[Side], pl.Expr]) -> pl.Expr:
        return condition(self.first) & condition(self.second)

    def one_way(self, condition: Callable[[Side, Side], pl.Expr]) -> pl.Expr:
        return holds(condition(self.first, self.second)) | holds(condition(self.second, self.first))

    def both_ways(self, condition: Callable[[Side, Side], pl.Expr]) -> pl.Expr:
        return condition(self.first, self.second) & condition(self.second, self.first)


def either(*verdicts: pl.Expr) -> pl.Expr:
    """True if any is, null if all are, and otherwise false."""
    return pl.max_horizontal(verdicts)


def has(whole: pl.Expr, part: pl.Expr) -> pl.Expr:
    return whole.str.contains(part, literal=True)


def among(numbers: str, number: pl.Expr) -> pl.Expr:
    return pl.when(number.is_not_null()).then(col(numbers).list.contains(number))


def similarity(scorer: Callable[..., float], a: pl.Expr, b: pl.Expr, when: pl.Expr) -> pl.Expr:
    """From 0 to 100, where `when` holds and both sides are given."""

    def score(columns: Sequence[pl.Series]) -> pl.Series:
        scores = pl.Series(
            process.cpdist(*(column.fill_null("").to_list() for column in columns), scorer=scorer, dtype=np.uint8)
        )
        return scores.set(columns[0].is_null() | columns[1].is_null(), None)

    return evaluate_where(when, pl.map_batches([a, b], score, pl.UInt8), pl.UInt8)
