"""The rows of `refcat match` as JSON lines, as CSV or as a table."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from refcat.query import releases
from refcat.query.lookups_table import marked_title, target_name
from refcat.query.terminal import printable, table_lines
from refcat.query.verdicts import CONFIRMED, DIFFERS, NOT_COVERED, NOT_FOUND, UNREADABLE, WORST_FIRST

col = pl.col

_ON_EVERY_LINK = ("target_release_ident", "target_work_ident", "doi")
_RETRACTED = "retracted"
PROBLEMS = (DIFFERS, NOT_FOUND, _RETRACTED)
_LABELS = {
    UNREADABLE: "UNREADABLE",
    DIFFERS: "DIFFERS",
    NOT_FOUND: "NOT FOUND",
    NOT_COVERED: "not covered",
    CONFIRMED: "confirmed",
}


def as_json_lines(rows: pl.DataFrame) -> bytes:
    """Null fields are left out, except those that every link has. Inside a string, quotes are escaped."""
    lines = rows.select(pl.struct(pl.all()).struct.json_encode(), is_link=col("match_status") != "unmatched")
    optional = "|".join(name for name in rows.columns if name not in _ON_EVERY_LINK)
    line = pl.first().str.replace_all(f',"(?:{optional})":null', "")
    line = pl.when("is_link").then(line).otherwise(line.str.replace_all(',"[a-z_]+":null', ""))
    return lines.select((line + "\n").str.join("")).item().encode()


def as_table(rows: pl.DataFrame) -> Iterator[str]:
    """A row's note and warning stand below it, where no column cuts them short. Problems are in capitals."""
    listed = rows.to_dicts()
    cells = [(row["entry"], _label(row), _own_key(row), row["input"], _record(row), target_name(row)) for row in listed]
    header = ("#", "Verdict", "Key", "Reference", "Record", "Cited")
    shown = [n for n, name in enumerate(header) if name != "Key" or any(row[n] for row in cells)]
    shares = {"Key": 1, "Reference": 3, "Record": 3}
    lines = table_lines([header[n] for n in shown], [[row[n] for n in shown] for row in cells], shares)
    yield (heading := next(lines))
    indent = " " * heading.index("Verdict")
    for line, row in zip(lines, listed, strict=True):
        yield line
        note = f"It can't be read: {row['note']}." if row["verdict"] == UNREADABLE else row["note"]
        yield from (f"{indent}  {printable(remark)}" for remark in (note, row["warning"]) if remark)


def _label(row: dict[str, Any]) -> str:
    return "RETRACTED" if row["retracted"] and row["verdict"] == CONFIRMED else _LABELS[row["verdict"]]


def tally(rows: pl.DataFrame) -> Counter[str]:
    """The number of entries with each verdict as their worst, and of those that cite a retracted work."""
    entries = rows.group_by("entry").agg(col("verdict").cast(pl.Enum(WORST_FIRST)).min(), col("retracted").any())
    return Counter(dict(entries["verdict"].value_counts().rows()), **{_RETRACTED: int(entries["retracted"].sum())})


def summary(counts: Counter[str]) -> str:
    """`12 entries: 9 confirmed, 1 not covered, 2 with differences; 1 citing a retracted work`"""
    total = sum(counts[verdict] for verdict in _LABELS)
    words = {verdict: label.lower() for verdict, label in _LABELS.items()} | {DIFFERS: "with differences"}
    verdicts = ", ".join(f"{counts[verdict]:,} {words[verdict]}" for verdict in reversed(words) if counts[verdict])
    retracted = f"; {counts[_RETRACTED]:,} citing a retracted work" if counts[_RETRACTED] else ""
    return f"{total:,} {'entry' if total == 1 else 'entries'}: {verdicts}{retracted}"


def _own_key(row: dict[str, Any]) -> str | None:
    return None if row["key"] == str(row["entry"]) else row["key"]


def _record(row: dict[str, Any]) -> str:
    return releases.label(row | {"title": marked_title(row)}).strip()
