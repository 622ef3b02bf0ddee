"""Takes the files out of a tar or zip archive, one at a time, for a source of any format to read."""

import contextlib
import functools
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

from refcat.errors import RefcatError
from refcat.formats.input_files import shown, why_not_data
from refcat.formats.streams import ZIP, damage_explained, open_file, open_zipped
from refcat.formats.zips import zipped_members

MAX_NESTING = 3
_COPY_BYTES = 1 << 20
_TAR_MAGIC = slice(257, 262)
_NO_FILE = "it is a symbolic link or a device"


@dataclass(frozen=True)
class Member:
    name: str
    size: int = 0
    content: Iterable[bytes] = ()  # to be read before the next member is asked for
    skipped: str = ""  # the reason, if it is not a data file


def is_archive(head: bytes) -> bool:
    """`head` is the first decompressed bytes of the file."""
    return bool(ZIP.match(head)) or (head[_TAR_MAGIC] == b"ustar" and b"\0" in head[: _TAR_MAGIC.stop + 3])


def members(path: str, not_data: str, nesting: int, may_be_stray: bool = False) -> Iterator[Member]:
    """The archive's files: a tar's in its own order, and a zip's by name. `nesting` counts the archives around it.

    An archive without a data file is an error, unless it `may_be_stray`, as an article's supplement is.
    """
    if nesting >= MAX_NESTING:
        raise RefcatError(f"archives are nested over {MAX_NESTING} deep: unpack the outer ones")
    with open_file(path) as stream:
        is_zip = ZIP.match(stream.peek())
    found = False
    for member in _zipped(path) if is_zip else _tarred(path):
        member = replace(member, name=shown(member.name), skipped=_why_skipped(member.name, not_data) or member.skipped)
        found = found or not member.skipped
        yield member
    if not found and not may_be_stray:
        raise RefcatError("the archive holds no data file")


def _why_skipped(name: str, not_data: str) -> str:
    """Members of hidden folders are read, since the whole archive may have been made from `.cache/dump/`."""
    *folders, file = name.split("/")
    reasons = (why_not_data(f"{folder}/", not_data, any_hidden=False) for folder in folders)
    return why_not_data(file or ".", not_data, "".join(folders[-1:])) or next(filter(None, reasons), "")


def _read_through(content: IO[bytes]) -> Iterator[bytes]:
    with _tar_damage_explained(), damage_explained():
        yield from iter(functools.partial(content.read, _COPY_BYTES), b"")


def _zipped(path: str) -> Iterator[Member]:
    with open_file(path) as stream:
        for archive, entry in zipped_members(stream):
            if stat.S_ISLNK(entry.external_attr >> 16):
                yield Member(entry.filename, skipped=_NO_FILE)
            elif not entry.filename.endswith("/"):
                yield Member(entry.filename, entry.file_size, _unzipped(archive, entry))


def _unzipped(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    """The member is opened only when it is read, so one that is skipped may be encrypted."""
    with damage_explained(), open_zipped(archive, entry) as content:
        yield from _read_through(content)


def _tarred(path: str) -> Iterator[Member]:
    links: dict[str, list[str]] = {}
    for entry, content in _tar_entries(path):
        if entry.isfile():
            yield Member(entry.name, entry.size, content)
        elif entry.islnk():
            links.setdefault(entry.linkname, []).append(entry.name)
        elif not entry.isdir():
            yield Member(entry.name, skipped=_NO_FILE)
    if links:
        yield from _hard_links(path, links)


def _hard_links(path: str, links: dict[str, list[str]]) -> Iterator[Member]:
    """A tar has a hard link's content only under an earlier name, so it is fetched in a second pass."""
    for entry, content in _tar_entries(path):
        if entry.isfile() and entry.name in links:
            with tempfile.TemporaryFile() as copy:
                copy.writelines(content)
                for name in links.pop(entry.name):
                    copy.seek(0)
                    skipped = "it is listed twice" if name == entry.name else ""
                    yield Member(name, entry.size, _read_through(copy), skipped)
    for target, names in links.items():
        yield from (Member(name, skipped=f"it is a link to {shown(target)}, which is no file here") for name in names)


def _tar_entries(path: str) -> Iterator[tuple[tarfile.TarInfo, Iterable[bytes]]]:
    with (
        open_file(path) as stream,
        _tar_damage_explained(),
        tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictHeader, ignore_zeros=True) as tar,
    ):
        for entry in iter(tar.next, None):
            # tarfile would keep every header in memory.
            tar.members.clear()  # type: ignore[attr-defined]
            content = tar.extractfile(entry) if entry.isfile() else None
            yield entry, _read_through(content) if content else ()


@contextlib.contextmanager
def _tar_damage_explained() -> Iterator[None]:
    try:
        yield
    except tarfile.TarError as error:
        raise RefcatError(f"the archive is truncated or corrupt ({error})") from None


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the end of the archive. This requires the real end marker."""

    @classmethod
    def fromtarfile(cls, tar: Any) -> Any:
        after_zeros, tar.after_zeros = getattr(tar, "after_zeros", False), False
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            tar.after_zeros = isinstance(error, tarfile.EOFHeaderError)  # type: ignore[attr-defined]
            if tar.after_zeros or (after_zeros and isinstance(error, tarfile.EmptyHeaderError)):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError(error) from None
