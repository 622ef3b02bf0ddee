"""Splits a Parquet file into blocks of rows, and fits its columns to a schema. A row's number serves as its line."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.streams import corrupt, open_stream

CONTEXT = "parquet"  # the context of a Parquet block, by which a source tells it from other formats
_BYTES_PER_ROW = 600


def is_parquet(file: InputFile) -> bool:
    with open_stream(file.path) as stream:
        return stream.peek().startswith(b"PAR1")


def split_parquet(file: InputFile, block_bytes: int, choose: Callable[[list[str]], list[str]]) -> Iterator[Block]:
    """`choose` is given the names of the file's columns, and says which to read."""
    row = 1
    with _seekable(file) as content:
        try:
            reader = pq.ParquetFile(content, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True)
            columns = choose(reader.schema_arrow.names)
            for batch in reader.iter_batches(block_bytes // _BYTES_PER_ROW + 1, columns=columns, use_threads=False):
                batch.validate(full=True)
                yield Block(_serialized(batch), row, context=CONTEXT)
                row += batch.num_rows
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise corrupt(error) from None


def read_block(block: Block) -> pl.DataFrame:
    return pl.read_ipc_stream(block.data).with_row_index("line", 1)


@contextlib.contextmanager
def _seekable(file: InputFile) -> Iterator[IO[bytes]]:
    with open_stream(file.path) as stream:
        if isinstance(stream.raw, io.FileIO):
            yield stream
            return
        with tempfile.TemporaryFile() as unpacked:
            shutil.copyfileobj(stream, unpacked)
            yield unpacked


def _serialized(batch: pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema.remove_metadata()) as writer:
        writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def leaf_columns(shape: pa.DataType, path: str = "") -> list[str]:
    """The paths of the shape's values in a Parquet file, however its writer spelled lists and objects."""
    if isinstance(shape, pa.StructType):
        as_map = [f"{path}key_value"] if path else []
        return as_map + [leaf for member in shape for leaf in leaf_columns(member.type, f"{path}{member.name}.")]
    if isinstance(shape, pa.ListType) and isinstance(shape.value_type, pa.StructType):
        return [leaf for item in ("element", "item") for leaf in leaf_columns(shape.value_type, f"{path}list.{item}.")]
    return [path.removesuffix(".")]


def shaped(rows: pl.DataFrame, shape: pa.StructType) -> pl.DataFrame:
    """The column `line` and the fields of `shape`. A field that the rows lack is null."""
    wanted = pl.Schema(pa.schema(shape))
    return rows.select(
        "line", *(_fit(pl.col(name), rows.schema.get(name), wanted[name]).alias(name) for name in wanted)
    )


def _fit(value: pl.Expr, given: Any, wanted: Any) -> pl.Expr:
    if isinstance(wanted, pl.Struct) and isinstance(given, pl.Struct):
        members = given.to_schema()
        return pl.struct(
            _fit(value.struct[name], members.get(name), dtype).alias(name) for name, dtype in wanted.to_schema().items()
        )
    if isinstance(wanted, pl.Struct) and isinstance(given, pl.Map):
        return pl.struct(value.map.get(name).cast(dtype).alias(name) for name, dtype in wanted.to_schema().items())
    if isinstance(wanted, pl.List) and isinstance(given, pl.List):
        return value.list.eval(_fit(pl.element(), given.inner, wanted.inner))
    if isinstance(given, pl.DataType) and not given.is_nested() and not wanted.is_nested():
        return value.cast(wanted, strict=False)
    return pl.lit(None, wanted)
