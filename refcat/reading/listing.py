"""Lists of file names that are too long for memory. They go in one file, from which each worker reads its page."""

import contextlib
import filecmp
import hashlib
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refcat.engine.atomic import UNFINISHED, is_read_only
from refcat.errors import MachineError


@dataclass(frozen=True)
class Page:
    """A range of entries in a listing. It is valid for one run."""

    listing: str = ""
    offset: int = 0
    length: int = 0
    identity: str = ""  # the SHA-256 of its bytes

    def read(self) -> list[Any]:
        with contextlib.suppress(FileNotFoundError), Path(self.listing).open("rb") as listing:
            listing.seek(self.offset)
            if hashlib.sha256(packed := listing.read(self.length)).hexdigest() == self.identity:
                return json.loads(zlib.decompress(packed))
        raise MachineError(f"{self.listing} was deleted or damaged during the build: run again")


@dataclass(frozen=True)
class Skipped:
    """Files and folders below `folder` that are not read."""

    folder: str
    count: int
    names: Page  # each with the reason


class Listing:
    """One file of pages. Each run writes it anew, so no damage to it lasts."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "listing.refcat"
        self.partial = folder / f"listing{UNFINISHED}"
        self.size = 0

    def add(self, entries: Sequence[Any]) -> Page:
        packed = zlib.compress(json.dumps(entries).encode(), 1)
        page = Page(str(self.path), self.size, len(packed), hashlib.sha256(packed).hexdigest())
        if not is_read_only():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.partial.open("ab" if self.size else "wb") as file:
                self.size += file.write(packed)
        return page

    def close(self) -> None:
        if self.size:
            filecmp.clear_cache()
            is_same = self.path.exists() and filecmp.cmp(self.path, self.partial, shallow=False)
            if is_same:
                self.partial.unlink()
            else:
                self.partial.replace(self.path)
        elif not is_read_only():
            self.path.unlink(missing_ok=True)
