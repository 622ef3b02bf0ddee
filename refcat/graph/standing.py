"""Which of several rows that cite one thing is the one to keep."""

import polars as pl

from refcat.normalize.mentions import SCHEMES

STEPS = ("override", *SCHEMES, "fuzzy", "book", "web")
STEP_RANK = pl.col("step").cast(pl.Enum(STEPS)).to_physical().fill_null(len(STEPS))

# The last resort, so that the choice does not depend on the order of the input.
_CONTENT = pl.struct(
    *("cited", "ref_key", "ref_locator", "source_year", "source_release_stage", "source_work_ident"),
    *("target_release_ident", "target_url"),
)


# Deposited lists come before those read from a PDF, and any other source between the two.
_DEPOSITED = ("crossref", "fatcat-crossref", "fatcat-pubmed", "fatcat-datacite", "fatcat")


def provenance_rank(present: pl.Series) -> pl.Expr:
    """Lower is better. The ranks are those among the provenances that are `present`."""
    names = sorted(present.unique(), key=lambda name: ("grobid" in name, (*_DEPOSITED, name).index(name), name))
    return pl.col("match_provenance").cast(pl.Enum(names)).to_physical()


def _packed(*fields: tuple[pl.Expr, int]) -> pl.Expr:
    packed = pl.lit(0, pl.UInt64)
    for value, bits in fields:
        packed = packed * (1 << bits) + value.cast(pl.UInt64) % (1 << bits)
    return packed.alias("standing")


# Lower is better: a release, by the earliest step, from the best source, earliest in its list.
STANDING = _packed(
    (pl.col("target_release_ident").is_null(), 1),
    (STEP_RANK, 4),
    (pl.col("provenance_rank"), 8),
    (pl.col("ref_index").fill_null(0).clip(0, (1 << 20) - 1), 20),
    (_CONTENT.hash(), 30),
)
