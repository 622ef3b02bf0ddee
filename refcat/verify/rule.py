"""What a rule is."""

import enum

import polars as pl

EXACT, STRONG, WEAK, AMBIGUOUS, DIFFERENT = "exact", "strong", "weak", "ambiguous", "different"
LINKING = (EXACT, STRONG)


class Scope(enum.Flag):
    IDENTIFIED = enum.auto()  # a reference, and the record that its identifier names
    DESCRIBED = enum.auto()  # a reference, and a record that shares a key with it
    RECORDS = enum.auto()  # two records


class Rule:
    """It fires if all its conditions hold. One that is null, for lack of a field, does not hold."""

    def __init__(self, reason: str, status: str, scope: Scope, sentence: str, *conditions: pl.Expr) -> None:
        self.reason = reason
        self.status = status
        self.scope = scope
        self.sentence = sentence
        self.when = pl.all_horizontal(conditions) if conditions else pl.lit(True)
