"""Which record gives each field of a release."""

from collections.abc import Sequence

import polars as pl

from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.schema import RECORD, conform

col = pl.col

# A field comes from the first source in the registry's order that has it. The fields of a line come from one record,
# the first that has the line's first field. The sources after them go before all others.
PRECEDENCE: dict[tuple[str, ...], tuple[str, ...]] = {
    ("title", "subtitle"): (),
    ("authors", "surnames"): (),
    ("year", "date"): (),
    ("type",): ("releases",),  # fatcat's types are finer
    ("stage",): ("releases",),
    ("issn",): ("releases", "pubmed"),  # these give the linking ISSN, which is one for print and online
    **{
        (name,): ()
        for name in (
            *("container", "container_abbrev", "publisher", "volume", "issue", "pages", "article_number", "edition"),
            *("original_title", "other_year", *RECORD_SCHEMES),
        )
    },
}
# These are pooled from all the records.
_POOLED = ("container_aliases", "orcids", "isbns", "relations")


def source_rank(order: Sequence[str]) -> pl.Expr:
    return col("source").replace_strict({source: rank for rank, source in enumerate(order)}, default=len(order))


def merge_fields(records: pl.DataFrame) -> pl.DataFrame:
    """One RECORD for each `group`, in their order. `records` have a `source`, and come best first within a group."""
    records = records.with_columns(pl.when(col("authors").list.len() > 0).then("authors"))
    merged = records.select("group").unique(maintain_order=True)
    for fields, favoured in PRECEDENCE.items():
        having = records.select("group", "source", *fields).drop_nulls(fields[0])
        if favoured:
            having = having.sort(source_rank(favoured), maintain_order=True)
        best = having.filter(col("group").is_first_distinct()).drop("source")
        merged = merged.join(best, on="group", how="left", maintain_order="left")
    pooled = records.group_by("group").agg(
        *(col(name).explode().drop_nulls().unique(maintain_order=True) for name in _POOLED),
        col("retracted").any(),
        titles=col("title").drop_nulls(),
        years=col("year").drop_nulls(),
        journals=pl.concat([col("container"), col("container_abbrev")]).drop_nulls(),
    )
    return conform(_with_other_spellings(merged.join(pooled, on="group", maintain_order="left")), RECORD)


def _with_other_spellings(merged: pl.DataFrame) -> pl.DataFrame:
    """What lost to another source is how some references have it, so it is kept for matching."""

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
