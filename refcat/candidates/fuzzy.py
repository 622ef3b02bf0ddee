"""Finds the few records that a reference may cite, among all."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from refcat.candidates.clues import position
from refcat.candidates.index import FILTER, INDEX, KeyFilter, filter_changes
from refcat.candidates.terms import SEARCHED, TERMS, Terms, known_keys, passing, search_terms
from refcat.engine.chunks import by_chunk
from refcat.engine.earlier import Earlier, earlier_parts, last_product
from refcat.engine.fingerprint import fingerprint
from refcat.engine.lookup import REQUEST, Lookup, look_up_chunks, write_request
from refcat.engine.runner import Runner
from refcat.references.clean import PIECES, is_among
from refcat.schema import KEY
from refcat.storage import Output, Part, Product, Table, total_rows
from refcat.verify.identified import IDENTIFIED

# What identifiers decided. CheckIdentifiers writes it, and the pieces that it has not `settled` are searched for.
BY_IDENTIFIER = Table("identified", IDENTIFIED)
PAIRS = Table("pairs", pl.Schema({"piece": pl.UInt32(), "record": KEY}), as_arrow=True)
RECORD_REQUEST = Table("record-request", REQUEST)
# The pieces whose pairs follow from the index and from `basis` alone: a hash of their Terms, the code and the limit.
_COVERED = Table("covered", pl.Schema({"piece": pl.UInt32(), "basis": KEY}), as_arrow=True)
_FOUND = (PAIRS, RECORD_REQUEST, _COVERED)
_KNOWN_KEYS = Table("known-keys", pl.Schema({**SEARCHED.schema, "key": KEY}), as_arrow=True)
_KEY_REQUEST = Table("key-request", REQUEST)

_LONE_KEY_YEARS = 1


@dataclass(frozen=True)
class _Search:
    filter: Part
    index: str  # its fingerprint
    limit: int
    keys: Sequence[str]
    plugins: object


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
    """A piece keeps its earlier candidates unless the index has changed at one of its keys."""
    search = _Search(index[FILTER][0], fingerprint(index[INDEX]), max_candidates, keys, plugins)
    chunks = by_chunk(references[PIECES], exact[BY_IDENTIFIER], *(keyed[table] for table in TERMS))
    # The keys that a chunk asks for are large and are not kept, so it is noted apart that the chunk is done.
    done = {chunk: run.finished(_choose_keys, "done", search, *chunk) for chunk in chunks}
    found = Product()
    if waiting := [chunk for chunk, product in done.items() if not product]:
        found = _search(run, search, index, waiting)
        for chunk, parts in zip(waiting, by_chunk(*(found[table] for table in _FOUND)), strict=True):
            done[chunk] = product = Product({table.name: [part] for table, part in zip(_FOUND, parts, strict=True)})
            run.remember(product, _choose_keys, "done", search, *chunk)
    candidates = Product.gather(filter(None, done.values()))
    candidates[INDEX] = index[INDEX]  # for the next run to compare with
    candidates.counts.update(found.counts, pairs=total_rows(candidates[PAIRS]))
    return candidates


def _search(run: Runner, search: _Search, index: Product, chunks: list[tuple[Part, ...]]) -> Product:
    last = last_product(run)
    earlier = earlier_parts(last, _COVERED, PAIRS)
    changes = filter_changes(run, last[INDEX], index) if earlier else []
    calls = []
    for pieces, exact, searched, *terms in chunks:
        basis = int(fingerprint(_choose_keys, search.limit, terms)[:16], 16)
        before = Earlier((*changes, *earlier[pieces.chunk]) if pieces.chunk in earlier else ())
        calls.append((search, basis, before, pieces, exact, searched, *terms))
    asked = run.map(_choose_keys, calls)
    chunks = by_chunk(asked[_KEY_REQUEST], asked[_KNOWN_KEYS], asked[_COVERED], asked[PAIRS])
    found = look_up_chunks(run, _find_candidates, index[INDEX], chunks, search.limit)
    return Product(found.parts, asked.counts)


def _choose_keys(
    out: Output, search: _Search, basis: int, earlier: Earlier, pieces: Part, exact: Part, *stored: Part
) -> None:
    """For every piece that no identifier has settled: its earlier pairs, or else the keys to ask the index for."""
    wanted = pieces.read("piece").filter(~is_among(exact.read("piece", "settled").filter("settled")))
    known, terms = KeyFilter(search.filter), Terms(*(part.read() for part in stored)).only(wanted)
    covered = terms.pieces.select("piece", basis=pl.lit(basis, KEY)).drop_nulls()
    kept = PAIRS.empty()
    if earlier.parts:
        changes, covered_before, pairs = earlier.parts
        touched = terms.pieces[passing(terms.keys, KeyFilter(changes))["row"]]
        same = covered.filter(is_among(covered_before.read().filter(basis=basis)), ~is_among(touched))
        kept = pairs.read().filter(is_among(same)) if same.height else kept
        terms = terms.only(covered.filter(~is_among(same)))
    chosen = known_keys(terms, known)
    if (unkeyed := wanted.filter(~is_among(covered))).height:
        chosen = pl.concat([chosen, reference_keys(pieces.read().filter(is_among(unkeyed)), search.keys, known)])
    out.counts["searched"] = terms.pieces["piece"].count() + unkeyed.height
    out.write(_COVERED, covered)
    out.write(PAIRS, kept)
    out.write(_KNOWN_KEYS, chosen)
    write_request(out, _KEY_REQUEST, chosen["key"])


def _find_candidates(out: Output, entries: Lookup, keys: Part, covered: Part, kept: Part, limit: int) -> None:
    pairs = pl.concat([best_candidates(keys.read(), entries.read(), limit), kept.read()])
    out.write(PAIRS, pairs)
    out.write(_COVERED, covered.read())
    write_request(out, RECORD_REQUEST, pairs["record"])
