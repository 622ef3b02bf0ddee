"""Downloads one file, resumes with range requests, and moves it into place once it is complete and verified."""

import gzip
import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

import requests

from refcat.errors import RefcatError
from refcat.fetch.client import Client, NetworkError, Transient
from refcat.fetch.remote import Remote, encoding, total_size, validators

Received = Callable[[int], None]  # is called with the number of bytes downloaded so far

PARTIAL, BOOKMARK = ".partial", ".bookmark"  # suffixes for an unfinished download, and for a harvest's cursor
_BLOCK = 1 << 16
_MB = 10**6
_GZIP_MAGIC = b"\x1f\x8b"
# A download is decoded only once it is complete, since ranges count encoded bytes. Each encoding has its own file.
_PARTIAL = {"": PARTIAL, "gzip": ".gzip.partial"}


class Mismatch(NetworkError):
    """The download has another size, checksum or version than the server stated."""


def partials(target: Path) -> list[Path]:
    return [target.with_name(target.name + suffix) for suffix in _PARTIAL.values()]


def leftovers(target: Path) -> list[Path]:
    """All that an unfinished download may have written."""
    return [*partials(target), target.with_name(target.name + BOOKMARK)]


def download(client: Client, url: str, remote: Remote, target: Path, tell: Received) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    transfer = _Transfer(client, url, remote, target, tell)
    try:
        whole = _decoded(client.persist(url, transfer.attempt), target, remote)
        _verify(whole, remote)
    except Mismatch:
        transfer.discard()
        raise
    with whole.open("rb") as file:
        os.fsync(file.fileno())
    whole.replace(target)
    transfer.discard()


def check_room(folder: Path, needed: int, what: str) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise RefcatError(
            f"{what} needs {needed / _MB:,.0f} MB more, and only {free / _MB:,.0f} MB is free in {folder}"
        )


def received(target: Path) -> int:
    return sum(path.stat().st_size for path in partials(target) if path.exists())


class _Transfer:
    def __init__(self, client: Client, url: str, remote: Remote, target: Path, tell: Received) -> None:
        self.client = client
        self.url = url
        self.remote = remote
        self.target = target
        self.tell = tell
        self.furthest = received(target)

    def attempt(self) -> Path:
        """Each attempt starts from the original URL, since the target of its redirect can change."""
        try:
            with self.client.open(self.url, headers=self._range(), allow=(416,)) as response:
                return self._receive(response)
        except Transient as fault:
            fault.progressed = self.remote.resumable and received(self.target) > self.furthest
            self.furthest = max(self.furthest, received(self.target))
            raise

    def discard(self) -> None:
        for path in partials(self.target):
            path.unlink(missing_ok=True)

    def _range(self) -> dict[str, str]:
        start = received(self.target)
        if start == self.remote.size:
            start -= 1  # a range can't be empty
        if start <= 0 or not self.remote.resumable:
            return {}
        strong = self.remote.modified if self.remote.etag.startswith("W/") else self.remote.etag or self.remote.modified
        return {"Range": f"bytes={start}-"} | ({"If-Range": strong} if strong else {})

    def _receive(self, response: requests.Response) -> Path:
        if encoding(response) not in _PARTIAL:
            raise NetworkError(f"{self.remote.origin}: the server insists on Content-Encoding {encoding(response)}")
        partial = self.target.with_name(self.target.name + _PARTIAL[encoding(response)])
        start = self._start(response, partial)
        self._check_version(response)
        total = total_size(response) or (None if encoding(response) else self.remote.size)
        if not start:
            self.discard()
        check_room(partial.parent, (total or 0) - start, self.remote.origin)
        with partial.open("ab") as file:
            file.truncate(start)
            done = start
            for block in response.raw.stream(_BLOCK, decode_content=False):
                done += file.write(block)
                if total and done > total:
                    raise Mismatch(f"{self.remote.origin}: the server sends more than the {total:,} bytes announced")
                self.tell(done)
        if total and done < total:
            raise Transient(f"the connection was cut after {done:,} of {total:,} bytes")
        return partial

    def _start(self, response: requests.Response, partial: Path) -> int:
        """The offset of the response's first byte. A server that ignores the range sends the whole file."""
        if response.status_code not in (206, 416):
            return 0
        first = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
        if not first or int(first[1]) > (partial.stat().st_size if partial.exists() else 0):
            self.discard()
            raise Transient("the server does not send the range that was asked for")
        return int(first[1])

    def _check_version(self, response: requests.Response) -> None:
        etag, modified = validators(response)
        size = None if encoding(response) else total_size(response)
        tag_changed = _differ(etag.removeprefix("W/"), self.remote.etag.removeprefix("W/"))
        if response.status_code == 200 and modified and modified == self.remote.modified:
            tag_changed = False  # mirrors have different ETags, and this response is the whole file
        if _differ(size, self.remote.size):
            raise Mismatch(f"{self.remote.origin}: the server sends {size:,} bytes, not {self.remote.size:,}")
        if tag_changed or _differ(modified, self.remote.modified):
            raise Mismatch(f"{self.remote.origin}: the file was replaced during the download")


def _differ(sent: object, expected: object) -> bool:
    return sent not in (None, "") and expected not in (None, "") and sent != expected


def _decoded(partial: Path, target: Path, remote: Remote) -> Path:
    """Undo a Content-Encoding, unless it only says that a `.gz` file is one."""
    plain, encoded = partials(target)
    if partial == plain:
        return plain
    try:
        with gzip.open(encoded) as content:
            if target.suffix in (".gz", ".tgz") and content.peek(2)[:2] != _GZIP_MAGIC:
                return encoded
            with plain.open("wb") as file:
                shutil.copyfileobj(content, file, _BLOCK)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Mismatch(f"{remote.origin}: the server's gzip encoding is cut off or corrupt") from None
    return plain


def _verify(whole: Path, remote: Remote) -> None:
    if _differ(whole.stat().st_size, remote.size):
        raise Mismatch(f"{remote.origin}: the server sent {whole.stat().st_size:,} bytes, not {remote.size:,}")
    if remote.checksum:
        algorithm, _, expected = remote.checksum.partition("=")
        with whole.open("rb") as file:
            actual = hashlib.file_digest(file, algorithm).hexdigest()
        if actual != expected:
            raise Mismatch(f"{remote.origin}: wrong checksum: its {algorithm} is {actual}, not {expected}")
