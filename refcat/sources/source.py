"""What a source is: a way to cut its files into blocks, a way to parse a block, and who is to be credited."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import polars as pl

from refcat.engine.storage import Table
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile


@dataclass
class Parsed:
    lines: int  # that held something, read or not
    tables: dict[Table, pl.DataFrame]
    rejections: list[Rejection] = field(default_factory=list)
    # `records` and `references` are counted in the input, apart from the tables, so that a lost row is noticed.
    counts: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, kw_only=True)
class Source:
    """`split` may run in the main process, so it runs no Polars query. Both raise RefcatError for a bad file."""

    setting: str  # `pubmed` gives the option --pubmed
    task: str  # the name of the Luigi task that reads it
    help: str  # for the option
    description: str  # completes "this is not ..."
    credit: str = ""  # who made the data, for the manifest
    terms: str = ""  # and on what terms
    tables: tuple[Table, ...]  # all that `parse` may give
    provenances: tuple[str, ...] = ()  # those of its references, best first
    split: Callable[[InputFile, int], Iterator[Block]]  # takes the wanted size of a block, in bytes
    parse: Callable[[Block], Parsed]
    parse_records: Callable[[Block], Parsed] | None = None  # a quicker `parse`, for when references are not wanted
    not_data: str = ""  # a pattern for the files, and `folders/`, that come with its data and are skipped
    paper_bytes: int = 0  # a bad file that is smaller holds one paper, and is set aside like a bad line
    # For what a name does not tell. It takes a file and its first bytes, and says why that is skipped, if it is.
    why_stray: Callable[[InputFile, bytes], str] | None = None
    is_bundle: Callable[[InputFile], bool] | None = None  # whether a bad file under `paper_bytes` held many papers
    skips_references: bool = False  # set for a run whose --references-from leaves it out
    allows_empty_files: bool = False  # whether an empty file is skipped, instead of being an error
