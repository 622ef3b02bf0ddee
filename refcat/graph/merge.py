"""Merges the references of each citing work into its rows of the graph.

Each work is merged in its home chunk, to which its lists from other chunks are sent.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import polars as pl

from refcat.engine.keys import BUCKETS, BY_ADDRESS
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import Delivery, deliver, split
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.graph.accounting import IS_SELF_LOOP, count_outcomes, sum_up_lists, with_outcomes
from refcat.graph.biblioref import write_biblioref
from refcat.graph.duplicates import mark_duplicates, with_ids
from refcat.graph.missing import namings
from refcat.graph.outcomes import IS_LINK
from refcat.graph.overrides import applicable, apply_overrides
from refcat.graph.place import Lists, chunk_address, chunk_lists
from refcat.graph.rows import ROW, MatchedChunk, matched_chunks, read_rows
from refcat.graph.tables import EDGES, LISTS, NAMINGS, TIES, UNMATCHED_COUNTS
from refcat.schema import KEY
from refcat.snapshot.columns import EDGE, EDGE_SOURCE, UNMATCHED

col = pl.col

# The `key` is the address of the home chunk plus the citing work's bucket.
_SENT = Table.transient("sent", pl.Schema({**ROW, "key": KEY}), Packing.QUICK, BY_ADDRESS)
_MAX_ROWS = 1.5  # in partitions. A chunk with more references to merge is cut into ranges of buckets.


def merge_references(
    run: Runner,
    references: Product,
    placed: Product,
    papers: Product,
    books: Product,
    pages: Product,
    provenances: Sequence[str],
) -> Product:
    """Of duplicates, the row of the earliest of the `provenances` is kept."""
    lists = chunk_lists(placed)
    chunks = [(chunk, lists[chunk.chunk]) for chunk in matched_chunks(references, papers, books, pages)]
    sent = run.map(_send_lists_home, [(chunk, own) for chunk, own in chunks if own.leaving])[_SENT]
    # Even an empty graph has a part of each table.
    homes = [(chunk, own) for chunk, own in chunks if own.staying or own.overrides.rows] or chunks[:1]
    deliveries = deliver(run, _SENT, sent, [chunk_address(chunk.chunk) for chunk, _ in homes], BUCKETS)
    max_rows = ceil(_MAX_ROWS * run.partition_rows)
    calls = [
        (chunk, own, delivery if own.arriving else None, buckets, provenances)
        for (chunk, own), delivery in zip(homes, deliveries, strict=True)
        for buckets in split(run, [], min((own.staying + own.arriving) // max_rows + 1, BUCKETS))
    ]
    merged = run.each(_merge_lists, calls)
    graph = Product.gather(merged)
    graph.notes["faults"] = [fault for product in merged for fault in product.notes["faults"]]
    replaced = placed.counts["replaced"] + references.counts["repeated"]
    graph.counts.update(duplicates=replaced, replaced=replaced)
    return graph


def _send_lists_home(out: Output, chunk: MatchedChunk, lists: Lists) -> None:
    rows = read_rows(chunk, lists.read(are_staying=False))
    out.write(_SENT, rows.select(*ROW, key=col("home") + col("bucket")))


def _merge_lists(
    out: Output,
    chunk: MatchedChunk,
    lists: Lists,
    arriving: Delivery | None,
    within: Partition,
    provenances: Sequence[str],
) -> None:
    is_within = col("bucket").is_between(within.start, within.stop - 1)
    rows = read_rows(chunk, lists.read(are_staying=True).filter(is_within)).drop("home")
    if arriving:
        others = replace(arriving, first=arriving.first + within.start, count=within.stop - within.start).read()
        rows = pl.concat([rows, others.select(*ROW, bucket=(col("row") + within.start).cast(pl.UInt16))])
    rows = rows.with_columns(EDGE_SOURCE, reference=col("opens_reference").cum_sum() - 1)
    references = rows.select("source", "source_year", "bucket", "fields", "digest").filter(rows["opens_reference"])
    overrides, out.notes["faults"] = applicable(rows, lists.overrides.read().filter(is_within))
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
    shown = named.select(*(EDGE | UNMATCHED), "bucket", "named_dois", "is_tied")[order]
    return shown.with_columns(col("match_provenances").str.split("\n"))


def _write_rows(out: Output, rows: pl.DataFrame, within: Partition) -> None:
    write_biblioref(out, rows, within)
    is_link = rows["cited"].is_null()
    out.write(EDGES, rows.select(*EDGE, "bucket").filter(is_link), within)
    out.write(NAMINGS, namings(rows.with_columns(pl.when(is_link).then("match_conflict"))))
    out.write(TIES, rows.select("_id").filter(~is_link & rows["is_tied"]))
    reasons = rows.select("match_provenance", "match_reason").filter(~is_link)
    out.write(UNMATCHED_COUNTS, reasons.group_by(pl.all()).len("rows"))
    out.counts["conflicts"] = rows["match_conflict"].count()
