"""Another citation graph, to compare ours with. Its files are told apart by their content."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.formats.lines import line_blocks, open_stream
from refcat.inputs import InputFile
from refcat.sources.other_graphs import citation_tables, graph_rows, openalex
from refcat.sources.source import Parsed, Source

_ZIP = b"PK\x03\x04"
_NESTED_ZIPS = 2


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    with open_stream(file.path) as stream:
        start = stream.peek(64)
        if start.startswith(_ZIP):
            yield from _zipped_tables(stream, block_bytes)
        elif start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            yield from line_blocks(stream, block_bytes)
        else:
            yield from citation_tables.split(stream, block_bytes)


def parse(block: Block) -> Parsed:
    return citation_tables.parse(block) if block.context else openalex.parse(block)


def _zipped_tables(stream: IO[bytes], block_bytes: int, outer: str = "", depth: int = 0) -> Iterator[Block]:
    """OpenCitations ships CSV files in zip files, and those sometimes in another."""
    kinds = (".csv", ".tsv", ".zip") if depth < _NESTED_ZIPS else (".csv", ".tsv")
    try:
        with zipfile.ZipFile(stream) as archive:
            names = [name for name in archive.namelist() if name.lower().endswith(kinds) and "__MACOSX/" not in name]
            if not names:
                raise RefcatError(f"{outer.rstrip('/') or 'the zip file'} holds no CSV file")
            for name in names:
                with archive.open(name) as member:
                    if name.lower().endswith(".zip"):
                        yield from _zipped_tables(member, block_bytes, f"{outer}{name}/", depth + 1)
                    else:
                        yield from citation_tables.split(member, block_bytes, outer + name)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise RefcatError(f"the zip file is truncated or corrupt ({error})") from None
    except (RuntimeError, io.UnsupportedOperation) as error:  # a password, or a rare method of compression
        raise RefcatError(f"the zip file can't be read, so unpack it first ({error})") from None


SOURCE = Source(
    setting="overlap_with",
    task="ReadOtherGraphs",
    help="another citation graph to compare with",
    description="a citation graph with DOIs",
    tables=(graph_rows.PAIRS, graph_rows.LINKS, graph_rows.NAMINGS),
    split=split,
    parse=parse,
)
