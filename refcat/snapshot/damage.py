"""How a published file differs from its entry in the manifest."""

import functools
import hashlib
from pathlib import Path

from refcat.errors import RefcatError


def file_fault(snapshot: Path, name: str, size: int, sha256: str) -> str | None:
    try:
        stat = (snapshot / name).stat()
        if stat.st_size != size:
            return f"{name} has {stat.st_size:,} bytes, not {size:,}"
        digest = _sha256(snapshot / name, stat.st_ctime_ns)
    except FileNotFoundError:
        return f"{name} is missing"
    except OSError as error:
        return f"{name} can't be read: {error.strerror}"
    return None if digest == sha256 else f"{name} has changed: its SHA-256 is not the manifest's"


@functools.lru_cache(maxsize=200_000)
def _sha256(path: Path, changed_ns: int) -> str:
    """Cached, since several steps of a build check the same file. `changed_ns` makes a changed file miss the cache."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damage_error(snapshot: Path, fault: str) -> RefcatError:
    return RefcatError(f"{snapshot} is damaged: {fault}. If it is the current snapshot, the next build replaces it")
