"""Judges the records that a reference's identifiers name."""

import polars as pl

from refcat.schema import TEXT, conform
from refcat.verify import conditions as c
from refcat.verify.choose import REFUSED, TIED, WINNER, WORSE, choose
from refcat.verify.decision import DECISION, LINK
from refcat.verify.evidence import col
from refcat.verify.judge import REASON, RULE, STATUS, judge, pair_up
from refcat.verify.rule import DIFFERENT, Scope

# A piece that is `settled` skips fuzzy matching. `named` is its identifier, as `doi:10.5555/x`.
IDENTIFIED = pl.Schema({**DECISION, "settled": pl.Boolean(), "named": TEXT})

_NAMED = pl.format("{}:{}", "scheme", "value")
_IS_ISBN = col("scheme") == "isbn"
_SAYS_MORE = pl.any_horizontal(col("raw", "title", "authors", "page").is_not_null())
_UNCONFIRMED = ~c.fitting_title & (_IS_ISBN | ~c.some_author & ~c.located)
_DOUBTED = _SAYS_MORE & (_UNCONFIRMED | c.book & c.cites_chapter)


def link_bare_identifiers(pairs: pl.DataFrame, pieces: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the pairs that need judging, and links for references that consist of nothing but one identifier."""
    is_alone = col("piece").is_unique() & ~col("piece").is_in(pieces["piece"].implode())
    bare = pairs.select(is_alone & col("is_ordinary") & ~col("unsure")).to_series()
    rule = pl.format("gives-{}", "scheme").cast(RULE)
    links = pairs.filter(bare).with_columns(rule=rule, step="scheme")
    return pairs.filter(~bare), conform(links.with_columns(status=STATUS, reason=REASON), DECISION)


def judge_identified(pairs: pl.DataFrame, pieces: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """The first DOI of a piece competes with its first PMID, and so on. A second DOI is a second citation."""
    slot = pl.when(_IS_ISBN).then(1).otherwise(col("position").rank("dense").over("piece", "scheme"))
    paired = pair_up(pairs.with_columns(slot=slot).drop("ident", "work", "year"), pieces, records)
    # Records that one reference names together count as one work unless the rules find them different.
    return choose(judge(paired, Scope.IDENTIFIED), records, ["piece", "slot"], (STATUS != DIFFERENT) | c.first_author)


def decide_identified(chosen: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """A row for each link, and one for each piece that has identifiers but no link."""
    faults = _rejected_identifiers(chosen)
    winners = chosen.filter(col("outcome") == WINNER)
    links = winners.select("piece", **LINK, step=col("scheme").cast(TEXT), settled=~_DOUBTED, named=_NAMED)
    unknown = mentions.filter(col("piece").is_first_distinct()).join(chosen, on="piece", how="anti")
    decisions = [
        links.join(faults.drop("reason"), on="piece", how="left"),
        faults.join(links, on="piece", how="anti"),
        unknown.select("piece", named=pl.when(~_IS_ISBN).then(_NAMED), reason=pl.lit("identifiernotfound")),
    ]
    return conform(pl.concat(decisions, how="diagonal"), IDENTIFIED).with_columns(col("settled").fill_null(False))


def _rejected_identifiers(chosen: pl.DataFrame) -> pl.DataFrame:
    """For each piece, the identifiers that were not followed, and why."""
    outcome = col("outcome")
    reason = pl.when(outcome == REFUSED).then(REASON).otherwise(pl.lit("identifierconflict"))
    unfollowed = chosen.filter(outcome.is_in([REFUSED, TIED]) | (outcome == WORSE) & ~_IS_ISBN & _DOUBTED)
    faults = unfollowed.select("piece", reason=reason, conflict=pl.format("{} {}", _NAMED, reason))
    return faults.sort("conflict").group_by("piece").agg(col("reason").first(), col("conflict").str.join("; "))
