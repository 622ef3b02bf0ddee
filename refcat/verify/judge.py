"""Runs a table of rules over pairs."""

import functools

import polars as pl

from refcat.verify.cited import prepare_cited
from refcat.verify.evidence import Features, col
from refcat.verify.features import authors, journal, kind, place, title, title_span, versions
from refcat.verify.rule import LINKING, Scope, add_columns, feature_steps, first_fired
from refcat.verify.rules import RULES, TABLES
from refcat.verify.rules.choice import DUPLICATES, FIT, NEAR_MISS, PREFERENCE

FEATURES = {
    name: feature
    for module in (place, journal, kind, authors, title_span, title, versions)
    for name, feature in module.FEATURES.items()
}

RULE = pl.Enum(list(RULES))
REASON = col("rule").replace_strict({name: rule.reason for name, rule in RULES.items()}, return_dtype=pl.String)
STATUS = col("rule").replace_strict({name: rule.status for name, rule in RULES.items()}, return_dtype=pl.String)
LINKS = col("rule").is_in([name for name, rule in RULES.items() if rule.status in LINKING])


def pair_up(pairs: pl.DataFrame, pieces: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """Put each pair's reference (by `piece`) and record (by `record`) beside it. A reference may say nothing more."""
    cited = prepare_cited(pieces.join(pairs, on="piece", how="semi"))
    known = records.select(pl.all().name.prefix("record_")).rename({"record_key": "record"})
    defaults = {"scheme": pl.lit(None, pl.String), "unsure": pl.lit(False)}
    pairs = pairs.with_columns(**{name: value for name, value in defaults.items() if name not in pairs.columns})
    # In this order, no column is copied twice.
    return pairs.join(known, on="record").join(cited, on="piece", how="left")


def judge(pairs: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """The pairs with the features that the scope uses, their `fit`, and the name of the `rule` that decides each."""
    return add_columns(pairs, *_steps(scope), {"rule": first_fired(TABLES[scope], RULE), "fit": FIT})


@functools.cache
def _steps(scope: Scope) -> list[Features]:
    choice = {Scope.IDENTIFIED: PREFERENCE, Scope.DESCRIBED: (*PREFERENCE, NEAR_MISS), Scope.RECORDS: (DUPLICATES,)}
    return feature_steps([FIT, *choice[scope], *(rule.when for rule in TABLES[scope])], FEATURES)
