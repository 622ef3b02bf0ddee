"""Chooses among the records that the rules accept for a reference."""

import polars as pl

from refcat.verify.evidence import col, fails, holds, record
from refcat.verify.features.versions import as_pairs
from refcat.verify.judge import LINKS, judge
from refcat.verify.rule import Scope
from refcat.verify.rules.choice import DISPUTED, DUPLICATES, MARGIN, OTHER_VOLUMES, PREFERENCE

WINNER, VERSION, WORSE, TIED, REFUSED = "winner", "version", "worse", "tied", "refused"

# A book's ISBN does not compete with a chapter's own identifier.
_LAST_RESORT = holds(col("scheme") == "isbn")


def choose(judged: pl.DataFrame, records: pl.DataFrame, within: list[str], is_one_work: pl.Expr) -> pl.DataFrame:
    """Give each pair an `outcome`. Pairs compete `within` these columns. `is_one_work` judges two compared records."""
    accepted = judged.select(LINKS).to_series()
    accepted_rows = judged.select(within).with_row_index("row").filter(accepted)
    rows = accepted_rows.filter(pl.struct(within).hash().is_duplicated())["row"]
    order = (*map(col, within), _LAST_RESORT, -col("fit"), col("scheme"), *PREFERENCE)
    needed = {"record_work", *(name for by in order for name in by.meta.root_names())}
    competing = judged[sorted(needed)][rows].with_columns(rows).sort(order)
    leads = pl.struct(within).is_first_distinct()
    best = {
        "best_record": col("record"),
        "best_fit": col("fit"),
        "best_work": record("work"),
        "best_is_isbn": _LAST_RESORT,
    }
    competing = competing.with_columns(
        **{name: pl.when(leads).then(its).forward_fill() for name, its in best.items()}, leads=leads
    )
    close = (col("best_fit") - col("fit") < MARGIN) & (col("best_is_isbn") == _LAST_RESORT)
    one_work = _one_work(competing.filter(close & (record("work") != col("best_work"))), records, is_one_work)
    competing = competing.join(one_work, on=["best_record", "record"], how="left")
    outcome = (
        pl.when(close & (close & fails(col("one_work"))).any().over(within))
        .then(pl.lit(TIED))
        .when("leads")
        .then(pl.lit(WINNER))
        .when(close)
        .then(pl.lit(VERSION))
        .otherwise(pl.lit(WORSE))
    )
    default_outcome = judged.select(
        outcome=pl.when(accepted).then(pl.lit(WINNER)).otherwise(pl.lit(REFUSED))
    ).to_series()
    return judged.with_columns(default_outcome.scatter(competing["row"], competing.select(outcome).to_series()))


def _one_work(rivals: pl.DataFrame, records: pl.DataFrame, is_one_work: pl.Expr) -> pl.DataFrame:
    pairs = rivals.select("best_record", "record").unique()
    if pairs.is_empty():
        return pairs.with_columns(one_work=pl.lit(None, pl.Boolean))
    sides = (
        pairs.select(key=name).join(records, on="key", how="left", maintain_order="left") for name in pairs.columns
    )
    compared = judge(as_pairs(*sides), Scope.RECORDS)
    return pairs.hstack(compared.select(one_work=(is_one_work & ~DISPUTED | DUPLICATES) & ~OTHER_VOLUMES))
