"""`refcat evaluate --against`: the references whose outcome differs between two snapshots."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from refcat.engine.keys import by_text
from refcat.engine.packing import Packing
from refcat.engine.pool import LocalPool
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Table
from refcat.publish.report.citation_text import citation_text
from refcat.query import releases
from refcat.query.built import Built
from refcat.query.reader import SnapshotReader
from refcat.query.terminal import printable, table_lines
from refcat.schema import KEY, NUMBER, TEXT
from refcat.settings import DEFAULT_PARTITION_ROWS
from refcat.snapshot.columns import EDGE, EDGE_SOURCE, SHOWN_TARGETS
from refcat.snapshot.layout import BIBLIOREF

col = pl.col

# The kinds of change, the most important first.
CHANGES = {
    "moved": "Linked to another work",
    "gained": "Newly linked",
    "lost": "No longer linked",
    "release": "Linked to another release of the same work",
    "reason": "The same link or none, for another reason",
    "appeared": "Had no row before: new in the input, or no longer a duplicate",
    "vanished": "Has no row now: removed from the input, or now a duplicate",
}

_READ = ("source_release_ident", "source_wikipedia_article", "match_provenance", "ref_index", "ref_key", "match_reason")
_ROW = pl.Struct({name: EDGE[name] for name in (*_READ, *SHOWN_TARGETS)})
_REFERENCE = ("source", "match_provenance", "ref_index", "ref_key", "unnumbered")
_OUTCOMES = Table.transient(
    "outcomes",
    pl.Schema(
        dict.fromkeys((*_REFERENCE, "target", "match_reason", "line"), TEXT)
        | {"ref_index": NUMBER, "reference": KEY, "outcome": KEY}
    ),
    Packing.QUICK,
    key=by_text("source"),
)


def outcome_changes(old: SnapshotReader, new: SnapshotReader) -> Iterator[pl.DataFrame]:
    """Yield the changed references in batches, each with its targets and reason before and after."""
    # A snapshot's files may each have rows of any bucket, so both sides are sorted by bucket on disk first.
    with tempfile.TemporaryDirectory(prefix="refcat-evaluate-") as scratch, contextlib.closing(LocalPool(1)) as pool:
        run = Runner(Path(scratch, "differences"), pool, DEFAULT_PARTITION_ROWS, lambda *progress: None)
        sides = [_sorted_outcomes(reader, run.stage_dir / name) for name, reader in (("old", old), ("new", new))]
        for partitions in copartition(run, *sides):
            before, after = (some.scan(_OUTCOMES.schema).collect() for some in partitions)
            changed = pl.concat(
                [before.join(after, on="outcome", how="anti"), after.join(before, on="outcome", how="anti")]
            )
            if changed.height:
                yield _compared(_by_reference(before, changed), _by_reference(after, changed), new)


def _sorted_outcomes(reader: SnapshotReader, folder: Path) -> list[Part]:
    folder.mkdir(parents=True)
    out = Output(folder, folder.name)
    for part in reader.parts(BIBLIOREF):
        with reader.reading(part):
            blocks = list(map(_outcomes, reader.lines(part)))
        if blocks:
            out.write(_OUTCOMES, pl.concat(blocks), part)
    return out.product[_OUTCOMES]


def _outcomes(lines: pl.Series) -> pl.DataFrame:
    rows = (
        lines.str.json_decode(_ROW).struct.unnest().with_columns(EDGE_SOURCE, lines, target=pl.coalesce(SHOWN_TARGETS))
    )
    # A reference with neither index nor key is identified by its link or text, so a change gives two rows.
    words = col("line").str.extract(r'"target_(?:unstructured|csl)".*', 0)
    is_unnumbered = col("ref_index").is_null() & col("ref_key").is_null()
    rows = rows.with_columns(
        unnumbered=pl.when(is_unnumbered).then(pl.coalesce("target", words)),
        ref_key=pl.when(col("ref_index").is_null()).then("ref_key"),
    )
    return rows.select(
        *_REFERENCE,
        *("target", "match_reason"),
        pl.when(col("target").is_null()).then("line"),
        reference=pl.struct(_REFERENCE).hash(),
        outcome=pl.struct(*_REFERENCE, "target", "match_reason").hash(),
    )


def _by_reference(rows: pl.DataFrame, changed: pl.DataFrame) -> pl.DataFrame:
    mine = rows.join(changed, on="reference", how="semi").sort("target", "match_reason")
    return mine.group_by(_REFERENCE).agg(
        targets=col("target").drop_nulls(),
        reasons=col("match_reason").unique(maintain_order=True).str.join(" "),
        line=col("line").filter(col("target").is_null()).first(),
    )


def _compared(before: pl.DataFrame, after: pl.DataFrame, new: SnapshotReader) -> pl.DataFrame:
    both = before.join(after, on=_REFERENCE, how="full", coalesce=True, nulls_equal=True, suffix="_now")
    # Resolve both sides in the new snapshot, which also finds releases that were renamed or merged.
    idents = pl.concat([before["targets"].explode(), after["targets"].explode()]).drop_nulls()
    known = releases.named(new, idents).unique("asked", keep="first")
    work = pl.element().replace(known["asked"], known["work"])
    then, now = col("targets"), col("targets_now")
    conditions = {
        "appeared": then.is_null(),
        "vanished": now.is_null(),
        "reason": then == now,
        "gained": then.list.len() == 0,
        "lost": now.list.len() == 0,
        "release": then.list.eval(work).list.unique().list.sort() == now.list.eval(work).list.unique().list.sort(),
        "moved": pl.lit(True),
    }
    return both.sort(_REFERENCE, nulls_last=True).select(
        *_REFERENCE[:-1],
        change=pl.coalesce(pl.when(holds).then(pl.lit(change)) for change, holds in conditions.items()),
        targets_before=then,
        reason_before="reasons",
        targets_after=now,
        reason_after="reasons_now",
        unmatched_row=pl.coalesce("line_now", "line"),
    )


def as_rows(changes: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """With the reference's `text`, where one of the two snapshots has it unmatched."""
    for row in changes.iter_rows(named=True):
        line = row.pop("unmatched_row")
        yield row | {"text": line and citation_text(orjson.loads(line))}


