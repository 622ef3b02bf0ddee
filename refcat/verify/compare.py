"""`refcat.compare`: compares two fatcat releases by the rules that the pipeline uses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.normalize.records import normalize_records
from refcat.schema import RECORDS
from refcat.sources import fatcat
from refcat.verify.features.versions import as_pairs
from refcat.verify.judge import judge
from refcat.verify.rule import LINKING, Scope
from refcat.verify.rules import RULES


@dataclass(frozen=True)
class Verdict:
    status: str
    reason: str
    sentence: str

    @property
    def is_link(self) -> bool:
        return self.status in LINKING


def compare_releases(a: Mapping[str, Any], b: Mapping[str, Any]) -> Verdict:
    return compare_pairs([(a, b)])[0]


def compare_pairs(pairs: Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> list[Verdict]:
    """Compare pairs in one batch, which takes hardly longer than a single pair."""
    # Sort each pair, so that the verdict does not depend on the order of the arguments.
    lines = [line for a, b in pairs for line in sorted((_line(a, "a"), _line(b, "b")))]
    parsed = fatcat.parse(Block(b"\n".join(lines)))
    if parsed.rejections:
        raise RefcatError(f"not a fatcat release: {parsed.rejections[0].cause}")
    records = normalize_records(parsed.tables[RECORDS])
    rules = (RULES[name] for name in judge(as_pairs(records[::2], records[1::2]), Scope.RECORDS)["rule"])
    return [Verdict(rule.status, rule.reason, rule.sentence) for rule in rules]


def _line(release: Mapping[str, Any], stand_in: str) -> bytes:
    """A release as a line of fatcat's export. An unsaved release has no ident, and gets the stand-in."""
    fields = {name: value for name, value in release.items() if name not in ("ident", "state", "refs")}
    line = orjson.dumps({"ext_ids": {}, **fields}, option=orjson.OPT_SORT_KEYS)
    return line[:-1] + b',"ident":' + orjson.dumps(release.get("ident") or stand_in) + b"}"
