"""Reads files in a worker: unpacks archives, splits files into blocks, and parses small blocks together."""

import bisect
import codecs
import contextlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import polars as pl

from refcat.engine.storage import Output, Table, weight
from refcat.errors import MachineError, RefcatError
from refcat.formats import archives
from refcat.formats.archives import Member
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.formats.lines import CUT_OFF, block_weight
from refcat.formats.streams import open_file
from refcat.reading.contract import parse_block, write_copy_digests
from refcat.reading.rejections import LineCounts, Origin, check_beginning, joined, write_rejected
from refcat.schema import RECORDS, REFERENCES
from refcat.sources.source import Parsed, Source

_REJECTIONS_PER_PART = 50_000
_LONGEST_NAME = 250
# If the start of a file is damaged, only its name tells an archive of many papers from one paper.
_ARCHIVE_NAME = re.compile(r"(?i)\.(?:tar(?:\.\w+)?|t[bgx]z2?|zip)$")
_BLANK_LINE = re.compile(rb"\n[ \t\r]*(?=\n)")


class Parser:
    """Writes rows in the order of the files. Its notes are `positions`, and `worst`: the worst file's counts."""

    def __init__(self, out: Output, source: Source, block_bytes: int) -> None:
        self.out = out
        self.source = source
        self.block_bytes = block_bytes
        self.blocks: list[tuple[Origin, Block]] = []  # waiting to be parsed together
        self.frames: dict[Table, list[pl.DataFrame]] = defaultdict(list)  # waiting to be written as one part
        self.waiting_bytes = 0  # of the blocks and the frames together
        self.rejections: list[tuple[Origin, Rejection]] = []
        self.skipped: list[tuple[Origin, str]] = []
        self.file_counts: dict[str, LineCounts] = defaultdict(LineCounts)  # by the name in a batch
        out.notes["positions"] = []

    def read_file(self, file: InputFile, origin: Origin, nesting: int = 0) -> None:
        try:
            with open_file(file.path) as stream:
                is_archive = archives.is_archive(head := stream.peek())
                is_empty = not head.removeprefix(codecs.BOM_UTF8).strip() and stream.read(len(head) + 1) == head
            stray = "" if is_archive or not self.source.why_stray else self.source.why_stray(file, head)
        except RefcatError as error:
            self._reject_file(file, origin, error)
            return
        if is_archive:
            members = archives.members(file.path, self.source.not_data, nesting, bool(self.source.why_stray))
            self.read_members(members, file.label, origin, nesting + 1)
        elif stray:
            self.skipped.append((origin, stray))
        elif is_empty and self.source.allows_empty_files:
            self.skipped.append((origin, "it is empty"))
        elif is_empty and not self.source.paper_bytes:
            self._reject_file(file, origin, RefcatError("the file is empty"))
        else:
            for block in self._split(file, origin):
                self.read_block(block, origin)
        if len(self.rejections) + len(self.skipped) >= _REJECTIONS_PER_PART:
            self._write()

    def read_members(self, members: Iterator[Member], label: str, archive: Origin, nesting: int) -> None:
        folder = self.out.folder / f"unpacked-{nesting}"
        folder.mkdir(exist_ok=True)
        while True:
            with errors_prefixed(joined(*archive)):
                if not (member := next(members, None)):
                    return
                copy = None if member.skipped else unpacked(member, folder, label)
            if copy:
                self.read_file(copy, archive.inner(member.name), nesting)
                Path(copy.path).unlink()
            else:
                self.skipped.append((archive.inner(member.name), member.skipped))

    def read_block(self, block: Block, origin: Origin) -> None:
        size = len(block.data)
        if block.terminator == b"\n" and size < self.block_bytes:
            size = block_weight(block.data)
        earlier = self.blocks[-1][1] if self.blocks else block
        if self.waiting_bytes + size > self.block_bytes:
            self._write()
        elif (earlier.context, earlier.terminator) != (block.context, block.terminator):
            self._parse()
        self.blocks.append((origin.inner(block.member), block))
        self.waiting_bytes += size
        if not block.terminator:
            self._parse()
        if self.waiting_bytes >= self.block_bytes:
            self._write()

    def finish(self) -> None:
        self._write()
        self.out.notes["worst"] = asdict(
            max(self.file_counts.values(), key=lambda counts: counts.severity, default=LineCounts())
        )

    def _split(self, file: InputFile, origin: Origin) -> Iterator[Block]:
        try:
            yield from self.source.split(file, self.block_bytes)
        except RefcatError as error:
            self._reject_file(file, origin, error)

    def _reject_file(self, file: InputFile, origin: Origin, error: RefcatError) -> None:
        """A bad file counts as one bad line if it holds one paper. Any other fails the build."""
        is_paper = file.size < self.source.paper_bytes and not _ARCHIVE_NAME.search(file.name)
        if not is_paper or isinstance(error, MachineError) or (self.source.is_bundle and self.source.is_bundle(file)):
            with errors_prefixed(joined(*origin)):
                raise error
        self.out.counts["lines"] += 1
        self.file_counts[origin.name].lines += 1
        self._reject(origin, Rejection(1, str(error)))

    def _parse(self) -> None:
        if not self.blocks:
            return
        origins, blocks = zip(*self.blocks, strict=True)
        parsed, starts = self._parse_joined(origins, blocks)
        self.blocks = []
        self.out.counts.update(parsed.counts, lines=parsed.lines)
        for origin, block in zip(origins, blocks, strict=True):
            self.file_counts[origin.name].lines += parsed.lines if len(blocks) == 1 else _filled_lines(block)
        for rejection in sorted(parsed.rejections, key=lambda rejection: rejection.line):
            number = bisect.bisect_left(starts, rejection.line, hi=len(blocks)) - 1
            line = blocks[number].line_in_file(rejection.line - starts[number])
            self._reject(origins[number], replace(rejection, line=line))
            if blocks[number].may_be_cut and rejection.unreadable:
                self._check_not_last(origins[number], blocks[number], rejection.line - starts[number])
        for table, rows in parsed.tables.items():
            if rows.height:
                self.frames[table].append(rows)
                self.waiting_bytes += 0 if blocks[0].terminator else weight(rows)  # such a block may be compressed
        with errors_prefixed(origins[0].name):
            check_beginning(self.source, self.file_counts[origins[0].name])

    def _check_not_last(self, origin: Origin, block: Block, bad_line: int) -> None:
        """An unreadable last line means truncation. A file with no readable line is reported later, as another
        format."""
        counts = self.file_counts[origin.name]
        if bad_line == block.last_line and counts.unreadable < counts.lines:
            with errors_prefixed(joined(*origin)):
                raise RefcatError(f"line {block.line_in_file(bad_line)}: {CUT_OFF}")

    def _parse_joined(self, origins: tuple[Origin, ...], blocks: tuple[Block, ...]) -> tuple[Parsed, list[int]]:
        """Parses the blocks as one, and also returns how many lines stand before each."""
        if len(blocks) == 1:
            with errors_prefixed(joined(*origins[0])):
                return parse_block(self.source, blocks[0]), [0]
        end = blocks[0].terminator
        texts = [block.data if block.data.endswith(end) else block.data + end for block in blocks]
        starts = [0, *itertools.accumulate(text.count(end) for text in texts)]
        names = tuple((start, block.file_name(1)) for start, block in zip(starts, blocks, strict=False))
        whole = Block(b"".join(texts), context=blocks[0].context, terminator=end, file_names=names)
        try:
            return parse_block(self.source, whole), starts
        except RefcatError:
            for origin, block in zip(origins, blocks, strict=True):  # to name the file
                self._parse_joined((origin,), (block,))
            raise

    def _reject(self, origin: Origin, rejection: Rejection) -> None:
        self.rejections.append((origin, rejection))
        self.file_counts[origin.name].add(origin, rejection)

    def _write(self) -> None:
        self._parse()
        tables = {table: pl.concat(frames) for table, frames in self.frames.items()}
        if tables and RECORDS in self.source.tables:
            records, references = (tables.setdefault(table, table.empty()) for table in (RECORDS, REFERENCES))
            write_copy_digests(self.out, records, references)
        for table, rows in tables.items():
            self.out.write(table, rows)
        if self.rejections or self.skipped:
            write_rejected(self.out, self.rejections, self.skipped)
        self.frames.clear()
        self.rejections, self.skipped, self.waiting_bytes = [], [], 0


def unpacked(member: Member, folder: Path, label: str) -> InputFile:
    """Copies an archive member to `folder`, under its own name without its folders."""
    name = os.fsdecode(member.name.rpartition("/")[2].replace("\0", "").encode()[-_LONGEST_NAME:])
    with open(path := f"{folder}/{name}", "wb") as copy:  # noqa: PTH123 - a Path for each of a million files is slow
        copy.writelines(member.content)
        return InputFile(path, copy.tell(), "", (), label=label)


def _filled_lines(block: Block) -> int:
    if block.terminator != b"\n":
        return block.data.count(block.terminator)
    data = b"\n%b\n" % block.data
    return data.count(b"\n") - 1 - len(_BLANK_LINE.findall(data))


@contextlib.contextmanager
def errors_prefixed(name: str, separator: str = ": ") -> Iterator[None]:
    """Put the name before the message of an error in the input."""
    try:
        yield
    except RefcatError as error:
        if not name or isinstance(error, MachineError):
            raise
        raise RefcatError(f"{name}{separator}{error}") from None
