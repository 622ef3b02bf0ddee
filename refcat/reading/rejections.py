"""Records rejected lines and skipped files, and fails a file that has too many unreadable lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from refcat.engine.storage import Output, Product, Table
from refcat.errors import RefcatError
from refcat.formats.blocks import Rejection
from refcat.sources.source import Source

# However small the share, a few bad lines pass, unless they are over a third of the file.
FEW_LINES = 10
# A file that begins with a block of this many lines, none of them readable, is read no further.
WRONG_FORMAT_LINES = 10_000
EXCERPT_LENGTH = 200

# A row without a `line` is a whole file that was skipped.
REJECTED = Table(
    "rejected",
    pl.Schema({"name": pl.String, "member": pl.String, "line": pl.Int64, "cause": pl.String, "excerpt": pl.String}),
)
# A part's rows don't say where its input is, so that they hold when it moves. Its entry in the notes' `positions`
# does: the `file` or a batch's folder, the `member` of an archive that the part is all from, and its `first_line`.
Position = dict[str, Any]


class Origin(NamedTuple):
    name: str = ""  # of a file in a batch
    member: str = ""  # inside that file, or inside the one file that is read

    def inner(self, member: str) -> "Origin":
        return Origin(self.name, joined(self.member, member))


def joined(*names: str) -> str:
    return "/".join(filter(None, names))


@dataclass
class LineCounts:
    """How many lines one file has, and how many of them are unreadable."""

    lines: int = 0
    unreadable: int = 0
    # The first unreadable line.
    name: str = ""
    member: str = ""
    line: int = 0
    cause: str = ""

    @property
    def severity(self) -> tuple[bool, float]:
        """Ranks files so that only the worst need be checked: if any fails `check_rejected`, that one does."""
        return self.unreadable > min(FEW_LINES, self.lines / 3), self.unreadable / max(self.lines, 1)

    def add(self, origin: Origin, rejection: Rejection) -> None:
        if rejection.unreadable and not self.unreadable:
            (self.name, self.member), self.line, self.cause = origin, rejection.line, rejection.cause
        self.unreadable += rejection.unreadable


def write_rejected(
    out: Output, rejections: Sequence[tuple[Origin, Rejection]], skipped: Sequence[tuple[Origin, str]]
) -> None:
    """The rejections' line numbers must be those in the file, not in the block."""
    rows = [(*origin, each.line, each.cause, each.excerpt[:EXCERPT_LENGTH]) for origin, each in rejections]
    out.write(
        REJECTED,
        pl.DataFrame([*rows, *((*origin, None, why, "") for origin, why in skipped)], REJECTED.schema, orient="row"),
    )
    out.counts["rejected_lines"] += len(rejections)
    out.counts["unreadable_lines"] += sum(each.unreadable for _, each in rejections)
    out.counts["rejected_references"] += sum(each.references for _, each in rejections)
    out.counts["skipped"] += len(skipped)
    out.notes["positions"].append({"member": "", "first_line": 1})


def located(product: Product) -> pl.DataFrame:
    """The rejected rows, with their full file path, archive member and line number."""
    frames = [
        part.read().select(
            file=_below(position["file"], pl.col("name")),
            member=_below(position["member"], pl.col("member")),
            line=pl.col("line") + position["first_line"] - 1,
            cause="cause",
            excerpt="excerpt",
        )
        for position, part in zip(product.notes["positions"], product[REJECTED], strict=True)
    ]
    return pl.concat(frames or [REJECTED.empty().rename({"name": "file"})])


def _below(outer: str, inner: pl.Expr) -> pl.Expr:
    names = pl.lit(outer or None, pl.String), inner.replace("", None)
    return pl.concat_str(*names, separator="/", ignore_nulls=True).replace("", None)


def check_beginning(source: Source, counts: LineCounts) -> None:
    if counts.lines >= WRONG_FORMAT_LINES:
        _check_format(source, counts)


def check_rejected(source: Source, counts: LineCounts, max_rejected: float, of: str = "lines") -> None:
    _check_format(source, counts)
    if counts.unreadable > max(max_rejected * counts.lines, min(FEW_LINES, counts.lines / 3) if max_rejected else 0):
        raise RefcatError(
            f"{counts.unreadable:,} of {counts.lines:,} {of} can't be read, more than the share of "
            f"{max_rejected:g} that --max-rejected allows ({_example(counts)})"
        )


def _check_format(source: Source, counts: LineCounts) -> None:
    if 0 < counts.unreadable >= counts.lines:
        raise RefcatError(f"this is not {source.description} ({_example(counts)})")


def _example(counts: LineCounts) -> str:
    return f"{counts.member} line {counts.line}: {counts.cause}".strip()
