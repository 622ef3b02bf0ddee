"""`refcat explain`: takes one reference down the funnel again, and says what each step saw and decided."""

from collections.abc import Generator, Iterator
from typing import Any

import orjson
import polars as pl

from refcat.errors import RefcatError
from refcat.funnel.leftovers import book_queries, web_queries
from refcat.funnel.matcher import Matcher
from refcat.graph import cited
from refcat.query import lookups
from refcat.query.built import Built
from refcat.query.evidence import candidate_lines, key_lines, shown
from refcat.references.clean import clean
from refcat.schema import REFERENCE, WEB_LINK, conform
from refcat.terminal import printable
from refcat.verify.reasons import SENTENCES
from refcat.web.links import explain_links

MAX_PASTED_CHARACTERS = 100_000
MAX_EXPLAINED = 5

_TARGETS = ("target_release_ident", "target_openlibrary_work", "target_url")


def explain_string(built: Built, text: str, cited_in: int | None = None) -> Iterator[str]:
    if not text.strip() or len(text) > MAX_PASTED_CHARACTERS:
        raise RefcatError(f"a reference is a string of 1 to {MAX_PASTED_CHARACTERS:,} characters")
    pasted = pl.DataFrame({"unstructured": [text.encode(errors="replace").decode()], "source_year": [cited_in]})
    return _explain(built, conform(pasted, REFERENCE))


def explain_reference(built: Built, citing: str, wanted: str) -> Iterator[str]:
    """`wanted` is the reference's index, its key, or words from it."""
    subject = lookups.identify(built.snapshot, citing)
    listed = built.references_of(subject.sources)
    if listed.is_empty():
        raise RefcatError(f"no input lists references of {printable(subject.label)}")
    picked = _pick(listed, wanted).sort("index", "provenance")
    if picked.is_empty():
        raise RefcatError(
            f"none of the {listed.height:,} references of {printable(subject.label)} has {wanted!r} as its index or "
            "key, or in its text: `refcat refs-out --unmatched` lists them"
        )
    rows = list(lookups.refs_out(built.snapshot, citing, with_unmatched=True).rows)
    for reference in picked.head(MAX_EXPLAINED).iter_slices(1):
        targets = yield from _explain(built, reference.drop("source"))
        yield from _published(rows, reference, targets)
        yield ""
    if picked.height > MAX_EXPLAINED:
        yield f"{picked.height - MAX_EXPLAINED:,} more references match {wanted!r}."


def _pick(listed: pl.DataFrame, wanted: str) -> pl.DataFrame:
    fields = pl.col("unstructured", "title", "container", "doi", "pmid", "arxiv", "isbn", "url")
    text = pl.concat_str(fields, pl.col("authors").list.join(" "), separator=" ", ignore_nulls=True).str.to_lowercase()
    ways = [pl.col("index").cast(pl.String) == wanted, pl.col("key") == wanted]
    if not (wanted.isdigit() and len(wanted) < 4):
        ways.append(text.str.contains(wanted.lower(), literal=True))
    return next((found for way in ways if (found := listed.filter(way)).height), listed.clear())


def _explain(built: Built, reference: pl.DataFrame) -> Generator[str, None, set[str]]:
    """Returns what the reference was linked to."""
    papers, books = built.papers(), built.books()
    yield "Reference"
    yield from _fields(reference.drop("entry").row(0, named=True))
    owners, pieces, mentions = clean(reference)
    linked: set[str] = set()
    # The reference's own piece is empty when all of it was cut into others.
    numbers = sorted({*pieces["piece"], *mentions["piece"]}) or [0]
    for position, number in enumerate(numbers, 1):
        piece, named = (frame.filter(pl.col("piece") == number) for frame in (pieces, mentions))
        yield "\nCleaned" + (f", part {position} of {len(numbers)}" if len(numbers) > 1 else "")
        yield from _cleaned(piece, named)
        decisions = yield from _match("Papers", papers, piece, named)
        linked.update(decisions["ident"].drop_nulls())
        queries = book_queries(piece, named, decisions)
        if books and any(frame.height for frame in queries):
            linked.update((yield from _match("Books", books, *queries))["ident"].drop_nulls())
    return linked or (yield from _web(built, web_queries(reference.lazy(), owners.clear())))


