"""For `explain`: the keys, candidates and evidence of one piece of a reference, as plain Python values."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from refcat.candidates.clues import ReferenceClues
from refcat.candidates.keys import choose_keys
from refcat.matching.matcher import Matching
from refcat.normalize import text
from refcat.normalize.tokens import spelling
from refcat.verify import choose
from refcat.verify.rules import RULES

_WORDS = ("word", "second", "third", "name", "initial", "first_initial")  # columns that hold a word as a number
_AGREEMENT = {True: "same", False: "differs", None: "not given"}
_TITLE_FINDINGS = {
    "title_same": "same",
    "generic_title_same": "same but generic",
    "title_shortened": "same but for a subtitle",
    "title_differs": "differs",
}
_PUNCTUATION = str.maketrans(text.GAPS_AS_PUNCTUATION)


def with_punctuation(normal: str | None) -> str:
    """Normalised text, with its separator characters turned back into punctuation."""
    return (normal or "").translate(_PUNCTUATION).strip(". ")


def keys(matching: Matching, names: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
    """The values of each kind of key. Those that some record has come first."""
    if matching.searched.is_empty():
        return {}
    clues, crowded = ReferenceClues(matching.searched), set(matching.crowded)
    records = dict(matching.entries["key"].value_counts().iter_rows())
    kinds = {}
    for key in choose_keys(names):
        values = key.of_references(clues).drop_nulls().unique(maintain_order=True)
        found = [
            {"value": _spelled(value), "records": records.get(hashed, 0), "crowded": hashed in crowded}
            for value, hashed in zip(values.drop("row").iter_rows(named=True), key.hashed(values)["key"], strict=True)
        ]
        kinds[key.name] = sorted(found, key=lambda value: not (value["records"] or value["crowded"]))
    return {name: values for name, values in kinds.items() if values}


def _spelled(value: dict[str, Any]) -> str:
    return " ".join(
        spelling(part) if name in _WORDS else f"{part:x}"[:6] if name == "sound" else str(part)
        for name, part in value.items()
    )


def candidates(judged: pl.DataFrame) -> list[dict[str, Any]]:
    """The chosen candidate comes first, and those that a rule refused come last."""
    outcome = pl.col("outcome")
    ranked = judged.sort(outcome != choose.WINNER, outcome == choose.REFUSED, -pl.col("fit"), "record")
    return [_candidate(pair) for pair in ranked.iter_rows(named=True)]


def _candidate(pair: dict[str, Any]) -> dict[str, Any]:
    rule = RULES[pair["rule"]]
    return {
        "ident": pair["record_ident"],
        "work": pair["record_work"],
        "record": _describe_record(pair),
        "evidence": _evidence(pair),
        **{"rule": rule.name, "reason": rule.reason, "status": rule.status, "sentence": rule.sentence},
        "fit": pair["fit"],
        "outcome": pair["outcome"],
    }


def _describe_record(pair: dict[str, Any]) -> str:
    place = ":".join(str(pair[name]) for name in ("record_volume", "record_page") if pair[name] is not None)
    surnames = pair["record_surnames"] or []
    names = ", ".join(surnames[:3]) + ", ..." * (len(surnames) > 3)
    fields = (
        names,
        pair["record_year"],
        with_punctuation(pair["record_title"]),
        with_punctuation(pair["record_container"]),
        place,
    )
    return " | ".join(str(field) for field in fields if field)


def _evidence(pair: dict[str, Any]) -> dict[str, str]:
    title = next((said for feature, said in _TITLE_FINDINGS.items() if pair[feature]), None)
    score = None if pair["title_score"] is None or not pair["has_title"] else f"{pair['title_score']}% alike"
    return {
        "title": title or score or "not found",
        "first author": _same_or_alike(pair["first_author_same"], pair["first_author_alike"], "differs"),
        "authors found": f"{pair['authors_found']} of {pair['record_author_count'] or 0}",
        "year": {None: "not given", 0: "same"}.get(pair["year_gap"], f"{pair['year_gap']} off"),
        "journal": _same_or_alike(pair["journal_same"], pair["journal_alike"], "not found"),
        "volume": _AGREEMENT[pair["volume_same"]],
        "page": "1 on both sides" if pair["both_page_one"] else _AGREEMENT[pair["page_same"]],
    }


def _same_or_alike(same: bool | None, alike: bool | None, otherwise: str) -> str:
    if same or alike:
        return "same" if same else "alike"
    return "not given" if same is None else otherwise
