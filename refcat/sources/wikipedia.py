"""Citations in Wikipedia's articles. The layout of a file is known by its content."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from refcat.inputs import InputFile
from refcat.schema import REFERENCE, conform
from refcat.sources import fields, mwcites, parquet, wikipedia_dataset
from refcat.sources.source import Block, Parsed, Rejection, Source

DEFAULT_LANGUAGE = "en"


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """A block's context is its language, and for a TSV file also the header."""
    if parquet.is_parquet(file):
        blocks = parquet.split_parquet(file, block_bytes, wikipedia_dataset.columns)
    else:
        blocks = mwcites.split(file, block_bytes)
    for block in blocks:
        yield replace(block, context=f"{file.label or DEFAULT_LANGUAGE} {block.context}")


def parse(block: Block) -> Parsed:
    language, _, header = block.context.partition(" ")
    if header:
        citations, rejections = mwcites.citations(block.data, header)
    else:
        citations, rejections = wikipedia_dataset.citations(parquet.read_block(block)), []
    lines = citations.height + len(rejections)
    title = fields.filled(pl.col("page_title").str.replace_all(r"[_\s]+", " "))
    citations = citations.with_columns(source_article=f"{language}:" + title, provenance=pl.lit("wikipedia"))
    untitled = citations.filter(pl.col("source_article").is_null())["line"]
    rejections += [Rejection(line, "no page_title, so nothing cites it") for line in untitled]
    references = conform(citations.drop_nulls("source_article"), REFERENCE)
    return Parsed(lines, {"references": references}, rejections, Counter(references=lines - len(rejections)))


WIKIPEDIA = Source("a file of Wikipedia citations", split, parse)
