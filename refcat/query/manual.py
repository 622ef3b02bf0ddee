"""Writes the manual's pages of rules from the rule tables: `make docs`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from refcat.catalog import rules as catalog_rules
from refcat.graph.likeness import SAME_REFERENCE
from refcat.verify.reasons import OTHER_REASONS, SHARED_REASONS
from refcat.verify.rule import LINKING
from refcat.verify.rules import TABLES
from refcat.verify.rules.choice import MARGIN, WEIGHTS

_INTRODUCTION = """# Rules

This page is generated from `refcat/verify/rules/` by `make docs`. [Matching](matching.md) says where the rules fit.

In each table the first rule that fires decides a pair. Only `exact` and `strong` verdicts are links. `refcat explain`
shows the rule's name. Its reason is an edge's `match_reason`; an unmatched row has that of its best candidate.
"""
_CATALOG_INTRODUCTION = """# The catalog's rules

This page is generated from `refcat/catalog/rules.py` and `refcat/graph/likeness.py` by `make docs`.
[The catalog](catalog.md) says where the rules fit. In each table the first rule that fires decides a pair.
`refcat explain ID --versus ID` names it.
"""


def catalog_rules_page() -> str:
    sections = [_CATALOG_INTRODUCTION]
    for table in (*catalog_rules.TABLES, SAME_REFERENCE):
        rules = table.rules.values()
        rows = ((f"`{rule.name}`", "one" if rule.status in LINKING else "two", rule.sentence) for rule in rules)
        sections.append(_section(table.heading, ("Rule", "They are", "When"), rows))
    return "\n".join(sections)


def rules_page() -> str:
    sections = [_INTRODUCTION]
    for scope, table in TABLES.items():
        rows = ((f"`{rule.name}`", f"`{rule.reason}`", rule.status, rule.sentence) for rule in table)
        sections.append(_section(scope.value, ("Rule", "Reason", "Status", "When"), rows))
    for heading, reasons in (("several rules give", SHARED_REASONS), ("no rule gives", OTHER_REASONS)):
        meanings = ((f"`{reason}`", sentence) for reason, sentence in reasons.items())
        sections.append(_section(f"Reasons that {heading}", ("Reason", "When"), meanings))
    weights = ((finding.capitalize(), str(weight)) for finding, (weight, _) in WEIGHTS.items())
    sections.append(_section("Fit", ("Finding", "Adds"), weights))
    sections.append(f"A record is linked only if every other work fits worse by at least {MARGIN}.\n")
    return "\n".join(sections)


def _section(heading: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(row)} |" for row in (columns, *rows))
    return "\n".join([f"## {heading}", "", header, "|---" * len(columns) + "|", *body, ""])


if __name__ == "__main__":
    Path("docs/rules.md").write_text(rules_page())
    Path("docs/catalog-rules.md").write_text(catalog_rules_page())
