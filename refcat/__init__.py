"""Turn raw bibliographic references into a citation graph."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from refcat.verify.compare import Verdict

__version__ = "0.1.0"


def compare(a: Mapping[str, Any], b: Mapping[str, Any]) -> "Verdict":
    """Say whether two fatcat releases are one work. The verdict has a `status` and a `reason`."""
    # Imported late so that a worker can limit Polars' threads before Polars loads.
    from refcat.verify.compare import compare_releases

    return compare_releases(a, b)
