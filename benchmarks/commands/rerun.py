"""A full build, a rerun with nothing changed, and a rerun with one more reference in a hundred, in a further file."""

import itertools
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from ..build import build
from ..corpus import releases
from ..result import Result, unmet
from ..tables import percent, seconds, stage_table, table
from . import add_corpus

_ONE_IN = 100


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)


def run(options: Namespace, scratch: Path) -> Result:
    data_dir, further = scratch / "refcat", scratch / "further.jsonl"
    added = _write_further_references(options.corpus, further)
    full = build(data_dir, "--releases", options.corpus)
    same = build(data_dir, "--releases", options.corpus)
    more = build(data_dir, "--releases", options.corpus, "--refs", further)
    rows = []
    for name, built in (("Full build", full), ("Nothing changed", same), (f"{added:,} more references", more)):
        cpu, wall = built.usage.cpu_seconds, built.usage.wall_seconds
        shares = percent(cpu / full.usage.cpu_seconds, 0), percent(wall / full.usage.wall_seconds, 0)
        rows.append([name, built.references, built.edges, seconds(cpu), seconds(wall), *shares])
    columns = ("Run", "References", "Edges", "CPU time", "Wall time", "Share of CPU time", "Share of wall time")
    checks = {
        "a rerun with nothing changed made a new snapshot": same.snapshot == full.snapshot,
        "the further references are not all accounted for": more.references == full.references + added,
        "the further references gave no edges": more.edges > full.edges,
    }
    blocks = [table(columns, rows), "The stages of the last run:", stage_table(more)]
    return Result(blocks, {"full": full, "unchanged": same, "more": more}, unmet(checks))


def _write_further_references(corpus: Path, path: Path) -> int:
    """Every hundredth reference list again, as that of a new work, so that they reach every partition."""
    citing = (release for release in releases(corpus) if release.get("refs"))
    count = 0
    with path.open("wb") as file:
        for release in itertools.islice(citing, 0, None, _ONE_IN):
            file.writelines(orjson.dumps(line) + b"\n" for line in _reference_lines(release))
            count += len(release["refs"])
    return count


def _reference_lines(release: dict[str, Any]) -> Iterator[dict[str, Any]]:
    source = {"release_ident": release["ident"][::-1], "release_year": release.get("release_year")}
    for index, reference in enumerate(release["refs"], 1):
        extra = reference.get("extra") or {}
        biblio = {name: reference.get(name) for name in ("title", "container_name", "year")}
        biblio |= {name: extra.get(name) for name in ("unstructured", "volume", "issue", "doi")}
        biblio |= {"contrib_raw_names": extra.get("authors"), "pages": reference.get("locator")}
        yield source | {"index": index, "ref_source": "crossref", "biblio": biblio}
