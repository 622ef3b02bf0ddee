"""Each rule has a pair that it decides, and each of its conditions a near miss: a pair that only it keeps out."""

import functools

import orjson
import polars as pl
import pytest

import refcat
from refcat.verify.compare import compare_pairs
from refcat.verify.rules import RULES, TABLES
from tests.matching.near_misses import PAIRS
from tests.matching.pairs import RECORD, UNPRINTED, judged
from tests.support import release

SCOPES = {rule.name: scope for scope, table in TABLES.items() for rule in table}


@functools.cache
def all_judged(scope):
    pairs = sorted({pair for rule in TABLES[scope] for pair in PAIRS.get(rule.name, [])})
    return judged(scope, pairs).with_columns(pair=pl.Series(pairs))


def judged_for(name):
    frame = all_judged(SCOPES[name])
    return frame[[frame["pair"].index_of(pair) for pair in PAIRS[name]]]


@pytest.mark.parametrize("name", RULES)
def test_a_rule_decides_its_case_and_none_of_its_near_misses(name):
    case, *misses = judged_for(name)["rule"]
    assert case == name
    assert name not in misses


@pytest.mark.parametrize("name", [rule.name for table in TABLES.values() for rule in table[:-1]])
def test_without_any_one_condition_a_rule_would_take_a_near_miss(name):
    """If this fails, add the near miss to near_misses.py, or delete the condition: it changes nothing."""
    names = [rule.name for rule in TABLES[SCOPES[name]]]
    reaching = judged_for(name).filter(pl.col("rule").is_in(names[names.index(name) + 1 :]))
    conditions = RULES[name].conditions
    for position in range(len(conditions)):
        others = conditions[:position] + conditions[position + 1 :]
        assert reaching.filter(True, *others).height, f"condition {position + 1} has no near miss"


def test_no_two_rules_have_one_name():
    assert len(RULES) == sum(map(len, TABLES.values()))


def test_compare_gives_strings_and_is_the_same_both_ways_round():
    first = release("a", **RECORD)
    second = release("b", **RECORD | {"authors": ["Kay Imre", "Pia Zorn"], **UNPRINTED})
    verdict = refcat.compare(first, second)
    assert (verdict.status, verdict.reason) == ("strong", "slugtitleauthormatch")
    assert type(verdict.status) is type(verdict.reason) is str
    assert refcat.compare(second, first) == verdict


@pytest.mark.parametrize(
    "odd", [{}, {"title": None}, {"title": 7, "contribs": [None], "release_year": "2001a", "ext_ids": None}]
)
def test_compare_links_nothing_on_no_evidence(odd):
    assert refcat.compare(odd, odd).status == "weak"


def test_compare_agrees_with_the_labelled_pairs(shared):
    pairs = [orjson.loads(line) for line in (shared / "eval" / "pairs.jsonl").read_bytes().splitlines()]
    verdicts = compare_pairs((pair["a"], pair["b"]) for pair in pairs)
    agreed = sum(
        verdict.is_link == (pair["status"] in ("exact", "strong"))
        for pair, verdict in zip(pairs, verdicts, strict=True)
    )
    assert agreed / len(pairs) >= 0.96
