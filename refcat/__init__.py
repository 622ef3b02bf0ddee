"""Turn raw bibliographic references into a citation graph."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from refcat.errors import RefcatError

if TYPE_CHECKING:
    from refcat.query.graph import Graph
    from refcat.verify.compare import Verdict

__all__ = ["RefcatError", "compare"]  # without `open`, which would hide the built-in one
__version__ = "0.3.0"


def compare(a: Mapping[str, Any], b: Mapping[str, Any]) -> "Verdict":
    """Say whether two fatcat releases are one work. The verdict has a `status` and a `reason`."""
    # Imported late so that a worker can limit Polars' threads before Polars loads.
    from refcat.verify.compare import compare_releases

    return compare_releases(a, b)


def open(path: str | os.PathLike[str], snapshot: str = "current", keys: Iterable[str] = ()) -> "Graph":
    """Open a data directory, or the folder of one snapshot, to look things up and to match references.

    `snapshot` names another one of the data directory than the current. `keys` names the search keys of your own
    that it was built with, since none is imported otherwise.
    """
    from refcat.query.graph import Graph

    return Graph(path, snapshot, keys)
