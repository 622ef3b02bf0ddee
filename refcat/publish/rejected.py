"""The snapshot's lists of rejected lines and skipped files."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.tables import DISOWNED
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.publish.origins import StageRun
from refcat.reading.listing import Skipped
from refcat.reading.rejections import REJECTED, Position, located
from refcat.snapshot import layout

_LINES, _FILES = Table(layout.REJECTED), Table(layout.SKIPPED)

# An input setting, with either a file of its rejected lines and their position, or the skipped files of a folder.
Entry = tuple[str, tuple[Position, Part] | Skipped]


def list_left_out(run: Runner, stages: Sequence[StageRun]) -> dict[str, list[Part]]:
    """The files of the folders rejected/ and skipped/."""
    chunks: list[list[Entry]] = []
    room = 0
    for stage in stages:
        written = zip(stage.product.notes.get("positions", []), stage.product[REJECTED], strict=True)
        entries: list[tuple[Position, Part] | Skipped] = [*stage.skipped, *written]
        for entry in entries:
            rows = entry.count if isinstance(entry, Skipped) else entry[1].rows
            if rows > room:
                chunks.append([])
                room = run.partition_rows
            chunks[-1].append((stage.setting, entry))
            room -= rows
    listed = run.map(_list_left_out, [(chunk,) for chunk in chunks])
    disowned = run.map(_list_disowned, [(part,) for stage in stages for part in stage.product[DISOWNED]])
    listed = Product.gather([listed, disowned])
    return {table.name: listed[table] for table in (_LINES, _FILES)}


def _list_left_out(out: Output, entries: Sequence[Entry]) -> None:
    frames = (_rows(entry).select(pl.lit(setting).alias("setting"), pl.all()) for setting, entry in entries)
    rows = pl.concat(frames)
    files = rows.filter(pl.col("line").is_null()).select("setting", "file", "member", reason="cause")
    for table, listed in ((_LINES, rows.drop_nulls("line")), (_FILES, files)):
        if listed.height:
            out.write_bytes(table, listed.write_ndjson().encode(), ".jsonl", listed.height)


def _list_disowned(out: Output, records: Part) -> None:
    """The catalog no longer knows the file and line of a record, so the cause names its identifier."""
    rows = records.read().select("setting", file=None, member=None, line=None, cause="cause", excerpt="excerpt")
    out.write_bytes(_LINES, rows.write_ndjson().encode(), ".jsonl", rows.height)


def _rows(entry: tuple[Position, Part] | Skipped) -> pl.DataFrame:
    if isinstance(entry, Skipped):
        rows = [(f"{entry.folder}/{name}", None, None, reason, None) for name, reason in entry.names.read()]
        return pl.DataFrame(rows, REJECTED.schema, orient="row").rename({"name": "file"})
    return located(Product({REJECTED.name: [entry[1]]}, notes={"positions": [entry[0]]}))
