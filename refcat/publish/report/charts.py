"""The geometry of the report's charts. Lengths are percentages, so a chart stretches while its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_MOST_YEARS = 80
_TAIL = 0.002  # the share of citations at either end that may be left out of the picture


@dataclass(frozen=True)
class Column:
    year: int
    exact: int
    fuzzy: int
    left: float
    labelled: bool


@dataclass(frozen=True)
class YearChart:
    columns: list[Column]
    width: float  # of a column
    top: int  # the count at the top of the axis
    ticks: list[int]
    left_out: int  # edges of no year, or of one far from the others


def year_chart(years: Sequence[dict[str, Any]]) -> YearChart | None:
    counts = {entry["year"]: (entry["exact"], entry["fuzzy"]) for entry in years if entry["year"] is not None}
    if not counts:
        return None
    span = _span({year: sum(pair) for year, pair in counts.items()})
    every = _round_up(len(span) / 7)
    columns = [
        Column(year, *counts.get(year, (0, 0)), 100 * position / len(span), year % every == 0)
        for position, year in enumerate(span)
    ]
    heights = [column.exact + column.fuzzy for column in columns]
    step = _round_up(max(heights) / 6)
    top = max(math.ceil(max(heights) / step), 1) * step
    left_out = sum(entry["exact"] + entry["fuzzy"] for entry in years) - sum(heights)
    return YearChart(columns, 100 / len(span), top, list(range(0, top + 1, step)), left_out)


def _span(counts: dict[int, int]) -> range:
    """The years to draw. A few citations dated 1066 or 2199 would squeeze the rest into a corner."""
    spare = sum(counts.values()) * _TAIL
    last = _first_past(sorted(counts, reverse=True), counts, spare / 10)
    first = max(_first_past(sorted(counts), counts, spare), last - _MOST_YEARS + 1)
    return range(min(first, last - 4), last + 1)


def _first_past(years: list[int], counts: dict[int, int], spare: float) -> int:
    for year in years:
        spare -= counts[year]
        if spare < 0:
            break
    return year


def _round_up(value: float) -> int:
    """To 1, 2, 5, 10, 20 and so on."""
    power = 10 ** math.floor(math.log10(max(value, 1)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= value)
