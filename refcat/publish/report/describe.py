"""Describes the few works that a ranking names."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part
from refcat.normalize.shown import shown_text, shown_title
from refcat.publish.exports.by_work import IS_BOOK
from refcat.schema import WORK, conform

Entry = dict[str, Any]


def describe_works(run: Runner, works: Sequence[Part], names: Iterable[str]) -> dict[str, Entry]:
    """For each of these works that the catalog has: its preferred `release`, and that one's DOI, title and so on."""
    wanted = sorted(set(names))
    found = run.each(_find_releases, [(part, wanted) for part in works] if wanted else [])
    rows = [row for product in found for row in product.notes["releases"]]
    # Format 1 marks no release as preferred, so there the first ident stands for the work.
    best_last = sorted(rows, key=lambda row: (not row["preferred"], row["release"] or ""), reverse=True)
    return {row["work"]: without_unset(row | {"work": None, "preferred": None}) for row in best_last}


def without_unset(entry: Entry) -> Entry:
    return {name: value for name, value in entry.items() if value is not None}


def _find_releases(out: Output, works: Part, names: list[str]) -> None:
    releases = conform(works.scan().filter(pl.col("work").is_in(names)).collect(), WORK)
    best = releases.sort("preferred", "ident", descending=[True, False], nulls_last=True).unique("work", keep="first")
    out.notes["releases"] = best.select(
        "work",
        "preferred",
        pl.when(~IS_BOOK).then("ident").alias("release"),
        "doi",
        shown_title(pl.col("title")),
        shown_text(pl.col("first_author")),
        "year",
        shown_text(pl.col("container")),
        pl.when("retracted").then(True).alias("retracted"),
    ).to_dicts()
