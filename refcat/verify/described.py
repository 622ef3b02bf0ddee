"""Judges a reference's fuzzy candidates, and weighs the best one against an unconfirmed identifier."""

import polars as pl

from refcat.schema import conform
from refcat.verify.choose import TIED, WINNER, choose
from refcat.verify.decision import DECISION, LINK
from refcat.verify.evidence import col
from refcat.verify.judge import LINKS, REASON, judge, pair_up
from refcat.verify.rule import Scope
from refcat.verify.rules.choice import FITS_BY_PLACE_ONLY, FITS_BY_TITLE_ONLY, NEAR_MISS


def judge_described(pairs: pl.DataFrame, pieces: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    chosen = choose(judge(pair_up(pairs, pieces, records), Scope.DESCRIBED), records, ["piece"], LINKS)
    has_rival_title = col("piece").is_in(col("piece").filter(FITS_BY_TITLE_ONLY).implode())
    is_mixed_up = has_rival_title & (col("outcome") == WINNER) & FITS_BY_PLACE_ONLY
    return chosen.with_columns(outcome=pl.when(is_mixed_up).then(pl.lit(TIED)).otherwise("outcome"))


def decide(identified: pl.DataFrame, chosen: pl.DataFrame) -> pl.DataFrame:
    """Combine the results of `decide_identified` and `judge_described` into the decisions for one catalog."""
    doubted = identified.filter(~col("settled"))
    winners = chosen.lazy().filter(col("outcome") == WINNER).select("piece", **LINK, step=pl.lit("fuzzy")).collect()
    # If fuzzy matching finds the work that the identifier names, the link by identifier is kept.
    fuzzy = winners.join(doubted, on=["piece", "work"], how="anti")
    decisions = [
        identified.filter("settled"),
        doubted.join(fuzzy, on="piece", how="anti"),
        fuzzy.join(_conflict_notes(doubted.join(fuzzy, on="piece", how="semi")), on="piece", how="left"),
        _nearest_misses(chosen).join(fuzzy, on="piece", how="anti").join(identified, on="piece", how="anti"),
    ]
    is_tied = col("piece").is_in(chosen["piece"].filter(chosen["outcome"] == TIED).implode())
    return conform(pl.concat(decisions, how="diagonal").with_columns(is_tied=is_tied), DECISION)


def _conflict_notes(doubted: pl.DataFrame) -> pl.DataFrame:
    """The conflict to record if fuzzy matching wins. A chapter is in no conflict with its book's ISBN."""
    other_work = pl.when(col("step") != "isbn").then(pl.lit("identifierconflict"))
    fault = pl.when(col("ident").is_null()).then(col("reason")).otherwise(other_work)
    first = doubted.sort("named").unique("piece", keep="first")
    return first.select("piece", conflict=pl.coalesce("conflict", pl.format("{} {}", "named", fault)))


def _nearest_misses(chosen: pl.DataFrame) -> pl.DataFrame:
    """Why each piece's best candidate was not linked."""
    pairs = chosen.select("piece", "rule", "fit", "outcome", near=NEAR_MISS, tied=col("outcome") == TIED)
    misses = pairs.filter(col("outcome") != WINNER, col("near") | col("tied"))
    best = misses.sort("tied", "fit", "rule", descending=[True, True, False]).unique("piece", keep="first")
    return best.select("piece", reason=pl.when("tied").then(pl.lit("ambiguous")).otherwise(REASON))
