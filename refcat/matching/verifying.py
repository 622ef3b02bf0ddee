"""The two stages that run the rules: on the records that identifiers name, and on the candidates of the search."""

from collections import defaultdict

import polars as pl

from refcat.engine.chunks import Chunk, as_chunks, by_chunk
from refcat.engine.lookup import write_request
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, scan
from refcat.matching.citing import UNUSED
from refcat.matching.clean import MENTIONS, PIECES, is_among
from refcat.matching.exact import NAMED
from refcat.matching.judging import Judge, judge_chunks
from refcat.matching.scoring import PAIRS, RECORD_REQUEST
from refcat.matching.search import SETTLED, SETTLED_UNJUDGED
from refcat.schema import conform
from refcat.verify.decision import DECISION
from refcat.verify.described import decide, judge_described
from refcat.verify.identified import IDENTIFIED, decide_identified, judge_identified, link_bare_identifiers

BY_IDENTIFIER = Table(SETTLED.name, IDENTIFIED)
UNUSED_REASON = "unused"  # It is never shown, since no row comes from such a piece.
# A chunk's decisions may be in several parts: see `decisions_of`.
DECISIONS = Table("decisions", DECISION)
_JUDGED = Table("judged", DECISION)
_DOUBTFUL = Table("doubtful", NAMED.schema)


def decisions_of(decided: Product) -> list[Chunk]:
    return list(as_chunks(decided[DECISIONS]).values())


def check_identifiers(
    run: Runner, references: Product, catalog: Product, citing: Product | None = None, **joins: Product
) -> Product:
    named = defaultdict(list)
    for part in Product.gather(joins.values())[NAMED]:
        named[part.chunk].append(part)
    unused = {part.chunk: part for part in (citing or Product())[UNUSED] if part.rows}
    calls = [(pieces, unused.get(pieces.chunk), *named[pieces.chunk]) for pieces in references[PIECES]]
    sorted_out = run.map(_link_bare_identifiers, calls)
    checked = judge_chunks(
        run,
        Judge(_decide_identified, BY_IDENTIFIER),
        catalog,
        *(sorted_out[RECORD_REQUEST], sorted_out[_DOUBTFUL], references[PIECES]),
        *(references[MENTIONS], sorted_out[SETTLED_UNJUDGED]),
    )
    return Product.gather([sorted_out, checked])


def _link_bare_identifiers(out: Output, pieces: Part, unused: Part | None, *pairs: Part) -> None:
    """These decisions are final, so no later step spends any work on them. Nor does it on the unused pieces."""
    skipped = unused.read() if unused else UNUSED.empty()
    named = scan(pairs, NAMED.schema).collect().filter(~is_among(skipped))
    doubtful, bare = link_bare_identifiers(named, pieces.read("piece"))
    out.write(_DOUBTFUL, doubtful)
    final = pl.concat([bare, conform(skipped.with_columns(reason=pl.lit(UNUSED_REASON)), DECISION)])
    out.write(DECISIONS, final)
    out.write(SETTLED_UNJUDGED, final.select("piece"))
    write_request(out, RECORD_REQUEST, doubtful["record"])


def _decide_identified(
    records: pl.DataFrame, pairs: pl.DataFrame, pieces: pl.DataFrame, mentions: pl.DataFrame, settled: pl.DataFrame
) -> pl.DataFrame:
    return decide_identified(judge_identified(pairs, pieces, records), mentions.filter(~is_among(settled)))


def verify_candidates(
    run: Runner, references: Product, catalog: Product, exact: Product, candidates: Product
) -> Product:
    judged = judge_chunks(
        run,
        Judge(_decide_described, _JUDGED),
        catalog,
        *(candidates[RECORD_REQUEST], candidates[PAIRS], references[PIECES], exact[BY_IDENTIFIER]),
    )
    judged[DECISIONS] = [part for parts in by_chunk(exact[DECISIONS], judged[_JUDGED]) for part in parts]
    return judged


def _decide_described(
    records: pl.DataFrame, pairs: pl.DataFrame, pieces: pl.DataFrame, identified: pl.DataFrame
) -> pl.DataFrame:
    return decide(identified, judge_described(pairs, pieces, records))
