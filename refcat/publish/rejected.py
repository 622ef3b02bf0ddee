"""The lines that were set aside, each with its file and its line number there."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from refcat.engine.runner import Runner
from refcat.snapshot.stages import StageRun
from refcat.storage import Output, Part

Block = tuple[str, dict[str, Any], Part]  # the setting, the block's place in its file, and its rejected lines


def list_rejected(run: Runner, stages: Sequence[StageRun]) -> list[Part]:
    batches: list[list[Block]] = []
    room = 0
    for stage in stages:
        for place, part in zip(stage.product.notes.get("places", []), stage.product["rejected"], strict=True):
            if part.rows > room:
                batches.append([])
                room = run.partition_rows
            batches[-1].append((stage.setting, place, part))
            room -= part.rows
    return run.map(_list_rejected_lines, [(batch,) for batch in batches])["lines"]


def _list_rejected_lines(out: Output, blocks: Sequence[Block]) -> None:
    lines = pl.concat(
        part.read().select(
            setting=pl.lit(setting),
            file=pl.lit(place["file"]),
            member=pl.lit(place["member"] or None, pl.String),
            line=pl.col("line") + place["first_line"] - 1,
            cause="cause",
            excerpt="excerpt",
        )
        for setting, place, part in blocks
    )
    out.write_bytes("lines", lines.write_ndjson().encode(), ".jsonl", lines.height)
