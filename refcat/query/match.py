"""`refcat match`: links the entries of a list with the same functions that a build runs."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from refcat.graph.outcomes import outcomes
from refcat.matching.clean import clean
from refcat.matching.leftovers import book_queries, unlinked, web_queries
from refcat.normalize.pieces import MAX_PIECES
from refcat.normalize.schemes import SCHEMES
from refcat.query import releases
from refcat.query.catalog import Catalog
from refcat.query.lists.entry import Entry, from_string, unreadable
from refcat.query.lookups import CITED
from refcat.query.run_together import parts_of_strings
from refcat.query.verdicts import (
    CONFIRMED,
    DIFFERS,
    NOT_COVERED,
    NOT_FOUND,
    UNREADABLE,
    WORST_FIRST,
    explain_differences,
    findings,
)
from refcat.schema import CITED_FIELDS, NUMBER, REFERENCE, TEXT, TEXTS, conform
from refcat.snapshot.columns import EDGE, WEB_LINK, WORK
from refcat.verify.reasons import SENTENCES
from refcat.web.links import explain_links

col = pl.col

# Each batch reads the catalog's index and records once, and memory holds one batch.
BATCH_ENTRIES = 25_000
BATCH_CHARACTERS = 10_000_000

_TARGETS = ("target_release_ident", "target_work_ident", "target_openlibrary_work", "target_url", "target_wayback_url")
_OUTCOME = pl.Schema(
    {"ref": pl.UInt32(), **{name: EDGE[name] for name in ("match_status", "match_reason", "match_conflict", *_TARGETS)}}
)
MATCH = pl.Schema(
    {
        **{"entry": pl.Int64(), "key": TEXT, "input": TEXT, "match_status": TEXT, "match_reason": TEXT},
        **{name: WORK[name] for name in releases.DETAILS},
        **dict.fromkeys((*_TARGETS, "match_conflict", "warning", "note"), TEXT),
        **{"verdict": TEXT, "differences": TEXTS, "nearest_ident": TEXT},
    }
)

_TARGET = pl.coalesce("target_work_ident", "target_openlibrary_work", "target_url")
_CONFLICT = re.compile(r"(\w+):(\S+) (\w+)")  # as in `doi:10.5555/a contradicted`
_RETRACTED = "It cites a retracted work."
_SAYS_SOMETHING = pl.any_horizontal(col("unstructured", "title", "container", "url").is_not_null())


def batches(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch, size = [], 0
    for entry in entries:
        batch.append(entry)
        size += len(entry.input)
        if len(batch) == BATCH_ENTRIES or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def match_batch(catalog: Catalog, entries: Sequence[Entry], first: int, cited_in: int | None) -> pl.DataFrame:
    """MATCH: a row for each link of an entry, or one that says why it has none. They are numbered from `first`."""
    rows = _match_with_parts(catalog, entries, cited_in).sort("entry", maintain_order=True)
    # An entry is not confirmed while one of its parts has no link. It takes the worst verdict of those parts.
    is_left_over = CITED.is_null() & CITED.is_not_null().any().over("entry")
    left_over = rows.filter(is_left_over).sort(col("verdict").cast(pl.Enum(WORST_FIRST)), maintain_order=True)
    remark = pl.format("It also cites “{}”, which has no link. {}", "part", col("note").fill_null(""))
    worst = left_over.group_by("entry").agg(col("verdict", "differences").first(), note=remark.str.join(" "))
    rows = rows.filter(~is_left_over).join(worst, on="entry", how="left", suffix="_left", maintain_order="left")
    is_confirmed = col("verdict") == CONFIRMED
    return rows.with_columns(
        *(
            pl.coalesce(pl.when(is_confirmed).then(f"{name}_left"), name).alias(name)
            for name in ("verdict", "differences")
        ),
        note=pl.coalesce(pl.when(is_confirmed).then("note_left"), col("note") + " " + col("note_left"), "note"),
        entry=col("entry") + first,
    ).select(MATCH.names())


def _match_with_parts(catalog: Catalog, entries: Sequence[Entry], cited_in: int | None, depth: int = 0) -> pl.DataFrame:
    """If a linked string cites several works, each is matched again by itself, and has a row with its `part`."""
    references = references_of(entries).with_columns(source_year=pl.lit(cited_in, NUMBER))
    rows = _match_whole(catalog, entries, references).with_columns(part="input")
    links = rows.filter(CITED.is_not_null()).with_columns(ref=col("entry").cast(pl.UInt32))
    if (parts := parts_of_strings(references, links)).is_empty():
        return rows
    read = from_string if depth < MAX_PIECES else lambda part: unreadable(part, "it runs too many references together")
    found = _match_with_parts(catalog, list(map(read, parts["part"])), cited_in, depth + 1)
    owners = parts["ref"].gather(found["entry"])
    found = found.with_columns(rows.unique("entry").sort("entry").select("entry", "key", "input")[owners])
    # A part is compared without the text of the others, but only the whole entry has its fields.
    has_fields = col("entry").is_in([ref for ref in owners if len(entries[ref].fields) > 1])
    both = pl.concat([rows.filter(has_fields), found, rows.filter(~has_fields)])
    return both.filter(_TARGET.is_null() | pl.struct("entry", _TARGET).is_first_distinct())


def _match_whole(catalog: Catalog, entries: Sequence[Entry], references: pl.DataFrame) -> pl.DataFrame:
    listed = references.select(
        *(pl.Series(name, [getattr(entry, name) for entry in entries], TEXT) for name in ("key", "input", "fault")),
        no_candidate=pl.when(_SAYS_SOMETHING).then(pl.lit("nocandidate")).otherwise(pl.lit("toosparse")),
    ).with_row_index("ref")
    found, named, checked = _outcomes(catalog, references)
    rows = listed.join(found, on="ref", how="left", maintain_order="left_right")
    rows = _with_verdicts(rows, checked)
    details = catalog.describe(pl.concat([rows["ident"], named["ident"]]))
    rows = rows.join(details, on="ident", how="left", maintain_order="left")
    # Up to here, only a link has a `match_status`.
    rows = rows.with_columns(
        entry=col("ref").cast(pl.Int64),
        match_status=col("match_status").fill_null("unmatched"),
        match_reason=pl.coalesce(pl.when(col("fault") != "").then(pl.lit(UNREADABLE)), "match_reason", "no_candidate"),
        retracted=pl.when(pl.coalesce("match_status", "ident").is_not_null()).then(col("retracted").fill_null(False)),
    )
    warnings = _warnings(named.join(details, on="ident"), rows["match_conflict"].drop_nulls().unique().to_list())
    warning = pl.concat_str(
        col("match_conflict").replace_strict(warnings, default=None, return_dtype=TEXT),
        pl.when("retracted").then(pl.lit(_RETRACTED)),
        separator=" ",
        ignore_nulls=True,
    )
    return rows.with_columns(warning=warning.replace("", None), note=_notes(rows, entries)).select(MATCH.names())


def _with_verdicts(rows: pl.DataFrame, checked: pl.DataFrame) -> pl.DataFrame:
    """Also the `ident` of the record to show. A near miss without differences is too vague to tell."""
    checked = checked.with_columns(link=pl.when("is_link").then("ident")).unique(["ref", "link"], keep="first")
    rows = rows.with_columns(link=CITED).join(
        checked, on=["ref", "link"], how="left", nulls_equal=True, maintain_order="left"
    )
    differs = (col("differences").list.len() > 0).fill_null(False)
    verdicts = {
        UNREADABLE: col("fault") != "",
        DIFFERS: differs,
        CONFIRMED: CITED.is_not_null(),
        NOT_FOUND: col("covered"),
        NOT_COVERED: pl.lit(True),
    }
    nearest = pl.when(differs, CITED.is_null()).then("ident")
    return rows.with_columns(
        col("differences").fill_null([]),
        verdict=pl.coalesce(pl.when(holds).then(pl.lit(verdict)) for verdict, holds in verdicts.items()),
        nearest_ident=nearest,
        ident=pl.coalesce(CITED, nearest),
    )


def _notes(rows: pl.DataFrame, entries: Sequence[Entry]) -> pl.Series:
    reason = col("match_reason").replace_strict(SENTENCES, default=None, return_dtype=TEXT)
    lacks_record = (col("verdict") == NOT_COVERED) & col("match_reason").is_in(["nocandidate", "identifiernotfound"])
    unknown = pl.when(lacks_record).then(
        reason + " It may be of a kind, or in a journal, that the catalog does not cover."
    )
    notes = rows.select(pl.coalesce("fault", "coverage", unknown, reason)).to_series()
    differing = (rows["verdict"] == DIFFERS).arg_true()
    explained = (row | {"fields": entries[row["ref"]].fields} for row in rows[differing].iter_rows(named=True))
    return notes.scatter(differing, pl.Series(map(explain_differences, explained), dtype=TEXT))


def references_of(entries: Sequence[Entry]) -> pl.DataFrame:
    used = {name for entry in entries for name in entry.fields} | {"unstructured"}
    given = {name: [entry.fields.get(name) for entry in entries] for name in CITED_FIELDS if name in used}
    return conform(pl.DataFrame(given, {name: REFERENCE[name] for name in given}), REFERENCE)


def _outcomes(catalog: Catalog, references: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The links, the `ident` that each identifier has `named`, and the findings that verdicts are made from."""
    # A build compares no fields for an identifier with only a year. An empty volume has the year compared here.
    has_year = col("year").is_not_null()
    owners, pieces, mentions, _ = clean(
        references.with_columns(col("volume").fill_null(pl.when(has_year).then(pl.lit(""))))
    )
    steps = [catalog.papers.match(pieces, mentions)]
    papers = steps[0].decisions
    steps += [catalog.books.match(*book_queries(pieces, mentions, papers))] if catalog.books else []
    books = steps[1].decisions if catalog.books else papers.clear()
    named = pl.concat(
        step.identified.select(named=pl.format("{}:{}", "scheme", "value"), ident="record_ident") for step in steps
    )
    queries = unlinked(web_queries(references.lazy()), owners, pl.concat([papers, books]))
    pages = explain_links(queries, catalog.captures)[1] if queries.height else WEB_LINK.to_frame()
    found = conform(outcomes(owners, papers, books, pages), _OUTCOME)
    # As in a build, a string that names one work twice is one link.
    found = found.sort("ref", "match_status", *_TARGETS).filter(pl.struct("ref", _TARGET).is_first_distinct())
    return found, named, findings(catalog.papers.catalog, steps, owners, pieces, mentions)


def _warnings(named: pl.DataFrame, conflicts: list[str]) -> dict[str, str]:
    """Each `match_conflict` in words, with the work that its identifier does belong to."""
    faults = {
        conflict: [found for found in _CONFLICT.findall(conflict) if found[0] in SCHEMES] for conflict in conflicts
    }
    idents = [f"{scheme}:{value}" for found in faults.values() for scheme, value, _ in found]
    disputed = named.filter(col("named").is_in(idents)).sort("ident")
    owners = {row["named"]: releases.label(row) for row in disputed.iter_rows(named=True)}

    def sentence(scheme: str, value: str, reason: str) -> str:
        subject = f"Its {SCHEMES[scheme].label} {value}"
        if reason == "identifiernotfound":
            return f"{subject} is not in the catalog."
        owner = owners.get(f"{scheme}:{value}", "")
        if reason in ("contradicted", "identifierconflict"):
            return f"{subject} belongs to another work{': ' * bool(owner)}{owner}."
        return f"{subject} was not followed. {SENTENCES.get(reason, '')}".strip()

    return {conflict: " ".join(sentence(*fault) for fault in found) for conflict, found in faults.items() if found}
