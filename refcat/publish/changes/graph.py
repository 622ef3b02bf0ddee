"""The tables and the manifest of one of the two graphs in a comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from refcat.engine.storage import Part
from refcat.snapshot import layout
from refcat.snapshot.manifest import Snapshot
from refcat.snapshot.verify import is_whole

_FOLDERS = (layout.EDGES, layout.CITED_BY, layout.WORKS, layout.LISTS)


@dataclass(frozen=True)
class Graph:
    """What a comparison reads of a snapshot, published or about to be."""

    edges: Sequence[Part]
    cited_by: Sequence[Part]
    works: Sequence[Part]
    lists: Sequence[Part]  # none in format 1
    origins: Mapping[str, Any]  # the manifest's `inputs`, `settings`, `code` and `rules`


def graph_of(folder: Callable[[str], Sequence[Part]], origins: Mapping[str, Any]) -> Graph:
    edges, cited_by, works, lists = map(folder, _FOLDERS)
    return Graph(edges, cited_by, works, lists, origins)


def published_graph(snapshot: Snapshot) -> Graph | None:
    """The graph of a published snapshot, or None if its tables are damaged."""
    if not is_whole(snapshot, [entry for folder in _FOLDERS for entry in snapshot.entries(folder)]):
        return None
    return graph_of(snapshot.parts, orjson.loads((snapshot.path / layout.MANIFEST).read_bytes()))
