"""A version of a file on a server, and how to tell it from the next."""

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import requests

from refcat.engine.fingerprint import fingerprint
from refcat.errors import RefcatError
from refcat.fetch.client import Client, Refused, public

_NAME_LENGTH = 150
_DIGEST_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}


@dataclass(frozen=True)
class Remote:
    """It is written to disk, so it holds no secret: the URL to request is made anew from the settings."""

    origin: str
    service: str = ""  # the setting that holds the base URL, or none for a URL that the user gave
    path: str = ""
    size: int | None = None
    checksum: str = ""  # such as md5=0cc175b9c0f1b6a831c399e269772661
    etag: str = ""
    modified: str = ""
    unique: str = ""  # a key of its URL; random if the server gives no ETag or date, so that it is fetched anew
    rough_size: int = 0  # where the exact one is not stated
    saved_as: str = ""  # where its URL does not name it
    may_be_empty: bool = False  # and is then no input, as for a day on which nothing was indexed

    @property
    def name(self) -> str:
        last = self.saved_as or unquote(urlsplit(self.origin).path.rpartition("/")[2])
        return re.sub(r"[^\w.+-]", "_", last, flags=re.ASCII)[-_NAME_LENGTH:].lstrip(".") or "download"

    @property
    def version(self) -> str:
        return fingerprint(self.checksum or (self.size, self.etag, self.modified, self.unique))

    @property
    def resumable(self) -> bool:
        return bool(self.checksum or self.etag or self.modified)


def probe(client: Client, url: str, service: str = "", path: str = "") -> Remote:
    """What is at a URL now."""
    response = head(client, url)
    size = None if encoding(response) else total_size(response) or None
    if checksum := _stated_checksum(url):
        return Remote(public(url), service, path, size, checksum)
    etag, modified = validators(response)
    if modified == response.headers.get("Date"):
        modified = ""  # the file can change again within that second
    unique = address_key(url) if etag or modified else os.urandom(8).hex()
    return Remote(public(url), service, path, size, "", etag, modified, unique)


def head(client: Client, url: str) -> requests.Response:
    """A response without its body."""
    try:
        return client.persist(url, lambda: _headers(client, url, "HEAD"))
    except Refused:  # a signed URL is good for GET alone
        return client.persist(url, lambda: _headers(client, url, "GET"))


def _headers(client: Client, url: str, method: str) -> requests.Response:
    with client.open(url, method, {"Range": "bytes=0-0"} if method == "GET" else {}) as response:
        return response


def address_key(url: str) -> str:
    """Names a URL without revealing its query, and whatever its password."""
    return fingerprint(public(url), url.partition("?")[2], url.partition("#")[2])


def validators(response: requests.Response) -> tuple[str, str]:
    return response.headers.get("ETag", ""), response.headers.get("Last-Modified", "")


def encoding(response: requests.Response) -> str:
    named = response.headers.get("Content-Encoding", "").strip().lower().removeprefix("x-")
    return "" if named == "identity" else named


def total_size(response: requests.Response) -> int | None:
    """The size of the whole file as it is sent, if the server says."""
    header = "Content-Range" if response.status_code == 206 else "Content-Length"
    size = response.headers.get(header, "").rpartition("/")[2].strip()
    return int(size) if size.isdecimal() else None


def _stated_checksum(url: str) -> str:
    """The checksum in `https://example.org/refs.gz#sha256=...`."""
    algorithm, _, digest = url.partition("#")[2].lower().partition("=")
    if algorithm not in _DIGEST_LENGTHS:
        return ""
    if not re.fullmatch(f"[0-9a-f]{{{_DIGEST_LENGTHS[algorithm]}}}", digest):
        raise RefcatError(f"{public(url)}: #{algorithm}= takes {_DIGEST_LENGTHS[algorithm]} hexadecimal digits")
    return f"{algorithm}={digest}"
