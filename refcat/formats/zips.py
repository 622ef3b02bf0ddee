"""Lists a zip archive 2,000 members at a time, since `zipfile` holds half a kilobyte for each member."""

import io
import itertools
import struct
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from refcat.formats.input_files import sorted_on_disk
from refcat.formats.streams import zip_faults_explained

_WINDOW = 2000
_LONGEST_END = 70_000  # with a comment
# The structures of a zip's directory, without the fields that are not needed here.
_ENTRY = struct.Struct("<4s24x3H12x")  # the lengths of its name, extra field and comment
_END = struct.Struct("<4s6xH2L2x")  # the number of entries; the directory's size and offset
_END_64 = struct.Struct("<4sQ12x4Q")  # its own size; the number of entries, twice; the directory's size and offset
_LOCATOR_64 = struct.Struct("<4s4xQL")  # where that one is, and the number of disks


def zipped_members(file: IO[bytes]) -> Iterator[tuple[zipfile.ZipFile, zipfile.ZipInfo]]:
    """The members, sorted by name. `zipfile` reads the archive with a short directory appended to it."""
    size = file.seek(0, io.SEEK_END)
    entries = (named.partition(b"\0")[2] for named in sorted_on_disk(_named_entries(file, size)))
    while window := list(itertools.islice(entries, _WINDOW)):
        directory = b"".join(window)
        ending = (
            _END_64.pack(b"PK\6\6", _END_64.size - 12, len(window), len(window), len(directory), size),
            _LOCATOR_64.pack(b"PK\6\7", size + len(directory), 1),
            _END.pack(b"PK\5\6", 0xFFFF, 0xFFFFFFFF, 0xFFFFFFFF),
        )
        with zip_faults_explained():
            archive = zipfile.ZipFile(_Extended(file, size, b"".join([directory, *ending])))
        with archive:
            yield from ((archive, member) for member in archive.infolist())


def _named_entries(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Each entry of the directory, after a name to sort it by and a NUL."""
    file.seek(max(size - _LONGEST_END, 0))
    tail = file.read()
    try:
        end = tail.rindex(b"PK\5\6", 0, len(tail) - _END.size + 4)
        if tail[: max(end - _LOCATOR_64.size + 4, 0)].endswith(b"PK\6\7"):
            count, left, offset = _END_64.unpack_from(tail, tail.rindex(b"PK\6\6", 0, end))[-3:]
        else:
            count, left, offset = _END.unpack_from(tail, end)[-3:]
        file.seek(min(offset, size))
        while left > 0:
            mark, *lengths = _ENTRY.unpack(fixed := file.read(_ENTRY.size))
            if mark != b"PK\1\2":
                raise ValueError(mark)
            rest = file.read(sum(lengths))
            count, left = count - 1, left - len(fixed + rest)
            yield rest[: lengths[0]].replace(b"\0", b"").replace(b"/", b"\1") + b"\0" + fixed + rest
        if left or count % (1 << 16):  # some programs let the count wrap around
            raise ValueError(count)
    except (ValueError, struct.error):
        raise zipfile.BadZipFile("the zip's directory is missing or damaged") from None


class _Extended(io.RawIOBase):
    """A file with more bytes after its end. No read spans the two."""

    def __init__(self, file: IO[bytes], size: int, more: bytes) -> None:
        self.file, self.size, self.more, self.position = file, size, more, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size + len(self.more))[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position < self.size:
            self.file.seek(self.position)
            data = self.file.read(len(buffer))
        else:
            data = self.more[self.position - self.size :][: len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
