"""Reads a source's files into tables. A file is read once, and a changed one only where it changed."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.runner import Call, Runner
from refcat.engine.unit import UnitFunction
from refcat.errors import RefcatError
from refcat.formats import archives
from refcat.formats.blocks import Block
from refcat.inputs import InputFile
from refcat.reading import rejections
from refcat.reading.contract import parse_block
from refcat.sources.source import Source
from refcat.storage import Output, Product

_SHARED_FILE_BYTES = 4 << 20


@dataclass(frozen=True)
class _Unkeyed:
    """An argument that does not change a unit's rows."""

    value: Any
    identity: str = ""


@dataclass(frozen=True)
class _Piece:
    """A block or a member of a large file, which waits on disk for a worker."""

    call: Call
    remove: Callable[[], None]
    first_line: int = 1
    member: str = ""


def read_files(run: Runner, source: Source, files: Sequence[InputFile], max_rejected: float) -> Product:
    """The files' tables. Each `rejected` part has an entry in the notes' `places`, which says where its block was."""
    block_bytes = _Unkeyed(run.partition_bytes // 2)
    # A file that would keep one worker busy while the others wait is cut up here, and parsed by all of them.
    fair_share = max(sum(file.size for file in files) // (2 * run.pool.workers), _SHARED_FILE_BYTES)
    for file in files:
        if file.size > fair_share and not run.finished(_read_file, source, file, block_bytes):
            run.remember(_share_file(run, source, file, block_bytes), _read_file, source, file, block_bytes)
    products = run.each(_read_file, [(source, file, block_bytes) for file in files])
    places = []
    for file, product in zip(files, products, strict=True):
        with _named(file.path):
            rejections.check_share(source, product, max_rejected)
        places += [{"file": file.location, **place} for place in product.notes["places"]]
    return replace(Product.gather(products), notes={"places": places})


def _read_file(out: Output, source: Source, file: InputFile, block_bytes: _Unkeyed) -> None:
    out.notes["places"] = []
    with _blame(file):
        if not archives.is_tar(file):
            _parse_file(out, source, file, block_bytes.value)
            return
        for name, member in archives.unpack(file, out.folder):
            _read_member(out, source, member, _Unkeyed(name), block_bytes)
            archives.discard(Path(member.path))


def _read_member(out: Output, source: Source, member: InputFile, name: _Unkeyed, block_bytes: _Unkeyed) -> None:
    out.notes.setdefault("places", [])
    with _named(name.value):
        _parse_file(out, source, member, block_bytes.value, name.value)


def _read_block(out: Output, source: Source, spooled: _Unkeyed, context: str, line_offsets: tuple[int, ...]) -> None:
    out.notes["places"] = []
    _parse(out, source, Block(spooled.value.read_bytes(), context=context, line_offsets=line_offsets))


def _parse_file(out: Output, source: Source, file: InputFile, block_bytes: int, member: str = "") -> None:
    if not file.size:
        raise RefcatError("the file is empty")
    for block in source.split(file, block_bytes):
        _parse(out, source, replace(block, member=member or block.member))
        rejections.check_beginning(source, out.product)


def _parse(out: Output, source: Source, block: Block) -> None:
    parsed = parse_block(source, block)
    for table, rows in parsed.tables.items():
        if rows.height:
            (out.write_bucketed if "bucket" in rows.columns else out.write)(table, rows)
    out.counts.update(parsed.counts, lines=parsed.lines)
    if parsed.rejections:
        rejections.write_rejections(out, block, parsed.rejections)


def _share_file(run: Runner, source: Source, file: InputFile, block_bytes: _Unkeyed) -> Product:
    spool = cache.scratch_folder(run.stage_dir, fingerprint(file))
    try:
        with _blame(file):
            if archives.is_tar(file):
                return _read_pieces(run, source, file, _read_member, _members(source, file, spool, block_bytes))
            return _read_pieces(run, source, file, _read_block, _blocks(source, file, spool, block_bytes.value))
    finally:
        cache.remove_scratch(run.stage_dir)


def _members(source: Source, file: InputFile, spool: Path, block_bytes: _Unkeyed) -> Iterator[_Piece]:
    for name, member in archives.unpack(file, spool):
        call = (source, member, _Unkeyed(name), block_bytes)
        yield _Piece(call, functools.partial(archives.discard, Path(member.path)), member=name)


def _blocks(source: Source, file: InputFile, spool: Path, block_bytes: int) -> Iterator[_Piece]:
    for number, block in enumerate(_one_ahead(source.split(file, block_bytes))):
        path = spool / str(number)
        path.write_bytes(block.data)
        call = (source, _Unkeyed(path, hashlib.sha256(block.data).hexdigest()), block.context, block.line_offsets)
        yield _Piece(call, path.unlink, block.first_line, block.member)


def _one_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    """Decompress the next block while this one is hashed and written. All three let go of the GIL."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, blocks, None)
        while block := coming.result():
            coming = thread.submit(next, blocks, None)
            yield block


def _read_pieces(
    run: Runner, source: Source, file: InputFile, function: UnitFunction, pieces: Iterator[_Piece]
) -> Product:
    origins: list[tuple[str, int]] = []
    waiting: dict[int, _Piece] = {}

    def calls() -> Iterator[Call]:
        for number, piece in enumerate(pieces):
            origins.append((piece.member, piece.first_line))
            waiting[number] = piece
            run.progress(f"{Path(file.path).name}, {piece.member or f'line {piece.first_line:,}'}", 0, 0)
            yield piece.call
            # A worker can't remove its own piece: its unit may have to run again.
            for earlier in list(waiting):
                if product := run.finished(function, *waiting[earlier].call):
                    waiting.pop(earlier).remove()
                    if earlier == 0:
                        rejections.check_beginning(source, _gather([product], origins[:1]))

    return _gather(run.each(function, calls()), origins)


def _gather(products: list[Product], origins: list[tuple[str, int]]) -> Product:
    pairs = zip(products, origins, strict=True)
    places = [rejections.moved(place, *origin) for product, origin in pairs for place in product.notes["places"]]
    return replace(Product.gather(products), notes={"places": places})


@contextlib.contextmanager
def _blame(file: InputFile) -> Iterator[None]:
    """Put the file's name on errors, and refuse what was read if the file was written to meanwhile."""
    file.check_unchanged()
    try:
        with _named(file.path):
            yield
    except RefcatError:
        file.check_unchanged()
        raise
    file.check_unchanged()


@contextlib.contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except RefcatError as error:
        raise RefcatError(f"{name}: {error}") from None
