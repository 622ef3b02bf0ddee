"""What a rule is, and how a table of rules is run over pairs."""

import enum
import functools
import graphlib
import itertools
from collections.abc import Iterable, Sequence

import polars as pl

from refcat.verify.evidence import Features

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


def first_fired(rules: Iterable[Rule], names: pl.Enum) -> pl.Expr:
    return pl.coalesce(pl.when(rule.when).then(pl.lit(rule.name, names)) for rule in rules)


def feature_steps(expressions: Iterable[pl.Expr], features: Features) -> list[Features]:
    """The features that the expressions need, grouped so that each uses only those of earlier groups."""

    def used_by(some: Iterable[pl.Expr]) -> set[str]:
        return {name for expression in some for name in expression.meta.root_names() if name in features}

    wanted, uses = used_by(expressions), dict[str, set[str]]()
    while wanted:
        uses |= {name: used_by([features[name]]) for name in wanted}
        wanted = set().union(*uses.values()) - uses.keys()
    order = graphlib.TopologicalSorter(uses)
    order.prepare()
    steps = []
    while ready := sorted(order.get_ready()):
        steps.append({name: features[name] for name in ready})
        order.done(*ready)
    return steps


def add_columns(pairs: pl.DataFrame, *steps: Features) -> pl.DataFrame:
    for step in steps:
        pairs = pairs.lazy().with_columns(**step).collect(engine="in-memory")  # lazily, to share subexpressions
    return pairs


class RuleTable:
    """Rules that say whether two things are one. The first that fires decides, and the last has no conditions."""

    def __init__(self, heading: str, features: Features, *rules: Rule) -> None:
        self.heading = heading
        self.features = features
        self.rules = {rule.name: rule for rule in rules}
        self.names = pl.Enum(list(self.rules))

    def judge(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """The pairs with the features that they lacked, the deciding `rule`, and whether that `accepts` them."""
        steps = ({name: step[name] for name in step if name not in pairs.columns} for step in self._steps)
        judged = add_columns(pairs, *filter(None, steps), {"rule": first_fired(self.rules.values(), self.names)})
        accepting = [name for name, rule in self.rules.items() if rule.status in LINKING]
        return judged.with_columns(accepts=pl.col("rule").is_in(accepting))

    def accepted(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """As `judge`, for the accepted pairs alone. Those that the first rules refuse cost no features."""
        if self._screen:
            refused = pl.any_horizontal(rule.when for rule in self._screen).fill_null(False)
            pairs = add_columns(pairs, {"accepts": ~refused}).filter("accepts")
        return self._after_screen.judge(pairs).filter("accepts")

    @functools.cached_property
    def _steps(self) -> list[Features]:
        return feature_steps((rule.when for rule in self.rules.values()), self.features)

    @functools.cached_property
    def _screen(self) -> Sequence[Rule]:
        def is_cheap_refusal(rule: Rule) -> bool:
            return rule.status not in LINKING and self.features.keys().isdisjoint(rule.when.meta.root_names())

        return list(itertools.takewhile(is_cheap_refusal, self.rules.values()))

    @functools.cached_property
    def _after_screen(self) -> "RuleTable":
        return RuleTable(self.heading, self.features, *list(self.rules.values())[len(self._screen) :])


def accept(name: str, sentence: str, *conditions: pl.Expr) -> Rule:
    return Rule(name, "", STRONG, sentence, *conditions)


def refuse(name: str, sentence: str, *conditions: pl.Expr) -> Rule:
    return Rule(name, "", DIFFERENT, sentence, *conditions)
