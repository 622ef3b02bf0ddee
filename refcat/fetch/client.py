"""An HTTP client that sends a User-Agent, retries with exponential backoff, and keeps secrets out of messages."""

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
FAILURES_OF_AN_OUTAGE = 3  # After this many failed look-ups in a row, the rest wait for the next run.


class NetworkError(RefcatError):
    """A request failed, and will not be retried."""


class Overloaded(NetworkError):
    """The server asks for a pause, so no other request should follow."""


class Refused(NetworkError):
    """The server answered with an error status."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Transient(Exception):
    """A failure that is worth a retry."""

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
    """None if the server says that the file does not exist. Any other failure is raised."""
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
    # The pause after a 429 without Retry-After, in units of `retry_wait`. The Wayback Machine wants a minute.
    waits_after_429: int = 30
    retries_403: bool = False  # for servers that throttle with that status

    def persist(self, url: str, attempt: Callable[[], Result]) -> Result:
        """Call `attempt` until it raises no Transient. An attempt that made progress resets the count."""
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
        """A JSON object with the `needed` key. One with `error` is retried: archive.org sends those with 200."""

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

    def text(self, url: str, find_fault: Callable[[str], str] = lambda text: "") -> str:
        """A small text. It is requested again if `find_fault` says what is wrong with it."""

        def attempt() -> str:
            with self.open(url) as response:
                text = response.content.decode(errors="replace")
                if response.raw.length_remaining:  # urllib3 before version 2 does not check this
                    raise Transient("the answer is cut off")
            if fault := find_fault(text):
                raise Transient(fault)
            return text

        return self.persist(url, attempt)

    def _check_status(self, url: str, response: requests.Response) -> None:
        status = response.status_code
        if status in (408, 429, 500) or status >= 502 or (status == 403 and self.retries_403):
            asked = _retry_after(response.headers.get("Retry-After", ""))
            unasked = self.retry_wait * self.waits_after_429 if status == 429 else 0
            raise Transient(f"HTTP {status}", unasked if asked is None else asked)
        if status >= 300:
            raise Refused(f"{public(url)}: HTTP {status}", status)


def _retry_after(value: str) -> float | None:
    if value.strip().isdecimal():
        return float(value)
    date = email.utils.parsedate_tz(value)
    return date and email.utils.mktime_tz(date) - time.time()
