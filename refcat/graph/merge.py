"""Merges the references of each citing work into its rows."""

import polars as pl

from refcat.engine.earlier import Earlier, are_sound, earlier_parts, last_product
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import hash_pair, is_repeated
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import BUCKETS, Output, Partition, Product, Table, total_rows
from refcat.graph.accounting import IS_SELF_LOOP, with_outcomes
from refcat.graph.biblioref import frame_of, frame_width
from refcat.graph.merged import MERGED_TABLES, Merged
from refcat.graph.overrides import OVERRIDE, OVERRIDES, applicable, apply_overrides
from refcat.graph.place import Lists, chunk_lists
from refcat.graph.repeats import join_repeats
from refcat.graph.row_ids import with_ids
from refcat.graph.rows import ROW, MatchedChunk, list_digests, matched_chunks, read_rows, read_verdicts
from refcat.graph.standing import STANDING, provenance_rank
from refcat.schema import KEY
from refcat.snapshot.columns import EDGE, EDGE_SOURCE, EDGE_TARGET, UNMATCHED

col = pl.col

# For each frame of a chunk, a hash of all that its rows follow from.
_FRAME_DIGESTS = Table("frame-digests", pl.Schema({"frame": pl.UInt16(), "digest": KEY}))
_KEPT = (_FRAME_DIGESTS, *MERGED_TABLES)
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

    earlier, code = earlier_parts(last_product(run), *_KEPT), fingerprint(_merge)
    merged = run.each(
        _merge_in_chunk,
        [(chunk, lists, code, Earlier(earlier.get(chunk.chunk, ()))) for chunk, lists in calls(are_shared=False)],
    )
    sent = run.map(_send_to_buckets, calls(are_shared=True))[_SENT]
    if sent or total_rows(overrides[OVERRIDES]) or not merged:  # even an empty graph has a part of each table
        merged += run.each(_merge_in_buckets, copartition(run, sent, overrides[OVERRIDES], growth=1.5))
    graph = Product.gather(merged)
    graph.notes["faults"] = [fault for product in merged for fault in product.notes.get("faults", [])]
    graph.counts.update(duplicates=placed.counts["replaced"], replaced=placed.counts["replaced"])
    return graph


def _merge_in_chunk(out: Output, chunk: MatchedChunk, lists: Lists, code: str, earlier: Earlier) -> None:
    """Merges the frames in which a list or a verdict has changed, and takes the others over from the last build."""
    width, verdicts = frame_width(chunk.given.rows, BUCKETS), read_verdicts(chunk)
    placed = lists.read()
    frames = placed.select(frame_of(col("bucket"), width)).to_series()
    digests = list_digests(chunk, placed, verdicts, code).to_frame("digest").group_by(frames).sum()
    out.write(_FRAME_DIGESTS, digests)
    parts, same = dict(zip(_KEPT, earlier.parts, strict=False)), frames.clear()
    if are_sound(earlier.parts):
        same = digests.join(parts[_FRAME_DIGESTS].read(), on=["frame", "digest"], how="semi")["frame"]
    is_same = frames.is_in(same.implode())
    merged = _merge(read_rows(chunk, placed.filter(~is_same), verdicts), OVERRIDE.to_frame(), width)
    (merged.with_earlier(parts, same, width) if len(same) else merged).write(out)
    out.counts["taken_over"] = int(placed["length"].filter(is_same).sum())


def _send_to_buckets(out: Output, chunk: MatchedChunk, lists: Lists) -> None:
    out.write_bucketed(_SENT, read_rows(chunk, lists.read(), read_verdicts(chunk), are_shared=True))


def _merge_in_buckets(out: Output, sent: Partition, some_overrides: Partition) -> None:
    rows, overrides = sent.scan(ROW).collect(), some_overrides.scan(OVERRIDE).collect()
    overrides, out.notes["faults"] = applicable(rows.with_columns(EDGE_SOURCE), overrides)
    _merge(rows, overrides, frame_width(rows.height, sent.stop - sent.start)).write(out, sent)


def _merge(rows: pl.DataFrame, overrides: pl.DataFrame, width: int) -> Merged:
    rows = rows.with_columns(EDGE_SOURCE, reference=col("opens_reference").cum_sum() - 1)
    references = rows.select("source", "source_year", "bucket", "fields", "digest").filter(rows["opens_reference"])
    rows = apply_overrides(rows, overrides)
    rows = join_repeats(_with_identity(rows.rechunk()))
    rows = _one_row_each(rows)
    references = with_outcomes(references, rows)
    rows = _finished(with_ids(rows.with_columns(kept=col("kept") & ~IS_SELF_LOOP)))
    return Merged.of(references, rows, width)


def _finished(rows: pl.DataFrame) -> pl.DataFrame:
    """The kept rows, in the order of their lists. Only an unmatched one has `cited`."""
    positions = rows.select("row", "bucket", "source_key", "ref_index").filter(rows["kept"])
    order = positions.sort("bucket", "source_key", "ref_index", "row")["row"]
    several = pl.when(col("others").str.contains("\n", literal=True)).then("others")
    sources = pl.coalesce(several, pl.when(_IS_LINK).then("match_provenance"))
    named = rows.with_columns(
        col("match_status").fill_null("unmatched"), pl.when(~_IS_LINK).then("cited"), match_provenances=sources
    )
    shown = named.select(*(EDGE | UNMATCHED), "bucket", "named_dois")[order]
    return shown.with_columns(col("match_provenances").str.split("\n"))


def _with_identity(rows: pl.DataFrame) -> pl.DataFrame:
    """With the `identity` of what each row cites: its target, or else its text and its position in its list."""
    # A book that one reference reached as a release too is that release for all of them.
    book = "target_openlibrary_work"
    release_of_book = pl.when(col(book).is_not_null()).then(col("target_work_ident").min().over("source", book))
    target = pl.coalesce("target_work_ident", release_of_book, EDGE_TARGET) if rows[book].count() else EDGE_TARGET
    rank = provenance_rank(rows["match_provenance"])
    rows = rows.with_row_index("row").with_columns(provenance_rank=rank, source_key=col("source").hash())
    text = hash_pair(col("cited"), hash_pair(col("match_provenance"), col("ref_index").fill_null(0)))
    return rows.with_columns(identity=pl.when(_IS_LINK).then(target.hash()).otherwise(text))


def _one_row_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the rows that cite one thing, the best is `kept`. It lists the `others`' sources too, a line each."""
    group = hash_pair(rows["source_key"], rows["identity"])
    repeated = is_repeated(group)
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
