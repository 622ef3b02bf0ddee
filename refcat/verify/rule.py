"""What a rule is."""

import enum

import polars as pl

EXACT, STRONG, WEAK, AMBIGUOUS, DIFFERENT = "exact", "strong", "weak", "ambiguous", "different"
LINKING = (EXACT, STRONG)


class Scope(enum.Enum):
    IDENTIFIED = "A reference, and the record that its identifier names"
    DESCRIBED = "A reference, and a record that shares a key with it"
    RECORDS = "Two records: `refcat.compare`, and telling versions from rivals"


class Rule:
    """It fires if all its conditions hold. One that is null, for lack of a field, does not hold.

    Its `name` is its own. Its `reason` is the public `match_reason`, which several rules may share.
    """

    def __init__(self, name: str, reason: str, status: str, sentence: str, *conditions: pl.Expr) -> None:
        self.name = name
        self.reason = reason
        self.status = status
        self.sentence = sentence
        self.conditions = conditions
        self.when = pl.all_horizontal(conditions) if conditions else pl.lit(True)
