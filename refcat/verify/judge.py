"""Runs the rule table over pairs."""

import polars as pl

from refcat.verify.cited import prepare_cited
from refcat.verify.evidence import col, fails, holds
from refcat.verify.features import authors, journal, place, title, title_span, versions
from refcat.verify.rule import LINKING, Scope
from refcat.verify.rules import RULES

LAYERS = (
    place.FOUND | journal.FOUND | authors.FOUND | title_span.FOUND,
    place.JUDGED | journal.SPELLED | authors.JUDGED | title_span.BOUNDED,
    place.COMBINED | journal.JUDGED | authors.COMBINED | title.MATCHED,
    title.SCORED,
    title.JUDGED,
)

REASON = col("rule").replace_strict(dict(enumerate(rule.reason for rule in RULES)), return_dtype=pl.String)
STATUS = col("rule").replace_strict(dict(enumerate(rule.status for rule in RULES)), return_dtype=pl.String)
LINKS = col("rule").is_in([number for number, rule in enumerate(RULES) if rule.status in LINKING])

# How well a record fits, for choosing among those that the rules accept.
_WEIGHTS = (
    (8, col("title_same")),
    (5, col("generic_title_same") | col("title_shortened") | col("title_alike")),
    (-4, col("title_differs")),
    (4, col("first_author_alike")),
    (1, col("authors_found") >= 2),
    (-2, col("initial_differs")),
    (2, col("year_gap") == 0),
    (1, col("year_gap") <= 1),
    (3, col("journal_alike")),
    (2, col("volume_same")),
    (4, col("page_same")),
    (3, col("both_page_one")),
    (-2, fails(col("page_same"))),
    (1, col("issue_same")),
)
FIT = pl.sum_horizontal(holds(condition).cast(pl.Int16) * weight for weight, condition in _WEIGHTS)


def pair_up(pairs: pl.DataFrame, pieces: pl.DataFrame, records: pl.DataFrame) -> pl.DataFrame:
    """Put each pair's reference (by `piece`) and record (by `record`) beside it. A reference may say nothing more."""
    cited = prepare_cited(pieces.join(pairs, on="piece", how="semi"))
    known = records.select(pl.all().name.prefix("record_")).rename({"record_key": "record"})
    defaults = {"scheme": pl.lit(None, pl.String), "unsure": pl.lit(False)}
    pairs = pairs.with_columns(**{name: value for name, value in defaults.items() if name not in pairs.columns})
    return pairs.join(cited, on="piece", how="left").join(known, on="record")


def judge(pairs: pl.DataFrame, scope: Scope) -> pl.DataFrame:
    """The pairs with their features, their `fit`, and the number of the `rule` that decides each."""
    layers = (*LAYERS, versions.LAYER) if scope is Scope.RECORDS else LAYERS
    for layer in layers:
        pairs = pairs.lazy().with_columns(**layer).collect(engine="in-memory")  # lazily, to share common steps
    fired = [
        pl.when(rule.when).then(pl.lit(number, pl.UInt8)) for number, rule in enumerate(RULES) if scope in rule.scope
    ]
    return pairs.lazy().with_columns(rule=pl.coalesce(fired), fit=FIT).collect(engine="in-memory")
