"""Merges the references of each citing work into its rows."""

import logging

import polars as pl

from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.graph.accounting import IS_SELF_LOOP, LISTS, account, sum_up_lists, with_outcomes
from refcat.graph.biblioref import write_biblioref
from refcat.graph.missing import NAMINGS, namings
from refcat.graph.overrides import OVERRIDE, OVERRIDES, apply_overrides, idle_overrides
from refcat.graph.place import Lists, chunk_lists
from refcat.graph.repeats import join_repeats
from refcat.graph.row_ids import with_ids
from refcat.graph.rows import ROW, MatchedChunk, matched_chunks, read_rows
from refcat.graph.standing import STANDING, provenance_rank
from refcat.schema import EDGE, EDGE_SOURCE, EDGE_TARGET, KEY, TEXT, UNMATCHED
from refcat.storage import Output, Packing, Partition, Product, Table, stable_bucket, total_rows

col = pl.col

log = logging.getLogger("refcat")

# Each unit that merges writes one part of these, of LISTS, of NAMINGS and of biblioref. It has all the rows of its
# citing works. The words of unmatched references are in biblioref alone.
EDGES = Table("edges", EDGE, Packing.QUICK)
UNMATCHED_COUNTS = Table(
    "unmatched-counts", pl.Schema({"match_provenance": TEXT, "match_reason": TEXT, "rows": pl.UInt32()})
)
# The `cited_key` of each unmatched row, with the unit that wrote the row and its number there.
UNMATCHED_KEYS = Table(
    "unmatched-keys", pl.Schema({"key": KEY, "source_bucket": pl.UInt16(), "unit": TEXT, "number": pl.UInt32()})
)
_SENT = Table.transient("sent", ROW, Packing.QUICK)

_IS_LINK = col("step").is_not_null()


def merge_references(
    run: Runner,
    references: Product,
    placed: Product,
    papers: Product,
    books: Product,
    pages: Product,
    overrides: Product,
) -> Product:
    chunks = matched_chunks(references, papers, books, pages)

    def calls(are_shared: bool) -> list[tuple[MatchedChunk, Lists]]:
        lists = chunk_lists(placed, are_shared)
        return [(chunk, lists[chunk.chunk]) for chunk in chunks if chunk.chunk in lists]

    merged = run.each(_merge_in_chunk, calls(are_shared=False))
    sent = run.map(_send_to_buckets, calls(are_shared=True))[_SENT]
    if sent or total_rows(overrides[OVERRIDES]) or not merged:  # even an empty graph has a part of each table
        merged += run.each(_merge_in_buckets, copartition(run, sent, overrides[OVERRIDES], growth=1.5))
    for line in sorted(line for product in merged for line in product.notes.pop("idle_overrides", [])):
        log.warning("%s forbids a link that was not made", line)
    graph = Product.gather(merged)
    graph.counts.update(duplicates=placed.counts["replaced"], replaced=placed.counts["replaced"])
    return graph


def _merge_in_chunk(out: Output, chunk: MatchedChunk, lists: Lists) -> None:
    _merge(out, read_rows(chunk, lists), OVERRIDE.to_frame(), None)


def _send_to_buckets(out: Output, chunk: MatchedChunk, lists: Lists) -> None:
    out.write_bucketed(_SENT, read_rows(chunk, lists))


def _merge_in_buckets(out: Output, sent: Partition, overrides: Partition) -> None:
    _merge(out, sent.scan(ROW).collect(), overrides.scan(OVERRIDE).collect(), sent)


def _merge(out: Output, rows: pl.DataFrame, overrides: pl.DataFrame, within: Partition | None) -> None:
    rows = rows.with_columns(EDGE_SOURCE, reference=col("opens_reference").cum_sum() - 1)
    references = rows.select("source", "source_year", "bucket", "fields", "digest").filter(rows["opens_reference"])
    out.notes["idle_overrides"] = idle_overrides(rows, overrides)
    rows = apply_overrides(rows, overrides)
    rows = join_repeats(_with_identity(rows.rechunk()))
    rows = _one_row_each(rows)
    references = with_outcomes(references, rows)
    out.counts.update(account(references))
    out.write_bucketed(LISTS, sum_up_lists(references).with_columns(unit=pl.lit(out.unit)), within)
    rows = with_ids(rows.with_columns(kept=col("kept") & ~IS_SELF_LOOP))
    out.counts["conflicts"] = rows["match_conflict"].filter(rows["kept"]).count()
    _write_rows(out, _finished(rows, _IS_LINK, EDGE), _finished(rows, ~_IS_LINK, UNMATCHED), within)


def _write_rows(out: Output, edges: pl.DataFrame, unmatched: pl.DataFrame, within: Partition | None) -> None:
    write_biblioref(out, edges, unmatched, within)
    out.write_bucketed(EDGES, edges.drop("named_dois"), within)
    out.write(UNMATCHED_COUNTS, unmatched.group_by("match_provenance", "match_reason").len("rows"))
    keys = unmatched.select(key="cited_key", source_bucket="bucket", unit=pl.lit(out.unit)).with_row_index("number")
    write_table(out, UNMATCHED_KEYS, keys.drop_nulls("key"))
    named = pl.concat(map(namings, (edges, unmatched.with_columns(match_conflict=pl.lit(None, TEXT)))))
    out.write_bucketed(NAMINGS, named.with_columns(stable_bucket(col("target_doi"))))


def _finished(rows: pl.DataFrame, wanted: pl.Expr, schema: pl.Schema) -> pl.DataFrame:
    """The kept rows of one kind, in the order of their lists."""
    positions = rows.select("row", "bucket", "source_key", "ref_index", wanted=wanted & col("kept")).filter("wanted")
    order = positions.sort("bucket", "source_key", "ref_index", "row")["row"]
    picked = rows.select(name for name in rows.columns if name in {*schema, "bucket", "others", "named_dois"})[order]
    several = pl.when(col("others").str.contains("\n", literal=True)).then("others")
    sources = pl.coalesce(several, pl.when(col("match_status").is_not_null()).then("match_provenance"))
    named = picked.with_columns(col("match_status").fill_null("unmatched"), match_provenances=sources.str.split("\n"))
    return named.select(*schema, "bucket", "named_dois")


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
