"""Citations in Wikipedia's articles. The layout of a file is known by its content."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from refcat.formats import parquet
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.normalize import fields
from refcat.schema import REFERENCE, REFERENCES, conform
from refcat.sources.source import Parsed, Source
from refcat.sources.wikipedia import dataset, dump

DEFAULT_LANGUAGE = "en"
_DUMP, _DATASET, _MWCITES = "dump", "dataset", "mwcites"
_TITLE = fields.filled(pl.col("page_title").str.replace_all(r"[_\s]+", " "))


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    """A block's context is its language, its kind of file, and what the reader of that kind needs."""
    language = None
    if parquet.is_parquet(file):
        kind, blocks = _DATASET, parquet.split_parquet(file, block_bytes, dataset.columns)
    elif (language := dump.language(file)) is not None:
        kind, blocks = _DUMP, dump.split(file, block_bytes)
    else:
        kind, blocks = _MWCITES, dataset.split_mwcites(file, block_bytes)
    for block in blocks:
        yield replace(block, context=f"{file.label or language or DEFAULT_LANGUAGE} {kind} {block.context}")


def parse(block: Block) -> Parsed:
    language, kind, context = block.context.split(" ", 2)
    if kind == _DUMP:
        citations, rejections, pages = dump.citations(block.data, context, language)
        counts = Counter(references=citations.height, articles=pages["articles"])
        return Parsed(pages["pages"], {REFERENCES: _as_references(citations, language)}, rejections, counts)
    if kind == _MWCITES:
        citations, rejections = dataset.read_mwcites(block.data, context)
    else:
        citations, rejections = dataset.citations(parquet.read_block(block)), []
    lines = citations.height + len(rejections)
    untitled = citations.filter(_TITLE.is_null())["line"]
    rejections += [Rejection(line, "no page_title, so nothing cites it") for line in untitled]
    references = _as_references(citations.filter(_TITLE.is_not_null()), language)
    return Parsed(lines, {REFERENCES: references}, rejections, Counter(references=lines - len(rejections)))


def _as_references(citations: pl.DataFrame, language: str) -> pl.DataFrame:
    cited = citations.with_columns(source_article=f"{language}:" + _TITLE, provenance=pl.lit("wikipedia"))
    return conform(cited, REFERENCE)


SOURCE = Source(
    setting="wikipedia",
    task="ReadWikipedia",
    help="Wikipedia's XML dumps or a dataset of its citations, or wikipedia:LANG; de=P says that P is German",
    description="a file of Wikipedia citations",
    credit="Wikipedia and its contributors",
    terms="CC BY-SA",
    tables=(REFERENCES,),
    split=split,
    parse=parse,
)
