"""Keys, candidates and their evidence, in words."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from refcat.candidates.clues import ReferenceClues
from refcat.candidates.keys import choose_keys
from refcat.funnel.matcher import Matching
from refcat.normalize import text
from refcat.normalize.tokens import spelling
from refcat.terminal import printable
from refcat.verify import choose
from refcat.verify.rules import RULES

_SHOWN_KEYS = 6
_OUTCOMES = {
    choose.WINNER: "It wins: no other work that the rules accept fits as well.",
    choose.VERSION: "It is the winner's work too, and not the record of it that fits best.",
    choose.WORSE: "It loses: another fits better.",
    choose.TIED: "A tie: different works fit equally well, so none is linked.",
    choose.REFUSED: "It is refused.",
}
_VERDICTS = {True: "same", False: "differs", None: "not given"}
_PUNCTUATION = str.maketrans({text.HYPHEN: "-", text.COMMA: ", ", text.COLON: ": ", text.STOP: ". "})


def shown(normal: str | None) -> str:
    """The normal form, with its gaps as punctuation."""
    return (normal or "").translate(_PUNCTUATION).strip(". ")


def key_lines(matching: Matching, names: Sequence[str]) -> Iterator[str]:
    """Each kind of key, with those of its values that lead to records first."""
    yield "  Keys, with the number of records that have them"
    clues = ReferenceClues(matching.searched)
    records = dict(matching.entries["key"].value_counts().iter_rows())
    for key in choose_keys(names):
        values = key.of_references(clues).drop_nulls().unique(maintain_order=True)
        found = []
        for value, hashed in zip(values.drop("row").iter_rows(named=True), key.hashed(values)["key"], strict=True):
            crowded = hashed in matching.crowded
            found.append(
                (
                    records.get(hashed, 0) or crowded,
                    f"{_spelled(value)} ({'crowded' if crowded else records.get(hashed, 0)})",
                )
            )
        found.sort(key=lambda entry: not entry[0])
        more = f", and {len(found) - _SHOWN_KEYS} more" if len(found) > _SHOWN_KEYS else ""
        if found:
            yield f"    {key.name:20} {printable(', '.join(entry[1] for entry in found[:_SHOWN_KEYS]))}{more}"


def _spelled(value: dict[str, Any]) -> str:
    words = ("word", "second", "third", "name", "initial")
    return " ".join(
        spelling(part) if name in words else f"{part:x}"[:6] if name == "sound" else str(part)
        for name, part in value.items()
    )


def candidate_lines(judged: pl.DataFrame) -> Iterator[str]:
    ranked = judged.sort(
        pl.col("outcome") != choose.WINNER, pl.col("outcome") == choose.REFUSED, -pl.col("fit"), "record"
    )
    for pair in ranked.iter_rows(named=True):
        rule = RULES[pair["rule"]]
        yield "    " + printable(f"{pair['record_ident']}: {describe_record(pair)}")
        yield f"      {_evidence(pair)}"
        yield f"      Rule {rule.name}, {rule.reason} ({rule.status}): {rule.sentence}"
        yield f"      Fit {pair['fit']}. {_OUTCOMES[pair['outcome']]}"


def describe_record(pair: dict[str, Any]) -> str:
    place = ":".join(str(pair[name]) for name in ("record_volume", "record_page") if pair[name] is not None)
    names = re.sub(r"^((?:[^,]*, ){3}).*", r"\1...", ", ".join(pair["record_surnames"] or []))
    return " | ".join(
        str(part)
        for part in (names, pair["record_year"], shown(pair["record_title"]), shown(pair["record_container"]), place)
        if part
    )


def _evidence(pair: dict[str, Any]) -> str:
    titles = {
        "title_same": "same",
        "generic_title_same": "same but generic",
        "title_shortened": "same but for a subtitle",
        "title_differs": "differs",
    }
    title = next((said for feature, said in titles.items() if pair[feature]), None)
    score = None if pair["title_score"] is None or not pair["has_title"] else f"{pair['title_score']}% alike"
    year = {None: "not given", 0: "same"}.get(pair["year_gap"], f"{pair['year_gap']} off")
    findings = {
        "title": title or score or "not found",
        "first author": "alike"
        if pair["first_author_alike"] and not pair["first_author_same"]
        else _VERDICTS[pair["first_author_same"]],
        "authors found": f"{pair['authors_found']} of {pair['record_author_count'] or 0}",
        "year": year,
        "journal": "same"
        if pair["journal_same"]
        else "alike"
        if pair["journal_alike"]
        else "not found"
        if pair["journal_same"] is False
        else "not given",
        "volume": _VERDICTS[pair["volume_same"]],
        "page": "1 on both sides" if pair["both_page_one"] else _VERDICTS[pair["page_same"]],
    }
    return "; ".join(f"{name}: {finding}" for name, finding in findings.items())
