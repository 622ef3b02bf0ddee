"""What a file is cut into, and what is set aside of that."""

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
    """A piece of a file that can be parsed on its own."""

    data: bytes
    first_line: int = 1
    member: str = ""  # the file inside an archive that it is from
    context: str = ""  # all else that parsing it needs, such as the file's header
    line_offsets: tuple[int, ...] = ()  # if its lines are not the file's own: how far past `first_line` each began
