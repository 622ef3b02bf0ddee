"""Splits a large file into shards, which wait on disk for a worker. A shard is a block, or some archive members."""

import hashlib
import itertools
import pickle
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refcat.formats import archives
from refcat.formats.archives import Member
from refcat.formats.blocks import Block
from refcat.formats.input_files import InputFile
from refcat.formats.streams import open_file
from refcat.reading.batches import BATCH_BYTES, ends_batch
from refcat.reading.parsing import errors_prefixed, unpacked
from refcat.reading.rejections import joined
from refcat.sources.source import Source


@dataclass(frozen=True)
class Shard:
    path: Path
    sha256: str
    label: str
    block: Block | None = None  # without its data, which is at `path`. None if the shard holds members
    member: str = ""  # of an archive, if the shard is all from that
    nesting: int = 0  # how many archives are around it

    @property
    def identity(self) -> list[Any]:
        """Leaves out the shard's position, so that its result stays cached when lines are added before it."""
        return [self.sha256, self.label, self.block and replace(self.block, first_line=1)]

    def members(self) -> Iterator[Member]:
        with self.path.open("rb") as pack:
            while pack.peek():
                name, size, skipped = pickle.load(pack)
                yield Member(name, size, () if skipped else iter(lambda: pickle.load(pack), b""), skipped)


class Sharder:
    def __init__(self, source: Source, folder: Path, block_bytes: int, worker_bytes: int) -> None:
        self.source = source
        self.folder = folder
        self.block_bytes = block_bytes
        self.worker_bytes = worker_bytes
        self.paths = (folder / str(number) for number in itertools.count())

    def shards(self, file: InputFile, member: str = "", nesting: int = 0) -> Iterator[Shard]:
        if is_archive_file(file):
            yield from self._packs(file, member, nesting)
            return
        for block in _prefetched(self.source.split(file, self.block_bytes)):
            without_data = replace(block, data=b"", member="")
            yield Shard(*self._write_shard([block.data]), file.label, without_data, joined(member, block.member))

    def _packs(self, archive: InputFile, outer: str, nesting: int) -> Iterator[Shard]:
        members = archives.members(archive.path, self.source.not_data, nesting, bool(self.source.why_stray))
        large: list[Member] = []

        def pack(first: Member) -> Iterator[bytes]:
            for member in itertools.chain([first], members):
                if member.size > max(self.worker_bytes, BATCH_BYTES, self.source.paper_bytes) and not member.skipped:
                    large.append(member)
                    return
                yield pickle.dumps((member.name, member.size, member.skipped))
                if not member.skipped:
                    yield from map(pickle.dumps, itertools.chain(member.content, [b""]))
                if ends_batch(member.name, 0 if member.skipped else member.size):
                    return

        for first in members:
            yield Shard(*self._write_shard(pack(first)), archive.label, None, outer, nesting + 1)
            if large:
                member = large.pop()
                (folder := next(self.paths)).mkdir()
                copy = unpacked(member, folder, archive.label)
                with errors_prefixed(member.name):
                    if stray := why_stray(self.source, copy):
                        skipped = pickle.dumps((member.name, member.size, stray))
                        yield Shard(*self._write_shard([skipped]), archive.label, None, outer, nesting + 1)
                    else:
                        yield from self.shards(copy, joined(outer, member.name), nesting + 1)
                Path(copy.path).unlink()

    def _write_shard(self, content: Iterable[bytes]) -> tuple[Path, str]:
        path, digest = next(self.paths), hashlib.sha256()
        with path.open("wb") as file:
            for data in content:
                digest.update(data)
                file.write(data)
        return path, digest.hexdigest()


def is_archive_file(file: InputFile) -> bool:
    with open_file(file.path) as stream:
        return archives.is_archive(stream.peek())


def why_stray(source: Source, file: InputFile) -> str:
    with open_file(file.path) as stream:
        head = stream.peek()
    return source.why_stray(file, head) if source.why_stray and not archives.is_archive(head) else ""


def _prefetched(blocks: Iterator[Block]) -> Iterator[Block]:
    """Decompress the next block while this one is hashed and written. All three release the GIL."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, blocks, None)
        while block := coming.result():
            coming = thread.submit(next, blocks, None)
            yield block
