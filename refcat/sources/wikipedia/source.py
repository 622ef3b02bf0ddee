"""Citations in Wikipedia's articles. The layout of a file is known by its content."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from refcat.formats import parquet
from refcat.formats.blocks import Block, Rejection
from refcat.inputs import InputFile
from refcat.normalize import fields
from refcat.schema import REFERENCE, REFERENCES, conform
from refcat.sources.source import Parsed, Source
from refcat.sources.wikipedia import dataset, mwcites

DEFAULT_LANGUAGE = "en"


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """A block's context is its language, and for a TSV file also the header."""
    if parquet.is_parquet(file):
        blocks = parquet.split_parquet(file, block_bytes, dataset.columns)
    else:
        blocks = mwcites.split(file, block_bytes)
    for block in blocks:
        yield replace(block, context=f"{file.label or DEFAULT_LANGUAGE} {block.context}")


def parse(block: Block) -> Parsed:
    language, _, header = block.context.partition(" ")
    if header:
        citations, rejections = mwcites.citations(block.data, header)
    else:
        citations, rejections = dataset.citations(parquet.read_block(block)), []
    lines = citations.height + len(rejections)
    title = fields.filled(pl.col("page_title").str.replace_all(r"[_\s]+", " "))
    citations = citations.with_columns(source_article=f"{language}:" + title, provenance=pl.lit("wikipedia"))
    untitled = citations.filter(pl.col("source_article").is_null())["line"]
    rejections += [Rejection(line, "no page_title, so nothing cites it") for line in untitled]
    references = conform(citations.drop_nulls("source_article"), REFERENCE)
    return Parsed(lines, {REFERENCES: references}, rejections, Counter(references=lines - len(rejections)))


SOURCE = Source(
    setting="wikipedia",
    task="ReadWikipedia",
    help="Wikipedia citations; de=P says that P is from the German Wikipedia",
    description="a file of Wikipedia citations",
    credit="Wikipedia and its contributors",
    terms="CC BY-SA",
    tables=(REFERENCES,),
    split=split,
    parse=parse,
)
