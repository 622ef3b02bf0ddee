"""Finds the few records that a reference may cite, among all."""

from collections.abc import Sequence

import polars as pl

from refcat.candidates.clues import ReferenceClues, cross, position
from refcat.candidates.index import FILTER, INDEX, NARROWINGS, KeyFilter, narrowed
from refcat.candidates.keys import choose_keys
from refcat.engine.chunks import by_chunk
from refcat.engine.lookup import REQUEST, Lookup, look_up_chunks, write_request
from refcat.engine.runner import Runner
from refcat.references.clean import PIECES
from refcat.schema import FLAG, KEY, NUMBER
from refcat.storage import Output, Part, Product, Table
from refcat.verify.identified import IDENTIFIED

# What identifiers decided. CheckIdentifiers writes it, and the pieces that it has not `settled` are searched for.
BY_IDENTIFIER = Table("identified", IDENTIFIED)
PAIRS = Table("pairs", pl.Schema({"piece": pl.UInt32(), "record": KEY}))
RECORD_REQUEST = Table("record-request", REQUEST)
_KEYS = Table("keys", pl.Schema({"piece": pl.UInt32(), "cited_year": NUMBER, "needs_more": FLAG, "key": KEY}))
_KEY_REQUEST = Table("key-request", REQUEST)

# Strings have a hundred keys each before the filter, so they are keyed in slices that stay small.
_SLICE_ROWS = 100_000
_LONE_KEY_YEARS = 1
# One loose key is too little for a reference with authors, volume and page, which shares several with its target.
# The same goes for one with authors and no title, whose words are a journal's or a book's name.
_HAS_PLACE = pl.col("volume").is_not_null() & pl.col("page").is_not_null()
_NEEDS_MORE_THAN_A_LOOSE_KEY = (
    pl.col("raw").is_null() & pl.col("authors").is_not_null() & (_HAS_PLACE | pl.col("title").is_null())
)


def reference_keys(pieces: pl.DataFrame, names: Sequence[str], known: KeyFilter) -> pl.DataFrame:
    """Each `key` that the catalog may have, with its `piece`, and what `best_candidates` needs to know of that."""
    clues = ReferenceClues(pieces)
    kinds = []
    for key in choose_keys(names):
        hashed = key.hashed(key.of_references(clues))
        kinds.append(hashed.filter(known.may_have(hashed["key"])))
    found = pl.concat(kinds)
    crowded = found.filter(known.may_be_crowded(found["key"]))
    by_year = cross(clues.years, crowded)
    variants = {
        ("year",): by_year,
        ("name",): cross(clues.names, crowded),
        ("year", "name"): cross(clues.names, by_year),
    }
    narrow = [variants[by].select("row", narrowed(by)) for by in NARROWINGS]
    found = pl.concat([found, *narrow])
    owners = pieces.select("piece", cited_year=clues.only_year, needs_more=_NEEDS_MORE_THAN_A_LOOSE_KEY)
    return owners[found["row"]].with_columns(found["key"])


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
    run: Runner, references: Product, exact: Product, index: Product, keys: Sequence[str], plugins: object = ()
) -> Product:
    chunks = by_chunk(references[PIECES], exact[BY_IDENTIFIER])
    return run.map(_key_references, [(*chunk, index[FILTER][0], keys, plugins) for chunk in chunks])


def _key_references(
    out: Output, pieces: Part, decisions: Part, known: Part, keys: Sequence[str], plugins: object
) -> None:
    settled = decisions.scan().filter("settled").select("piece")
    left = pieces.read().filter(~pl.col("piece").is_in(settled.collect().to_series().implode()))
    slices = list(left.iter_slices(_SLICE_ROWS)) or [left]
    found = pl.concat(reference_keys(some, keys, KeyFilter(known)) for some in slices)
    out.write(_KEYS, found)
    write_request(out, _KEY_REQUEST, found["key"])
    out.counts["keys"] = found.height


def find_candidates(run: Runner, keyed: Product, index: Product, max_candidates: int) -> Product:
    chunks = by_chunk(keyed[_KEY_REQUEST], keyed[_KEYS])
    return look_up_chunks(run, _find_candidates, index[INDEX], chunks, max_candidates)


def _find_candidates(out: Output, entries: Lookup, keys: Part, limit: int) -> None:
    pairs = best_candidates(keys.read(), entries.read(), limit)
    out.write(PAIRS, pairs)
    write_request(out, RECORD_REQUEST, pairs["record"])
    out.counts["pairs"] = pairs.height
