"""Which record gives each field of a release."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.authors import with_all_orcids
from refcat.schema import FIELDS, RECORD, Merge, conform

col = pl.col


def _merged_by(merge: Merge) -> list[str]:
    return [name for name, field in FIELDS.items() if field.merge is merge and not field.goes_with]


def source_rank(order: Sequence[str]) -> pl.Expr:
    return col("source").replace_strict({source: rank for rank, source in enumerate(order)}, default=len(order))


def merge_fields(records: pl.DataFrame) -> pl.DataFrame:
    """One RECORD for each `group`, in their order. `records` have a `source`, and come best first within a group."""
    merged = records.select("group").unique(maintain_order=True)
    for name in _merged_by(Merge.FIRST):
        companions = [other for other, field in FIELDS.items() if field.goes_with == name]
        has_it = col(name).list.len() > 0 if RECORD[name] == pl.List else col(name).is_not_null()
        having = records.select("group", "source", name, *companions).filter(has_it)
        if preferred := FIELDS[name].prefer:
            having = having.sort(source_rank(preferred), maintain_order=True)
        best = having.filter(col("group").is_first_distinct()).drop("source")
        merged = merged.join(best, on="group", how="left", maintain_order="left")
    merged = with_all_orcids(merged, records)
    pooled = records.group_by("group").agg(
        *(col(name).explode().drop_nulls().unique(maintain_order=True) for name in _merged_by(Merge.POOLED)),
        col(_merged_by(Merge.ANY)).any(),
        col(_merged_by(Merge.ALL)).fill_null(False).all(),
        titles=col("title").drop_nulls(),
        years=col("year").drop_nulls(),
        journals=pl.concat([col("container"), col("container_abbrev")]).drop_nulls(),
    )
    return conform(_with_other_spellings(merged.join(pooled, on="group", maintain_order="left")), RECORD)


def _with_other_spellings(merged: pl.DataFrame) -> pl.DataFrame:
    """Keep the titles, years and journal names that were not chosen, since some references use them."""

    def others(listed: pl.Expr, *chosen: str) -> pl.Expr:
        return listed.list.set_difference(pl.concat_list(chosen))

    def bare(title: pl.Expr) -> pl.Expr:
        return title.str.to_lowercase().str.replace_all(r"<[^<>]*>|\W", "")

    titles = merged.select("title", other="titles").with_row_index("row").explode("other")
    titles = titles.filter(col("other") != col("title")).filter(bare(col("other")) != bare(col("title")))
    titles = titles.filter(col("row").is_first_distinct())
    other_title = (
        pl.Series(dtype=pl.String).extend_constant(None, merged.height).scatter(titles["row"], titles["other"])
    )
    return merged.with_columns(
        original_title=pl.coalesce("original_title", other_title),
        other_year=pl.coalesce("other_year", others(col("years"), "year").list.min()),
        container_aliases=others(
            pl.concat_list("journals", "container_aliases"), "container", "container_abbrev"
        ).list.sort(),
    )
