"""The user's CSV of links to force or forbid, and of works to join or split."""

from typing import NamedTuple

from refcat.errors import RefcatError
from refcat.formats.small_tables import read_table

LINK_ACTIONS, WORK_ACTIONS = ("force", "forbid"), ("join", "split")


class Override(NamedTuple):
    line: int
    action: str
    source: str
    target: str
    ref_index: int | None


def read_overrides(path: str) -> list[Override]:
    """Unlike a dump, this file is typed by someone who means every line, so any bad line is an error."""
    rows = read_table(path, ("action", "source", "target"), LINK_ACTIONS + WORK_ACTIONS)
    return [_override(path, line, cells) for line, cells in rows]


def _override(path: str, line: int, cells: dict[str, str]) -> Override:
    where = f"{path}: line {line}"
    action, index = cells.get("action", ""), cells.get("ref_index", "").removesuffix(".0")
    if action.lower() not in LINK_ACTIONS + WORK_ACTIONS:
        raise RefcatError(f"{where}: the action is {action!r}, and must be force, forbid, join or split")
    if missing := [name for name in ("source", "target") if not cells.get(name)]:
        raise RefcatError(f"{where}: no {missing[0]}")
    if index and not (index.isascii() and index.isdigit() and len(index) < 10):
        raise RefcatError(f"{where}: ref_index is {index!r}, and must be a whole number or empty")
    if index and action.lower() == "forbid":
        raise RefcatError(f"{where}: a link is forbidden for all of a work's references, so omit ref_index")
    if index and action.lower() in WORK_ACTIONS:
        raise RefcatError(f"{where}: {action} is about two works and no reference, so omit ref_index")
    if "\ufffd" in cells["source"] + cells["target"]:
        raise RefcatError(f"{where}: a character is damaged: save the file as CSV UTF-8")
    return Override(line, action.lower(), cells["source"], cells["target"], int(index) if index else None)