def _fields(fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if value not in (None, False, []):
            yield f"  {name:14} {printable('; '.join(filter(None, value)) if isinstance(value, list) else value)}"


def _cleaned(piece: pl.DataFrame, mentions: pl.DataFrame) -> Iterator[str]:
    for fields in piece.drop("piece").iter_rows(named=True):
        yield from _fields({name: shown(value) if isinstance(value, str) else value for name, value in fields.items()})
    for (scheme, _), readings in mentions.sort("scheme", "position", "reading").group_by(
        "scheme", "position", maintain_order=True
    ):
        yield from _fields({str(scheme): " or ".join(readings["value"])})


def _match(
    heading: str, matcher: Matcher, piece: pl.DataFrame, mentions: pl.DataFrame
) -> Generator[str, None, pl.DataFrame]:
    matching = matcher.match(piece, mentions)
    yield f"\n{heading}"
    if mentions.height:
        yield "  By identifier" + ("" if matching.identified.height else ": the catalog has none of them")
        yield from candidate_lines(matching.identified)
    if matching.searched.height:
        yield from key_lines(matching, matcher.keys)
        yield f"  Candidates: {matching.described.height}"
        yield from candidate_lines(matching.described)
    for decision in matching.decisions.iter_rows(named=True):
        link = f"linked to {decision['ident']}, {decision['status']}" if decision["ident"] else "no link"
        yield "  " + printable(f"Result: {link} ({decision['reason']})")
        if not decision["ident"]:
            yield f"    {SENTENCES[decision['reason']]}"
        if decision["conflict"]:
            yield f"    Conflict: {printable(decision['conflict'])}"
    if matching.decisions.is_empty():
        yield f"  Result: no link. {SENTENCES['nocandidate' if piece.height else 'toosparse']}"
    return matching.decisions


def _web(built: Built, queries: pl.DataFrame) -> Generator[str, None, set[str]]:
    if queries.is_empty():
        return set()
    readings, links = explain_links(
        queries, built.stage("IndexCaptures")["captures"] + built.stage("ReadWaybackAnswers")["captures"]
    )
    yield "\nWeb pages"
    for reading in readings.iter_rows(named=True):
        yield "  " + printable(
            f"{'Taken' if reading['chosen'] else 'Also read as'}: {reading['url']} ({reading['surt']})"
        )
    for _, url, _, capture, status in links.select(WEB_LINK.names()).iter_rows():
        yield "  " + printable(f"Result: linked to {url}, {status} {capture or ''}")
    if links.is_empty():
        yield "  Result: no link. It has no URL but those of identifiers."
    return set(links["target_url"])


def _published(rows: list[dict[str, Any]], reference: pl.DataFrame, targets: set[str]) -> Iterator[str]:
    """Merging and overrides come after matching, so the snapshot has the last word."""
    given, words = reference.row(0, named=True), orjson.loads(cited.as_json(reference).item())

    def is_its_row(row: dict[str, Any]) -> bool:
        if (row.get("ref_index"), row["match_provenance"]) != (given["index"], given["provenance"]):
            return False
        return (
            given["index"] is not None
            or words.items() <= row.items()
            or any(row.get(name) in targets for name in _TARGETS)
        )

    yield "\nIn the snapshot"
    mine = list(filter(is_its_row, rows))
    for row in mine:
        linked = " and ".join(row[name] for name in _TARGETS if name in row) or "no link"
        yield "  " + printable(f"{row['_id']}: {linked}, {row['match_status']} ({row['match_reason']})")
    if not mine:
        yield "  No row of its own: it repeats another reference of this work, or cites the work itself."
