"""Cuts a Parquet file into blocks of rows. A row's number stands for its line."""

import contextlib
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.streams import corrupt, open_stream

CONTEXT = "parquet"  # of its blocks, by which a source tells them from those of other formats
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
