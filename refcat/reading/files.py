"""Reads a source's files into tables. Results are cached, so only new and changed parts are read again."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.runner import Call, Runner
from refcat.engine.storage import Output, Product
from refcat.errors import RefcatError
from refcat.formats.input_files import InputFile, shown
from refcat.formats.streams import bytes_read
from refcat.reading.batches import SMALL_FILE_BYTES, Batch
from refcat.reading.parsing import Parser, errors_prefixed
from refcat.reading.rejections import LineCounts, Origin, check_beginning, check_rejected, joined, located
from refcat.reading.shards import Shard, Sharder, is_archive_file, why_stray
from refcat.sources.source import Source

_BLOCKS_PER_PARTITION = 6


@dataclass(frozen=True)
class _NotInFingerprint:
    """An argument that does not change a unit's rows, and so is left out of its fingerprint."""

    value: Any
    identity: str = ""


def read_files(run: Runner, source: Source, files: Sequence[InputFile], max_rejected: float) -> Product:
    """The files' tables, in the order of the files. The notes' `positions` say where each `rejected` part is from."""
    # A chunk is made of several blocks' rows, so that chunks can be of equal size.
    block_bytes = _NotInFingerprint(run.partition_bytes // _BLOCKS_PER_PARTITION)
    # A file that would keep one worker busy while the others wait is split into shards that all of them parse.
    worker_bytes = max(sum(file.size for file in files) // (2 * run.pool.workers), SMALL_FILE_BYTES)
    large = [file for file in files if file.size > worker_bytes and _can_be_sharded(source, file)]
    large = [file for file in large if not run.finished(_read_file, source, file, block_bytes)]
    before, total = 0, sum(file.size for file in large)
    for file in large:
        progress = functools.partial(_report, run, before, total)
        product = _read_in_shards(run, source, file, block_bytes.value, worker_bytes, progress)
        run.remember(product, _read_file, source, file, block_bytes)
        before += file.size
    products = run.each(_read_file, [(source, file, block_bytes) for file in files])
    whole = Product.gather(products)
    _check_files(source, list(zip(files, products, strict=True)), whole, max_rejected)
    pairs = zip(files, products, strict=True)
    positions = [{"file": file.location, **each} for file, product in pairs for each in product.notes["positions"]]
    whole = replace(whole, notes={"positions": positions})
    if files:
        _check_something_is_read(source, whole)
    return whole


def _report(run: Runner, before: int, total: int, done: int) -> None:
    run.progress("reading, MB", (before + done) // 10**6, total // 10**6)


def _check_something_is_read(source: Source, read: Product) -> None:
    """Failed PDFs, stray files and records without an ident pass `--max-rejected`, unless they are all there is."""
    counts = read.counts
    if not counts["rejected_lines"] + counts["skipped"] or counts["lines"] > counts["rejected_lines"]:
        return
    if not any(part.rows for table in source.tables for part in read[table]):
        first = located(read).row(0, named=True)
        where = joined(first["file"], first["member"]) + (f" line {first['line']}" if first["line"] else "")
        raise RefcatError(
            f"--{source.setting.replace('_', '-')}: everything was rejected or skipped ({where}: {first['cause']})"
        )


def _check_files(source: Source, read: list[tuple[InputFile, Product]], whole: Product, max_rejected: float) -> None:
    """Applies `--max-rejected` to each file. Files of one paper each count together, like the lines of one file."""
    for file, product in read:
        if source.why_stray and not file.in_folder and product.counts["skipped"] and not product.counts["lines"]:
            raise RefcatError(f"{shown(file.path)}: this is not {source.description}, nor an archive that holds any")
    file_counts = [(file, LineCounts(**product.notes["worst"])) for file, product in read]
    for file, counts in file_counts:
        if not (source.paper_bytes and (isinstance(file, Batch) or file.size < source.paper_bytes)):
            with errors_prefixed(joined(shown(file.path), counts.name)):
                check_rejected(source, counts, max_rejected)
    if source.paper_bytes and whole.counts["unreadable_lines"]:
        file, counts = next((file, counts) for file, counts in file_counts if counts.unreadable)
        together = replace(counts, lines=whole.counts["lines"], unreadable=whole.counts["unreadable_lines"])
        with errors_prefixed(joined(shown(file.path), counts.name)):
            check_rejected(source, together, max_rejected, of=f"papers of --{source.setting}")


def _read_file(out: Output, source: Source, file: InputFile, block_bytes: _NotInFingerprint) -> None:
    parser = Parser(out, source, block_bytes.value)
    with _errors_named(file):
        for name, each in file.files() if isinstance(file, Batch) else [("", file)]:
            parser.read_file(each, Origin(name))
        parser.finish()


def _read_shard(out: Output, source: Source, shard: Shard, block_bytes: _NotInFingerprint) -> None:
    parser = Parser(out, source, block_bytes.value)
    with errors_prefixed(shard.member):
        if shard.block:
            parser.read_block(replace(shard.block, data=shard.path.read_bytes(), first_line=1), Origin())
        else:
            parser.read_members(shard.members(), shard.label, Origin(), shard.nesting)
        parser.finish()


def _can_be_sharded(source: Source, file: InputFile) -> bool:
    if isinstance(file, Batch):
        return False
    with errors_prefixed(shown(file.path)):
        return (file.size >= source.paper_bytes or is_archive_file(file)) and not why_stray(source, file)


def _read_in_shards(
    run: Runner, source: Source, file: InputFile, block_bytes: int, worker_bytes: int, progress: Callable[[int], None]
) -> Product:
    sharder = Sharder(source, cache.scratch_folder(run.stage_dir, fingerprint(file)), block_bytes, worker_bytes)
    positions: list[tuple[str, int]] = []
    waiting: dict[int, tuple[Shard, Call]] = {}

    def calls() -> Iterator[Call]:
        written = 0
        for number, shard in enumerate(sharder.shards(file)):
            positions.append((shard.member, shard.block.first_line if shard.block else 1))
            waiting[number] = shard, (source, shard, _NotInFingerprint(block_bytes))
            written += shard.path.stat().st_size
            progress(min(bytes_read(file.path) or written, file.size))
            yield waiting[number][1]
            # A worker can't delete its own shard, because its unit may have to run again.
            for earlier in list(waiting):
                if product := run.finished(_read_shard, *waiting[earlier][1]):
                    waiting.pop(earlier)[0].path.unlink()
                    if earlier == 0:
                        check_beginning(source, LineCounts(**_gather([product], positions[:1]).notes["worst"]))

    try:
        with _errors_named(file):
            return _gather(run.each(_read_shard, calls()), positions)
    finally:
        cache.remove_scratch(run.stage_dir)


def _gather(products: list[Product], positions: list[tuple[str, int]]) -> Product:
    """Combines the results of a file's shards. `positions` has the member and line where each shard begins."""
    whole, first_fault, moved = Product.gather(products), LineCounts(), []
    for product, (member, line) in zip(products, positions, strict=True):
        moved += [{"member": member, "first_line": line}] * len(product.notes["positions"])
        if not first_fault.unreadable:
            counts = LineCounts(**product.notes["worst"])
            first_fault = replace(counts, member=joined(member, counts.member), line=counts.line + line - 1)
    counts = replace(first_fault, lines=whole.counts["lines"], unreadable=whole.counts["unreadable_lines"])
    return replace(whole, notes={"positions": moved, "worst": asdict(counts)})


@contextlib.contextmanager
def _errors_named(file: InputFile) -> Iterator[None]:
    """Prefix errors with the file's name, and refuse what was read if the file was written to meanwhile."""
    file.check_unchanged()
    try:
        with errors_prefixed(shown(file.path), "/" if isinstance(file, Batch) else ": "):
            yield
    except (RefcatError, FileNotFoundError):
        file.check_unchanged()
        raise
    file.check_unchanged()