def change_lines(old: SnapshotReader, new: SnapshotReader, built: Built, limit: int | None) -> Iterator[str]:
    counts: Counter[str] = Counter()
    listed: dict[str, list[dict[str, Any]]] = {change: [] for change in CHANGES}
    for changes in outcome_changes(old, new):
        for (change,), alike in changes.group_by("change"):
            counts[change] += alike.height
            listed[change] += as_rows(alike.head(limit - len(listed[change])) if limit else alike)
    yield f"{counts.total():,} references have a different outcome in {new.snapshot.name} than in {old.snapshot.name}"
    if not counts:
        return
    yield ""
    yield from table_lines(("references", "change"), [(f"{counts[c]:,}", CHANGES[c]) for c in CHANGES if counts[c]])
    rows = [row for some in listed.values() for row in some]
    texts = built.reference_texts(sorted({row["source"] for row in rows if not row["text"]}))
    targets = {target for row in rows for side in ("before", "after") for target in row[f"targets_{side}"] or []}
    works = releases.texts(old, targets) | releases.texts(new, targets)
    for change, some in listed.items():
        if some:
            first = f", of which the first {len(some):,}" * (len(some) < counts[change])
            yield from ("", f"{CHANGES[change]}: {counts[change]:,}{first}")
        for row in some:
            text = row["text"] or texts.get((row["source"], row["match_provenance"], row["ref_index"]), "")
            number = row["ref_key"] if row["ref_index"] is None else row["ref_index"]
            yield "  " + printable(
                f"{row['source']} {'' if number is None else number} ({row['match_provenance']}): {text}"
            )
            yield from ("    " + printable(f"{side}: {_outcome(row, side, works)}") for side in ("before", "after"))


def _outcome(row: dict[str, Any], side: str, works: dict[str, str]) -> str:
    if (targets := row[f"targets_{side}"]) is None:
        return "no row"
    named = " and ".join(f"{target}: {works[target]}" if target in works else target for target in targets)
    return f"linked by {row[f'reason_{side}']} to {named}" if targets else f"unmatched ({row[f'reason_{side}']})"
