"""Records the lines that were set aside, and fails a file that has too many of them."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection
from refcat.sources.source import Source
from refcat.storage import Output, Product

# However small the share, a few bad lines pass, unless they are over a third of the file.
FEW_LINES = 10
# A file that begins with a block of this many lines, none of them readable, is read no further.
HOPELESS_LINES = 10_000
EXCERPT_LENGTH = 200

Place = dict[str, Any]


def write_rejections(out: Output, block: Block, rejections: Sequence[Rejection]) -> None:
    """Write a `rejected` part, and note where it belongs, counting from the block's first line."""
    rows = sorted((_line(block, each), each.cause, each.excerpt[:EXCERPT_LENGTH]) for each in rejections)
    out.write(
        "rejected", pl.DataFrame(rows, {"line": pl.Int64, "cause": pl.String, "excerpt": pl.String}, orient="row")
    )
    out.counts["rejected_lines"] += len(rejections)
    out.counts["unreadable_lines"] += sum(rejection.unreadable for rejection in rejections)
    out.counts["rejected_references"] += sum(rejection.references for rejection in rejections)
    place = {"member": block.member, "first_line": block.first_line, "line": rows[0][0], "cause": rows[0][1]}
    out.notes["places"].append(place)


def _line(block: Block, rejection: Rejection) -> int:
    return block.line_offsets[rejection.line - 1] + 1 if block.line_offsets else rejection.line


def moved(place: Place, member: str, first_line: int) -> Place:
    """The place in the whole file of one in a piece of it."""
    return place | {"member": member or place["member"], "first_line": place["first_line"] + first_line - 1}


def check_beginning(source: Source, beginning: Product) -> None:
    if beginning.counts["lines"] >= HOPELESS_LINES:
        _check_format(source, beginning)


def check_share(source: Source, product: Product, max_rejected: float) -> None:
    _check_format(source, product)
    lines, unreadable = product.counts["lines"], product.counts["unreadable_lines"]
    if unreadable > max(max_rejected * lines, min(FEW_LINES, lines / 3) if max_rejected else 0):
        raise RefcatError(
            f"{unreadable:,} of {lines:,} lines can't be read, more than the share of "
            f"{max_rejected:g} that --max-rejected allows ({_example(product)})"
        )


def _check_format(source: Source, product: Product) -> None:
    if 0 < product.counts["unreadable_lines"] >= product.counts["lines"]:
        raise RefcatError(f"this is not {source.description} ({_example(product)})")


def _example(product: Product) -> str:
    place = product.notes["places"][0]
    return f"{place['member']} line {place['first_line'] + place['line'] - 1}: {place['cause']}".strip()
