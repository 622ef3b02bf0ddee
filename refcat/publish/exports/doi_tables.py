"""The citations between DOIs, as a bare table and in the style of OpenCitations."""

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.publish.exports.doi_links import DOI_LINKS
from refcat.publish.exports.files import write_csv, write_lines

DOI_TABLE, OPENCITATIONS = Table("doi-table"), Table("opencitations")
_DAY, _MONTH = 10, 7  # the lengths of 1999-09-30 and 1999-09


def export_doi_table(run: Runner, dois: Product) -> Product:
    return run.map(_write_doi_table, [(part,) for part in dois[DOI_LINKS]])


def export_opencitations(run: Runner, dois: Product) -> Product:
    return run.map(_write_opencitations, [(part,) for part in dois[DOI_LINKS]])


def _write_doi_table(out: Output, links: Part) -> None:
    write_lines(out, DOI_TABLE, links.read("citing", "cited"), ".tsv")


def _write_opencitations(out: Output, part: Part) -> None:
    links = part.read()
    rows = links.select(
        "citing",
        "cited",
        creation="citing_date",
        timespan=timespans(links["citing_date"], links["cited_date"]),
        journal_sc=_yes_or_no("same_journal"),
        author_sc=_yes_or_no("same_author"),
    )
    write_csv(out, OPENCITATIONS, rows)


def timespans(citing: pl.Series, cited: pl.Series) -> pl.Series:
    """ISO durations from the cited date to the citing one, as precise as the vaguer of the two."""
    length, start, end, months = map(pl.col, ("length", "start", "end", "months"))
    calendar_months = (end.dt.year() - start.dt.year()) * 12 + end.dt.month() - start.dt.month()
    first_days = (pl.col("citing", "cited").str.head(length) + "-01-01").str.head(_DAY)
    spans = (
        pl.DataFrame({"citing": citing, "cited": cited})
        .with_columns(length=pl.min_horizontal(pl.all().str.len_bytes()))
        .with_columns(first_days.str.to_date("%Y-%m-%d", strict=False))
        .with_columns(start=pl.min_horizontal("citing", "cited"), end=pl.max_horizontal("citing", "cited"))
        .with_columns(months=calendar_months)
        .with_columns(months=months - (_months_after(start, months) > end).cast(pl.Int32))
    )
    days = (end - _months_after(start, months)).dt.total_days()
    text = pl.concat_str(
        pl.when(pl.col("citing") < pl.col("cited")).then(pl.lit("-")).otherwise(pl.lit("")),
        pl.format("P{}Y", months // 12),
        pl.when(length >= _MONTH).then(pl.format("{}M", months % 12)).otherwise(pl.lit("")),
        pl.when(length >= _DAY).then(pl.format("{}D", days)).otherwise(pl.lit("")),
    )
    return spans.select(pl.when(pl.col("citing").is_not_null(), pl.col("cited").is_not_null()).then(text)).to_series()


def _months_after(date: pl.Expr, months: pl.Expr) -> pl.Expr:
    return date.dt.offset_by(pl.format("{}mo", months))


def _yes_or_no(column: str) -> pl.Expr:
    return pl.when(column).then(pl.lit("yes")).otherwise(pl.lit("no"))
