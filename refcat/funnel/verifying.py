"""Verification as stages: each chunk fetches its candidates' records, and decides beside its references."""

import polars as pl

from refcat.candidates.exact import NAMED
from refcat.candidates.fuzzy import BY_IDENTIFIER, PAIRS, RECORD_REQUEST
from refcat.engine.chunks import by_chunk
from refcat.engine.lookup import Lookup, look_up_chunks, write_request
from refcat.engine.runner import Runner
from refcat.references.clean import MENTIONS, PIECES
from refcat.storage import Output, Part, Product, Table, scan
from refcat.verify.decision import DECISION
from refcat.verify.described import decide, judge_described
from refcat.verify.identified import IDENTIFIED, decide_identified, judge_identified, sort_out_bare

DECISIONS = Table("decisions", DECISION)
_DOUBTFUL = Table("doubtful", NAMED.schema)
_BARE = Table("bare", IDENTIFIED)

# Pairs are wide once judged, so only so many are at a time.
_SLICE_PAIRS = 150_000


def check_identifiers(run: Runner, references: Product, catalog: Product, **joins: Product) -> Product:
    sorted_out = run.map(_sort_out_bare, by_chunk(references[PIECES], *(join[NAMED] for join in joins.values())))
    chunks = by_chunk(
        sorted_out[RECORD_REQUEST], sorted_out[_DOUBTFUL], sorted_out[_BARE], references[PIECES], references[MENTIONS]
    )
    checked = look_up_chunks(run, _check_identifiers, catalog["records"], chunks)
    return Product.gather([sorted_out, checked])


def _sort_out_bare(out: Output, pieces: Part, *pairs: Part) -> None:
    doubtful, bare = sort_out_bare(scan(pairs).collect(), pieces.read("piece"))
    out.write(_DOUBTFUL, doubtful)
    out.write(_BARE, bare)
    write_request(out, RECORD_REQUEST, doubtful["record"])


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
    out.write(BY_IDENTIFIER, decisions)
    _count(out, decisions)


def verify_candidates(
    run: Runner, references: Product, catalog: Product, exact: Product, candidates: Product
) -> Product:
    chunks = by_chunk(candidates[RECORD_REQUEST], candidates[PAIRS], references[PIECES], exact[BY_IDENTIFIER])
    return look_up_chunks(run, _verify_candidates, catalog["records"], chunks)


def _verify_candidates(out: Output, fetched: Lookup, candidates: Part, described: Part, identified: Part) -> None:
    pairs, pieces, exact, records = candidates.read(), described.read(), identified.read(), fetched.read()
    slices = pairs.height // _SLICE_PAIRS + 1
    decided = []
    for number in range(slices):
        mine = pl.col("piece") % slices == number
        decided.append(decide(exact.filter(mine), judge_described(pairs.filter(mine), pieces, records)))
    decisions = pl.concat(decided)
    out.write(DECISIONS, decisions)
    _count(out, decisions)


def _count(out: Output, decisions: pl.DataFrame) -> None:
    out.counts["links"] = decisions["ident"].count()
