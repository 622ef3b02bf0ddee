"""Finds the few records that a reference may cite, among all."""

from collections.abc import Sequence

import polars as pl

from refcat.candidates.clues import ReferenceClues, cross, position
from refcat.candidates.index import NARROWINGS, KeyFilter, narrowed
from refcat.candidates.keys import choose_keys
from refcat.engine.lookup import Lookup, look_up, write_request
from refcat.engine.runner import Runner
from refcat.storage import Output, Part, Product

# Strings have a hundred keys each before the filter, so they are keyed in slices that stay small.
_SLICE_ROWS = 100_000
_LONE_KEY_YEARS = 1


def reference_keys(pieces: pl.DataFrame, names: Sequence[str], known: KeyFilter) -> pl.DataFrame:
    """Each `key` that the catalog may have, with its `piece` and that one's `cited_year`."""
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
    owners = pieces.select("piece", cited_year=clues.only_year)[found["row"]]
    return owners.with_columns(found["key"])


def best_candidates(keys: pl.DataFrame, entries: pl.DataFrame, limit: int) -> pl.DataFrame:
    """`piece` and `record`. Records that share more keys, and rarer ones, come first."""
    hits = keys.join(entries, on="key")
    scored = hits.group_by("piece", "record").agg(
        score=(60 + 120 // pl.col("crowd").cast(pl.Int32)).sum(),
        several=pl.col("key").min() != pl.col("key").max(),
        gap=(pl.col("year").first() - pl.col("cited_year").first()).abs(),
    )
    # One shared key and another year is chance, and most pairs are of this kind.
    plausible = scored.filter(pl.col("several") | (pl.col("gap") <= _LONE_KEY_YEARS).fill_null(True))
    ranked = plausible.sort("piece", "score", "record", descending=[False, True, False]).with_columns(row="piece")
    best = pl.when(position() == 0).then("score").forward_fill()
    return ranked.filter(position() < limit, 3 * pl.col("score") >= best).select("piece", "record")


def key_references(
    run: Runner, references: Product, exact: Product, index: Product, keys: Sequence[str], plugins: object = ()
) -> Product:
    chunks = zip(references["pieces"], exact["decisions"], strict=True)
    return run.map(_key_references, [(*chunk, index["filter"][0], keys, plugins) for chunk in chunks])


def _key_references(
    out: Output, pieces: Part, decisions: Part, known: Part, keys: Sequence[str], plugins: object
) -> None:
    settled = decisions.scan().filter("settled").select("piece")
    left = pieces.read().filter(~pl.col("piece").is_in(settled.collect().to_series().implode()))
    slices = list(left.iter_slices(_SLICE_ROWS)) or [left]
    found = pl.concat(reference_keys(some, keys, KeyFilter(known)) for some in slices)
    out.write("keys", found)
    write_request(out, "request", found["key"])
    out.counts["keys"] = found.height


def find_candidates(run: Runner, keyed: Product, index: Product, max_candidates: int) -> Product:
    calls = [(keys, max_candidates) for keys in keyed["keys"]]
    return look_up(run, _find_candidates, index["index"], keyed["request"], calls)


def _find_candidates(out: Output, entries: Lookup, keys: Part, limit: int) -> None:
    pairs = best_candidates(keys.read(), entries.read(), limit)
    out.write("pairs", pairs)
    write_request(out, "request", pairs["record"])
    out.counts["pairs"] = pairs.height
