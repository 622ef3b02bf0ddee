"""Decides which windows of index time to ask Crossref for, and stores what comes.

Crossref indexes a work again whenever it is cited, and the work then moves from its day to the present one. So the
days that are over are harvested first, in parallel, and last comes an open window, which no work can leave. A work
is then either in a day that was complete before it moved, or in the open window.
"""

import contextlib
import itertools
import logging
import math
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from refcat.engine.fingerprint import fingerprint
from refcat.engine.pool import Progress
from refcat.engine.progress import byte_size, duration
from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, public
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.harvest.store import DamagedFile, Store, open_store
from refcat.fetch.harvest.windows import DAY, HOUR, ROWS, Bookmark, Window, WindowDownload, as_text
from refcat.fetch.transfer import check_room
from refcat.formats.input_files import InputFile

log = logging.getLogger("refcat")

BYTES_PER_WORK = 2000  # compressed
_SECONDS_PER_PAGE = 5.0
_FIRST_DAY = date(2000, 1, 1)  # Crossref's first year
_RECOUNT_FOR = 7 * DAY
_ALWAYS = 1 << 62
_SAMPLE_PER_DAY = 20
_FILTER = re.compile(r"[a-z][a-z0-9.-]*:\S.*")
_FEW_WORKS = 20 * ROWS  # a filter with no more to fetch needs only the open window


@dataclass(frozen=True)
class Scope:
    """Which works a source such as `crossref:since=2026-02-28` or `crossref:filter=issn:0143-2095` stands for."""

    since: int
    filter: str = ""

    @staticmethod
    def of(source: str) -> "Scope":
        key, _, value = source.partition(":")[2].partition("=")
        if key.strip().lower() == "filter":
            return Scope(start_of(_FIRST_DAY), _checked_filter(source, value))
        with contextlib.suppress(ValueError):
            if key.lower() == "since" and (day := date.fromisoformat(value.strip())) >= _FIRST_DAY:
                return Scope(start_of(day))
        raise RefcatError(
            f"{source}: write crossref:since=YYYY-MM-DD, with a day from the year 2000 on, "
            "or crossref:filter=NAME:VALUE"
        )

    def __str__(self) -> str:
        return f"crossref:filter={self.filter}" if self.filter else f"crossref:since={as_text(self.since)}"

    def query(self, window: Window) -> str:
        return f"{self.filter},{window.bounds}" if self.filter else window.bounds


def _checked_filter(source: str, text: str) -> str:
    """In one spelling, so that a change of order or spacing does not begin a new harvest."""
    terms = (term.partition(":") for term in text.split(","))
    filters = sorted({f"{name.strip().lower()}:{value.strip()}" for name, _, value in terms})
    if not all(map(_FILTER.fullmatch, filters)):
        raise RefcatError(f"{source}: write filters as NAME:VALUE with commas between them, such as issn:0143-2095")
    if any(each.startswith(("from-index-date:", "until-index-date:")) for each in filters):
        raise RefcatError(f"{source}: the harvest sets the index dates itself; use from-pub-date or until-pub-date")
    return ",".join(filters)


def start_of(day: date) -> int:
    return int(datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()) * 1000


@dataclass(frozen=True)
class Backlog:
    """What a harvest has yet to download."""

    works: int
    seconds: float
    now: int  # by Crossref's clock, since ours may be ahead, and a day that is not over would then count as complete
    short_windows: list[Window]  # which had more works than they gave

    @property
    def size(self) -> int:
        return self.works * BYTES_PER_WORK

    def __str__(self) -> str:
        return f"{self.works:,} works from Crossref, about {byte_size(self.size)}, in about {duration(self.seconds)}"


