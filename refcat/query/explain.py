"""`refcat explain`: matches one reference again, and records the input and the decision of each step."""

from typing import Any

import orjson
import polars as pl

from refcat.errors import RefcatError
from refcat.graph import cited
from refcat.matching.clean import clean
from refcat.matching.leftovers import book_queries, web_queries
from refcat.matching.matcher import Matcher
from refcat.normalize.mentions import MENTION
from refcat.normalize.schemes import SCHEMES
from refcat.query import evidence, lookups
from refcat.query.built import Built
from refcat.query.catalog import Catalog
from refcat.query.lists.entry import MAX_CHARACTERS
from refcat.query.reader import SnapshotReader
from refcat.query.subjects import identify
from refcat.query.terminal import printable
from refcat.schema import REFERENCE, conform
from refcat.snapshot.columns import SHOWN_TARGETS
from refcat.verify.reasons import SENTENCES
from refcat.web.links import explain_links

MAX_EXPLAINED = 5

Explained = dict[str, Any]


def explain_string(catalog: Catalog, text: str, cited_in: int | None = None) -> Explained:
    if not text.strip() or len(text) > MAX_CHARACTERS:
        raise RefcatError(f"a reference is a string of 1 to {MAX_CHARACTERS:,} characters")
    pasted = pl.DataFrame({"unstructured": [text.encode(errors="replace").decode()], "source_year": [cited_in]})
    return {"kind": "reference", **_explain(catalog, conform(pasted, REFERENCE))}


def explain_reference(reader: SnapshotReader, built: Built, citing: str, wanted: str, catalog: Catalog) -> Explained:
    """`wanted` is the reference's index, its key, or words from it."""
    subject = identify(reader, citing)
    rows = list(map(_without_blanks, lookups.reference_list(reader, subject, with_unmatched=True).rows))
    listed = built.references_of(list(lookups.citing_sides(reader, subject)))
    listed = _from_rows(rows) if listed is None else listed.drop("source").with_columns(link=None)
    if listed.is_empty():
        raise RefcatError(f"no input lists references of {printable(subject.label)}")
    picked = _pick(listed, wanted).sort("index", "provenance")
    if picked.is_empty():
        raise RefcatError(
            f"none of the {listed.height:,} references of {printable(subject.label)} has {wanted!r} as its index or "
            "key, or in its text: `refcat refs-out --unmatched` lists them"
        )
    references = []
    for reference in picked.head(MAX_EXPLAINED).iter_slices(1):
        if link := reference["link"].item():
            given = _without_blanks(reference.select("provenance", "index", "key").row(0, named=True))
            explained: Explained = {"given": given, "pieces": [], "web": None, "links": [link]}
        else:
            explained = _explain(catalog, reference.drop("link"))
        references.append(explained | {"published": _published(rows, reference, explained["links"])})
    return {"kind": "references", "references": references, "more": picked.height - len(references)}


def _from_rows(rows: list[dict[str, Any]]) -> pl.DataFrame:
    """REFERENCE, for a snapshot without work/. It keeps no text of a linked one, which has its `link`'s title."""
    fields = {"provenance": "match_provenance", "index": "ref_index", "key": "ref_key", "source_year": "source_year"}
    links = [next((row[name] for name in SHOWN_TARGETS if name in row), None) for row in rows]
    words = [
        {"target_csl": {"title": row.get("title"), "DOI": row.get("doi"), "URL": row.get("target_url")}}
        if link
        else row
        for row, link in zip(rows, links, strict=True)
    ]
    references = cited.as_references(pl.Series([orjson.dumps(row).decode() for row in words], dtype=pl.String))
    return references.with_columns(
        *(pl.Series(name, [row.get(shown) for row in rows], REFERENCE[name]) for name, shown in fields.items()),
        link=pl.Series(links, dtype=pl.String),
    )


def _without_blanks(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value is not False and value != []}


