"""Puts together all that is known of a chunk's references: their lists, their own words and their verdicts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from refcat.engine.chunks import Stack, by_chunk, stacks
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import sums_by_number
from refcat.engine.storage import Part, Product
from refcat.graph import cited
from refcat.graph.missing import with_named_dois
from refcat.graph.outcomes import outcomes
from refcat.graph.place import CITING_SIDE, with_refs
from refcat.matching.clean import CITED_KEYS, GIVEN, MENTIONS, OWNERS
from refcat.matching.verifying import DECISIONS
from refcat.normalize.schemes import SCHEMES
from refcat.schema import CITED_FIELDS, FLAG, KEY, TEXT, conform
from refcat.snapshot.columns import EDGE, UNMATCHED
from refcat.verify.decision import DECISION
from refcat.verify.thresholds import MAX_LEAD_YEARS
from refcat.web.links import WEB_LINKS

col = pl.col

# The Internet Archive's codes for the fields of a raw reference. A reference's `fields` has a bit for each.
_CODES = {
    **{"CN": "container", "CRN": "authors", "IS": "issue", "P": "pages", "PUB": "publisher", "T": "title"},
    **{"TID": "target_ident", "U": "unstructured", "URL": "url", "V": "volume", "Y": "year"},
    **{name.upper(): name for name in SCHEMES},
}
FIELD_CODES = dict(sorted(_CODES.items()))

# A row for each link of a reference, or one if it has none. Those of one reference stand together.
ROW = pl.Schema(
    {
        "opens_reference": FLAG,
        **CITING_SIDE,
        "digest": KEY,  # of its list, on the list's first reference
        **{name: UNMATCHED[name] for name in ("ref_index", "ref_key", "ref_locator", "cited", "cited_key")},
        "fields": pl.UInt32(),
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
    given: Stack
    cited_keys: Part
    owners: Part
    mentions: Part
    pages: Part
    papers: Part
    books: Part | None = None  # there are none without Open Library

    @property
    def chunk(self) -> str:
        return self.given.chunk


def matched_chunks(references: Product, papers: Product, books: Product, pages: Product) -> list[MatchedChunk]:
    cleaned = (references[table] for table in (CITED_KEYS, OWNERS, MENTIONS))
    decisions = filter(None, (papers[DECISIONS], books[DECISIONS]))
    given = stacks(references[GIVEN])
    return [MatchedChunk(given[parts[0].chunk], *parts) for parts in by_chunk(*cleaned, pages[WEB_LINKS], *decisions)]


class Verdicts(NamedTuple):
    """What was decided of a chunk's pieces and pages, and which references own the pieces."""

    owners: pl.DataFrame
    papers: pl.DataFrame
    books: pl.DataFrame
    pages: pl.DataFrame


def read_verdicts(chunk: MatchedChunk) -> Verdicts:
    books = chunk.books.read() if chunk.books else DECISION.to_frame()
    return Verdicts(chunk.owners.read(), chunk.papers.read(), books, chunk.pages.read())


def list_digests(chunk: MatchedChunk, placed: pl.DataFrame, verdicts: Verdicts, code: str) -> pl.Series:
    """For each of the chunk's PLACED_LISTS, a hash of all that its rows follow from."""
    owners, papers, books, pages = verdicts
    by_piece = sums_by_number(papers["piece"], papers.hash_rows(1), owners.height)
    by_piece += sums_by_number(books["piece"], books.hash_rows(2), owners.height)
    by_ref = sums_by_number(owners["ref"], pl.Series(by_piece).gather(owners["piece"]), chunk.given.rows)
    by_ref += sums_by_number(pages["ref"], pages.hash_rows(), chunk.given.rows)
    # A list is a run of references, so its sum is the difference of two running sums.
    before, first = np.append(np.uint64(0), by_ref.cumsum()), placed["first"].to_numpy()
    # The unit that wrote the owners wrote the mentions and cited keys too, so it stands for them.
    own = placed.hash_rows(int(fingerprint(code, chunk.given, chunk.owners)[:15], 16)).to_numpy()
    return pl.Series(own + before[first + placed["length"].to_numpy()] - before[first])


def read_rows(chunk: MatchedChunk, placed: pl.DataFrame, verdicts: Verdicts, are_shared: bool = False) -> pl.DataFrame:
    """ROW for some PLACED_LISTS, in their order. A link has `cited` only in a shared list, to find repeats by."""
    listed = with_refs(placed.select("first", "length").with_row_index("list"))
    owners = verdicts.owners.filter(col("ref").is_in(listed["ref"].implode()))
    found = with_named_dois(outcomes(*verdicts._replace(owners=owners)), owners, chunk.mentions.read())
    positions = listed.join(found.select("ref").with_row_index("verdict"), on="ref", how="left", maintain_order="left")
    found = pl.concat([found, found.clear(1)], rechunk=True)  # a last row of nulls, for those without a verdict
    given = chunk.given.read("index", "key", "locator", *CITED_FIELDS)
    present = (col(name).is_not_null().cast(pl.UInt32) * (1 << bit) for bit, name in enumerate(FIELD_CODES.values()))
    own = given.select(
        *chunk.cited_keys.read(),
        ref_index="index",
        ref_key="key",
        ref_locator="locator",
        fields=pl.sum_horizontal(present).cast(pl.UInt32),
    )
    sides = (
        positions.select(opens_reference=col("ref").ne_missing(col("ref").shift(1))),
        placed.select(*CITING_SIDE, "digest", "bucket").rechunk()[positions["list"]],
        own[positions["ref"]],
        found.drop("ref")[positions["verdict"].fill_null(found.height - 1)],
    )
    rows = pl.concat(sides, how="horizontal")

    worded = rows.select(col("step").is_null() | are_shared).to_series().arg_true()
    used = [name for name in CITED_FIELDS if given[name].count()] or CITED_FIELDS
    words = cited.as_json(
        conform(given.select(used)[positions["ref"].gather(worded)], given.select(CITED_FIELDS).schema)
    )
    return rows.with_columns(
        digest=pl.when(positions["ref"] == positions["first"]).then("digest"),
        cited=words.clear(rows.height).scatter(worded, words),
        match_reason=pl.coalesce("match_reason", _NO_CANDIDATE),
        match_conflict=pl.coalesce("match_conflict", pl.when(_CITED_TOO_EARLY).then(pl.lit("citedbefore"))),
    ).select(*ROW, "bucket")
