"""Citation chasing: `refs-in` and `refs-out` for many IDs at once, and over several hops."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson
import polars as pl

from refcat.errors import RefcatError
from refcat.query import lookups, releases
from refcat.query.reader import SnapshotReader
from refcat.query.subjects import Subject, UnknownId, identify
from refcat.schema import NUMBER, TEXT
from refcat.snapshot.columns import CITING_WORK, EDGE, EDGE_SOURCE, EDGE_TARGET

col = pl.col

# The result is held in memory, and a few hops reach most of a graph.
MAX_WORKS_PER_HOP = 100_000
_WITH_TEXT = pl.Schema({**EDGE, "target_unstructured": TEXT, "target_csl": TEXT})


@dataclass(frozen=True)
class Direction:
    first_hop: Callable[[SnapshotReader, Subject], pl.DataFrame]
    next_hop: Callable[[SnapshotReader, Sequence[str]], pl.DataFrame]  # from works, with each in `via`
    found: pl.Expr  # the thing at the far end of a row
    found_work: pl.Expr  # the same where the next hop can go on from it
    described: pl.Expr  # its ident in works/


@dataclass(frozen=True)
class Chase:
    rows: pl.DataFrame  # a row for each citation, with its `hop` and the ID or work that it was found `via`
    seeds: int
    errors: dict[str, str]  # for each ID that could not be looked up, why

    def to_dicts(self) -> list[dict[str, Any]]:
        rows = self.rows.to_dicts()
        for row in rows if "target_csl" in self.rows.columns else ():
            row["target_csl"] = row["target_csl"] and orjson.loads(row["target_csl"])
        return rows


def chase(reader: SnapshotReader, ids: Iterable[str], direction: Direction, hops: int = 1) -> Chase:
    """Breadth first. Each work is followed once, at the first hop that reaches it, so cycles end."""
    if hops < 1:
        raise RefcatError(f"hops must be at least 1, not {hops}")
    seeds: dict[tuple[str, ...], pl.DataFrame] = {}
    followed: set[str] = set()
    errors = {}
    for given in dict.fromkeys(ids):
        try:
            subject = identify(reader, given)
            if (names := (*subject.sources, *subject.targets)) not in seeds:
                seeds[names] = direction.first_hop(reader, subject).with_columns(via=pl.lit(given))
            followed.update(subject.targets)
        except UnknownId as error:
            errors[given] = str(error)
    levels = [pl.concat(seeds.values())] if seeds else [direction.next_hop(reader, [])]
    while len(levels) < hops:
        works = sorted(set(levels[-1].select(direction.found_work).to_series().drop_nulls()) - followed)
        if not works:
            break
        if len(works) > MAX_WORKS_PER_HOP:
            raise RefcatError(
                f"hop {len(levels)} reaches {len(works):,} works, and at most {MAX_WORKS_PER_HOP:,} are followed: "
                "use fewer hops or IDs, or query the snapshot's edges/ with DuckDB"
            )
        followed.update(works)
        levels.append(direction.next_hop(reader, works))
    numbered = (level.with_columns(hop=pl.lit(hop, NUMBER)) for hop, level in enumerate(levels, 1))
    rows = pl.concat(numbered, how="diagonal").select("hop", "via", pl.exclude("hop", "via"))
    return Chase(releases.with_details(reader, rows, direction.described), len(seeds), errors)


def _cited_by_works(reader: SnapshotReader, works: Sequence[str]) -> pl.DataFrame:
    """The references of all the releases of each work, with each cited thing once."""
    members = releases.of_works(reader, works).select(source_release_ident="ident", via="work")
    edges = lookups.edges_from(reader, members["source_release_ident"]).join(members, on="source_release_ident")
    edges = edges.sort("via", EDGE_SOURCE, "ref_index", "_id", nulls_last=True)
    return edges.filter(pl.struct("via", EDGE_TARGET).is_first_distinct())


def _with_unmatched(reader: SnapshotReader, subject: Subject) -> pl.DataFrame:
    rows = lookups.reference_list(reader, subject, with_unmatched=True).rows
    as_text = [row | {"target_csl": row["target_csl"] and orjson.dumps(row["target_csl"]).decode()} for row in rows]
    return pl.DataFrame(as_text, _WITH_TEXT)


FORWARD = Direction(
    lookups.citing_known,
    lookups.citing_each,
    CITING_WORK,
    pl.coalesce("source_work_ident", "source_release_ident"),
    col("source_release_ident"),
)
BACKWARD = Direction(lookups.cited_by_known, _cited_by_works, EDGE_TARGET, col("target_work_ident"), lookups.CITED)
BACKWARD_WITH_UNMATCHED = replace(BACKWARD, first_hop=_with_unmatched)
