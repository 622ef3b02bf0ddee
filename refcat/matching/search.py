"""Searches the catalog's index for each piece that no identifier has settled, and ranks the records that it finds.

This is the task KeyReferences. A piece keeps last month's result if the index has changed at none of its keys.
"""

import functools
from collections.abc import Sequence

import polars as pl

from refcat.candidates.index import INDEX
from refcat.candidates.key_filter import FILTER, KeyFilter
from refcat.candidates.terms import KNOWN_KEY, search_terms
from refcat.engine.chunks import by_chunk
from refcat.engine.hashes import hash_pair
from refcat.engine.lookup import Lookup, look_up_chunks, request_table, write_request
from refcat.engine.packing import Packing
from refcat.engine.reuse import MAX_CHANGED, REUSED, PreviousOutput, reuse_rows, update_chunks
from refcat.engine.runner import Call, Runner
from refcat.engine.storage import Output, Part, Product, Table, total_rows
from refcat.matching.changed_keys import (
    KEYED,
    PREFIXES,
    find_changed_keys,
    prefixes_of,
    without_changed_keys,
    write_prefixes,
)
from refcat.matching.clean import PIECES, is_among, read_pieces
from refcat.matching.scoring import SCORED, scored_pairs
from refcat.schema import FLAG

col = pl.col

# The columns that the search reads of the table which CheckIdentifiers writes. Importing the whole declaration would
# make every change to a rule discard the stored search results.
SETTLED = Table("identified", pl.Schema({"piece": pl.UInt32(), "settled": FLAG}))
# The pieces that it settled without the rules, which that table lacks.
SETTLED_UNJUDGED = Table("settled-unjudged", pl.Schema({"piece": pl.UInt32()}), Packing.DELTAS)
_KNOWN_KEYS = Table.transient("known-keys", KNOWN_KEY)
_KEY_REQUEST = request_table("key-request").as_transient()


def search_index(
    run: Runner, references: Product, exact: Product, index: Product, keys: Sequence[str], plugins: object = ()
) -> Product:
    """SCORED for each chunk. `plugins` is a fingerprint of the code of the user's own keys."""
    chunks = by_chunk(references[PIECES], exact[SETTLED], exact[SETTLED_UNJUDGED])
    search, code = functools.partial(_search, run, index, keys, plugins), (search_index, keys, plugins)
    searched = update_chunks(run, search, (SCORED, KEYED, PREFIXES), chunks, code, index[INDEX])
    searched[INDEX] = index[INDEX]  # The next run compares its own with this one.
    searched.counts["pairs"] = total_rows(searched[SCORED])
    return searched


def _search(
    run: Runner, index: Product, keys: Sequence[str], plugins: object, last: Product, chunks: list[Call]
) -> Product:
    changed = find_changed_keys(run, last[INDEX], index[INDEX]) if any(previous for previous, *_ in chunks) else ()
    chosen = run.map(_choose_keys, [(*chunk, changed, index[FILTER][0], keys, plugins) for chunk in chunks])
    requests = by_chunk(chosen[_KEY_REQUEST], chosen[_KNOWN_KEYS], chosen[REUSED])
    return Product.gather([chosen, look_up_chunks(run, _score_pairs, index[INDEX], requests)])


def _choose_keys(
    out: Output,
    previous: PreviousOutput,
    pieces: Part,
    judged: Part,
    unjudged: Part,
    changed: Sequence[Part],
    key_filter: Part,
    key_names: Sequence[str],
    plugins: object,
) -> None:
    """Reuse what still holds of the previous result, and request the other pieces' keys from the index."""
    settled = pl.concat([judged.read(*SETTLED.schema).filter("settled").drop("settled"), unjudged.read()])
    wanted = pieces.read("piece", "revision").filter(~is_among(settled))
    previous = previous.verified()
    keyed = previous.parts[KEYED].read() if previous else KEYED.empty()
    # A piece whose keys are not stored is searched for every month.
    if changed and previous and _common(wanted, keyed).height >= (1 - MAX_CHANGED) * wanted.height:
        unaffected = _common(wanted, without_changed_keys(keyed, previous.parts[PREFIXES], changed))["piece"]
        out.product[KEYED], out.product[PREFIXES] = [previous.parts[KEYED]], [previous.parts[PREFIXES]]
    else:
        previous, unaffected = PreviousOutput(), None
    wanted = wanted.filter(~col("piece").is_in(reuse_rows(out, SCORED, wanted, previous, unaffected).implode()))

    known, chosen, prefixes = KeyFilter(key_filter), [], []
    for terms in search_terms(read_pieces(pieces, wanted), key_names):
        chosen.append(terms.known_keys(known))
        prefixes += [] if previous else [prefixes_of(terms)]
    if prefixes:
        write_prefixes(out, prefixes)
    out.write(_KNOWN_KEYS, keys := pl.concat(chosen))
    write_request(out, _KEY_REQUEST, keys["key"])


def _common(pieces: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    both = hash_pair(col("piece"), col("revision"))
    return pieces.filter(both.is_in(others.select(both).to_series().implode()))


def _score_pairs(out: Output, entries: Lookup, keys: Part, reused: Part) -> None:
    out.write(SCORED, pl.concat([scored_pairs(keys.read(), entries.read()), reused.read()]))
