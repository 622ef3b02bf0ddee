"""Another citation graph, to compare ours with. Its files are told apart by their content."""

from collections.abc import Iterator

from refcat.formats import parquet
from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.json_documents import begins_like_json, split_json
from refcat.formats.large_tables import header_of, split_table
from refcat.formats.streams import open_stream
from refcat.sources.other_graphs import citation_tables, graph_rows, openalex
from refcat.sources.source import Parsed, Source


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """A block's context is Parquet's, a table's header, or nothing for OpenAlex's JSON."""
    if parquet.is_parquet(file):
        return parquet.split_parquet(file, block_bytes, openalex.columns)
    with open_stream(file.path) as stream:
        is_json = begins_like_json(stream.peek())
    return split_json(file, block_bytes) if is_json else split_table(file, block_bytes, citation_tables.find_header)


def parse(block: Block) -> Parsed:
    if block.context == parquet.CONTEXT:
        return openalex.parse_parquet(block)
    if not block.context:
        return openalex.parse_json(block)
    header = header_of(block.context)
    if openalex.lists_deletions(header):
        return openalex.parse_deletions(block)
    return citation_tables.parse(block.data, header)


SOURCE = Source(
    setting="overlap_with",
    task="ReadOtherGraphs",
    help="another citation graph to compare with",
    description="a citation graph with DOIs",
    tables=(graph_rows.PAIRS, graph_rows.LINKS, graph_rows.NAMINGS),
    split=split,
    parse=parse,
)
