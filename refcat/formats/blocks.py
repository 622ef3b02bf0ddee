"""Blocks, which are the parts that an input file is split into for parsing, and the lines rejected from them."""

import bisect
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Rejection:
    line: int  # from 1, within the block
    cause: str
    excerpt: str = ""
    references: int = 1  # how many references were lost with it
    unreadable: bool = True  # whether it counts against the share of a file that may be rejected


@dataclass(frozen=True)
class Block:
    """A part of a file that can be parsed on its own."""

    data: bytes
    first_line: int = 1
    member: str = ""  # what its lines are counted from in messages, if not the start of the file
    context: str = ""  # whatever else the parser needs, such as the file's header
    line_offsets: tuple[int, ...] = ()  # for records that span lines: how far past `first_line` each begins
    terminator: bytes = b""  # what ends each record. Blocks with the same terminator and context may be joined
    may_be_cut: bool = False  # its last row lacks a line break, so the file is cut off if that row can't be read
    # For a source that asks: the name of each file in the block, after the number of records that stand before it.
    file_names: tuple[tuple[int, str], ...] = ()

    def file_name(self, line: int) -> str:
        return self.file_names[bisect.bisect_left(self.file_names, (line,)) - 1][1] if self.file_names else ""

    @functools.cached_property
    def last_line(self) -> int:
        """From 1, within the block."""
        return self.data.count(b"\n") + 1

    def line_in_file(self, line: int) -> int:
        return self.first_line + (self.line_offsets[line - 1] if self.line_offsets else line - 1)


def blocks_of(
    items: Iterator[tuple[int, bytes]],
    block_bytes: int,
    terminator: bytes,
    replacement: bytes,
    weigh: Callable[[bytes], int] = len,
) -> Iterator[Block]:
    """Groups (line, record) pairs into blocks. A terminator inside a record becomes `replacement`."""
    while True:
        lines, held, size = [], [], 0
        for line, item in items:
            lines.append(line)
            held.append(item.replace(terminator, replacement))
            if (size := size + weigh(item)) >= block_bytes:
                break
        if not lines:
            return
        offsets = tuple(line - lines[0] for line in lines)
        yield Block(terminator.join([*held, b""]), lines[0], line_offsets=offsets, terminator=terminator)
