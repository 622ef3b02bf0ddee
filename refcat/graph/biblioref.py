"""The graph as biblioref JSON lines, in a file for each unit that merged references.

The lines are compressed in segments, so that a few can be read back without decompressing the whole file.
"""

import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa

from refcat.engine.hashes import differs_from_previous
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.graph import json_text
from refcat.snapshot.columns import EDGE

BIBLIOREF = Table("biblioref")
SEGMENTS = Table("segments", pl.Schema({"size": pl.Int64()}))  # the bytes of each, for a file of BIBLIOREF

_SEGMENT_ROWS = 256
_SLICE_ROWS = 128 * _SEGMENT_ROWS  # Only this many are in memory as text at a time.
_CITING = {name for name in EDGE if name.startswith("source_")}
_OWN_WORDS = ("match_status", "match_reason", "target_archive_status")  # They come from refcat, and need no escaping.


def list_biblioref(run: Runner, graph: Product) -> Product:
    """Merging has already written the files, since it had the text in memory."""
    files = Product(graph.only(BIBLIOREF).parts)
    files.counts["rows"] = total_rows(graph[BIBLIOREF])
    return files


def write_biblioref(out: Output, rows: pl.DataFrame, within: Partition) -> None:
    codec, sizes = pa.Codec("zstd", 1), []
    with (path := out.path(BIBLIOREF, ".jsonl.zst")).open("wb") as file:
        for some in rows.iter_slices(_SLICE_ROWS):
            text, ends = json_text.end_to_end(json_documents(some, end="\n"))
            cuts = [0, *ends[:-1][_SEGMENT_ROWS - 1 :: _SEGMENT_ROWS].tolist(), len(text)]
            sizes += [file.write(codec.compress(text[start:stop])) for start, stop in itertools.pairwise(cuts)]
        if not sizes:  # An empty file would not be valid zstd.
            file.write(codec.compress(b""))
    out.add(BIBLIOREF, path, rows.height, within=within)
    out.write(SEGMENTS, pl.DataFrame({"size": sizes}, SEGMENTS.schema))


def read_lines(biblioref: Part, segments: Part, lines: Iterable[int]) -> Iterator[bytes]:
    """A few lines of a file, which are counted from 0."""
    sizes = segments.read()["size"].to_numpy()
    with Path(biblioref.path).open("rb") as file:
        for segment, line in (divmod(line, _SEGMENT_ROWS) for line in lines):
            file.seek(sizes[:segment].sum())
            yield pa.input_stream(pa.py_buffer(file.read(sizes[segment])), "zstd").read().split(b"\n")[line]


def read_unmatched(biblioref: Part) -> pl.DataFrame:
    """All of a file's unmatched rows, with the fields of EDGE and with `cited`."""
    text = pa.input_stream(biblioref.path, "zstd").read()
    lines = pl.read_lines(io.BytesIO(text)).to_series() if text else pl.Series(dtype=pl.String)
    return parse_lines(lines.filter(lines.str.contains('"match_status":"unmatched"', literal=True)))


def parse_lines(lines: pl.Series) -> pl.DataFrame:
    """The inverse of `json_documents`."""
    words = lines.str.slice(lines.str.find(',"target_(?:unstructured|csl)":') + 1)
    return lines.str.json_decode(pl.Struct(EDGE)).struct.unnest().with_columns(cited="{" + words)


def json_documents(rows: pl.DataFrame, end: str = "") -> pl.Series:
    """A JSON object for each row, from any of the columns of EDGE and UNMATCHED."""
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
    """The citing side is the same throughout a list, so it is formatted once per list."""
    starts = citing.select(differs_from_previous(*citing.columns)).to_series()
    objects = json_text.Objects(int(starts.sum()), opening="")
    for column in citing.filter(starts):
        objects.member(column.name, column)
    return objects.text("").replace("", None).gather(starts.cum_sum() - 1)
