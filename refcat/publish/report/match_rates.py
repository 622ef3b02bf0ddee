"""The share of references that is linked, by the citing journal, publisher and year."""

from collections.abc import Callable
from typing import Any

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition, partition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.graph.tables import LISTS
from refcat.normalize.shown import shown_text
from refcat.publish.report.most_cited import Entry
from refcat.publish.report.tally import tally_key
from refcat.schema import KEY, TEXT
from refcat.snapshot.columns import WORK

col = pl.col

TOP = 20
FEWEST_FOR_A_RATE = 100  # references; with fewer, one bad list puts a journal at the bottom
GROUPS = {"journals": "container", "publishers": "publisher"}

_TOTALS = Table.transient(
    "totals",
    pl.Schema({"key": KEY, "group": TEXT, "name": TEXT, "linked": pl.Int64(), "unmatched": pl.Int64()}),
    key=BY_HASH,
)
_SUMS = col("linked", "unmatched").cast(pl.Int64).sum()
_ORDERS: dict[str, Callable[[Entry], Any]] = {
    "most_unmatched": lambda entry: (-entry["unmatched"], entry["name"]),
    "lowest": lambda entry: (entry["linked"] / entry["references"], -entry["unmatched"], entry["name"]),
}


def rate_matches(run: Runner, graph: Product, works: Product) -> Product:
    """Put two rankings for each of GROUPS in the notes, and the totals by year in the counts."""
    summed = run.map(_sum_lists, copartition(run, graph[LISTS], works[WORKS]))
    ranked = run.each(_rank_groups, [(totals,) for totals in partition(run, summed[_TOTALS])])
    rates = Product(counts=summed.counts)
    for group in GROUPS:
        rates.notes[group] = {
            ranking: sorted((entry for some in ranked for entry in some.notes[group][ranking]), key=order)[:TOP]
            for ranking, order in _ORDERS.items()
        }
    return rates


def _sum_lists(out: Output, lists: Partition, works: Partition) -> None:
    releases = works.scan(WORK).select(*GROUPS.values(), source="ident")
    citing = lists.scan(LISTS.schema).join(releases, on="source", how="left").collect()
    out.counts["lists"] = citing.height
    for year, linked, unmatched in citing.group_by("source_year").agg(_SUMS).iter_rows():
        out.counts.update({tally_key("years", year, True): linked, tally_key("years", year, False): unmatched})
    totals = pl.concat(
        citing.group_by(name=field).agg(_SUMS).with_columns(group=pl.lit(group)) for group, field in GROUPS.items()
    )
    # `Harbour Studies` and `HARBOUR STUDIES` are one journal.
    named = totals.with_columns(shown_text(col("name"))).filter(col("name") != "")
    out.write(_TOTALS, named.with_columns(key=col("name").str.to_lowercase().hash()))


def _rank_groups(out: Output, totals: Partition) -> None:
    spellings = totals.scan(_TOTALS.schema).group_by("group", "key", "name").agg(_SUMS)
    commonest = col("name").sort_by(col("linked") + col("unmatched"), "name").last()
    summed = spellings.group_by("group", "key").agg(commonest, _SUMS)
    rows = summed.select("group", "name", "linked", "unmatched", references=col("linked") + col("unmatched")).collect()
    for group in GROUPS:
        own = rows.filter(col("group") == group).drop("group")
        failing = own.filter(col("unmatched") > 0)
        rated = failing.filter(col("references") >= FEWEST_FOR_A_RATE)
        out.notes[group] = {
            "most_unmatched": failing.bottom_k(TOP, by=[-col("unmatched"), "name"]).to_dicts(),
            "lowest": rated.bottom_k(TOP, by=[col("linked") / col("references"), -col("unmatched"), "name"]).to_dicts(),
        }
