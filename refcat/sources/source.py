"""What a source is: a way to cut its files into blocks, and a way to parse a block."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import polars as pl

from refcat.inputs import InputFile


@dataclass(frozen=True)
class Rejection:
    line: int  # from 1, within the block
    cause: str
    excerpt: str = ""
    references: int = 1  # how many references were set aside with it
    unreadable: bool = True  # whether it counts against the share of a file that may be rejected


@dataclass(frozen=True)
class Block:
    """A piece of a file that can be parsed on its own."""

    data: bytes
    first_line: int = 1
    member: str = ""  # the file inside an archive that it is from
    context: str = ""  # all else that parsing it needs, such as the file's header
    line_offsets: tuple[int, ...] = ()  # if its lines are not the file's own: how far past `first_line` each began


@dataclass
class Parsed:
    """A block's tables, by name. The pipeline knows `records` (RECORD) and `references` (REFERENCE)."""

    lines: int  # that held something, read or not
    tables: dict[str, pl.DataFrame]
    rejections: list[Rejection] = field(default_factory=list)
    # `references` is counted in the input, apart from the table, so that the accounting notices a lost one.
    counts: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Source:
    """`split` may run in the main process, so it runs no Polars query. Both raise RefcatError for a bad file."""

    description: str  # completes "this is not ..."
    split: Callable[[InputFile, int], Iterator[Block]]  # takes the wanted size of a block, in bytes
    parse: Callable[[Block], Parsed]
