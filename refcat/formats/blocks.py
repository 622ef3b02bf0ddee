"""What a file is cut into, and what is set aside of that."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Rejection:
    line: int  # from 1, within the block
    cause: str
    excerpt: str = ""
    references: int = 1  # how many references were set aside with it
    unreadable: bool = True  # whether it counts against the share of a file that may be rejected


@dataclass(frozen=True)
class Block:
    """A cut of a file that can be parsed on its own."""

    data: bytes
    first_line: int = 1
    member: str = ""  # where in the file its lines are counted from, if not from the start
    context: str = ""  # all else that parsing it needs, such as the file's header
    line_offsets: tuple[int, ...] = ()  # if its lines are not the file's own: how far past `first_line` each began
    terminator: bytes = b""  # what ends each of its lines. Blocks that have one, and one context, may be joined
    may_be_cut: bool = False  # its last row lacks a line break, so the file is cut off if that row can't be read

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
    stand_in: bytes,
    weigh: Callable[[bytes], int] = len,
) -> Iterator[Block]:
    """Packs records, each given with the line on which it begins. A terminator inside one becomes `stand_in`."""
    while True:
        lines, held, size = [], [], 0
        for line, item in items:
            lines.append(line)
            held.append(item.replace(terminator, stand_in))
            if (size := size + weigh(item)) >= block_bytes:
                break
        if not lines:
            return
        offsets = tuple(line - lines[0] for line in lines)
        yield Block(terminator.join([*held, b""]), lines[0], line_offsets=offsets, terminator=terminator)
