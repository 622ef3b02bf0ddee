"""A client of the Wayback CDX API."""

import re
import time
from urllib.parse import urlencode

import orjson
import requests

from refcat.fetch.client import Client, Transient
from refcat.normalize.captures import SUCCESSFUL
from refcat.web.captures import ARCHIVED, EXCLUDED, NOT_ARCHIVED, NOT_CHECKED

MAX_REPLY_BYTES = 8 << 20
_UNASKABLE = (400, 414)
# The first successful capture of each month: one answer then serves citing works of any year.
_QUERY = {
    "matchType": "exact",
    "filter": f"statuscode:({'|'.join(SUCCESSFUL)})",
    "collapse": "timestamp:6",
    "limit": 1000,
}
_TIMESTAMP = re.compile(r"\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])([0-5]\d){2}")


class CdxApi:
    def __init__(self, base_url: str, per_minute: float, client: Client) -> None:
        self.endpoint = f"{base_url.rstrip('/')}/cdx/search/cdx"
        self.interval = 60 / per_minute
        self.client = client
        self._next_request = 0.0

    def ask(self, url: str) -> tuple[str, list[str]]:
        """A page's status and the timestamps of its captures. Raises NetworkError rather than guess."""
        exact = url.partition("#")[0].replace("*", "%2A")  # a star would be a wildcard
        query = f"{self.endpoint}?{urlencode({'url': exact, **_QUERY})}"
        return self.client.persist(query, lambda: self._attempt(query))

    def _attempt(self, query: str) -> tuple[str, list[str]]:
        time.sleep(max(self._next_request - time.monotonic(), 0))
        self._next_request = time.monotonic() + self.interval
        with self.client.open(query, allow=(403, *_UNASKABLE)) as response:
            body = _body(response)
        if response.status_code in _UNASKABLE:
            return NOT_CHECKED, []
        if response.status_code == 403:
            if "AccessControlException" not in body + response.headers.get("X-Archive-Wayback-Runtime-Error", ""):
                raise Transient("HTTP 403 that names no exclusion, so it is this client that is refused")
            return EXCLUDED, []
        timestamps = _successful(_rows(body))
        return (ARCHIVED if timestamps else NOT_ARCHIVED), timestamps


def _body(response: requests.Response) -> str:
    body = b""
    for piece in response.iter_content(1 << 18):
        body += piece
        if len(body) > MAX_REPLY_BYTES:
            raise Transient("the answer does not end")
    return body.decode(errors="replace").strip()


def _rows(body: str) -> list[list[str]]:
    """The rows of a reply in text or JSON, up to the blank one before a resume key."""
    try:
        rows = orjson.loads(body)[1:] if body.startswith("[") else [line.split() for line in body.splitlines()]
        rows = rows[: rows.index([])] if [] in rows else rows
        if all(len(row) >= 7 and row[1].isdecimal() for row in rows):
            return rows
    except (ValueError, TypeError, LookupError, AttributeError):
        pass
    raise Transient("the answer is not a list of captures")


def _successful(rows: list[list[str]]) -> list[str]:
    return sorted({row[1] for row in rows if row[4] in SUCCESSFUL and _TIMESTAMP.fullmatch(row[1])})
