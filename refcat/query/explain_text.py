"""Formats the result of `refcat explain` as text."""

from collections.abc import Iterator
from typing import Any

from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.query import releases
from refcat.query.lookups_table import RETRACTED
from refcat.query.terminal import printable
from refcat.snapshot.columns import SHOWN_TARGETS
from refcat.verify import choose
from refcat.verify.reasons import SENTENCES

Explained = dict[str, Any]

_SHOWN_KEYS = 6
_OUTCOMES = {
    choose.WINNER: "It wins: no other work that the rules accept fits as well.",
    choose.VERSION: "It belongs to the winning work, but another release of that work fits better.",
    choose.WORSE: "It loses: another candidate fits better.",
    choose.TIED: "A tie: different works fit equally well, so none is linked.",
    choose.REFUSED: "It is refused.",
}


def explanation_lines(explained: Explained) -> Iterator[str]:
    """Control characters become spaces, so that the data can't send commands to a terminal."""
    lines = {"work": _work, "pair": _pair, "reference": _reference, "references": _references}[explained["kind"]](
        explained
    )
    return ("".join(letter if letter.isprintable() else " " for letter in line).rstrip() for line in lines)


def _work(work: Explained) -> Iterator[str]:
    count = len(work["releases"])
    yield RETRACTED * work["retracted"] + work["label"]
    yield f"Work {work['work']}: {count:,} release{'s' * (count > 1)}, cited by {work['cited_by']:,}"
    yield from _releases(work["releases"], work["work"])


def _pair(pair: Explained) -> Iterator[str]:
    yield f"{'One work' if pair['same_work'] else 'Two works'}. Rule {pair['rule']}: {pair['sentence']}"
    conditions = {"shared": "If their records shared an identifier", "declared": "If a source declared them versions"}
    for name, verdict in pair["if"].items():
        outcome = "one" if verdict["accepts"] else "two"
        yield f"{conditions[name]}: {outcome}. Rule {verdict['rule']}: {verdict['sentence']}"
    yield from _releases(pair["releases"], pair["releases"][0]["work"])


def _releases(shown: list[Explained], work: str) -> Iterator[str]:
    for release in shown:
        marks = [mark for mark in ("preferred", "retracted") if release[mark]]
        if release["work"] != work:
            marks.append(f"of another work, {release['work']}")
        yield ""
        yield f"Release {release['ident']}" + f" ({', '.join(marks)})" * bool(marks)
        yield from _fields(
            {"title": release["title"], "authors": release["authors"] or release["first_author"]}
            | {"year": release["year"], "in": releases.citation(release)}
            | {name: release[name] for name in ("type", "stage", *RECORD_SCHEMES, "isbns", "aliases")}
        )
        for record in release["records"]:
            yield from _fields({"record": f"{record['ident']} from {record['source']}"})
        for join in release["joined"]:
            yield from _fields({"joined": f"{join['reason']}: {join['sentence']} Rule {join['rule']}."})


def _references(explained: Explained) -> Iterator[str]:
    for reference in explained["references"]:
        yield from _reference(reference)
        yield from ("", "In the snapshot")
        for row in reference["published"]:
            linked = " and ".join(row[name] for name in SHOWN_TARGETS if name in row) or "no link"
            yield f"  {row['_id']}: {linked}, {row['match_status']} ({row['match_reason']})"
            if not reference["pieces"]:
                yield f"    {SENTENCES.get(row['match_reason'], '')}"
        if not reference["published"]:
            yield "  No row of its own: it repeats another reference of this work, or cites the work itself."
        yield ""
    if explained["more"]:
        yield f"{explained['more']:,} more references contain these words."


def _reference(reference: Explained) -> Iterator[str]:
    yield "Reference"
    yield from _fields(reference["given"])
    pieces = reference["pieces"]
    if not pieces:
        yield "  A snapshot keeps no text of a linked reference, and the build's own files are not at hand."
    for number, piece in enumerate(pieces, 1):
        yield from ("", "Cleaned" + f", piece {number} of {len(pieces)}" * (len(pieces) > 1))
        yield from _fields(piece["cleaned"])
        for identifier in piece["identifiers"]:
            yield from _fields({identifier["scheme"]: " or ".join(identifier["readings"])})
        for name in ("papers", "books"):
            if piece[name]:
                yield from ("", name.capitalize(), *_step(piece[name]))
    if web := reference["web"]:
        yield from ("", "Web pages")
        for reading in web["readings"]:
            yield f"  {'Taken' if reading['chosen'] else 'Also read as'}: {reading['url']} ({reading['surt']})"
        for link in web["links"]:
            capture = link["target_wayback_url"] or ""
            yield f"  Result: linked to {link['target_url']}, {link['target_archive_status']} {capture}"
        if not web["links"]:
            yield "  Result: no link. Its URLs are those of identifiers, or may have been cut off at a space."


def _fields(fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if value not in (None, "", []):
            shown = "; ".join(str(item) for item in value if item) if isinstance(value, list) else value
            yield f"  {name:14} {printable(shown)}"


def _step(step: Explained) -> Iterator[str]:
    if step["by_identifier"] is not None:
        yield "  By identifier" + ("" if step["by_identifier"] else ": the catalog has none of them")
        yield from _candidates(step["by_identifier"])
    if step["candidates"] is not None:
        yield "  Keys, with the number of records that have them"
        for name, values in step["keys"].items():
            listed = (f"{key['value']} ({'crowded' if key['crowded'] else key['records']})" for key in values)
            more = f", and {len(values) - _SHOWN_KEYS} more" * (len(values) > _SHOWN_KEYS)
            yield f"    {name:20} {', '.join(list(listed)[:_SHOWN_KEYS])}{more}"
        yield f"  Candidates: {len(step['candidates'])}"
        yield from _candidates(step["candidates"])
    for result in step["results"]:
        if result["ident"]:
            yield f"  Result: linked to {result['ident']}, {result['status']} ({result['reason']})"
        else:
            yield from (f"  Result: no link ({result['reason']})", f"    {result['sentence']}")
        if result["conflict"]:
            yield f"    Conflict: {result['conflict']}"


def _candidates(candidates: list[Explained]) -> Iterator[str]:
    for candidate in candidates:
        yield f"    {candidate['ident']}: {candidate['record']}"
        yield "      " + "; ".join(f"{field}: {finding}" for field, finding in candidate["evidence"].items())
        yield f"      Rule {candidate['rule']}, {candidate['reason']} ({candidate['status']}): {candidate['sentence']}"
        yield f"      Fit {candidate['fit']}. {_OUTCOMES[candidate['outcome']]}"
