"""The rows of `refcat match` as JSON lines, as CSV or as a table."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import orjson
import polars as pl

from refcat.query import releases
from refcat.query.lookups_table import marked_title, target_name
from refcat.query.match import UNREADABLE
from refcat.query.terminal import printable, table_lines

col = pl.col

_ON_EVERY_LINK = ("target_release_ident", "target_work_ident", "doi")
_IS_LINK = col("match_status") != "unmatched"


def as_json_lines(rows: pl.DataFrame) -> bytes:
    return b"".join(orjson.dumps(_set_fields(row)) + b"\n" for row in rows.iter_rows(named=True))


def as_table(rows: pl.DataFrame) -> Iterator[str]:
    """Warnings and unreadable entries are listed below the table, where no column cuts them short."""
    listed = rows.to_dicts()
    cells = [
        (row["entry"], _own_key(row), row["input"], row["match_reason"], _record(row), target_name(row) or "unmatched")
        for row in listed
    ]
    header = ("#", "Key", "Reference", "Match", "Record", "Cited")
    shown = [n for n, name in enumerate(header) if name != "Key" or any(row[n] for row in cells)]
    shares = {"Key": 1, "Reference": 3, "Record": 3}
    yield from table_lines([header[n] for n in shown], [[row[n] for n in shown] for row in cells], shares)
    remarks = {
        printable(f"{row['entry']}: {remark}"): None
        for row in listed
        if (remark := f"It can't be read: {row['note']}." if row["match_reason"] == UNREADABLE else row["warning"])
    }
    if remarks:
        yield from ("", *remarks)


def tally(rows: pl.DataFrame) -> Counter[str]:
    kinds = {
        "entries": pl.lit(True),
        "linked": _IS_LINK & col("target_url").is_null(),
        "pages": col("target_url").is_not_null(),
        "unreadable": col("match_reason") == UNREADABLE,
        "warnings": col("warning").is_not_null(),
    }
    return Counter({name: rows.filter(kind)["entry"].n_unique() for name, kind in kinds.items()})


def summary(counts: Counter[str]) -> str:
    rest = {
        "only to a web page": counts["pages"],
        "unmatched": counts["entries"] - counts["linked"] - counts["pages"] - counts["unreadable"],
        "unreadable": counts["unreadable"],
        "with a warning": counts["warnings"],
    }
    others = "".join(f", {count:,} {name}" for name, count in rest.items() if count)
    return f"{counts['linked']:,} of {counts['entries']:,} linked{others}"


def _set_fields(row: dict[str, Any]) -> dict[str, Any]:
    always = _ON_EVERY_LINK if row["match_status"] != "unmatched" else ()
    return {name: value for name, value in row.items() if value is not None or name in always}


def _own_key(row: dict[str, Any]) -> str | None:
    return None if row["key"] == str(row["entry"]) else row["key"]


def _record(row: dict[str, Any]) -> str:
    return releases.label(row | {"title": marked_title(row)}).strip()
