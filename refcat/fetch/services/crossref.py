"""`crossref:since=DATE`: the works that Crossref has indexed since a day, harvested as one file for each day.

A work that is indexed again moves to a later day, and no work ever enters a day that is over. So the file of such a
day needs no second look, and the reader keeps the newest copy of each work.
"""

import contextlib
import email.utils
import logging
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import orjson
import requests
from isal import igzip

from refcat.engine.sealed import write_atomically
from refcat.errors import RefcatError
from refcat.fetch.client import NetworkError, Refused, Transient, public
from refcat.fetch.remote import Remote
from refcat.fetch.service import Dump, Servers, Service
from refcat.fetch.transfer import BOOKMARK, PARTIAL, Received

log = logging.getLogger("refcat")

ROWS = 1000  # the most that the API gives at once
BYTES_PER_WORK = 2000  # packed
_SERVER = "crossref_url"
_FIRST_DAY = date(2000, 1, 1)  # Crossref's first year
_DAY = timedelta(days=1)
# A work shows up a little after its time of indexing. A day is left alone this long, and the next one overlaps it.
_SETTLING = timedelta(hours=1)
_UNSTATED_PAUSE = 1.0  # seconds between requests, as the public pool wants
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass
class _Bookmark:
    """How far the harvest of a day has come. It is saved after every page."""

    cursor: str = "*"
    size: int = 0  # of the file so far
    works: int = 0  # since the cursor was `*`
    is_second_pass: bool = False


def resolve(servers: Servers, which: str) -> Dump:
    since = _first_day(which)
    if servers.contact and not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", servers.contact):
        raise RefcatError("--contact must be an email address")
    # By Crossref's clock. If ours were ahead, a day that is not over would be kept as complete.
    _, now = _ask(servers, {"filter": f"from-index-date:{since}", "rows": 0})
    if since > now.date():
        raise RefcatError(f"crossref:{which}: that day is still to come")
    days = [since + number * _DAY for number in range(((now - _SETTLING).date() - since).days)]
    name = f"what was indexed from {days[0]} to {days[-1]}" if days else "nothing yet, since that day is not over"
    return Dump(name, [_window(servers, day) for day in days])


def _first_day(which: str) -> date:
    key, _, value = which.partition("=")
    with contextlib.suppress(ValueError):
        if key.lower() == "since" and (day := date.fromisoformat(value.strip())) >= _FIRST_DAY:
            return day
    raise RefcatError(f"crossref:{which}: write crossref:since=YYYY-MM-DD, with a day from the year 2000 on")


def _window(servers: Servers, day: date) -> Remote:
    bounds = f"from-index-date:{day - _DAY}T23,until-index-date:{day}"
    origin = f"{public(servers.url(_SERVER, '/works'))}?filter={bounds}"
    return Remote(origin, _SERVER, bounds, unique=bounds, saved_as=f"indexed-{day}.jsonl.gz", may_be_empty=True)


def _measure(servers: Servers, windows: Sequence[Remote]) -> int:
    bounds = f"{windows[0].path.partition(',')[0]},{windows[-1].path.partition(',')[2]}"
    return BYTES_PER_WORK * _ask(servers, {"filter": bounds, "rows": 0})[0]["total-results"]


def _harvest(servers: Servers, window: Remote, target: Path, received: Received) -> None:
    """Each page is appended as a gzip member, so a harvest that is cut off goes on from its last whole page."""
    partial, saved = (target.with_name(target.name + suffix) for suffix in (PARTIAL, BOOKMARK))
    target.parent.mkdir(parents=True, exist_ok=True)
    bookmark = _load(saved, partial)
    is_resumed = bookmark.cursor != "*"
    with partial.open("ab") as file:
        file.truncate(bookmark.size)
        while bookmark.cursor:
            try:
                page, _ = _ask(servers, {"filter": window.path, "rows": ROWS, "cursor": bookmark.cursor})
            except Refused as error:
                if not is_resumed or error.status not in (400, 404):
                    raise
                bookmark = _Bookmark()  # the saved cursor has expired
                file.truncate(0)
            else:
                if page["items"]:
                    lines = b"".join(orjson.dumps(work) + b"\n" for work in page["items"])
                    bookmark.size += file.write(igzip.compress(lines, mtime=0))
                file.flush()
                os.fsync(file.fileno())
                _advance(bookmark, page, window)
            is_resumed = False
            write_atomically(saved, orjson.dumps(bookmark))
            received(bookmark.size)
    partial.replace(target)
    saved.unlink()


def _advance(bookmark: _Bookmark, page: dict[str, Any], window: Remote) -> None:
    """An empty page or no further cursor is the end. The total can't say, since works leave the day meanwhile."""
    bookmark.works += len(page["items"])
    bookmark.cursor = (page.get("next-cursor") or "") if page["items"] else ""
    if bookmark.works > 10 * (page["total-results"] + ROWS):
        raise NetworkError(f"{window.origin}: the cursor goes round in a circle")
    if bookmark.cursor or bookmark.works >= page["total-results"]:
        return
    if bookmark.is_second_pass:
        log.warning("%s: Crossref counts %d works, but twice gave fewer", window.name, page["total-results"])
    else:  # the results may have shifted under the cursor
        bookmark.cursor, bookmark.works, bookmark.is_second_pass = "*", 0, True


def _load(saved: Path, partial: Path) -> _Bookmark:
    with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
        if (bookmark := _Bookmark(**orjson.loads(saved.read_bytes()))).size <= partial.stat().st_size:
            return bookmark
    return _Bookmark()


def _ask(servers: Servers, query: dict[str, Any]) -> tuple[dict[str, Any], datetime]:
    """A list of works, and the server's time. No `select` is sent, since that can't ask for aliases or editions."""
    polite = {"mailto": servers.contact} if servers.contact else {}
    url = servers.url(_SERVER, f"/works?{urlencode(query | polite)}")

    def attempt() -> tuple[dict[str, Any], datetime]:
        with servers.client.open(url, headers={"Accept-Encoding": "gzip"}) as response:
            rested = time.monotonic() + _pause(response)
            body = response.content
        time.sleep(max(rested - time.monotonic(), 0))
        with contextlib.suppress(ValueError, LookupError, TypeError):
            page = orjson.loads(body)["message"]
            if isinstance(page["items"], list) and isinstance(page["total-results"], int):
                return page, _time_of(response)
        raise Transient("the answer is not a list of works")

    return servers.client.persist(url, attempt)


def _pause(response: requests.Response) -> float:
    """The seconds until the next request. They are made one at a time, which is within any concurrency limit."""
    limit = response.headers.get("x-rate-limit-limit", "").strip()
    interval = re.fullmatch(r"([0-9]{1,4})(ms|s|m|h)", response.headers.get("x-rate-limit-interval", "").strip())
    if not interval or not limit.isdecimal() or not int(limit):
        return _UNSTATED_PAUSE
    return int(interval[1]) * _SECONDS[interval[2]] / int(limit)


def _time_of(response: requests.Response) -> datetime:
    stated = email.utils.parsedate_tz(response.headers.get("Date", ""))
    return datetime.fromtimestamp(email.utils.mktime_tz(stated) if stated else time.time(), UTC)


SERVICE = Service(setting="crossref", servers=(_SERVER,), resolve=resolve, download=_harvest, measure=_measure)
