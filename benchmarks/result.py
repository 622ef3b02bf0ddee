"""The result of a benchmark."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Result:
    blocks: list[str]  # of Markdown
    data: dict[str, Any]
    failures: list[str] = field(default_factory=list)


def unmet(checks: dict[str, bool]) -> list[str]:
    """The messages of the checks that failed."""
    return [complaint for complaint, holds in checks.items() if not holds]
