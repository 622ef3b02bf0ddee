"""Describes one version of a file on a server, so that a changed file is noticed."""

import os
import re
from dataclasses import dataclass, replace
from urllib.parse import unquote, urlsplit

import requests

from refcat.engine.fingerprint import fingerprint
from refcat.errors import RefcatError
from refcat.fetch.client import Client, Refused, public

_NAME_LENGTH = 150
_DIGEST_LENGTHS = {"md5": 32, "sha1": 40, "sha256": 64, "sha512": 128}


@dataclass(frozen=True)
class Remote:
    """It is saved in the ledger, so it holds no secret: the URL to request is rebuilt from the settings."""

    origin: str
    service: str = ""  # the setting that holds the base URL, or none for a URL that the user gave
    path: str = ""
    size: int | None = None
    checksum: str = ""  # such as md5=0cc175b9c0f1b6a831c399e269772661
    etag: str = ""
    modified: str = ""
    unique: str = ""  # a hash of its URL; random if the server gives no ETag or date, so that every run fetches it
    rough_size: int = 0  # an estimate, where the exact size is not stated
    saved_as: str = ""  # a file name, where its URL gives none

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
    """Describe the file that is at a URL now."""
    return describe(head(client, url), url, service, path)


def describe(response: requests.Response, url: str, service: str, path: str) -> Remote:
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
        return client.persist(url, lambda: _headers(replace(client, retries_403=False), url, "HEAD"))
    except Refused:  # a signed URL is valid only for GET
        return client.persist(url, lambda: _headers(client, url, "GET"))


def _headers(client: Client, url: str, method: str) -> requests.Response:
    with client.open(url, method, {"Range": "bytes=0-0"} if method == "GET" else {}) as response:
        return response


def address_key(url: str) -> str:
    """A hash of a URL that does not reveal its query, and ignores its password."""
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
