"""The changes between two snapshots, as text."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from refcat.engine.storage import scan
from refcat.publish.changes.cited import NEWLY_ARCHIVED, REGROUPED
from refcat.publish.changes.compare import Changes
from refcat.publish.changes.edges import ADDED, REMOVED
from refcat.publish.report import wording
from refcat.query.terminal import printable, table_lines
from refcat.settings import option
from refcat.snapshot.manifest import Snapshot

EXAMPLES = 10
LISTS = {"edges": (ADDED, REMOVED), "works": (REGROUPED,), "pages": (NEWLY_ARCHIVED,)}

Summary = Mapping[str, Any]


def json_lines(changes: Changes, listed: str) -> Iterator[str]:
    for table in LISTS[listed]:
        change = pl.col("change") if "change" in table.schema else pl.lit(table.name).alias("change")
        for part in changes.lists[table]:
            yield part.read().select(change, pl.exclude("change")).write_ndjson()


def diff_lines(old: Snapshot, new: Snapshot, changes: Changes) -> Iterator[str]:
    summary = changes.summary
    yield f"{old.name} has {old.counts['edges']:,} edges, and {new.name} has {new.counts['edges']:,}:"
    yield f"{summary['added']:,} added, {summary['removed']:,} removed"
    yield from wording.carried_edges(summary)
    yield from _origins(summary)
    yield from _edges(changes)
    yield from _works(summary)
    yield from _jumps(summary)
    yield from _pages(summary["newly_archived"])


def _origins(summary: Summary) -> Iterator[str]:
    yield "\nInputs that changed" if summary["inputs"] else "\nNo input changed"
    for entry in summary["inputs"]:
        yield f"{option(entry['setting'])}: {wording.changed_files(entry)}"
        yield from (f"  {file['change']:<8} {printable(file['file'])}" for file in entry["files"])
    if summary["rules"]:
        yield f"\nRules that changed: {printable('; '.join(summary['rules']))}"


def _edges(changes: Changes) -> Iterator[str]:
    for table in LISTS["edges"]:
        if count := changes.summary[table.name]:
            yield f"\n{table.name.capitalize()}, by cause"
            causes = changes.summary["causes"][table.name]
            rows = [
                (
                    f"{edges:,}",
                    cause,
                    wording.CAUSES[table.name][cause],
                    wording.inputs_behind(changes.summary, table.name, cause),
                )
                for cause, edges in causes.items()
            ]
            yield from table_lines(("Edges", "Cause", "Meaning", "Input"), rows)
            yield f"\n{table.name.capitalize()}{_if_more(count, '--json')}"
            edges = scan(changes.lists[table]).select("source", "target", "match_provenance", "match_reason", "cause")
            header = ("Citing", "Cited", "Provenance", "Reason", "Cause")
            yield from table_lines(header, edges.head(EXAMPLES).collect().rows(), elastic="Cited")


def _works(summary: Summary) -> Iterator[str]:
    for change, works in summary["works"].items():
        if count := works["total"]:
            yield f"\n{wording.counted(count, 'work')} {wording.WORK_CHANGES[change]}{_if_more(count, '--list works')}"
            rows = [
                (f"{work['citations']:,}", work.get("title", ""), work["before"], work["cited"])
                for work in works["most_cited"]
            ]
            yield from table_lines(("Citations", "Title", "Before", "Now"), rows, elastic="Title")


def _jumps(summary: Summary) -> Iterator[str]:
    for name in ("gains", "losses"):
        if jumps := summary[name]:
            yield f"\nLargest {name} in citations"
            rows = [
                (f"{jump['after'] - jump['before']:+,}", f"{jump['before']:,}", f"{jump['after']:,}", *_names(jump))
                for jump in jumps
            ]
            yield from table_lines(("Change", "Before", "After", "Title", "Cited"), rows, elastic="Title")


def _pages(pages: Summary) -> Iterator[str]:
    if count := pages["total"]:
        yield f"\n{wording.counted(count, 'page')} became archived{_if_more(count, '--list pages')}"
        rows = [
            (f"{page['citations']:,}", wording.PAGE_STATUSES[page["status_before"]], page["url"])
            for page in pages["most_cited"]
        ]
        yield from table_lines(("Citations", "Before", "Page"), rows)


def _if_more(count: int, flag: str) -> str:
    return f" (the first {EXAMPLES}; {flag} prints all)" if count > EXAMPLES else ""


def _names(jump: dict[str, str]) -> tuple[str, str]:
    return jump.get("title", ""), jump.get("doi") or jump.get("url") or jump["cited"]
