"""Atomic writes, and small JSON files whose checksum shows that refcat wrote them and that they are whole."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

UNFINISHED = ".refcat.partial"  # ends the name of whatever refcat is still writing
_OPENING = b'{"refcat":"'
_HEADER_BYTES = len(_OPENING) + 16 + len(b'",')

_read_only = False


def write_checksummed(path: Path, content: dict[str, Any]) -> None:
    """The first key, `refcat`, is a checksum of the rest."""
    body = orjson.dumps(content)[1:]
    write_atomically(path, _header(body) + body)


def read_checksummed(path: Path) -> dict[str, Any] | None:
    """None if it is missing, or not byte for byte what `write_checksummed` wrote."""
    data = _read(path)
    header, body = data[:_HEADER_BYTES], data[_HEADER_BYTES:]
    return orjson.loads(b"{" + body) if header == _header(body) else None


def is_checksummed(path: Path) -> bool:
    """Whether `write_checksummed` wrote the file, even if it has been damaged since."""
    return _read(path, len(_OPENING)) == _OPENING


def _header(body: bytes) -> bytes:
    return b'%s%s",' % (_OPENING, hashlib.sha256(body).hexdigest()[:16].encode())


def _read(path: Path, size: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def write_atomically(path: Path, data: bytes) -> None:
    if _read_only:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}{UNFINISHED}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def read_only() -> Iterator[None]:
    """For a dry run, which must not even cache the hash of an input."""
    global _read_only
    before, _read_only = _read_only, True
    try:
        yield
    finally:
        _read_only = before


def is_read_only() -> bool:
    return _read_only
