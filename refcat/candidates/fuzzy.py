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
_SEARCHED = Table("searched", pl.Schema({"piece": pl.UInt32(), "cited_year": NUMBER, "needs_more": FLAG}))
# The frames of Terms.
_TERMS = (
    _SEARCHED,
    Table("keys", pl.Schema({"row": pl.UInt32(), "key": KEY}), as_arrow=True),
    Table("names", pl.Schema({"row": pl.UInt32(), "name": KEY}), as_arrow=True),
    Table("years", pl.Schema({"row": pl.UInt32(), "year": NUMBER}), as_arrow=True),
)
_KNOWN_KEYS = Table("known-keys", pl.Schema({**_SEARCHED.schema, "key": KEY}), as_arrow=True)
_KEY_REQUEST = Table("key-request", REQUEST)

# Strings have a hundred keys each, so they are keyed and filtered in slices.
_SLICE_ROWS = 100_000
_SLICE_KEYS = 1_000_000
_FEW_NAMED = 1 / 8
_LONE_KEY_YEARS = 1
# One loose key is too little for a reference with authors, volume and page, which shares several with its target.
# The same goes for one with authors and no title, whose words are a journal's or a book's name.
_HAS_PLACE = pl.col("volume").is_not_null() & pl.col("page").is_not_null()
_NEEDS_MORE_THAN_A_LOOSE_KEY = (
    pl.col("raw").is_null() & pl.col("authors").is_not_null() & (_HAS_PLACE | pl.col("title").is_null())
)


class Terms(NamedTuple):
    """All that some pieces could be searched by, whatever the catalog. A `row` is a position in `pieces`."""

    pieces: pl.DataFrame  # with a null `piece` where one is not to be searched after all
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
        searched = some.select("piece", cited_year=clues.only_year, needs_more=_NEEDS_MORE_THAN_A_LOOSE_KEY)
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
    return terms.pieces[found["row"]].with_columns(found["key"])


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


def key_references(run: Runner, references: Product, keys: Sequence[str], plugins: object = ()) -> Product:
    """The pieces' Terms. They owe nothing to the catalog, so they outlast its changes."""
    chunks = by_chunk(references[PIECES], references[MENTIONS])
    return run.map(_key_references, [(*chunk, keys, plugins) for chunk in chunks])


def _key_references(out: Output, pieces: Part, mentions: Part, keys: Sequence[str], plugins: object) -> None:
    wanted = pieces.read()
    # An identifier settles most pieces that have one. Unless they are few, they are keyed only once it has failed to.
    unnamed = wanted.filter(~is_among(mentions.read("piece")))
    terms = search_terms(wanted if wanted.height - unnamed.height <= _FEW_NAMED * wanted.height else unnamed, keys)
    for table, rows in zip(_TERMS, terms, strict=True):
        out.write(table, rows)
    out.counts["keys"] = terms.keys.height


def reuse_terms(run: Runner, references: Product, cleaned: Product, keyed: Product) -> Product:
    """The Terms that `keyed` has for the `cleaned` pieces, for those that `references` has too, unchanged."""
    shared = run.map(_mark_reusable, by_chunk(references[PIECES], cleaned[PIECES], keyed[_SEARCHED]))
    return Product(keyed.parts | shared.parts, shared.counts)


def _mark_reusable(out: Output, pieces: Part, originals: Part, searched: Part) -> None:
    wanted = pieces.read()
    same = wanted.filter(wanted.hash_rows().is_in(originals.read().hash_rows().implode()))
    reusable = searched.read().with_columns(pl.when(is_among(same)).then("piece"))
    out.write(_SEARCHED, reusable)
    out.counts["reused"] = reusable["piece"].count()


def find_candidates(
    run: Runner,
    references: Product,
    exact: Product,
    keyed: Product,
    index: Product,
    max_candidates: int,
    keys: Sequence[str],
    plugins: object = (),
) -> Product:
    chunks = by_chunk(references[PIECES], exact[BY_IDENTIFIER], *(keyed[table] for table in _TERMS))
    asked = run.map(_choose_keys, [(index[FILTER][0], keys, plugins, *chunk) for chunk in chunks])
    chunks = by_chunk(asked[_KEY_REQUEST], asked[_KNOWN_KEYS])
    return look_up_chunks(run, _find_candidates, index[INDEX], chunks, max_candidates)


def _choose_keys(
    out: Output, bits: Part, keys: Sequence[str], plugins: object, pieces: Part, exact: Part, *stored: Part
) -> None:
    """The keys to ask the index for: those of every piece that no identifier has settled."""
    known, terms = KeyFilter(bits), Terms(*(part.read() for part in stored))
    wanted = pieces.read("piece").filter(~is_among(exact.read("piece", "settled").filter("settled")))
    terms = terms._replace(pieces=terms.pieces.with_columns(pl.when(is_among(wanted)).then("piece")))
    chosen = known_keys(terms, known).drop_nulls("piece")
    if (unkeyed := wanted.filter(~is_among(terms.pieces))).height:
        chosen = pl.concat([chosen, reference_keys(pieces.read().filter(is_among(unkeyed)), keys, known)])
    out.write(_KNOWN_KEYS, chosen)
    write_request(out, _KEY_REQUEST, chosen["key"])


def _find_candidates(out: Output, entries: Lookup, keys: Part, limit: int) -> None:
    pairs = best_candidates(keys.read(), entries.read(), limit)
    out.write(PAIRS, pairs)
    write_request(out, RECORD_REQUEST, pairs["record"])
    out.counts["pairs"] = pairs.height
