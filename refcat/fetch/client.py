"""Polite HTTP: says who asks, tries again with growing pauses, and keeps secrets out of messages."""

import contextlib
import email.utils
import logging
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
import urllib3

from refcat import __version__
from refcat.errors import RefcatError

log = logging.getLogger("refcat")
Result = TypeVar("Result")

USER_AGENT = f"refcat/{__version__} (builds a citation graph)"
TIMEOUT = (30, 120)  # seconds to connect, and between two bytes
MAX_BACKOFF = 600
MAX_RETRY_AFTER = 3600
# Times `retry_wait`, after a 429 without Retry-After. By default that is the minute that the Wayback Machine wants.
_PAUSES_AFTER_429 = 30


class NetworkError(RefcatError):
    """A request failed for good."""


class Overloaded(NetworkError):
    """The server asks to be left alone, so no other request should follow."""


class Refused(NetworkError):
    """The server answers, but not with what was asked for."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Transient(Exception):
    """A failure that may pass."""

    def __init__(self, cause: str, pause: float = 0, progressed: bool = False) -> None:
        super().__init__(cause)
        self.pause = pause
        self.progressed = progressed


def public(url: str) -> str:
    """A URL without the parts that can hold a password or a token: the user, the query and the fragment."""
    return re.sub(r"(?s)://(?:[^/?#]*@)?([^?#]*).*", r"://\1", url)


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        # Not shown, since the usual cause is a password with a `/`, `?` or `#` in it.
        raise RefcatError("a URL has a malformed host or port; percent-encode a password in it") from None
    if not usable:
        raise RefcatError(f"{public(url)}: only http and https URLs with a host can be requested")


def unless_missing(ask: Callable[[], Result], statuses: tuple[int, ...] = (404,)) -> Result | None:
    """None if the server says that there is no such thing. Any other failure must not pass for that."""
    try:
        return ask()
    except Refused as error:
        if error.status not in statuses:
            raise
        return None


@dataclass(frozen=True)
class Client:
    retries: int
    retry_wait: float

    def persist(self, url: str, attempt: Callable[[], Result]) -> Result:
        """Call `attempt` until it raises no Transient. One that made progress starts the count afresh."""
        failures = 0
        while True:
            try:
                return attempt()
            except Transient as fault:
                failures = 1 if fault.progressed else failures + 1
                if fault.pause > MAX_RETRY_AFTER:
                    raise Overloaded(f"{public(url)}: {fault}, and it asks for {fault.pause:.0f} s of rest") from None
                if failures > self.retries:
                    kind = Overloaded if fault.pause else NetworkError
                    raise kind(f"{public(url)}: {fault} (tries: {failures})") from None
                pause = max(fault.pause, min(self.retry_wait * 2 ** min(failures - 1, 32), MAX_BACKOFF))
                log.warning("%s: %s; trying again in %.3g s", public(url), fault, pause)
                time.sleep(pause)

    @contextlib.contextmanager
    def open(
        self, url: str, method: str = "GET", headers: Mapping[str, str] = {}, allow: tuple[int, ...] = ()
    ) -> Iterator[requests.Response]:
        """One request. Its status is a success or one of `allow`, and its body is still to be read."""
        check_url(url)
        sent = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity", **headers}
        # The libraries' own messages quote the whole URL, so none is passed on.
        try:
            with requests.request(method, url, headers=sent, stream=True, timeout=TIMEOUT) as response:
                if response.status_code not in allow:
                    self._check_status(url, response)
                yield response
        except requests.exceptions.SSLError:
            raise Transient("no secure connection could be made, or the certificate is not trusted") from None
        except (requests.Timeout, urllib3.exceptions.TimeoutError):
            raise Transient("the server does not answer in time") from None
        except (requests.TooManyRedirects, requests.exceptions.InvalidSchema, requests.exceptions.InvalidURL):
            raise NetworkError(f"{public(url)}: the address is malformed, or redirects nowhere") from None
        except (requests.RequestException, urllib3.exceptions.HTTPError):
            raise Transient("the connection failed or was cut") from None

    def json(self, url: str, needed: str = "") -> dict[str, Any]:
        """An object that has the `needed` key. One with `error` is tried again: archive.org sends those with 200."""

        def attempt() -> dict[str, Any]:
            with self.open(url) as response:
                try:
                    answer = response.json() or {}
                except ValueError:
                    raise Transient("the answer is not JSON") from None
            if not isinstance(answer, dict) or answer.get("error"):
                raise Transient(f"the server reports an error: {str(answer)[:200]}")
            if needed and needed not in answer:
                raise Transient(f"the answer lists no {needed}")
            return answer

        return self.persist(url, attempt)

    def text(self, url: str, ending: str = "") -> str:
        """A small text. An index page is sent without its length, so only its `ending` shows that it is whole."""

        def attempt() -> str:
            with self.open(url) as response:
                text = response.content.decode(errors="replace")
            if ending not in text.lower():
                raise Transient("the answer is cut off")
            return text

        return self.persist(url, attempt)

    def _check_status(self, url: str, response: requests.Response) -> None:
        status = response.status_code
        if status in (408, 429, 500) or status >= 502:
            asked = _retry_after(response.headers.get("Retry-After", ""))
            unasked = self.retry_wait * _PAUSES_AFTER_429 if status == 429 else 0
            raise Transient(f"HTTP {status}", unasked if asked is None else asked)
        if status >= 300:
            raise Refused(f"{public(url)}: HTTP {status}", status)


def _retry_after(value: str) -> float | None:
    if value.strip().isdecimal():
        return float(value)
    date = email.utils.parsedate_tz(value)
    return date and email.utils.mktime_tz(date) - time.time()
