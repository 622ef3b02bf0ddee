"""Takes the files out of a tar archive, one at a time, for a source of any format to read."""

import hashlib
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from refcat.errors import RefcatError
from refcat.formats.streams import open_file
from refcat.inputs import BESIDE_THE_DATA, InputFile

_COPY_BYTES = 1 << 20
_MAGIC = slice(257, 262)


def is_tar(file: InputFile) -> bool:
    with open_file(file.path) as stream:
        head = stream.peek()
    return head[_MAGIC] == b"ustar" and b"\0" in head[: _MAGIC.stop + 3]


def unpack(archive: InputFile, folder: Path) -> Iterator[tuple[str, InputFile]]:
    """Each data file's name in the archive, and a copy below `folder` that the caller removes with `discard`."""
    with open_file(archive.path) as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictHeader, ignore_zeros=True) as tar:
                for member in iter(tar.next, None):
                    tar.members.clear()  # type: ignore[attr-defined]
                    name = PurePosixPath(member.name.encode(errors="replace").decode())
                    if member.isfile() and name.name and not name.name.lower().startswith(BESIDE_THE_DATA):
                        yield (
                            str(name),
                            _copy(tar.extractfile(member), folder / str(member.offset) / name.name, archive),
                        )
        except tarfile.TarError as error:
            raise RefcatError(f"the archive is truncated or corrupt ({error})") from None


def discard(copy: Path) -> None:
    copy.unlink()
    copy.parent.rmdir()


def _copy(content: IO[bytes] | None, path: Path, archive: InputFile) -> InputFile:
    assert content
    digest = hashlib.sha256()
    path.parent.mkdir()
    with path.open("wb") as copy:
        while piece := content.read(_COPY_BYTES):
            digest.update(piece)
            copy.write(piece)
        return InputFile(str(path), copy.tell(), digest.hexdigest(), (), label=archive.label)


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the end. A whole archive ends in blocks of zeros."""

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
