"""Writes docs/rules.md from the rule table: `make docs`."""

from refcat.verify.reasons import OTHER_REASONS
from refcat.verify.rule import Scope
from refcat.verify.rules import RULES

_INTRODUCTION = """# Rules

This page is generated from `refcat/verify/rules.py` by `make docs`. [Matching](matching.md) says where the rules fit.

The first rule that fires decides a pair. Only `exact` and `strong` verdicts are links. The reason is an edge's
`match_reason`; an unmatched row has that of its best candidate. The numbers are those that `refcat explain` shows.
"""
_HEADINGS = {
    Scope.IDENTIFIED: "A reference, and the record that its identifier names",
    Scope.DESCRIBED: "A reference, and a record that shares a key with it",
    Scope.RECORDS: "Two records: `refcat.compare`, and telling versions from rivals",
}


def rules_page() -> str:
    lines = [_INTRODUCTION]
    for scope, heading in _HEADINGS.items():
        lines += [f"## {heading}", "", "| No. | Reason | Status | When |", "|---|---|---|---|"]
        numbered = ((number, rule) for number, rule in enumerate(RULES, 1) if scope in rule.scope)
        lines += [
            *(f"| {number} | `{rule.reason}` | {rule.status} | {rule.sentence} |" for number, rule in numbered),
            "",
        ]
    lines += ["## Reasons that no rule gives", "", "| Reason | When |", "|---|---|"]
    lines += [f"| `{reason}` | {sentence} |" for reason, sentence in OTHER_REASONS.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(rules_page(), end="")
