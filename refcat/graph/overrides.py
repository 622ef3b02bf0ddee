"""Applies the links that the user forces or forbids to the rows of their citing works."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from refcat.engine.keys import by_text
from refcat.engine.storage import Table
from refcat.graph.duplicates import provenance_rank
from refcat.schema import NUMBER, TEXT
from refcat.snapshot.columns import EDGE
from refcat.storage import stable_bucket

col = pl.col

TARGET_WORKS = ("target_work_ident", "target_openlibrary_work")  # what an override's `target` can be
_LINK = ("target_release_ident", *TARGET_WORKS)
_TARGETS = [name for name in EDGE if name.startswith("target_")]
_SOURCE = [name for name in EDGE if name.startswith("source_")]
GIVEN_COLUMNS = pl.Schema({"action": TEXT, "citing": TEXT, "cited": TEXT, "ref_index": NUMBER})
OVERRIDE = pl.Schema(
    {**GIVEN_COLUMNS, "source": TEXT, "target": TEXT, **{name: EDGE[name] for name in (*_SOURCE, *_LINK)}}
)
OVERRIDES = Table("overrides", OVERRIDE, key=by_text("source"))
Faults = list[dict[str, Any]]

IS_FORCED = col("action") == "force"


def applicable(rows: pl.DataFrame, overrides: pl.DataFrame) -> tuple[pl.DataFrame, Faults]:
    """The overrides that these references allow, and the faults of the others."""
    faults: Faults = []
    if overrides.is_empty():
        return overrides, faults

    def is_absent(own: Sequence[str], theirs: Sequence[str]) -> pl.Expr:
        present = rows.select(pl.concat_str(theirs, separator="\n")).to_series().drop_nulls().implode()
        return ~pl.concat_str(own, separator="\n").is_in(present).fill_null(False)

    is_unknown = IS_FORCED & col("source_work_ident").is_null() & is_absent(["source"], ["source"])
    unknown = "{source} is no release of the catalog, and no input lists references of it"
    overrides = set_aside(overrides, is_unknown, faults, "stale", unknown, col("source"))
    place = ("source", "ref_index")
    is_unlisted = col("ref_index").is_not_null() & is_absent(place, place)
    overrides = set_aside(overrides, is_unlisted, faults, "stale", "{source} has no reference {ref_index}")
    is_idle = pl.all_horizontal(
        ~IS_FORCED, *(is_absent(["source", "target"], ["source", work]) for work in TARGET_WORKS)
    )
    return set_aside(overrides, is_idle, faults, "warning", "it forbids a link that was not made"), faults


def set_aside(
    overrides: pl.DataFrame,
    is_faulty: pl.Expr,
    faults: Faults,
    severity: str,
    cause: str,
    missing: pl.Expr | None = None,
) -> pl.DataFrame:
    """The other overrides. The faulty ones are added to `faults`, for `check_overrides` to report or refuse."""
    is_faulty = is_faulty.fill_null(False)
    lines = overrides.filter(is_faulty).select("action", "ref_index", source="citing", target="cited", missing=missing)
    faults += [line | {"severity": severity, "cause": cause.format_map(line)} for line in lines.iter_rows(named=True)]
    return overrides.filter(~is_faulty)


def apply_overrides(rows: pl.DataFrame, overrides: pl.DataFrame, provenances: Sequence[str]) -> pl.DataFrame:
    """`rows` are ROW, with `source`, and with `reference`, which numbers the references."""
    if overrides.is_empty():
        return rows
    return _force(_forbid(rows, overrides.filter(~IS_FORCED)), overrides.filter(IS_FORCED), provenances)


def _is_named(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.Series:
    """For each row, whether an override is about its link."""
    named = overrides.select(pl.concat_str("source", "target", separator="\n")).to_series().drop_nulls().implode()
    links = (pl.concat_str("source", work, separator="\n") for work in TARGET_WORKS)
    return rows.select(pl.any_horizontal(link.is_in(named).fill_null(False) for link in links)).to_series()


def _forbid(rows: pl.DataFrame, overrides: pl.DataFrame) -> pl.DataFrame:
    forbidden = _is_named(rows, overrides)
    allowed = rows.filter(~forbidden)
    unlinked = rows.filter(forbidden).join(allowed, on="reference", how="anti").unique("reference")
    blank = (pl.lit(None, TEXT).alias(name) for name in (*_TARGETS, "step", "match_status"))
    return pl.concat([allowed, unlinked.with_columns(*blank, match_reason=pl.lit("override"))])


def _force(rows: pl.DataFrame, overrides: pl.DataFrame, provenances: Sequence[str]) -> pl.DataFrame:
    """A forced link replaces the links of the reference that `ref_index` names, or marks the link that is there.

    If neither applies, it becomes an edge of its own, with no reference behind it.
    """
    redirected = (
        _indexed_references(rows, overrides, provenances)
        .drop(_TARGETS)
        .join(overrides.select("source", "ref_index", *_LINK), on=["source", "ref_index"])
    )
    others = rows.join(redirected, on="reference", how="anti")
    marked = _is_named(others, overrides)
    forced = pl.concat([redirected, others.filter(marked)], how="diagonal")
    for work in TARGET_WORKS:
        overrides = overrides.join(forced, left_on=["source", "target"], right_on=["source", work], how="anti")
    added = overrides.select(
        "source", *_SOURCE, *_LINK, stable_bucket(col("source")), match_provenance=pl.lit("override")
    )
    forced = pl.concat([forced, added], how="diagonal").with_columns(
        step=pl.lit("override"), match_status=pl.lit("exact"), match_reason=pl.lit("override")
    )
    return pl.concat([others.filter(~marked), forced.select(rows.columns)])


def _indexed_references(rows: pl.DataFrame, overrides: pl.DataFrame, provenances: Sequence[str]) -> pl.DataFrame:
    """Each list has its own numbers. An index means the best list that has it, and that reference in any other."""
    place = ["source", "ref_index"]
    indexed = overrides.drop_nulls("ref_index")
    numbered = rows.join(indexed, on=place, how="semi").unique("reference")
    rank = provenance_rank(numbered["match_provenance"], provenances)
    return numbered.join(numbered.filter(rank == rank.min().over(place)), on=[*place, "cited"], how="semi")
