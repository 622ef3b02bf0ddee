"""A client of the Wayback CDX API."""

import functools
import re
import time
from dataclasses import dataclass
from urllib.parse import urlencode

import orjson
import requests

from refcat.fetch.client import Client, NetworkError, Transient, public
from refcat.normalize.captures import ARCHIVED, EXCLUDED, NOT_ARCHIVED, NOT_CHECKED, SUCCESSFUL

MAX_REPLY_BYTES = 8 << 20
MAX_REPLIES = 500  # for one web page
_BAD_URL_STATUSES = (400, 414)
# The first successful capture of each month: one answer then serves citing works of any year.
_QUERY = {
    "matchType": "exact",
    "filter": f"statuscode:({'|'.join(SUCCESSFUL)})",
    "collapse": "timestamp:6",
    "limit": 1000,
    # The server scans a limited number of captures per request. The resume key continues the scan.
    "showResumeKey": "true",
}
_TIMESTAMP = re.compile(r"\d{4}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])([0-5]\d){2}")


@dataclass(frozen=True)
class _Reply:
    refusal: str = ""  # the page's status, if the server will not list its captures
    timestamps: frozenset[str] = frozenset()
    resume_key: str = ""


class CdxApi:
    def __init__(self, base_url: str, per_minute: float, client: Client) -> None:
        self.endpoint = f"{base_url.rstrip('/')}/cdx/search/cdx"
        self.interval = 60 / per_minute
        self.client = client
        self._next_request = 0.0

    def ask(self, url: str) -> tuple[str, list[str]]:
        """A page's status and the timestamps of its captures. Raises NetworkError rather than guess."""
        exact = url.partition("#")[0].replace("*", "%2A")  # a star would be a wildcard
        timestamps: set[str] = set()
        keys: list[str] = []
        while len(keys) < MAX_REPLIES and len(set(keys)) == len(keys):  # a repeated key would loop for ever
            resume = {"resumeKey": keys[-1]} if keys else {}
            query = f"{self.endpoint}?{urlencode({'url': exact, **_QUERY, **resume})}"
            reply = self.client.persist(query, functools.partial(self._attempt, query))
            if reply.refusal and keys:
                break
            timestamps |= reply.timestamps
            if not reply.resume_key:
                return reply.refusal or (ARCHIVED if timestamps else NOT_ARCHIVED), sorted(timestamps)
            keys.append(reply.resume_key)
        raise NetworkError(f"{public(self.endpoint)}: its resume keys do not lead to the end of the captures")

    def _attempt(self, query: str) -> _Reply:
        time.sleep(max(self._next_request - time.monotonic(), 0))
        self._next_request = time.monotonic() + self.interval
        with self.client.open(query, allow=(403, *_BAD_URL_STATUSES)) as response:
            body = _body(response)
        if response.status_code in _BAD_URL_STATUSES:
            return _Reply(NOT_CHECKED)
        if response.status_code == 403:
            if "AccessControlException" not in body + response.headers.get("X-Archive-Wayback-Runtime-Error", ""):
                raise Transient("HTTP 403 without an exclusion notice, so the server is refusing this client")
            return _Reply(EXCLUDED)
        return _read_reply(body)


def _body(response: requests.Response) -> str:
    body = b""
    for received in response.iter_content(1 << 18):
        body += received
        if len(body) > MAX_REPLY_BYTES:
            raise Transient("the answer does not end")
    return body.decode(errors="replace").rstrip()


def _read_reply(body: str) -> _Reply:
    """A reply in text or JSON: rows of captures, and perhaps a blank row and a resume key."""
    try:
        rows = orjson.loads(body) if body.lstrip().startswith("[") else [line.split() for line in body.splitlines()]
        rows = rows[1:] if rows and rows[0][:1] == ["urlkey"] else rows
        resume_key = rows[-1][0] if len(rows) > 1 and not rows[-2] and len(rows[-1]) == 1 else ""
        captures = [row for row in (rows[:-1] if resume_key else rows) if row]
        if all(len(row) >= 7 and row[1].isdecimal() for row in captures):
            successful = (row[1] for row in captures if row[4] in SUCCESSFUL and _TIMESTAMP.fullmatch(row[1]))
            return _Reply("", frozenset(successful), resume_key)
    except (ValueError, TypeError, LookupError, AttributeError):
        pass
    raise Transient("the answer is not a list of captures")
