"""A snapshot in a few lines of text."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from refcat.publish.exports.registry import EXPORTS, choose_exports
from refcat.publish.report.wording import carried_edges, counted
from refcat.snapshot import layout
from refcat.snapshot.manifest import find_snapshot

_CONTENTS = {
    layout.REPORT: "the report, to open in a browser",
    layout.STATS: "its numbers",
    layout.BIBLIOREF: "the graph as JSON lines, unmatched references included",
    layout.EDGES: EXPORTS[layout.EDGES].description,
    layout.WORKS: EXPORTS[layout.WORKS].description,
    layout.REJECTED: "the lines that were set aside, and why",
    layout.SKIPPED: "the files that were not read, and why",
}


def summary_lines(data_dir: Path, exports: Sequence[str]) -> Iterator[str]:
    snapshot = find_snapshot(data_dir)
    yield ""
    yield from _findings(orjson.loads((snapshot.path / layout.STATS).read_bytes()))
    yield f"\nSnapshot {snapshot.name} is current:"
    present = {entry.folder or entry.path for entry in snapshot.files}
    contents = _CONTENTS | {each.name: each.description for each in choose_exports(exports) if each.is_optional}
    paths = {
        name: f"{data_dir / layout.CURRENT / name}{'' if '.' in name else '/'}" for name in contents if name in present
    }
    width = max(map(len, paths.values()))
    for name, path in paths.items():
        yield f"  {path:<{width}}  {contents[name]}"


def _findings(stats: dict[str, Any]) -> Iterator[str]:
    references, catalog, edges, changes = (stats[name] for name in ("references", "catalog", "edges", "changes"))
    yield (
        "References  {in:,} in: {linked:,} linked, {unmatched:,} unmatched, {duplicates:,} duplicates, "
        "{self_loops:,} self-loops, {rejected:,} rejected"
    ).format_map(references)
    records, releases = counted(catalog["kept"], "record"), counted(catalog["releases"], "release")
    yield f"Catalog     {records} in {releases} of {counted(catalog['works'], 'work')}"
    yield f"Edges       {edges['total']:,}: {edges['exact']:,} by identifier or URL, {edges['fuzzy']:,} by fuzzy match"
    yield (
        f"            {edges['to_papers']:,} to papers, {edges['to_books']:,} to books, "
        f"{edges['to_web_pages']:,} to web pages; {edges['from_wikipedia']:,} from Wikipedia"
    )
    if (to_ask := stats.get("crossref_still_to_ask")) and to_ask["references"]:
        questions = f"{counted(to_ask['dois'], 'DOI')} and {counted(to_ask['searches'], 'search', 'searches')}"
        yield (
            f"Crossref    {questions} are still to ask, for {counted(to_ask['references'], 'reference')}. "
            "Run again, with a higher --crossref-budget if this month's is spent"
        )
    if changes and changes["compared"]:
        yield f"Change      {changes['added']:,} added, {changes['removed']:,} removed since {changes['previous']}"
        yield from (f"            {line}" for line in carried_edges(changes))
