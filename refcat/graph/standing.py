"""Which of several rows that cite one thing is the one to keep."""

import polars as pl

from refcat.normalize.schemes import MENTIONED_SCHEMES, SCHEMES
from refcat.sources.registry import PROVENANCES

_SECOND_HAND = [name for name, scheme in SCHEMES.items() if scheme.is_second_hand]
STEPS = (
    "override",
    *(name for name in MENTIONED_SCHEMES if name not in _SECOND_HAND),
    "fuzzy",
    "book",
    *_SECOND_HAND,
    "web",
)
STEP_RANK = pl.col("step").cast(pl.Enum(STEPS)).to_physical().fill_null(len(STEPS))

# The last resort, so that the choice does not depend on the order of the input.
_CONTENT = pl.struct(
    pl.when(pl.col("step").is_null()).then("cited"),
    *("ref_key", "ref_locator", "source_year", "source_release_stage", "source_work_ident"),
    *("ref_index", "match_status", "match_reason", "match_conflict"),
    *("target_release_ident", "target_openlibrary_work", "target_url", "target_wayback_url"),
)


def provenance_rank(present: pl.Series) -> pl.Expr:
    """Lower is better: the registry's order, then any other source, then lists that were read from a PDF."""
    names = sorted(present.unique(), key=lambda name: ("grobid" in name, (*PROVENANCES, name).index(name), name))
    return pl.col("match_provenance").cast(pl.Enum(names)).to_physical()


def _packed(*fields: tuple[pl.Expr, int]) -> pl.Expr:
    packed = pl.lit(0, pl.UInt64)
    for value, bits in fields:
        packed = packed * (1 << bits) + value.cast(pl.UInt64) % (1 << bits)
    return packed.alias("standing")


# Lower is better: a release, by the earliest step, from the best source, earliest in its list.
STANDING = _packed(
    (pl.col("target_release_ident").is_null(), 1),
    (STEP_RANK, 5),
    (pl.col("provenance_rank"), 8),
    (pl.col("ref_index").fill_null(0).clip(0, (1 << 20) - 1), 20),
    (_CONTENT.hash(), 29),
)
