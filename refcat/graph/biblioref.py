"""The graph as biblioref JSON lines: a file for each unit that merged references.

A file is a row of small zstd frames, each with the rows of a few citing works. So one row can be read back without
the others, and a frame that has not changed since last month is copied as it is.
"""

import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from refcat.engine.hashes import opens_run
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.graph import json_text
from refcat.matching.clean import starts_run
from refcat.snapshot.columns import EDGE

col = pl.col

BIBLIOREF = Table("biblioref")
# A `frame` is known by the first of its citing works' buckets. `end` is where in the file it ends.
FRAMES = Table("frames", pl.Schema({"frame": pl.UInt16(), "rows": pl.UInt32(), "end": pl.Int64()}))

# The rows of an average frame. With 256 the files would be 6% smaller, but a second month could copy half as much.
_FRAME_ROWS = 32
_SLICE_FRAMES = 1024  # so many are held as text at a time
_NO_ROWS = pa.compress(b"", "zstd", asbytes=True)  # opens each file, so that one without rows is valid too
_CITING = {name for name in EDGE if name.startswith("source_")}
_OWN_WORDS = ("match_status", "match_reason", "target_archive_status")  # refcat's, so they need no escaping


def hand_on_biblioref(run: Runner, graph: Product) -> Product:
    """Merging has written the files, since it had the text at hand."""
    files = Product(graph.only(BIBLIOREF).parts)
    files.counts["rows"] = total_rows(graph[BIBLIOREF])
    return files


def frame_width(rows: int, buckets: int) -> int:
    """How many buckets make a frame, where this many rows are spread over that many."""
    return min(max(buckets * _FRAME_ROWS // max(rows, 1), 1), (1 << 16) - 1)


def frame_of(bucket: pl.Expr, width: int) -> pl.Expr:
    return (bucket // width * width).alias("frame")


def compressed_frames(rows: pl.DataFrame) -> pl.DataFrame:
    """Each `frame`, how many `rows` it has, and its `data`. The rows come in the order of their frames."""
    bounds = np.append(np.flatnonzero(opens_run(rows["frame"])), rows.height)
    codec, data = pa.Codec("zstd", 1), []
    for first in range(0, len(bounds) - 1, _SLICE_FRAMES):
        some = bounds[first : first + _SLICE_FRAMES + 1]
        text, ends = json_text.end_to_end(json_documents(rows[some[0] : some[-1]], end="\n"))
        cuts = [0, *ends[some[1:] - some[0] - 1].tolist()]
        data += [codec.compress(text[start:stop], asbytes=True) for start, stop in itertools.pairwise(cuts)]
    frames = {"frame": rows["frame"].gather(bounds[:-1]), "rows": np.diff(bounds).astype(np.uint32)}
    return pl.DataFrame(frames).with_columns(data=pl.Series(data, dtype=pl.Binary))


def write_biblioref(out: Output, frames: pl.DataFrame, within: Partition | None) -> None:
    """From `compressed_frames`."""
    frames = frames.sort("frame")
    data, ends = json_text.end_to_end(frames["data"])
    with (path := out.path(BIBLIOREF, ".jsonl.zst")).open("wb") as file:
        file.writelines([_NO_ROWS, data.data])
    out.add(BIBLIOREF, path, int(frames["rows"].sum()), within=within)
    out.write(FRAMES, frames.select("frame", "rows", end=ends + len(_NO_ROWS)))


def read_frames(biblioref: Part, frames: Part) -> pl.DataFrame:
    """The way back from `write_biblioref`."""
    listed = frames.read()
    offsets, data = np.append(len(_NO_ROWS), listed["end"]), Path(biblioref.path).read_bytes()
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return listed.drop("end").with_columns(
        data=pl.Series(pa.Array.from_buffers(pa.large_binary(), listed.height, buffers))
    )


def read_lines(biblioref: Part, frames: Part, positions: Iterable[tuple[int, int]]) -> Iterator[bytes]:
    """A few rows, each given as its citing work's bucket and its line in the frame, from 0."""
    listed = frames.read().with_columns(start=col("end").shift(1, fill_value=len(_NO_ROWS)))
    with Path(biblioref.path).open("rb") as file:
        for bucket, line in positions:
            _, _, end, start = listed.row(listed["frame"].search_sorted(bucket, "right") - 1)
            file.seek(start)
            yield pa.input_stream(pa.py_buffer(file.read(end - start)), "zstd").read().split(b"\n", line + 1)[line]


def read_unmatched(biblioref: Part) -> pl.DataFrame:
    """All of a file's unmatched rows, with the fields of EDGE and with `cited`."""
    text = pa.input_stream(biblioref.path, "zstd").read()
    lines = pl.read_lines(io.BytesIO(text)).to_series() if text else pl.Series(dtype=pl.String)
    return parse_lines(lines.filter(lines.str.contains('"match_status":"unmatched"', literal=True)))


def parse_lines(lines: pl.Series) -> pl.DataFrame:
    """The way back from `json_documents`."""
    words = lines.str.slice(lines.str.find(',"target_(?:unstructured|csl)":') + 1)
    return lines.str.json_decode(pl.Struct(EDGE)).struct.unnest().with_columns(cited="{" + words)


def json_documents(rows: pl.DataFrame, end: str = "") -> pl.Series:
    """From some of the columns of EDGE and UNMATCHED."""
    objects = json_text.Objects(rows.height)
    for is_citing, names in itertools.groupby(filter(EDGE.__contains__, rows.columns), _CITING.__contains__):
        if is_citing:
            objects.add("", _citing_members(rows.select(list(names))), ",")
        else:
            for name in names:
                objects.member(name, rows[name], is_plain=name in _OWN_WORDS)
    if "cited" in rows.columns:
        objects.add("", rows["cited"].str.strip_prefix("{").str.strip_suffix("}"), ",")
    return objects.text("}" + end)


def _citing_members(citing: pl.DataFrame) -> pl.Series:
    """They are the same all through a list, so they are written once for it."""
    starts = citing.select(starts_run(*citing.columns)).to_series()
    objects = json_text.Objects(int(starts.sum()), opening="")
    for column in citing.filter(starts):
        objects.member(column.name, column)
    return objects.text("").replace("", None).gather(starts.cum_sum() - 1)