class Harvest:
    def __init__(self, downloads: Path, scope: Scope, api: CrossrefApi, accept_gaps: bool = False) -> None:
        self.folder = downloads / fingerprint("harvest", scope.filter)
        self.scope = scope
        self.api = api
        self.accept_gaps = accept_gaps
        self._backlog: Backlog | None = None

    def files(self) -> list[InputFile]:
        with open_store(self.folder) as store:
            return store.files(self.scope.since)[0]

    def is_intact(self) -> bool:
        """Whether an update with this scope has finished, and its files are undamaged. It makes no request."""
        with open_store(self.folder) as store:
            return store.get("updated_since") == self.scope.since and not store.files(self.scope.since)[1]

    def was_compacted_with(self, other_inputs: str) -> bool:
        with open_store(self.folder) as store:
            return other_inputs in ("", store.get("other_inputs"))

    def backlog(self) -> Backlog:
        """Ask Crossref for counts alone, once, and write nothing."""
        if not self._backlog:
            with open_store(self.folder) as store:
                self._backlog = self._count_backlog(store)
        return self._backlog

    def update(self, progress: Progress, other_inputs: str, old_days: Mapping[date, Path]) -> None:
        """`other_inputs` is for `Store.compact`. `old_days` are the files of a harvest by refcat 0.2.0."""
        with open_store(self.folder) as store:
            store.set("updated_since", None)
            for file in store.files(self.scope.since)[1]:
                log.warning("%s: a file of the harvest is missing or damaged, so its works are fetched again", self)
                store.forget(file)
                self._backlog = None
            self._import(store, old_days, progress)
            backlog = self._backlog or self._count_backlog(store)
            store.record_recount(backlog.short_windows, backlog.now)
            log.info("%s: downloading %s", self, backlog)
            check_room(self.folder, backlog.size, f"downloading {self}")
            self._sample_skipped_days(store)
            self._catch_up(store, backlog, _Meter(progress, backlog.works))
            store.compact(self.scope.since, other_inputs, progress)
            store.set("updated_since", self.scope.since)
        self._backlog = None

    def skipped_days(self) -> dict[str, list[str]]:
        """If `since` has moved on from the published one: some DOIs of each day in between, by day.

        Crossref has not indexed these works since, so no harvest from `since` on will bring them.
        """
        with open_store(self.folder) as store:
            return store.get("skipped_days") or {}

    def delete_unused(self) -> None:
        """Call this once a snapshot of the present files is published."""
        with open_store(self.folder) as store:
            store.set("published_since", self.scope.since)
            store.set("skipped_days", {})
            store.delete_unused(self.scope.since)

    def __str__(self) -> str:
        return str(self.scope)

    def _count(self, window: Window) -> int:
        return self.api.works(filter=self.scope.query(window), rows=0).total

    def _count_backlog(self, store: Store) -> Backlog:
        *gaps, rest = _gaps(store.complete_windows(), self.scope.since)
        page = self.api.works(filter=self.scope.query(rest), rows=0)
        if self.scope.since > (now := int(page.time.timestamp()) * 1000):
            raise RefcatError(f"{self}: that day is still to come")
        if self.scope.filter and not page.total and rest.start == self.scope.since:
            raise RefcatError(f"{self}: Crossref has no such works. Check the filter's values")
        # Works only ever leave a window that is over. If it has more than it gave, Crossref had a fault then.
        received = store.unconfirmed_windows(self.scope.since)
        counts = dict(self.api.in_parallel(self._count, [*received, *gaps]))
        short = [window for window, works in received.items() if counts[window] > works]
        works = page.total + sum(counts[window] for window in [*short, *gaps])
        pages = math.ceil(works / ROWS)
        seconds = max(self.api.seconds_for(pages, _SECONDS_PER_PAGE), _SECONDS_PER_PAGE * min(pages, 1))
        return Backlog(works, seconds, now, short)

    def _catch_up(self, store: Store, backlog: Backlog, meter: "_Meter") -> None:
        now, length = backlog.now, 30 * DAY if self.scope.filter else DAY
        is_small = self.scope.filter and backlog.works <= _FEW_WORKS
        while True:
            settled = (now - HOUR) // HOUR * HOUR
            *gaps, rest = _gaps(store.complete_windows(), self.scope.since)
            if not is_small:
                gaps = [part for gap in [*gaps, Window(rest.start, settled // DAY * DAY)] for part in _cut(gap, length)]
            windows = gaps or [Window(rest.start, settled, is_open=True)]
            downloads = [WindowDownload(self.folder, window, self.scope.query(window)) for window in windows]
            for download, bookmark in self.api.in_parallel(lambda each: each.run(self.api, meter.add), downloads):
                self._store(store, download, bookmark, now)
            if not gaps and bookmark.end == settled:  # or else an earlier run began the open window
                return
            now = max(now, int(self.api.works(filter=self.scope.query(rest), rows=0).time.timestamp()) * 1000)

    def _store(self, store: Store, download: WindowDownload, bookmark: Bookmark, now: int) -> None:
        window = Window(download.window.start, bookmark.end)
        try:
            store.add(download.file, window.start, f"{public(self.api.url)}?filter={download.query}")
        except DamagedFile:
            download.discard()
            raise
        if bookmark.is_short and not self.accept_gaps:
            download.discard()
            raise NetworkError(
                f"{self}: Crossref counts {bookmark.expected:,} works for {download.query}, but twice sent fewer. "
                "Run again later, or with --accept-shrink to go on without them"
            )
        self._mark_complete(store, window, bookmark.received_before_end, now)
        download.discard()

    def _mark_complete(self, store: Store, window: Window, works: int, now: int) -> None:
        """Crossref indexes works every day, so an unfiltered window without any is counted again by every run."""
        store.mark_complete(window, works, now + _RECOUNT_FOR if works or self.scope.filter else _ALWAYS)

    def _import(self, store: Store, old_days: Mapping[date, Path], progress: Progress) -> None:
        if old_days and not store.get("published_since"):
            store.set("published_since", start_of(min(old_days)))
        done = store.complete_windows()
        for number, (day, path) in enumerate(sorted(old_days.items())):
            progress("converting the harvest of refcat 0.2.0, days", number, len(old_days))
            window = Window(start_of(day), start_of(day) + DAY)
            if not any(each.start < window.end and window.start < each.end for each in done):
                with contextlib.suppress(DamagedFile):  # that day is then harvested again
                    works = store.add(path, window.start, f"{public(self.api.url)}?filter={window.bounds}")
                    self._mark_complete(store, window, works, window.end)
                    self._backlog = None

    def _sample_skipped_days(self, store: Store) -> None:
        def sample(day: str) -> list[str]:
            page = self.api.works(filter=f"from-index-date:{day},until-index-date:{day}", rows=_SAMPLE_PER_DAY)
            return [str(work.get("DOI")).lower() for work in page.works]

        published = store.get("published_since") or self.scope.since
        days = [as_text(day) for day in range(published, self.scope.since, DAY)]
        store.set("skipped_days", dict(sorted(self.api.in_parallel(sample, days))))


def _gaps(complete: list[Window], since: int) -> list[Window]:
    """The times from `since` on that no window covers. The last gap is open."""
    gaps, covered = [], since
    for window in complete:
        if window.start > covered:
            gaps.append(Window(covered, window.start))
        covered = max(covered, window.end)
    return [*gaps, Window(covered, covered, is_open=True)]


def _cut(window: Window, length: int) -> Iterator[Window]:
    if window.start < window.end:
        midnights = range(window.start // length * length + length, window.end, length)
        yield from itertools.starmap(Window, itertools.pairwise([window.start, *midnights, window.end]))


class _Meter:
    """Counts the works that all connections have received."""

    def __init__(self, progress: Progress, total: int) -> None:
        self.progress, self.total, self.done = progress, total, 0
        self._lock = threading.Lock()

    def add(self, works: int) -> None:
        with self._lock:
            self.done += works
            self.progress("harvesting, works", self.done, max(self.total, self.done))
