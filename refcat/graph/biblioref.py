"""The graph as biblioref JSON lines, in a file for each unit that merged references."""

import io
import itertools
from collections import Counter

import polars as pl
import pyarrow as pa

from refcat.engine.hashes import factorize, first_rows
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.graph import json_text
from refcat.snapshot.columns import EDGE

BIBLIOREF = Table("biblioref")

_SLICE_ROWS = 1 << 13  # Only this many are in memory as text at a time,
_BLOCK_BYTES = 4 << 20  # and this many bytes when they are read back.
_RECURRING = ("source", "match", "target")  # Many rows have the same values in the fields that begin with one of these.


def list_biblioref(run: Runner, graph: Product) -> Product:
    """Merging has already written the files, since it had the text in memory."""
    return Product(graph.only(BIBLIOREF).parts, Counter(rows=total_rows(graph[BIBLIOREF])))


def write_biblioref(out: Output, rows: pl.DataFrame, within: Partition) -> None:
    codec = pa.Codec("zstd", 1)
    with (path := out.path(BIBLIOREF, ".jsonl.zst")).open("wb") as file:
        for some in _objects(rows).fragments("}\n").iter_slices(_SLICE_ROWS):
            file.write(codec.compress(json_text.end_to_end(json_text.joined(some))[0]))
        if rows.is_empty():  # An empty file would not be valid zstd.
            file.write(codec.compress(b""))
    out.add(BIBLIOREF, path, rows.height, within=within)


def read_unmatched(biblioref: Part, *fields: str) -> pl.DataFrame:
    """All of a file's unmatched rows, with these fields of EDGE and with `cited`."""
    found = [parse_lines(pl.Series(dtype=pl.String), *fields)]
    with io.BufferedReader(pa.input_stream(biblioref.path, "zstd")) as stream:
        while block := stream.read(_BLOCK_BYTES) + stream.readline():
            lines = pl.read_lines(block).to_series()
            unmatched = lines.filter(lines.str.contains('"match_status":"unmatched"', literal=True))
            found.append(parse_lines(unmatched, *fields))
    return pl.concat(found, rechunk=True)


def parse_lines(lines: pl.Series, *fields: str) -> pl.DataFrame:
    """The inverse of `json_documents` for unmatched rows, with all fields of EDGE unless some are named."""
    own, cited = lines.str.splitn(',"target_', 2).struct.unnest()
    wanted = pl.Struct({name: EDGE[name] for name in fields or EDGE})
    closed = own.zip_with(cited.is_null(), own + "}")
    return closed.str.json_decode(wanted).struct.unnest().with_columns(cited='{"target_' + cited)


def json_documents(rows: pl.DataFrame) -> pl.Series:
    """A JSON object for each row, from any of the columns of EDGE and UNMATCHED."""
    return _objects(rows).text()


def _objects(rows: pl.DataFrame) -> json_text.Objects:
    objects = json_text.Objects(rows.height)
    for start, names in itertools.groupby(filter(EDGE.__contains__, rows.columns), lambda name: name.split("_")[0]):
        if start in _RECURRING:
            objects.add("", _recurring_members(rows.select(list(names))), ",")
        else:
            for name in names:
                objects.member(name, rows[name])
    if "cited" in rows.columns:
        objects.add("", rows["cited"].str.slice(1).str.head(-1), ",")
    return objects


def _recurring_members(fields: pl.DataFrame) -> pl.Series:
    """Each distinct row is formatted once."""
    distinct, positions = factorize(fields.hash_rows())
    objects = json_text.Objects(len(distinct), opening="")
    for column in fields[first_rows(positions)]:
        objects.member(column.name, column)
    return objects.text("").replace("", None)[positions]
