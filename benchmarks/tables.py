"""Markdown tables, and the figures in them."""

from collections.abc import Iterable, Sequence

from .build import Build
from .meter import Usage

USAGE_COLUMNS = ("CPU time", "Wall time", "Largest process", "Process tree", "Peak disk")
UNKNOWN = "–"

_BRIEF_SHARE = 0.005


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(columns) - 1)]
    return "\n".join("| " + " | ".join(map(_cell, row)) + " |" for row in (columns, rule, *rows))


def seconds(value: float) -> str:
    if value >= 3600:
        return f"{value / 3600:,.1f} h"
    return f"{value / 60:.1f} min" if value >= 1000 else f"{value:.1f} s"


def size(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if value >= 1e12:
        return f"{value / 1e12:,.1f} TB"
    return f"{value / 1e9:,.2f} GB" if value >= 1e9 else f"{value / 1e6:,.0f} MB"


def times(value: float, unit: float) -> str:
    return f"{value / unit:,.2f}×" if unit else UNKNOWN


def percent(share: float | None, digits: int = 2) -> str:
    return UNKNOWN if share is None else f"{share:.{digits}%}"


def usage_cells(usage: Usage) -> list[str]:
    sizes = usage.process_bytes, usage.tree_bytes, usage.disk_bytes
    return [seconds(usage.cpu_seconds), seconds(usage.wall_seconds), *map(size, sizes)]


def stage_table(build: Build) -> str:
    """Its last two rows make the times add up to the whole build's."""
    whole = build.usage
    long = [stage for stage in build.stages if stage.cpu_seconds >= whole.cpu_seconds * _BRIEF_SHARE]
    brief = [stage for stage in build.stages if stage not in long]
    groups = {stage.name: [stage] for stage in long} | ({f"{len(brief)} brief stages": brief} if brief else {})
    rows = []
    for name, stages in groups.items():
        cpu, wall = sum(stage.cpu_seconds for stage in stages), sum(stage.wall_seconds for stage in stages)
        worker, tree = max(stage.process_bytes for stage in stages), max(stage.tree_bytes or 0 for stage in stages)
        sizes = map(size, (worker or None, tree or None, sum(stage.disk_bytes for stage in stages)))
        rows.append([name, seconds(cpu), percent(cpu / whole.cpu_seconds, 0), seconds(wall), *sizes])
    cpu = whole.cpu_seconds - sum(stage.cpu_seconds for stage in build.stages)
    wall = whole.wall_seconds - sum(stage.wall_seconds for stage in build.stages)
    rows.append(
        ["Start-up and scheduling", seconds(cpu), percent(cpu / whole.cpu_seconds, 0), seconds(wall), *UNKNOWN * 3]
    )
    return table(("Stage", "CPU time", "Share", "Wall time", "Largest worker", "Process tree", "Left on disk"), rows)


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)
