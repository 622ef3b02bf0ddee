"""Joins a chunk's references with their citing works and their outcomes, into the rows that merging starts from."""

from dataclasses import dataclass

import polars as pl

from refcat.engine.chunks import Chunk, as_chunks, by_chunk
from refcat.engine.storage import Part, Product
from refcat.graph import cited
from refcat.graph.missing import with_named_dois
from refcat.graph.outcomes import outcomes
from refcat.graph.place import CITING_SIDE
from refcat.graph.tables import FIELD_CODES
from refcat.matching.clean import GIVEN, MENTIONS, OWNERS, with_refs
from refcat.matching.verifying import decisions_of
from refcat.schema import CITED_FIELDS, FLAG, KEY, TEXT, conform
from refcat.snapshot.columns import EDGE, UNMATCHED
from refcat.verify.decision import DECISION
from refcat.verify.thresholds import MAX_LEAD_YEARS
from refcat.web.links import WEB_LINKS

col = pl.col

# A row for each link of a reference, or one if it has none. Those of one reference stand together.
ROW = pl.Schema(
    {
        "opens_reference": FLAG,
        **CITING_SIDE,
        "digest": KEY,  # of its list, on the list's first reference
        **{name: UNMATCHED[name] for name in ("ref_index", "ref_key", "ref_locator", "cited")},
        "fields": pl.UInt32(),
        "is_tied": FLAG,
        **dict.fromkeys(("step", "match_status", "match_reason", "match_conflict", "named_dois"), TEXT),
        **{name: dtype for name, dtype in EDGE.items() if name.startswith("target_")},
    }
)

_DESCRIBING = ("unstructured", "title", "container", "url")
_DESCRIBING_BITS = sum(1 << bit for bit, name in enumerate(FIELD_CODES.values()) if name in _DESCRIBING)
_IS_DESCRIBED = (col("fields") & _DESCRIBING_BITS) > 0
_NO_CANDIDATE = pl.when(_IS_DESCRIBED).then(pl.lit("nocandidate")).otherwise(pl.lit("toosparse"))
_CITED_TOO_EARLY = col("target_year") - col("source_year") > MAX_LEAD_YEARS


@dataclass(frozen=True)
class MatchedChunk:
    given: Chunk
    owners: Part
    mentions: Part
    pages: Part
    papers: Chunk
    books: Chunk | None = None  # there are none without Open Library

    @property
    def chunk(self) -> str:
        return self.given.chunk


def matched_chunks(references: Product, papers: Product, books: Product, pages: Product) -> list[MatchedChunk]:
    cleaned = (references[table] for table in (OWNERS, MENTIONS))
    decisions = filter(None, map(decisions_of, (papers, books)))
    given = as_chunks(references[GIVEN])
    return [MatchedChunk(given[parts[0].chunk], *parts) for parts in by_chunk(*cleaned, pages[WEB_LINKS], *decisions)]


def read_rows(chunk: MatchedChunk, placed: pl.DataFrame) -> pl.DataFrame:
    """ROW, `bucket` and `home` for some `Lists`. A link has `cited` only in a shared list, to find duplicates by."""
    listed = with_refs(placed.select("first", "length").with_row_index("list"))
    owners = chunk.owners.read().filter(col("ref").is_in(listed["ref"].implode()))
    books = chunk.books.read() if chunk.books else DECISION.to_frame()
    found = outcomes(owners, chunk.papers.read(), books, chunk.pages.read())
    found = with_named_dois(found, owners, chunk.mentions.read())
    positions = listed.join(found.select("ref").with_row_index("verdict"), on="ref", how="left", maintain_order="left")
    given = chunk.given.read("index", "key", "locator", *CITED_FIELDS)
    present = (col(name).is_not_null().cast(pl.UInt32) * (1 << bit) for bit, name in enumerate(FIELD_CODES.values()))
    own = given.select(
        ref_index="index",
        ref_key="key",
        ref_locator="locator",
        fields=pl.sum_horizontal(present).cast(pl.UInt32),
    )
    sides = (
        positions.select(opens_reference=col("ref").ne_missing(col("ref").shift(1))),
        placed.select(*CITING_SIDE, "digest", "bucket", "home").rechunk()[positions["list"]],
        own[positions["ref"]],
        found.drop("ref").rechunk().gather(positions["verdict"]),
    )
    rows = pl.concat(sides, how="horizontal")

    worded = rows.select(col("step").is_null() | col("home").is_not_null()).to_series().arg_true()
    used = [name for name in CITED_FIELDS if given[name].count()] or CITED_FIELDS
    words = cited.as_json(
        conform(given.select(used)[positions["ref"].gather(worded)], given.select(CITED_FIELDS).schema)
    )
    return rows.with_columns(
        digest=pl.when(positions["ref"] == positions["first"]).then("digest"),
        cited=words.clear(rows.height).scatter(worded, words),
        match_reason=pl.coalesce("match_reason", _NO_CANDIDATE),
        match_conflict=pl.coalesce("match_conflict", pl.when(_CITED_TOO_EARLY).then(pl.lit("citedbefore"))),
    ).select(*ROW, "bucket", "home")
