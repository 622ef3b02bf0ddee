"""The user's CSV of links to force or forbid."""

import csv
import io
from collections.abc import Iterator
from typing import NamedTuple

from refcat.errors import RefcatError
from refcat.sources.lines import open_stream

ACTIONS = ("force", "forbid")
MAX_BYTES = 64 << 20
_REQUIRED = {"action", "source", "target"}


class Override(NamedTuple):
    line: int
    action: str
    source: str
    target: str
    ref_index: int | None


def read_overrides(path: str) -> list[Override]:
    """Unlike a dump, this file is typed by someone who means every line, so any bad line is an error."""
    try:
        with open_stream(path) as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise RefcatError(f"it is larger than {MAX_BYTES >> 20} MiB")
        return list(_overrides(data.decode("utf-8-sig", errors="replace")))
    except (RefcatError, csv.Error) as error:
        raise RefcatError(f"{path}: {error}") from None


def _overrides(text: str) -> Iterator[Override]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        for row in reader:
            header = [name.strip().lower().replace(" ", "_").replace("-", "_") for name in row]
            if _REQUIRED <= set(header):
                cells = ([cell.strip() for cell in row] for row in reader)
                filled = (row for row in cells if any(row) and not row[0].startswith("#"))
                yield from (_override(reader.line_num, dict(zip(header, row, strict=False))) for row in filled)
                return
    raise RefcatError("this is not a UTF-8 CSV of overrides: no header row names the columns action, source and target")


def _override(line: int, cells: dict[str, str]) -> Override:
    action, index = cells.get("action", "").lower(), cells.get("ref_index", "").removesuffix(".0")
    if action not in ACTIONS:
        raise RefcatError(f"line {line}: the action is {cells.get('action', '')!r}, and must be force or forbid")
    if missing := [name for name in ("source", "target") if not cells.get(name)]:
        raise RefcatError(f"line {line}: no {missing[0]}")
    if index and not (index.isascii() and index.isdigit() and len(index) < 10):
        raise RefcatError(f"line {line}: ref_index is {index!r}, and must be a whole number or empty")
    return Override(line, action, cells["source"], cells["target"], int(index) if index else None)
