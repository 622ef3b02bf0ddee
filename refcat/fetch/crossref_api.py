"""A client of Crossref's REST API that keeps to the rate and the number of connections that Crossref states."""

import contextlib
import email.utils
import queue
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import urlencode

import orjson
import requests

from refcat.errors import RefcatError
from refcat.fetch.client import Client, Refused, Transient, public

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = dict[str, Any]

_MAX_CONNECTIONS = 3
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_MARGIN = 1.1  # since two requests may arrive closer together than they were sent


@dataclass(frozen=True)
class Page:
    works: list[Work]
    total: int
    cursor: str
    time: datetime  # by Crossref's clock


class _Cancelled(Exception):
    """Another request of the same job has failed, or the job's results are no longer wanted."""


class CrossrefApi:
    def __init__(self, client: Client, base_url: str, contact: str = "") -> None:
        if contact and not re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", contact):
            raise RefcatError("--contact must be an email address")
        self.client = replace(client, waits_after_429=1)  # Crossref counts requests by the second
        self.url = f"{base_url.rstrip('/')}/works"
        self.contact = contact
        # These are the documented limits. Those in a reply's headers replace them.
        self.connections = _MAX_CONNECTIONS if contact else 1
        self.interval = 1 / self.connections
        self._last_request = self._blocked_until = -float("inf")
        self._has_answered = False
        self._turn = threading.Lock()
        self._job = threading.local()

    def works(self, **query: Any) -> Page:
        """A list of works. It sends no `select`, which can't ask for aliases or editions."""
        url = f"{self.url}?{urlencode(query | ({'mailto': self.contact} if self.contact else {}))}"
        return self.client.persist(url, lambda: self._attempt(url))

    def in_parallel(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
        """Call a function that makes requests on each item, and yield the results as they come.

        After a failure no further request is made. The results that are ready are yielded before it is raised.
        """
        if items and not self._has_answered:  # the first reply says how many connections are allowed
            yield items[0], function(items[0])
            items = items[1:]
        waiting, cancelled = iter(items), threading.Event()
        results: queue.Queue[tuple[Item, Result] | Exception | None] = queue.Queue(self.connections)

        def work() -> None:
            self._job.cancelled = cancelled
            try:
                for item in waiting:
                    results.put((item, function(item)))
            except _Cancelled:
                pass
            except Exception as error:
                cancelled.set()
                results.put(error)
            results.put(None)

        running, errors = min(self.connections, len(items)), []
        for _ in range(running):  # daemon threads, so that Ctrl-C need not wait for a retry
            threading.Thread(target=work, daemon=True).start()
        try:
            while running:
                if (result := results.get()) is None:
                    running -= 1
                elif isinstance(result, Exception):
                    errors.append(result)
                else:
                    yield result
        finally:
            cancelled.set()
        if errors:
            raise errors[0]

    def seconds_for(self, request_count: int, latency: float) -> float:
        """About how long these requests take, if Crossref needs `latency` seconds for each."""
        return request_count * max(self.interval * _MARGIN, latency / self.connections)

    def _attempt(self, url: str) -> Page:
        self._wait_for_turn()
        try:
            with self.client.open(url, headers={"Accept-Encoding": "gzip"}, allow=(400,)) as response:
                self._note_limits(response)
                body = response.content
        except Transient as fault:
            if fault.pause <= 60:  # the other connections pause too, but a longer pause may end the run
                self._blocked_until = max(self._blocked_until, time.monotonic() + fault.pause)
            raise
        if response.status_code == 400:
            raise Refused(f"{public(url)}: HTTP 400{_complaint(body)}", 400)
        with contextlib.suppress(ValueError, LookupError, TypeError):
            message = orjson.loads(body)["message"]
            works, total = message["items"], message["total-results"]
            if isinstance(works, list) and isinstance(total, int) and all(isinstance(work, dict) for work in works):
                return Page(works, total, message.get("next-cursor") or "", _time_of(response))
        raise Transient("the answer is not a list of works")

    def _wait_for_turn(self) -> None:
        with self._turn:
            due = max(self._last_request + self.interval * _MARGIN, self._blocked_until)
            time.sleep(max(due - time.monotonic(), 0))
            self._last_request = time.monotonic()
        if (cancelled := getattr(self._job, "cancelled", None)) and cancelled.is_set():
            raise _Cancelled

    def _note_limits(self, response: requests.Response) -> None:
        self._has_answered = True
        limit, interval, connections = (
            response.headers.get(f"x-{name}", "").strip()
            for name in ("rate-limit-limit", "rate-limit-interval", "concurrency-limit")
        )
        if (period := re.fullmatch(r"([0-9]{1,4})(ms|s|m|h)", interval)) and limit.isdecimal() and int(limit):
            self.interval = int(period[1]) * _SECONDS[period[2]] / int(limit)
        if connections.isdecimal() and int(connections):
            self.connections = min(int(connections), _MAX_CONNECTIONS)


def indexed_at(work: Work) -> int:
    """When Crossref indexed this copy of a work, in milliseconds since 1970, or 0 if it does not say."""
    with contextlib.suppress(LookupError, TypeError, ValueError):
        return int(work["indexed"]["timestamp"])
    with contextlib.suppress(LookupError, TypeError, ValueError):
        return int(datetime.fromisoformat(work["indexed"]["date-time"][:19]).replace(tzinfo=UTC).timestamp()) * 1000
    return 0


def _complaint(body: bytes) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return f": {orjson.loads(body)['message'][0]['message'][:300]}"
    return ""


def _time_of(response: requests.Response) -> datetime:
    stated = email.utils.parsedate_tz(response.headers.get("Date", ""))
    return datetime.fromtimestamp(email.utils.mktime_tz(stated) if stated else time.time(), UTC)
