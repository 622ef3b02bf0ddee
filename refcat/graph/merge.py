"""Merges the references of each citing work into its rows, and accounts for every one."""

import base64

import numpy as np
import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.graph.overrides import OVERRIDE, apply_overrides
from refcat.graph.place import FIELD_CODES
from refcat.graph.repeats import join_repeats
from refcat.graph.standing import STANDING, STEP_RANK, STEPS
from refcat.schema import EDGE, EDGE_SOURCE, EDGE_TARGET, UNMATCHED
from refcat.storage import Output, Partition, Product

col = pl.col

# Deposited lists come before those read from a PDF, and any other source between the two.
_PROVENANCES = ("crossref", "fatcat-crossref", "fatcat-pubmed", "fatcat-datacite", "fatcat")
_IS_LINK = col("step").is_not_null()
_IS_SELF_LOOP = (
    (col("target_work_ident") == col("source_work_ident"))
    | (col("target_release_ident") == col("source_release_ident"))
).fill_null(False)


def merge_references(run: Runner, placed: Product, overrides: Product) -> Product:
    return run.map(_merge_references, copartition(run, placed["rows"], overrides["overrides"]))


def _merge_references(out: Output, placed: Partition, overrides: Partition) -> None:
    rows = placed.read().with_columns(EDGE_SOURCE, reference=col("is_first").cum_sum() - 1)
    fields = rows["fields"].filter(rows["is_first"])
    rows = apply_overrides(_newest_lists(rows), overrides.scan(OVERRIDE).collect())
    rows = join_repeats(_with_identity(rows.rechunk()))
    rows = _one_row_each(rows)
    _account(out, fields, rows)
    rows = _with_ids(rows.with_columns(kept=col("kept") & ~_IS_SELF_LOOP))
    out.counts["conflicts"] = rows["match_conflict"].filter(rows["kept"]).count()
    order = rows.select(pl.arg_sort_by(col("bucket"), "source_key", "ref_index", maintain_order=True)).to_series()
    for name, schema, wanted in (("edges", EDGE, _IS_LINK), ("unmatched", UNMATCHED, ~_IS_LINK)):
        picked = order.filter(rows.select(wanted & col("kept")).to_series().gather(order))
        out.write_bucketed(
            name,
            _finished(
                rows.select(name for name in rows.columns if name in {*schema, "bucket", "others"})[picked]
            ).select(*schema, "bucket"),
            placed,
        )


def _finished(rows: pl.DataFrame) -> pl.DataFrame:
    several = col("others").str.contains("\n", literal=True)
    listed = pl.coalesce(
        pl.when(several).then("others"), pl.when(col("match_status").is_not_null()).then("match_provenance")
    ).str.split("\n")
    return rows.with_columns(col("match_status").fill_null("unmatched"), match_provenances=listed)


def _newest_lists(rows: pl.DataFrame) -> pl.DataFrame:
    version = col("list_version")
    return (
        rows.filter(version.is_null() | (version == version.max().over("source")))
        if rows["list_version"].count()
        else rows
    )


def _with_identity(rows: pl.DataFrame) -> pl.DataFrame:
    """With the `identity` of what each row cites: its target, or else its text and its place in its list."""
    names = sorted(
        rows["match_provenance"].unique(), key=lambda name: ("grobid" in name, (*_PROVENANCES, name).index(name), name)
    )
    # A book that one reference reached as a release too is that release for all of them.
    book = "target_openlibrary_work"
    release_of_book = pl.when(col(book).is_not_null()).then(col("target_work_ident").min().over("source", book))
    target = pl.coalesce("target_work_ident", release_of_book, EDGE_TARGET) if rows[book].count() else EDGE_TARGET
    rank = col("match_provenance").cast(pl.Enum(names)).to_physical()
    rows = rows.with_row_index("row").with_columns(provenance_rank=rank, source_key=col("source").hash())
    place = (
        col("provenance_rank").cast(pl.UInt64) * (1 << 32) + col("ref_index").fill_null(0).abs().cast(pl.UInt64)
    ).hash()
    return rows.with_columns(identity=pl.when(_IS_LINK).then(target.hash()).otherwise(col("cited").hash() + place))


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


def _with_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """The published dataset's `_id`, and after it `-2`, `-3`... where several rows would share one."""
    articles = rows["source_wikipedia_article"].drop_nulls().unique()
    prefixes = [
        f"wikipedia_{base64.b32encode(name.removeprefix('en:').encode()).decode().rstrip('=').lower()}"
        for name in articles
    ]
    from_article = pl.concat_str(
        col("source_wikipedia_article").replace_strict(articles, prefixes, default=None, return_dtype=pl.String),
        pl.coalesce("target_release_ident", "target_openlibrary_work", pl.lit("0")),
        separator="_",
    )
    from_release = pl.concat_str("source", col("ref_index").fill_null(0), separator="_")
    rows = rows.with_columns(_id=pl.coalesce(from_article, from_release) if len(articles) else from_release)
    kept = rows.select("row", id_key=col("_id").hash()).filter(rows["kept"])
    shared = rows[kept.filter(col("id_key").is_duplicated())["row"]].sort(STANDING, "identity")
    later = shared.select("row", "_id", nth=pl.int_range(1, pl.len() + 1).over("_id")).filter(col("nth") > 1)
    return rows.with_columns(
        rows["_id"].scatter(later["row"], later.select(pl.format("{}-{}", "_id", "nth")).to_series())
    )


def _account(out: Output, fields: pl.Series, rows: pl.DataFrame) -> None:
    """Count each reference once, by the best of its rows. One that kept no row is a duplicate."""
    outcomes = (*STEPS, "unmatched", "self_loops", "duplicates")
    outcome = pl.when(_IS_SELF_LOOP).then(outcomes.index("self_loops")).otherwise(STEP_RANK)
    kept = (
        rows.select("reference", outcome=outcome.cast(pl.UInt8))
        .filter(rows.select(col("kept") | _IS_SELF_LOOP).to_series())
        .drop_nulls()
    )
    best = np.full(len(fields), outcomes.index("duplicates"), np.uint8)
    np.minimum.at(best, kept["reference"].to_numpy(), kept["outcome"].to_numpy())
    counted = (fields.cast(pl.UInt32) * len(outcomes) + pl.Series(best)).value_counts()
    for combined, count in counted.iter_rows():
        present, name = combined // len(outcomes), outcomes[combined % len(outcomes)]
        kind = "linked" if name in STEPS else name
        out.counts[kind] += count
        if kind == "linked":
            out.counts[f"step:{name}"] += count
        if kind in ("linked", "unmatched"):
            codes = "|".join(code for bit, code in enumerate(FIELD_CODES) if present >> bit & 1)
            out.counts[f"fields:{codes or 'none'}:{kind}"] += count
