"""Where things are in a data directory."""

from pathlib import Path

import orjson

CURRENT = "current"
MANIFEST = "manifest.json"


def published_stages(data_dir: Path) -> dict[str, str]:
    """The marker of each stage behind the current snapshot. `refcat explain` reads those stages, so they are kept."""
    try:
        return dict(orjson.loads((data_dir / CURRENT / MANIFEST).read_bytes())["stages"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}
