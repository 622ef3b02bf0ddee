"""Chooses among the records that the rules accept for a reference."""

import polars as pl

from refcat.verify.evidence import col, fails, holds, record
from refcat.verify.judge import LINKS, judge
from refcat.verify.rule import Scope
from refcat.verify.features.versions import as_pairs, same

WINNER, VERSION, WORSE, TIED, REFUSED = "winner", "version", "worse", "tied", "refused"

# Another work must fit worse by at least this much, or neither is linked.
MARGIN = 2

# Beside a chapter's own identifier, its book's ISBN is no rival.
_LAST_RESORT = holds(col("scheme") == "isbn")
# Among records that fit equally: the published one, the latest version, one with a DOI, and then the same on every run.
_PREFERENCE = (
    record("stage").ne_missing("published"),
    -record("arxiv").str.extract(r"v([0-9]+)$").cast(pl.Int32, strict=False).fill_null(0),
    record("doi").is_null(),
    record("page").is_null(),
    record("ident"),
    col("record"),
)
_SAME_RANGE = (
    col("located") & col("journal_alike") & holds(same("last_page") & (record("last_page") > record("page") + 1))
)
_DUPLICATES = (
    (holds(col("title_same")) | col("title_shortened") | col("title_alike") & col("located") | _SAME_RANGE)
    & holds(col("same_authors"))
    & holds(col("year_gap") == 0)
    & ~fails(col("page_same"))
    & ~col("numbers_differ")
)


def choose(judged: pl.DataFrame, records: pl.DataFrame, within: list[str], is_one_work: pl.Expr) -> pl.DataFrame:
    """Give each pair an `outcome`. Pairs compete `within` these columns. `is_one_work` judges two compared records."""
    accepted = judged.filter(LINKS)
    contested = pl.struct(within).is_duplicated()
    contest = accepted.filter(contested).sort(*within, _LAST_RESORT, -col("fit"), "scheme", *_PREFERENCE)
    leads = pl.struct(within).is_first_distinct()
    best = {f"best_{name}": pl.when(leads).then(name).forward_fill() for name in ("record", "fit", "record_work")}
    contest = contest.with_columns(**best, leads=leads, best_is_isbn=pl.when(leads).then(_LAST_RESORT).forward_fill())
    close = (col("best_fit") - col("fit") < MARGIN) & (_LAST_RESORT == col("best_is_isbn")) & ~col("leads")
    one_work = _one_work(contest.filter(close & (record("work") != col("best_record_work"))), records, is_one_work)
    contest = contest.join(one_work, on=["best_record", "record"], how="left")
    rival = close & fails(col("one_work"))
    outcome = (
        pl.when(rival.any().over(within) & (close | col("leads")))
        .then(pl.lit(TIED))
        .when("leads")
        .then(pl.lit(WINNER))
        .otherwise(pl.when(close).then(pl.lit(VERSION)).otherwise(pl.lit(WORSE)))
    )
    return pl.concat(
        [
            accepted.filter(~contested).with_columns(outcome=pl.lit(WINNER)),
            contest.select(*judged.columns, outcome=outcome),
            judged.filter(~LINKS).with_columns(outcome=pl.lit(REFUSED)),
        ]
    )


def _one_work(rivals: pl.DataFrame, records: pl.DataFrame, is_one_work: pl.Expr) -> pl.DataFrame:
    pairs = rivals.select("best_record", "record").unique()
    if pairs.is_empty():
        return pairs.with_columns(one_work=pl.lit(None, pl.Boolean))
    sides = (
        pairs.select(key=name).join(records, on="key", how="left", maintain_order="left") for name in pairs.columns
    )
    compared = judge(as_pairs(*sides), Scope.RECORDS)
    return pairs.hstack(compared.select(one_work=is_one_work | _DUPLICATES))