def _pick(listed: pl.DataFrame, wanted: str) -> pl.DataFrame:
    """Select by index, else by key, else by text. A number below 1000 is not searched as text: pages would match."""
    fields = pl.col("unstructured", "title", "container", *SCHEMES, "url")
    text = pl.concat_str(fields, pl.col("authors").list.join(" "), separator=" ", ignore_nulls=True).str.to_lowercase()
    ways = [pl.col("index").cast(pl.String) == wanted, pl.col("key") == wanted]
    if not (wanted.isdigit() and len(wanted) < 4):
        ways.append(text.str.contains(wanted.lower(), literal=True))
    return next((found for way in ways if (found := listed.filter(way)).height), listed.clear())


def _explain(catalog: Catalog, reference: pl.DataFrame) -> Explained:
    _, pieces, mentions, _ = clean(reference)
    # A reference that was split into several pieces may have no text left in the first.
    numbers = sorted({*pieces["piece"], *mentions["piece"]}) or [0]
    explained = [_piece(catalog, pieces.filter(piece=number), mentions.filter(piece=number)) for number in numbers]
    results = [result for piece in explained for step in ("papers", "books") for result in _results(piece[step])]
    links = [result["ident"] for result in results if result["ident"]]
    web = None if links else _web(catalog, reference)
    return {
        "given": _without_blanks(reference.drop("entry").row(0, named=True)),
        "pieces": explained,
        "web": web,
        "links": list(dict.fromkeys([link["target_url"] for link in web["links"]] if web else links)),
    }


def _results(step: Explained | None) -> list[Explained]:
    return step["results"] if step else []


def _piece(catalog: Catalog, piece: pl.DataFrame, mentions: pl.DataFrame) -> Explained:
    fields = piece.drop("piece").row(0, named=True) if piece.height else {}
    scheme, position, reading = MENTION.names()[1:4]
    named = mentions.sort(scheme, position, reading).group_by(scheme, position, maintain_order=True).agg("value")
    papers, decisions = _step(catalog.papers, piece, mentions)
    queries = book_queries(piece, mentions, decisions)
    return {
        "cleaned": {
            name: evidence.with_punctuation(value) if isinstance(value, str) else value
            for name, value in _without_blanks(fields).items()
        },
        "identifiers": named.select(scheme, readings="value").to_dicts(),
        "papers": papers,
        "books": _step(catalog.books, *queries)[0] if catalog.books and any(map(len, queries)) else None,
    }


def _step(matcher: Matcher, piece: pl.DataFrame, mentions: pl.DataFrame) -> tuple[Explained, pl.DataFrame]:
    matching = matcher.match(piece, mentions)
    results = matching.decisions.select("ident", "work", "status", "reason", "conflict").to_dicts() or [
        dict.fromkeys(("ident", "work", "status", "conflict"))
        | {"reason": "nocandidate" if len(piece) else "toosparse"}
    ]
    explained = {
        "by_identifier": evidence.candidates(matching.identified) if mentions.height else None,
        "keys": evidence.keys(matching, matcher.keys),
        "candidates": evidence.candidates(matching.described) if matching.searched.height else None,
        "results": [result | {"sentence": SENTENCES[result["reason"]]} for result in results],
    }
    return explained, matching.decisions


def _web(catalog: Catalog, reference: pl.DataFrame) -> Explained | None:
    queries = web_queries(reference.lazy())
    if queries.is_empty():
        return None
    readings, links = explain_links(queries, catalog.captures)
    return {"readings": readings.drop("ref").to_dicts(), "links": links.drop("ref").to_dicts()}


def _published(rows: list[dict[str, Any]], reference: pl.DataFrame, links: list[str]) -> list[dict[str, Any]]:
    """The reference's rows in the snapshot. They can differ from `links`, as merging and overrides come later."""
    given, words = reference.row(0, named=True), orjson.loads(cited.as_json(reference).item())

    def belongs_to_reference(row: dict[str, Any]) -> bool:
        if (row.get("ref_index"), row["match_provenance"]) != (given["index"], given["provenance"]):
            return False
        has_its_link = any(row.get(name) in links for name in SHOWN_TARGETS)
        return given["index"] is not None or words.items() <= row.items() or has_its_link

    return list(filter(belongs_to_reference, rows))
