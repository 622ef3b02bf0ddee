"""Verification as stages: each chunk fetches its candidates' records, and decides beside its references."""

import polars as pl

from refcat.engine.lookup import Lookup, look_up, write_request
from refcat.engine.runner import Runner
from refcat.storage import Output, Part, Product, scan
from refcat.verify.described import decide, judge_described
from refcat.verify.identified import decide_identified, judge_identified, sort_out_bare

# Pairs are wide once judged, so only so many are at a time.
_SLICE_PAIRS = 150_000


def check_identifiers(run: Runner, references: Product, catalog: Product, **joins: Product) -> Product:
    pairs = list(zip(*(join["pairs"] for join in joins.values()), strict=True))
    sorted_out = run.map(_sort_out_bare, list(zip(pairs, references["pieces"], strict=True)))
    calls = list(
        zip(sorted_out["pairs"], sorted_out["bare"], references["pieces"], references["mentions"], strict=True)
    )
    checked = look_up(run, _check_identifiers, catalog["records"], sorted_out["request"], calls)
    return Product.gather([sorted_out, checked])


def _sort_out_bare(out: Output, pairs: tuple[Part, ...], pieces: Part) -> None:
    doubtful, bare = sort_out_bare(scan(pairs).collect(), pieces.read("piece"))
    out.write("pairs", doubtful)
    out.write("bare", bare)
    write_request(out, "request", doubtful["record"])


def _check_identifiers(out: Output, records: Lookup, pairs: Part, bare: Part, pieces: Part, mentions: Part) -> None:
    doubtful, links = pairs.read(), bare.read()
    described = pieces.scan().filter(pl.col("piece").is_in(doubtful["piece"].implode())).collect()
    chosen = judge_identified(doubtful, described, records.read())
    decisions = pl.concat(
        [
            links,
            decide_identified(chosen, mentions.read("piece", "scheme", "value").join(links, on="piece", how="anti")),
        ]
    )
    out.write("decisions", decisions)
    _count(out, decisions)


def verify_candidates(
    run: Runner, references: Product, catalog: Product, exact: Product, candidates: Product
) -> Product:
    calls = list(zip(candidates["pairs"], references["pieces"], exact["decisions"], strict=True))
    return look_up(run, _verify_candidates, catalog["records"], candidates["request"], calls)


def _verify_candidates(out: Output, fetched: Lookup, candidates: Part, described: Part, identified: Part) -> None:
    pairs, pieces, exact, records = candidates.read(), described.read(), identified.read(), fetched.read()
    slices = pairs.height // _SLICE_PAIRS + 1
    decided = []
    for number in range(slices):
        mine = pl.col("piece") % slices == number
        decided.append(decide(exact.filter(mine), judge_described(pairs.filter(mine), pieces, records)))
    decisions = pl.concat(decided)
    out.write("decisions", decisions)
    _count(out, decisions)


def _count(out: Output, decisions: pl.DataFrame) -> None:
    out.counts["links"] = decisions["ident"].count()
