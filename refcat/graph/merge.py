"""Merges the references of each citing work into its rows."""

import logging

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.graph.accounting import IS_SELF_LOOP, LISTS, account, sum_up_lists, with_outcomes
from refcat.graph.overrides import OVERRIDE, OVERRIDES, apply_overrides, idle_overrides
from refcat.graph.place import PLACED_LISTS, VERDICTS, placed_references, with_verdicts
from refcat.graph.repeats import join_repeats
from refcat.graph.row_ids import with_ids
from refcat.graph.standing import STANDING, provenance_rank
from refcat.graph.wording import WORDING
from refcat.schema import EDGE, EDGE_TARGET, UNMATCHED
from refcat.storage import Output, Partition, Product, Table

col = pl.col
log = logging.getLogger("refcat")

EDGES = Table("edges", EDGE)
UNMATCHED_ROWS = Table("unmatched", UNMATCHED)

_IS_LINK = col("step").is_not_null()


def merge_references(run: Runner, placed: Product, overrides: Product) -> Product:
    tables = (placed[PLACED_LISTS], placed[WORDING], placed[VERDICTS], overrides[OVERRIDES])
    merged = run.each(_merge_references, copartition(run, *tables, growth=1.5))
    for line in sorted(line for product in merged for line in product.notes.pop("idle_overrides")):
        log.warning("%s forbids a link that was not made", line)
    graph = Product.gather(merged)
    graph.counts.update(duplicates=placed.counts["replaced"], replaced=placed.counts["replaced"])
    return graph


def _merge_references(
    out: Output, lists: Partition, wording: Partition, verdicts: Partition, overrides: Partition
) -> None:
    placed = placed_references(lists, wording)
    rows = with_verdicts(placed, verdicts)
    references = placed.select("source", "source_year", "bucket", "fields", says=col("cited").hash())
    corrections = overrides.scan(OVERRIDE).collect()
    out.notes["idle_overrides"] = idle_overrides(rows, corrections)
    rows = apply_overrides(rows, corrections)
    rows = join_repeats(_with_identity(rows.rechunk()))
    rows = _one_row_each(rows)
    references = with_outcomes(references, rows)
    out.counts.update(account(references))
    out.write_bucketed(LISTS, sum_up_lists(references), lists)
    rows = with_ids(rows.with_columns(kept=col("kept") & ~IS_SELF_LOOP))
    out.counts["conflicts"] = rows["match_conflict"].filter(rows["kept"]).count()
    out.write_bucketed(EDGES, _finished(rows, _IS_LINK, EDGE), lists)
    out.write_bucketed(UNMATCHED_ROWS, _finished(rows, ~_IS_LINK, UNMATCHED), lists)


def _finished(rows: pl.DataFrame, wanted: pl.Expr, schema: pl.Schema) -> pl.DataFrame:
    """The kept rows of one kind, in the order of their lists."""
    positions = rows.select("row", "bucket", "source_key", "ref_index", wanted=wanted & col("kept")).filter("wanted")
    order = positions.sort("bucket", "source_key", "ref_index", "row")["row"]
    picked = rows.select(name for name in rows.columns if name in {*schema, "bucket", "others"})[order]
    several = pl.when(col("others").str.contains("\n", literal=True)).then("others")
    sources = pl.coalesce(several, pl.when(col("match_status").is_not_null()).then("match_provenance"))
    named = picked.with_columns(col("match_status").fill_null("unmatched"), match_provenances=sources.str.split("\n"))
    return named.select(*schema, "bucket")


def _with_identity(rows: pl.DataFrame) -> pl.DataFrame:
    """With the `identity` of what each row cites: its target, or else its text and its position in its list."""
    # A book that one reference reached as a release too is that release for all of them.
    book = "target_openlibrary_work"
    release_of_book = pl.when(col(book).is_not_null()).then(col("target_work_ident").min().over("source", book))
    target = pl.coalesce("target_work_ident", release_of_book, EDGE_TARGET) if rows[book].count() else EDGE_TARGET
    rank = provenance_rank(rows["match_provenance"])
    rows = rows.with_row_index("row").with_columns(provenance_rank=rank, source_key=col("source").hash())
    position = (
        col("provenance_rank").cast(pl.UInt64) * (1 << 32) + col("ref_index").fill_null(0).abs().cast(pl.UInt64)
    ).hash()
    return rows.with_columns(identity=pl.when(_IS_LINK).then(target.hash()).otherwise(col("cited").hash() + position))


def _one_row_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the rows that cite one thing, the best is `kept`. It lists the `others`' sources too, a line each."""
    group = rows["source_key"] + rows["identity"]
    repeated = group.is_duplicated()
    best = (
        rows.filter(repeated)
        .with_columns(group=group.filter(repeated))
        .sort(STANDING)
        .group_by("group")
        .agg(
            col("row").first(),
            others=col("match_provenance").unique().sort(),
            book=col("target_openlibrary_work").first(ignore_nulls=True),
        )
    )
    others = pl.Series(dtype=pl.String).extend_constant(None, rows.height)
    return rows.with_columns(
        rows["target_openlibrary_work"].scatter(best["row"], best["book"]),
        kept=(~repeated).scatter(best["row"], True),
        others=others.scatter(best["row"], best["others"].list.join("\n")),
    )
