"""The graph as biblioref JSON lines: a file for each unit that merged references, with its edges first."""

import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from refcat.engine.runner import Runner
from refcat.graph import json_text
from refcat.references.clean import starts_run
from refcat.schema import EDGE
from refcat.storage import Output, Part, Partition, Product, Table, total_rows

BIBLIOREF = Table("biblioref")
# Where each zstd frame of a file's unmatched rows starts, and where the last ends.
FRAMES = Table("frames", pl.Schema({"offset": pl.Int64()}))

# Frames that fit in the processor's cache compress a third faster than large ones, and one row can be read back.
_FRAME_ROWS = 256
_SLICE_ROWS = 256 * _FRAME_ROWS
_CITING = {name for name in EDGE if name.startswith("source_")}
_OWN_WORDS = ("match_status", "match_reason", "target_archive_status")  # refcat's, so they need no escaping


def hand_on_biblioref(run: Runner, graph: Product) -> Product:
    """Merging has written the files, since it had the text at hand."""
    files = Product(graph.only(BIBLIOREF).parts)
    files.counts["rows"] = total_rows(graph[BIBLIOREF])
    return files


def write_biblioref(out: Output, edges: pl.DataFrame, unmatched: pl.DataFrame, within: Partition | None) -> None:
    path = out.path(BIBLIOREF, ".jsonl.zst")
    with path.open("wb", buffering=1 << 20) as file:
        file.write(pa.compress(b"", "zstd"))  # so that a file without rows is valid too
        file.writelines(_frames(edges))
        offsets = np.cumsum([file.tell(), *map(file.write, _frames(unmatched))])
    out.add(BIBLIOREF, path, edges.height + unmatched.height, within=within)
    out.write(FRAMES, pl.DataFrame({"offset": offsets}))


def _frames(rows: pl.DataFrame) -> Iterator[pa.Buffer]:
    codec = pa.Codec("zstd", 1)
    for some in rows.iter_slices(_SLICE_ROWS):
        text, ends = json_text.end_to_end(json_documents(some, end="\n"))
        yield from map(codec.compress, np.split(text, ends[_FRAME_ROWS - 1 : -1 : _FRAME_ROWS]))


def unmatched_lines(biblioref: Part, frames: Part, numbers: Sequence[int]) -> Iterator[bytes]:
    """A few of a file's unmatched rows, which are numbered from 0."""
    offsets = frames.read()["offset"]
    with Path(biblioref.path).open("rb") as file:
        for frame, line in (divmod(number, _FRAME_ROWS) for number in numbers):
            file.seek(offsets[frame])
            packed = pa.py_buffer(file.read(offsets[frame + 1] - offsets[frame]))
            yield pa.input_stream(packed, "zstd").read().split(b"\n", line + 1)[line]


def read_unmatched(biblioref: Part, frames: Part) -> pl.DataFrame:
    """All of a file's unmatched rows, with the fields of EDGE and with `cited`."""
    packed = Path(biblioref.path).read_bytes()[frames.read()["offset"][0] :]
    text = pa.input_stream(pa.py_buffer(packed), "zstd").read()
    return parse_lines(pl.read_lines(io.BytesIO(text)).to_series() if text else pl.Series(dtype=pl.String))


def parse_lines(lines: pl.Series) -> pl.DataFrame:
    """The way back from `json_documents`."""
    words = lines.str.slice(lines.str.find(',"target_(?:unstructured|csl)":') + 1)
    return lines.str.json_decode(pl.Struct(EDGE)).struct.unnest().with_columns(cited="{" + words)


def json_documents(rows: pl.DataFrame, end: str = "") -> pl.Series:
    """From EDGE or UNMATCHED, or some of their columns."""
    objects = json_text.Objects(rows.height)
    for is_citing, names in itertools.groupby(filter(EDGE.__contains__, rows.columns), _CITING.__contains__):
        if is_citing:
            objects.add("", _citing_members(rows.select(list(names))), ",")
        else:
            for name in names:
                objects.member(name, rows[name], is_plain=name in _OWN_WORDS)
    if "cited" not in rows.columns:
        return objects.text("}" + end)
    objects.add("", rows["cited"].str.strip_prefix("{"), "")
    return objects.text(end)


def _citing_members(citing: pl.DataFrame) -> pl.Series:
    """They are the same all through a list, so they are written once for it."""
    starts = citing.select(starts_run(*citing.columns)).to_series()
    objects = json_text.Objects(int(starts.sum()), opening="")
    for column in citing.filter(starts):
        objects.member(column.name, column)
    return objects.text("").replace("", None).gather(starts.cum_sum() - 1)
