"""Downloads the works that Crossref indexed within a window of time, page by page, and resumes after a failure."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import orjson
from isal import igzip

from refcat.engine.atomic import write_atomically
from refcat.fetch.client import NetworkError, Refused
from refcat.fetch.crossref_api import CrossrefApi, Page, indexed_at
from refcat.fetch.transfer import BOOKMARK, PARTIAL

ROWS = 1000  # the most that the API gives at once
HOUR = 3_600_000  # times are in milliseconds since 1970, as Crossref gives them
DAY = 24 * HOUR


def as_text(time: int, layout: str = "%Y-%m-%d") -> str:
    return datetime.fromtimestamp(time // 1000, UTC).strftime(layout)


@dataclass(frozen=True)
class Window:
    """The index times from `start` up to `end`, which are whole hours.

    An open window asks for everything from `start` on, but counts as complete only up to `end`.
    """

    start: int
    end: int
    is_open: bool = False

    @property
    def bounds(self) -> str:
        """As a filter. It begins an hour early, since a work can appear a little after its time of indexing."""
        since = f"from-index-date:{as_text(self.start - HOUR, '%Y-%m-%dT%H')}"
        until = as_text(self.end - HOUR, "%Y-%m-%dT%H" if self.end % DAY else "%Y-%m-%d")
        return since if self.is_open else f"{since},until-index-date:{until}"


@dataclass
class Bookmark:
    """How far the download of a window has come. It is saved after every page."""

    end: int  # of the window when its download began
    cursor: str = "*"
    size: int = 0  # of the file so far
    passes: int = 1
    # These count the present pass.
    received: int = 0
    received_before_end: int = 0
    expected: int | None = None

    @property
    def is_short(self) -> bool:
        return self.received < (self.expected or 0)

    def advance(self, page: Page) -> None:
        """An empty page or no further cursor ends a pass. If that is short, one more follows."""
        # Works leave a closed window during a pass, and enter an open one behind the cursor. So only the lowest
        # total is due. An empty page's total counts only if there is no other, since that page may be the fault.
        if self.expected is None or page.works:
            self.expected = page.total if self.expected is None else min(self.expected, page.total)
        self.received += len(page.works)
        self.received_before_end += sum(indexed_at(work) < self.end for work in page.works)
        self.cursor = page.cursor if page.works else ""
        if not self.cursor and self.is_short and self.passes == 1:
            self.cursor, self.passes, self.received, self.received_before_end, self.expected = "*", 2, 0, 0, None


class WindowDownload:
    """Each page is appended to a file as a gzip member, so a download that is cut off keeps its whole pages."""

    def __init__(self, folder: Path, window: Window, query: str) -> None:
        self.window = window
        self.query = query
        name = f"{window.start // HOUR}-{'open' if window.is_open else window.end // HOUR}"
        self.file, self._bookmark_file = (folder / f"window-{name}{suffix}" for suffix in (PARTIAL, BOOKMARK))

    def run(self, api: CrossrefApi, on_page: Callable[[int], None]) -> Bookmark:
        bookmark = self._load()
        is_resumed = bookmark.cursor != "*"
        with self.file.open("ab") as file:
            file.truncate(bookmark.size)
            while bookmark.cursor:
                try:
                    page = api.works(filter=self.query, rows=ROWS, cursor=bookmark.cursor)
                except Refused as error:
                    if not is_resumed or error.status not in (400, 404):
                        raise
                    bookmark = Bookmark(self.window.end)  # the saved cursor is no longer valid
                    file.truncate(0)
                else:
                    lines = b"".join(orjson.dumps(work) + b"\n" for work in page.works)
                    bookmark.size += file.write(igzip.compress(lines, mtime=0))
                    file.flush()
                    os.fsync(file.fileno())
                    bookmark.advance(page)
                    if page.works and bookmark.received > 10 * (page.total + ROWS):
                        self.discard()
                        raise NetworkError(f"Crossref's cursor for {self.query} repeats the same pages")
                    on_page(len(page.works))
                is_resumed = False
                write_atomically(self._bookmark_file, orjson.dumps(bookmark))
        return bookmark

    def discard(self) -> None:
        self._bookmark_file.unlink(missing_ok=True)
        self.file.unlink(missing_ok=True)

    def _load(self) -> Bookmark:
        with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
            bookmark = Bookmark(**orjson.loads(self._bookmark_file.read_bytes()))
            if bookmark.size <= self.file.stat().st_size:
                return bookmark
        return Bookmark(self.window.end)
