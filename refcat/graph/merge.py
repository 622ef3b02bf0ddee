"""Merges the references of each citing work into its rows, and accounts for every one."""

import base64

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.graph.overrides import OVERRIDE, apply_overrides
from refcat.graph.place import FIELD_CODES
from refcat.graph.repeats import join_repeats
from refcat.normalize.mentions import SCHEMES
from refcat.schema import EDGE, EDGE_SOURCE, EDGE_TARGET, UNMATCHED
from refcat.storage import Output, Partition, Product

col = pl.col

STEPS = ("override", *SCHEMES, "fuzzy", "book", "web")  # of several references to one work, the earliest step's stays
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
    rows = placed.read().with_columns(EDGE_SOURCE, reference=col("is_first").cum_sum())
    out.write_bucketed("origins", rows.select("bucket", "source", "chunk").unique(), placed)
    references = rows.filter("is_first").select("reference", "fields")
    rows = apply_overrides(_newest_lists(rows), overrides.scan(OVERRIDE).collect())
    kept = _one_row_each(join_repeats(_ranked(rows)))
    _account(out, references, kept)
    kept = _with_ids(kept.filter(~_IS_SELF_LOOP)).sort("bucket", "source", "ref_index", "_id")
    out.write_bucketed("edges", kept.filter(_IS_LINK).select(*EDGE, "bucket"), placed)
    unmatched = kept.filter(~_IS_LINK).with_columns(match_status=pl.lit("unmatched"))
    out.write_bucketed("unmatched", unmatched.select(*UNMATCHED, "bucket"), placed)


def _newest_lists(rows: pl.DataFrame) -> pl.DataFrame:
    version = col("list_version")
    return (
        rows.filter(version.is_null() | (version == version.max().over("source")))
        if rows["list_version"].count()
        else rows
    )


def _ranked(rows: pl.DataFrame) -> pl.DataFrame:
    """With the `identity` of what each row cites, and its `standing` among the rows that cite the same."""
    names = sorted(
        rows["match_provenance"].unique(), key=lambda name: ("grobid" in name, (*_PROVENANCES, name).index(name), name)
    )
    # A book that one reference reached as a release too is that release for all of them.
    book = "target_openlibrary_work"
    release_of_book = pl.when(col(book).is_not_null()).then(col("target_work_ident").min().over("source", book))
    target = pl.coalesce("target_work_ident", release_of_book, EDGE_TARGET) if rows[book].count() else EDGE_TARGET
    listed_again = pl.struct("match_provenance", "ref_index", "cited").hash()
    ranked = rows.with_row_index("row").with_columns(
        provenance_rank=col("match_provenance").cast(pl.Enum(names)).to_physical(),
        identity=pl.when(_IS_LINK).then(target.hash()).otherwise(listed_again),
    )
    step = col("step").cast(pl.Enum(STEPS)).to_physical().fill_null(len(STEPS))
    content = pl.struct(
        "cited",
        "ref_key",
        "ref_locator",
        "source_year",
        "source_release_stage",
        "source_work_ident",
        "target_release_ident",
        "target_url",
    )
    fields = (
        (col("target_release_ident").is_null(), 2),
        (step, 16),
        (col("provenance_rank"), 256),
        (col("ref_index").fill_null(0).clip(0, (1 << 20) - 1), 1 << 20),
        (content.hash(), 1 << 30),
    )
    standing = pl.lit(0, pl.UInt64)
    for value, size in fields:
        standing = standing * size + value.cast(pl.UInt64) % size
    return ranked.with_columns(standing=standing)


def _one_row_each(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows.with_columns(group=col("source").hash() + col("identity"))
    repeated = rows["group"].is_duplicated()
    groups = (
        rows.filter(repeated)
        .sort("standing")
        .group_by("group")
        .agg(
            col("row").first(),
            match_provenances=col("match_provenance").unique().sort(),
            book=col("target_openlibrary_work").first(ignore_nulls=True),
        )
    )
    merged = rows[groups["row"]].with_columns(groups["match_provenances"], target_openlibrary_work=groups["book"])
    return pl.concat(
        [rows.filter(~repeated).with_columns(match_provenances=pl.concat_list("match_provenance")), merged]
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
    rows = rows.with_columns(
        _id=pl.coalesce(from_article, pl.concat_str("source", col("ref_index").fill_null(0), separator="_"))
    )
    shared = rows["_id"].is_duplicated()
    nth = pl.int_range(1, pl.len() + 1).over("_id")
    numbered = (
        rows.filter(shared)
        .sort("standing", "identity")
        .with_columns(_id=pl.when(nth > 1).then(pl.format("{}-{}", "_id", nth)).otherwise("_id"))
    )
    return pl.concat([rows.filter(~shared), numbered])


def _account(out: Output, references: pl.DataFrame, kept: pl.DataFrame) -> None:
    """Count each reference once, by the best of its rows. One that kept no row is a duplicate."""
    outcomes = pl.Enum([*STEPS, "unmatched", "self_loops", "duplicates"])
    outcome = pl.when(_IS_SELF_LOOP).then(pl.lit("self_loops")).otherwise(col("step").fill_null("unmatched"))
    best = kept.group_by("reference").agg(outcome=outcome.cast(outcomes).min())
    counted = (
        references.join(best, on="reference", how="left")
        .group_by("fields", col("outcome").fill_null("duplicates"))
        .len()
    )
    for fields, name, count in counted.iter_rows():
        kind = "linked" if name in STEPS else name
        out.counts[kind] += count
        if kind == "linked":
            out.counts[f"step:{name}"] += count
        if kind in ("linked", "unmatched"):
            codes = "|".join(code for bit, code in enumerate(FIELD_CODES) if fields >> bit & 1)
            out.counts[f"fields:{codes or 'none'}:{kind}"] += count
    out.counts["conflicts"] = kept.filter(~_IS_SELF_LOOP)["match_conflict"].count()
