"""Groups the small files of a large folder into batches. Their names are kept on disk, not in memory."""

import contextlib
import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from refcat.errors import RefcatError
from refcat.formats.input_files import InputFile, Stamp, sha256_of, shown, stamp_of
from refcat.reading.finding import Found
from refcat.reading.inputs import HASHES, Hashes, remembered_hashes
from refcat.reading.listing import Listing, Page, Skipped

SMALL_FILE_BYTES = 4 << 20
BATCH_BYTES = 32 << 20  # on average
FEW_FILES = 100  # an input with no more files than this is not batched
_LEAST_FILE_BYTES = 64 << 10
_SKIPPED_PER_PAGE = 10_000


def ends_batch(name: str, size: int) -> bool:
    """Content-defined batching: a file ends its batch with probability `size / BATCH_BYTES`, by a hash of its name.

    Its neighbours play no part, so adding, changing or removing a file leaves the other batches as they were.
    """
    lot = int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:4])
    return lot % BATCH_BYTES < max(size, _LEAST_FILE_BYTES)


@dataclass(frozen=True)
class Batch(InputFile):
    """Small files that follow each other. `path` is the input's folder, and `sha256` is of their names and content."""

    names: Page = field(default_factory=Page)

    @property
    def identity(self) -> list[str]:
        return ["", self.sha256, self.label]

    def files(self) -> Iterator[tuple[str, InputFile]]:
        """The batch's files, each with its path relative to the folder."""
        for name, size in self.names.read():
            yield shown(name), InputFile(f"{self.path}/{name}", size, "", (), label=self.label)

    def check_unchanged(self) -> None:
        names = [name for name, _ in self.names.read()]
        if _joint_stamp((name, stamp_of(f"{self.path}/{name}")) for name in names) == self.stamp:
            return
        if _joint_sha256(self.path, names) != self.sha256:
            which = f"a file from {shown(names[0])} to {shown(names[-1])}"
            raise RefcatError(f"{self.location}: {which} changed during the build: run again once it is complete")


@dataclass
class Listed:
    """The files that a setting names, and those that were skipped."""

    files: dict[tuple[str, str], list[InputFile]] = field(default_factory=dict)  # by label and pattern
    skipped: list[Skipped] = field(default_factory=list)


def list_files(inputs: Iterable[tuple[tuple[str, str], str, Iterator[Found]]], folder: Path, batched: bool) -> Listed:
    """Hash the files that were found for each input. The hashes and the listing are cached in `folder`."""
    listed = Listed()
    with remembered_hashes(folder / HASHES) as hashes, contextlib.closing(Listing(folder)) as listing:
        for key, root, found in inputs:
            names = _without_skipped(root, found, listing, listed.skipped)
            first = list(itertools.islice(names, FEW_FILES + 1))
            if batched and len(first) > FEW_FILES:
                files = _in_batches(root, itertools.chain(first, names), hashes, listing)
            else:
                files = (hashes.identify(str(Path(root, name))) for name in itertools.chain(first, names))
            in_folder = not os.path.isfile(os.path.expanduser(key[1]))  # noqa: PTH111, PTH113
            listed.files[key] = [replace(file, in_folder=in_folder) for file in files]
    return listed


def as_named(files: Sequence[InputFile]) -> list[InputFile]:
    """The files for a manifest, with one entry for all the batches of a folder."""
    entries: dict[tuple[str, str], InputFile] = {}
    for file in files:
        if earlier := entries.get(key := (file.location, file.label)):
            sha256 = _digest((earlier.sha256 + file.sha256).encode())
            file = replace(file, size=earlier.size + file.size, count=earlier.count + file.count, sha256=sha256)
            file = replace(file, modified_ns=max(earlier.modified_ns, file.modified_ns))
        entries[key] = file
    return list(entries.values())


def _without_skipped(root: str, found: Iterator[Found], listing: Listing, skipped: list[Skipped]) -> Iterator[str]:
    waiting: list[tuple[str, str]] = []
    for each in itertools.chain(found, [None]):
        if each and each.skipped:
            waiting.append((shown(each.name), each.skipped))
        elif each:
            yield each.name
        if len(waiting) >= (_SKIPPED_PER_PAGE if each else 1):
            skipped.append(Skipped(shown(root), len(waiting), listing.add(waiting)))
            waiting = []


def _in_batches(root: str, names: Iterator[str], hashes: Hashes, listing: Listing) -> Iterator[InputFile]:
    small: list[tuple[str, Stamp]] = []
    for name in names:
        stamp = stamp_of(path := f"{root}/{name}")
        if is_small := stamp[0] <= SMALL_FILE_BYTES:
            small.append((name, stamp))
        if small and (not is_small or ends_batch(name, stamp[0])):
            yield _batch(root, small, hashes, listing)
            small = []
        if not is_small:
            yield hashes.identify(path)
    if small:
        yield _batch(root, small, hashes, listing)


def _batch(root: str, files: list[tuple[str, Stamp]], hashes: Hashes, listing: Listing) -> Batch:
    stamp, sizes = _joint_stamp(files), [(name, stamp[0]) for name, stamp in files]
    key = shown(f"{root}/{files[0][0]}/...")
    sha256 = hashes.recall(key, stamp, lambda: _joint_sha256(root, [name for name, _ in files]))
    total, newest = sum(size for _, size in sizes), max(stamp[1] for _, stamp in files)
    return Batch(root, total, sha256, stamp, count=len(files), modified_ns=newest, names=listing.add(sizes))


def _joint_stamp(files: Iterable[tuple[str, Stamp]]) -> Stamp:
    return (int(_digest(json.dumps(list(files)).encode())[:15], 16),)


def _joint_sha256(root: str, names: Sequence[str]) -> str:
    """The hash of what `sha256sum NAMES` prints."""
    return _digest(os.fsencode("".join(f"{sha256_of(f'{root}/{name}')}  {name}\n" for name in names)))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
