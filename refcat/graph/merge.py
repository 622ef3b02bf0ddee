"""Merges the references of each citing work into its rows of the graph.

A citing work with one list is merged in the chunk where that was read. Any other's lists are shuffled to its bucket.
"""

from collections.abc import Sequence

import polars as pl

from refcat.engine.keys import BUCKETS
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Partition, Product, Table, total_rows
from refcat.graph.accounting import IS_SELF_LOOP, count_outcomes, sum_up_lists, with_outcomes
from refcat.graph.biblioref import write_biblioref
from refcat.graph.duplicates import mark_duplicates, with_ids
from refcat.graph.missing import namings
from refcat.graph.outcomes import IS_LINK
from refcat.graph.overrides import OVERRIDE, OVERRIDES, applicable, apply_overrides
from refcat.graph.place import Lists, chunk_lists
from refcat.graph.rows import ROW, MatchedChunk, matched_chunks, read_rows
from refcat.graph.tables import BY_SOURCE, EDGES, LISTS, NAMINGS, UNMATCHED_COUNTS
from refcat.snapshot.columns import EDGE, EDGE_SOURCE, UNMATCHED

col = pl.col

_SHUFFLED = Table.transient("shuffled", ROW, Packing.QUICK, BY_SOURCE)
_ALL_BUCKETS = Partition((), 0, BUCKETS)


def merge_references(
    run: Runner,
    references: Product,
    placed: Product,
    papers: Product,
    books: Product,
    pages: Product,
    overrides: Product,
    provenances: Sequence[str],
) -> Product:
    """Of duplicates, the row of the earliest of the `provenances` is kept."""
    chunks = matched_chunks(references, papers, books, pages)

    def calls(are_shared: bool) -> list[tuple[MatchedChunk, Lists]]:
        lists = chunk_lists(placed, are_shared)
        return [(chunk, lists[chunk.chunk]) for chunk in chunks if chunk.chunk in lists]

    merged = run.each(_merge_in_chunk, calls(are_shared=False))
    shuffled = run.map(_shuffle_lists, calls(are_shared=True))[_SHUFFLED]
    if shuffled or total_rows(overrides[OVERRIDES]) or not merged:  # Even an empty graph has a part of each table.
        partitions = copartition(run, shuffled, overrides[OVERRIDES], growth=1.5)
        merged += run.each(_merge_in_buckets, [(*sides, provenances) for sides in partitions])
    graph = Product.gather(merged)
    graph.notes["faults"] = [fault for product in merged for fault in product.notes.get("faults", [])]
    replaced = placed.counts["replaced"] + references.counts["repeated"]
    graph.counts.update(duplicates=replaced, replaced=replaced)
    return graph


def _merge_in_chunk(out: Output, chunk: MatchedChunk, lists: Lists) -> None:
    _merge(out, read_rows(chunk, lists.read()), OVERRIDE.to_frame(), (), _ALL_BUCKETS)


def _shuffle_lists(out: Output, chunk: MatchedChunk, lists: Lists) -> None:
    out.write(_SHUFFLED, read_rows(chunk, lists.read(), are_shared=True), _ALL_BUCKETS)


def _merge_in_buckets(out: Output, shuffled: Partition, given: Partition, provenances: Sequence[str]) -> None:
    rows = shuffled.scan(ROW).collect()
    overrides, out.notes["faults"] = applicable(rows.with_columns(EDGE_SOURCE), given.scan(OVERRIDE).collect())
    _merge(out, rows, overrides, provenances, shuffled)


def _merge(
    out: Output, rows: pl.DataFrame, overrides: pl.DataFrame, provenances: Sequence[str], within: Partition
) -> None:
    rows = rows.with_columns(EDGE_SOURCE, reference=col("opens_reference").cum_sum() - 1)
    references = rows.select("source", "source_year", "bucket", "fields", "digest").filter(rows["opens_reference"])
    rows = mark_duplicates(apply_overrides(rows, overrides, provenances), provenances)
    references = with_outcomes(references, rows)
    out.write(LISTS, sum_up_lists(references).with_columns(unit=pl.lit(out.unit)), within)
    out.counts.update(count_outcomes(references))
    _write_rows(out, _finished(with_ids(rows.with_columns(kept=col("kept") & ~IS_SELF_LOOP))), within)


def _finished(rows: pl.DataFrame) -> pl.DataFrame:
    """The kept rows, in the order of their lists. Only an unmatched one has `cited`."""
    positions = rows.select("row", "bucket", "source_key", "ref_index").filter(rows["kept"])
    order = positions.sort("bucket", "source_key", "ref_index", "row")["row"]
    several = pl.when(col("others").str.contains("\n", literal=True)).then("others")
    sources = pl.coalesce(several, pl.when(IS_LINK).then("match_provenance"))
    named = rows.with_columns(
        col("match_status").fill_null("unmatched"), pl.when(~IS_LINK).then("cited"), match_provenances=sources
    )
    shown = named.select(*(EDGE | UNMATCHED), "bucket", "named_dois")[order]
    return shown.with_columns(col("match_provenances").str.split("\n"))


def _write_rows(out: Output, rows: pl.DataFrame, within: Partition) -> None:
    write_biblioref(out, rows, within)
    is_link = rows["cited"].is_null()
    out.write(EDGES, rows.select(*EDGE, "bucket").filter(is_link), within)
    out.write(NAMINGS, namings(rows.with_columns(pl.when(is_link).then("match_conflict"))))
    reasons = rows.select("match_provenance", "match_reason").filter(~is_link)
    out.write(UNMATCHED_COUNTS, reasons.group_by(pl.all()).len("rows"))
    out.counts["conflicts"] = rows["match_conflict"].count()
