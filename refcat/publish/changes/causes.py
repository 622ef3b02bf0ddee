"""Why an edge was added or removed: the first cause that applies. refcat.report.wording has their sentences."""

from dataclasses import dataclass

import polars as pl

col = pl.col


@dataclass(frozen=True)
class Circumstances:
    """What the two builds' manifests say of what can have changed."""

    records_changed: bool
    lists_changed: bool
    rules_changed: bool
    lists_comparable: bool  # both snapshots have a digest of each list, made in the same way


def with_causes(changes: pl.DataFrame, known: Circumstances) -> pl.DataFrame:
    evidence = {
        "citing_record": col("source_alone") & known.records_changed,
        "cited_record": col("target_alone") & known.records_changed,
        "list": col("list_changed") & known.lists_changed,
        "merge": col("source_renamed") | col("target_regrouped"),
        "corrected_record": col("target_corrected") & known.records_changed,
    }
    forced = pl.when(col("match_reason") == "override").then(pl.lit("rule"))
    own = pl.coalesce(forced, *(pl.when(holds).then(pl.lit(cause)) for cause, holds in evidence.items()))
    # A reference that now leads elsewhere is one edge removed and one added, and either may know why.
    same_reference = ("anchor", "match_provenance", "ref_index")
    rival = col("cause").is_in(["cited_record", "merge", "corrected_record"]).any().over(same_reference)
    taken = pl.when(rival & col("ref_index").is_not_null()).then(pl.lit("other_record"))
    return changes.with_columns(cause=own).with_columns(pl.coalesce("cause", taken, pl.lit(_remaining_cause(known))))


def _remaining_cause(known: Circumstances) -> str:
    if known.lists_changed and not known.lists_comparable:
        return "unknown"
    return "rule" if known.rules_changed else "other_record"
