"""Opens and decodes files. Compression is detected from the first bytes, never from the name."""

import bz2
import contextlib
import functools
import io
import lzma
import os
import re
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeAlias

import chardet
from backports import zstd
from isal import igzip, igzip_threaded, isal_zlib

from refcat.errors import RefcatError

Stream: TypeAlias = "io.BufferedReader[Any]"

PEEK_BYTES = 1 << 16
_LARGE_BYTES = 16 << 20
ZIP = re.compile(rb"PK(?:\x03\x04|\x05\x06)")
BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")
_GZIP = re.compile(rb"\x1f\x8b")
_LONG_WINDOWS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # as `zstd --long=31` writes them
_DECOMPRESSORS: dict[re.Pattern[bytes], Callable[[], Any]] = {
    re.compile(rb"(?s)\x28\xb5\x2f\xfd|.\x2a\x4d\x18"): functools.partial(zstd.ZstdDecompressor, options=_LONG_WINDOWS),
    BZIP2: bz2.BZ2Decompressor,
    re.compile(rb"\xfd7zXZ"): lzma.LZMADecompressor,
}
_DAMAGE = (OSError, EOFError, isal_zlib.error, zlib.error, zstd.ZstdError, lzma.LZMAError, zipfile.BadZipFile)
_OPEN_FILES: "weakref.WeakValueDictionary[str, Stream]" = weakref.WeakValueDictionary()

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NOT_ASCII = bytes(range(0x80, 0x100))


@contextlib.contextmanager
def open_stream(path: str) -> Iterator[Stream]:
    """The decompressed bytes of a plain, gzip, zstd, bz2 or xz file, or of the one file in a zip archive.

    A truncated or corrupt file raises RefcatError when it is read.
    """
    with open_file(path) as stream:
        if not ZIP.match(stream.peek()):
            yield stream
            return
        with zip_faults_explained():
            archive = zipfile.ZipFile(stream)
        with archive:
            members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
            if len(members) != 1:
                raise RefcatError(f"the zip archive holds {len(members):,} files, and must hold one")
            with open_zipped(archive, archive.getinfo(members[0])) as member:
                yield decompressed(member)


@contextlib.contextmanager
def open_file(path: str) -> Iterator[Stream]:
    """Like `open_stream`, but a zip archive is not unpacked."""
    with io.BufferedReader(io.FileIO(path), PEEK_BYTES) as file, damage_explained():
        _OPEN_FILES[path] = file
        if os.fstat(file.fileno()).st_size < _LARGE_BYTES or not _GZIP.match(file.peek()):
            yield decompressed(file)
            return
        # gzip can't be decompressed in parallel, so it gets a thread of its own.
        with igzip_threaded.open(file, "rb", threads=1) as stream:
            yield io.BufferedReader(stream, PEEK_BYTES)


def undamaged_start(path: str, size: int) -> bytes:
    """Up to `size` decompressed bytes of a file, as far as they can be read before any damage."""
    start = bytearray()
    with contextlib.suppress(RefcatError), open_file(path) as stream:
        while len(start) < size and (more := stream.read1(256)):
            start += more
    return bytes(start)


def bytes_read(path: str) -> int:
    """How far this process has got in a file that it has open, for a report of progress."""
    with contextlib.suppress(KeyError, ValueError, OSError):  # another thread has closed it, or is closing it
        return _OPEN_FILES[path].raw.tell()
    return 0


def open_zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Stream:
    with zip_faults_explained():
        content: Any = archive.open(member)
    return io.BufferedReader(content, PEEK_BYTES)


@contextlib.contextmanager
def zip_faults_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # a password, or a rare method of compression
        raise RefcatError(f"the zip archive can't be read, so unpack it first ({error})") from None
    except (ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(error) from None


def decompressed(file: Stream) -> Stream:
    head = file.peek()
    if _GZIP.match(head):
        return io.BufferedReader(igzip.IGzipFile(fileobj=file), PEEK_BYTES)
    for magic, decompressor in _DECOMPRESSORS.items():
        if magic.match(head):
            return io.BufferedReader(_ConcatenatedStreams(file, decompressor), PEEK_BYTES)
    return file


def is_compressed(head: bytes) -> bool:
    return any(magic.match(head) for magic in (ZIP, _GZIP, *_DECOMPRESSORS))


@contextlib.contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:  # type: ignore[misc]
        if getattr(error, "errno", None):  # the system's fault, not the file's
            raise
        raise corrupt(error) from None


def corrupt(cause: object) -> RefcatError:
    return RefcatError(f"the file is truncated or corrupt ({cause})")


class _ConcatenatedStreams(io.RawIOBase):
    """Compressed streams, one after another. `bz2.open` and `lzma.open` take a damaged one for the end of the file."""

    def __init__(self, file: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self.file = file
        self.new_decompressor = new_decompressor
        self.stream = new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer, so that `peek` sees far enough even where the first stream is tiny."""
        filled = 0
        while filled < len(buffer) and (data := self._next_bytes(len(buffer) - filled)):
            buffer[filled : filled + len(data)] = data
            filled += len(data)
        return filled

    def _next_bytes(self, most: int) -> bytes:
        while True:
            compressed = b""
            if self.stream.eof:
                compressed = self.stream.unused_data or self.file.read(PEEK_BYTES)
                if not compressed:
                    return b""
                self.stream = self.new_decompressor()
            elif self.stream.needs_input and not (compressed := self.file.read(PEEK_BYTES)):
                raise EOFError("it ends in the middle of a stream")
            if data := self.stream.decompress(compressed, most):
                return data


def decode_text(data: bytes) -> str:
    """Decodes UTF-8, UTF-16 or Windows-1252, and drops a byte-order mark."""
    return data.decode(_encoding(data), errors="replace")


def encoding_of(head: bytes) -> str:
    """The encoding of a file, from its first bytes. An incomplete character at their end is ignored."""
    return _encoding(head.rstrip(_NOT_ASCII) or head)


def _encoding(data: bytes) -> str:
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    return found if found and found != "ascii" else "utf-8"
