"""Finds the few records that a reference may cite, among all."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from refcat.candidates.clues import ReferenceClues, cross, position
from refcat.candidates.index import FILTER, INDEX, NARROWINGS, KeyFilter, narrowed
from refcat.candidates.keys import choose_keys
from refcat.engine.chunks import by_chunk
from refcat.engine.lookup import REQUEST, Lookup, look_up_chunks, write_request
from refcat.engine.runner import Runner
from refcat.references.clean import MENTIONS, PIECES, is_among
from refcat.schema import FLAG, KEY, NUMBER
from refcat.storage import Output, Part, Product, Table
from refcat.verify.identified import IDENTIFIED

# What identifiers decided. CheckIdentifiers writes it, and the pieces that it has not `settled` are searched for.
BY_IDENTIFIER = Table("identified", IDENTIFIED)
PAIRS = Table("pairs", pl.Schema({"piece": pl.UInt32(), "record": KEY}))
RECORD_REQUEST = Table("record-request", REQUEST)
_OWNER = {"piece": pl.UInt32(), "cited_year": NUMBER, "needs_more": FLAG}
_SEARCHED = Table("searched", pl.Schema({**_OWNER, "content": KEY}))
# The frames of Terms.
_TERMS = (
    _SEARCHED,
    Table("keys", pl.Schema({"row": pl.UInt32(), "key": KEY})),
    Table("names", pl.Schema({"row": pl.UInt32(), "name": KEY})),
    Table("years", pl.Schema({"row": pl.UInt32(), "year": NUMBER})),
)
_KNOWN_KEYS = Table("known-keys", pl.Schema({**_OWNER, "key": KEY}))
_KEY_REQUEST = Table("key-request", REQUEST)

# Strings have a hundred keys each, so they are keyed and filtered in slices.
_SLICE_ROWS = 100_000
_SLICE_KEYS = 1_000_000
_CONTENT = pl.struct(PIECES.schema.names()).hash().alias("content")
_LONE_KEY_YEARS = 1
# One loose key is too little for a reference with authors, volume and page, which shares several with its target.
# The same goes for one with authors and no title, whose words are a journal's or a book's name.
_HAS_PLACE = pl.col("volume").is_not_null() & pl.col("page").is_not_null()
_NEEDS_MORE_THAN_A_LOOSE_KEY = (
    pl.col("raw").is_null() & pl.col("authors").is_not_null() & (_HAS_PLACE | pl.col("title").is_null())
)


class Terms(NamedTuple):
    """All that some pieces could be searched by, whatever the catalog. A `row` is a position in `pieces`."""

    pieces: pl.DataFrame
    keys: pl.DataFrame
    names: pl.DataFrame  # these two narrow a crowded key
    years: pl.DataFrame


def search_terms(pieces: pl.DataFrame, key_names: Sequence[str]) -> Terms:
    slices = []
    for first in range(0, max(pieces.height, 1), _SLICE_ROWS):
        some = pieces.slice(first, _SLICE_ROWS)
        clues = ReferenceClues(some)
        keys = pl.concat(key.hashed(key.of_references(clues)) for key in choose_keys(key_names))
        by_row = (rows.with_columns(pl.col("row").cast(pl.UInt32) + first) for rows in (keys, clues.names, clues.years))
        searched = some.select("piece", _CONTENT, cited_year=clues.only_year, needs_more=_NEEDS_MORE_THAN_A_LOOSE_KEY)
        slices.append((searched, *by_row))
    return Terms(*map(pl.concat, zip(*slices, strict=True)))


def known_keys(terms: Terms, known: KeyFilter) -> pl.DataFrame:
    """Each `key` that the catalog may have, with its `piece`, and what `best_candidates` needs to know of that."""
    slices = list(terms.keys.iter_slices(_SLICE_KEYS)) or [terms.keys]
    found = pl.concat(keys.filter(known.may_have(keys["key"])) for keys in slices)
    crowded = found.filter(known.may_be_crowded(found["key"]))
    by_year = cross(terms.years, crowded)
    variants = {
        ("year",): by_year,
        ("name",): cross(terms.names, crowded),
        ("year", "name"): cross(terms.names, by_year),
    }
    found = pl.concat([found, *(variants[by].select("row", narrowed(by)) for by in NARROWINGS)])
    return terms.pieces.drop("content")[found["row"]].with_columns(found["key"])


def reference_keys(pieces: pl.DataFrame, names: Sequence[str], known: KeyFilter) -> pl.DataFrame:
    return known_keys(search_terms(pieces, names), known)


def best_candidates(keys: pl.DataFrame, entries: pl.DataFrame, limit: int) -> pl.DataFrame:
    """`piece` and `record`. Records that share more keys, and rarer ones, come first."""
    entries = entries.with_columns(weight=60 + 120 // pl.col("crowd").cast(pl.Int32))
    # Most pairs share just one loose key and are years apart. That is chance, so they are dropped.
    near = ((pl.col("year") - pl.col("cited_year")).abs() <= _LONE_KEY_YEARS).fill_null(True)
    suffices = pl.col("year").is_null() | near & ~pl.col("needs_more")
    hits = (
        keys.lazy()
        .join(entries.lazy(), on="key")
        .with_columns(pair=pl.col("record") + pl.col("piece").hash(), suffices=suffices)
    )
    scored = hits.group_by("pair").agg(
        pl.col("piece", "record").first(), pl.col("weight").sum(), pl.col("suffices").max(), hits=pl.len()
    )
    plausible = scored.filter(pl.col("suffices") | (pl.col("hits") > 1)).collect()
    ranked = plausible.sort("piece", "weight", "record", descending=[False, True, False]).with_columns(row="piece")
    best = pl.when(position() == 0).then("weight").forward_fill()
    # Records that tie for first all stay, or a tie would look like a clear winner. The crowd limit bounds them.
    has_room = (position() < limit) | (pl.col("weight") == best)
    return ranked.filter(has_room, 3 * pl.col("weight") >= best).select("piece", "record")


def key_references(
    run: Runner, references: Product, keys: Sequence[str], plugins: object = (), papers: Product | None = None
) -> Product:
    """The terms of the pieces without an identifier. They owe nothing to the catalog, so they outlast its changes.

    Most queries for books were queries for `papers` first, and are not keyed twice.
    """
    chunks = by_chunk(references[PIECES], references[MENTIONS], *([papers[_SEARCHED]] if papers else []))
    return run.map(_key_references, [(keys, plugins, *chunk) for chunk in chunks])


def _key_references(
    out: Output, keys: Sequence[str], plugins: object, pieces: Part, mentions: Part, *searched: Part
) -> None:
    wanted = pieces.read().filter(~is_among(mentions.read("piece")))
    for part in searched:
        wanted = wanted.filter(~_CONTENT.is_in(part.read()["content"].implode()))
    terms = search_terms(wanted, keys)
    for table, rows in zip(_TERMS, terms, strict=True):
        out.write(table, rows)
    out.counts["keys"] = terms.keys.height


def find_candidates(
    run: Runner,
    references: Product,
    exact: Product,
    index: Product,
    max_candidates: int,
    keys: Sequence[str],
    plugins: object = (),
    **keyed: Product,
) -> Product:
    terms = (product[table] for product in keyed.values() for table in _TERMS)
    chunks = by_chunk(references[PIECES], exact[BY_IDENTIFIER], *terms)
    asked = run.map(_choose_keys, [(index[FILTER][0], keys, plugins, *chunk) for chunk in chunks])
    chunks = by_chunk(asked[_KEY_REQUEST], asked[_KNOWN_KEYS])
    return look_up_chunks(run, _find_candidates, index[INDEX], chunks, max_candidates)


def _choose_keys(
    out: Output, bits: Part, keys: Sequence[str], plugins: object, pieces: Part, exact: Part, *stored: Part
) -> None:
    """The keys to ask the index for. A piece that its identifier has failed to settle is only keyed now."""
    known, found = KeyFilter(bits), []
    left = pieces.read().filter(~is_among(exact.read("piece", "settled").filter("settled")))
    contents = left.select(_CONTENT).to_series()
    for first in range(0, len(stored), len(_TERMS)):
        terms = Terms(*(part.read() for part in stored[first : first + len(_TERMS)]))
        wanted = terms.pieces.filter(pl.col("content").is_in(contents.implode()))
        ready = known_keys(terms, known)
        found.append(ready if wanted.height == terms.pieces.height else ready.filter(is_among(wanted)))
        left = left.filter(~is_among(wanted))
    chosen = pl.concat([*found, reference_keys(left, keys, known)] if left.height else found)
    out.write(_KNOWN_KEYS, chosen)
    write_request(out, _KEY_REQUEST, chosen["key"])


def _find_candidates(out: Output, entries: Lookup, keys: Part, limit: int) -> None:
    pairs = best_candidates(keys.read(), entries.read(), limit)
    out.write(PAIRS, pairs)
    write_request(out, RECORD_REQUEST, pairs["record"])
    out.counts["pairs"] = pairs.height
