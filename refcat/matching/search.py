"""Searches the catalog's index for each piece, unless the index has changed at none of the piece's keys."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from refcat.candidates.index import FILTER, INDEX, KeyFilter, filter_changes
from refcat.candidates.terms import KNOWN_KEY, search_terms
from refcat.engine.chunks import by_chunk
from refcat.engine.earlier import Earlier, are_sound, earlier_parts, last_product
from refcat.engine.fingerprint import fingerprint
from refcat.engine.lookup import REQUEST, Lookup, look_up_chunks, write_request
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, total_rows
from refcat.matching.clean import PIECES, is_among, read_pieces
from refcat.matching.fuzzy import BY_IDENTIFIER, SCORED, scored_pairs
from refcat.matching.prefixes import KEYED, PREFIXES, prefixes_of, untouched, write_prefixes
from refcat.schema import KEY

col = pl.col

# The pieces that SCORED is about, whether or not they have pairs there.
_SEARCHED = Table("searched", pl.Schema({"piece": pl.UInt32(), "basis": KEY}), Packing.DELTAS)
_KEPT = (SCORED, _SEARCHED, KEYED, PREFIXES)
_TAKEN_OVER = Table.transient("taken-over", SCORED.schema)
_KNOWN_KEYS = Table.transient("known-keys", KNOWN_KEY)
_KEY_REQUEST = Table.transient("key-request", REQUEST)

_WITH_BASIS = col("piece").hash() + col("basis")
# Pieces without prefixes are searched for every month. Once they are this share of a chunk, all is keyed afresh.
_MOST_UNKEYED = 1 / 8


@dataclass(frozen=True)
class _Search:
    filter: Part
    index: str  # its fingerprint
    keys: Sequence[str]
    code: int  # a hash of the code that makes keys and scores pairs


def key_references(
    run: Runner, references: Product, exact: Product, index: Product, keys: Sequence[str], plugins: object = ()
) -> Product:
    """SCORED for each chunk. `plugins` fingerprints the code of the user's own keys."""
    code = int(fingerprint(_choose_keys, keys, plugins)[:15], 16)
    search = _Search(index[FILTER][0], fingerprint(index[INDEX]), keys, code)
    chunks = by_chunk(references[PIECES], exact[BY_IDENTIFIER])
    # The keys that a chunk asks for are large and are not kept, so it is noted apart that the chunk is done.
    done = {chunk: run.finished(_choose_keys, "done", search, *chunk) for chunk in chunks}
    found = Product()
    if waiting := [chunk for chunk, product in done.items() if not product]:
        found = _search(run, search, index, waiting)
        for chunk, parts in zip(waiting, by_chunk(*(found[table] for table in _KEPT)), strict=True):
            done[chunk] = product = Product({table.name: [part] for table, part in zip(_KEPT, parts, strict=True)})
            run.remember(product, _choose_keys, "done", search, *chunk)
    searched = Product.gather(filter(None, done.values()))
    searched[INDEX] = index[INDEX]  # for the next run to compare with
    searched.counts.update(found.counts, pairs=total_rows(searched[SCORED]))
    return searched


def _search(run: Runner, search: _Search, index: Product, chunks: list[tuple[Part, ...]]) -> Product:
    last = last_product(run)
    earlier = earlier_parts(last, *_KEPT)
    changes = filter_changes(run, last[INDEX], index) if earlier else []
    calls = [
        (search, Earlier((*changes, *earlier[pieces.chunk]) if pieces.chunk in earlier else ()), pieces, exact)
        for pieces, exact in chunks
    ]
    asked = run.map(_choose_keys, calls)
    requests = by_chunk(asked[_KEY_REQUEST], asked[_KNOWN_KEYS], asked[_TAKEN_OVER])
    return Product.gather([asked, look_up_chunks(run, _score_pairs, index[INDEX], requests)])


def _choose_keys(out: Output, search: _Search, earlier: Earlier, pieces: Part, exact: Part) -> None:
    """For every piece that no identifier has settled: its earlier pairs, or else the keys to ask the index for."""
    basis = (col("revision") + search.code).alias("basis")
    settled = exact.read("piece", "settled").filter("settled")
    wanted = pieces.read("piece", "revision").filter(~is_among(settled)).select("piece", basis)
    out.write(_SEARCHED, wanted)
    same = _take_over(out, wanted, *earlier.parts) if are_sound(earlier.parts[1:]) else None
    if same is None:
        out.write(_TAKEN_OVER, SCORED.empty())
    else:
        wanted = wanted.filter(~is_among(same))

    known, chosen, prefixes = KeyFilter(search.filter), [], []
    for terms in search_terms(read_pieces(pieces, wanted).with_columns(basis), search.keys):
        chosen.append(terms.known_keys(known))
        if same is None:
            prefixes.append(prefixes_of(terms))
    if same is None:
        write_prefixes(out, prefixes)
    out.write(_KNOWN_KEYS, keys := pl.concat(chosen))
    write_request(out, _KEY_REQUEST, keys["key"])
    out.counts["searched"] = wanted.height


def _take_over(
    out: Output, wanted: pl.DataFrame, changes: Part, scored: Part, searched: Part, keyed: Part, prefixes: Part
) -> pl.DataFrame | None:
    """Keep the earlier prefixes, and the pairs of the pieces that are returned. None if too few have prefixes."""
    keyed_before = keyed.read()
    if _common(wanted, keyed_before).height < (1 - _MOST_UNKEYED) * wanted.height:
        return None
    same = _common(_common(wanted, untouched(keyed_before, prefixes, KeyFilter(changes))), searched.read())
    out.write(_TAKEN_OVER, scored.read().filter(is_among(same)))
    out.product[KEYED], out.product[PREFIXES] = [keyed], [prefixes]
    return same


def _common(pieces: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    return pieces.filter(_WITH_BASIS.is_in(others.select(_WITH_BASIS).to_series().implode()))


def _score_pairs(out: Output, entries: Lookup, keys: Part, taken_over: Part) -> None:
    out.write(SCORED, pl.concat([scored_pairs(keys.read(), entries.read()), taken_over.read()]))
