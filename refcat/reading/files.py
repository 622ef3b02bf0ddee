"""Reads a source's files into tables. A file is read once, and a changed one only where it changed."""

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
from refcat.reading.parsing import Parser, named
from refcat.reading.rejections import Origin, Tally, check_beginning, check_rejected, joined, located
from refcat.reading.sharing import Cutter, Share, holds_files, why_stray
from refcat.sources.source import Source


@dataclass(frozen=True)
class _Unkeyed:
    """An argument that does not change a unit's rows, and so is left out of its fingerprint."""

    value: Any
    identity: str = ""


def read_files(run: Runner, source: Source, files: Sequence[InputFile], max_rejected: float) -> Product:
    """The files' tables, in the order of the files. The notes' `positions` say where each `rejected` part is from."""
    block_bytes = _Unkeyed(run.partition_bytes // 2)
    # A file that would keep one worker busy while the others wait is cut up here, and parsed by all of them.
    fair_share = max(sum(file.size for file in files) // (2 * run.pool.workers), SMALL_FILE_BYTES)
    large = [file for file in files if file.size > fair_share and _can_be_shared(source, file)]
    large = [file for file in large if not run.finished(_read_file, source, file, block_bytes)]
    before, total = 0, sum(file.size for file in large)
    for file in large:
        progress = functools.partial(_report, run, before, total)
        product = _share_out(run, source, file, block_bytes.value, fair_share, progress)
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
    """Papers that no identifier names, and stray files, pass `--max-rejected`. But they can't be all of an input."""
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
    """Each file on its own. Files of one paper each are like the lines of one file, so they count together."""
    for file, product in read:
        if source.why_stray and not file.in_folder and product.counts["skipped"] and not product.counts["lines"]:
            raise RefcatError(f"{shown(file.path)}: this is not {source.description}, nor an archive that holds any")
    tallies = [(file, Tally(**product.notes["worst"])) for file, product in read]
    for file, tally in tallies:
        if not (source.paper_bytes and (isinstance(file, Batch) or file.size < source.paper_bytes)):
            with named(joined(shown(file.path), tally.name)):
                check_rejected(source, tally, max_rejected)
    if source.paper_bytes and whole.counts["unreadable_lines"]:
        file, tally = next((file, tally) for file, tally in tallies if tally.unreadable)
        together = replace(tally, lines=whole.counts["lines"], unreadable=whole.counts["unreadable_lines"])
        with named(joined(shown(file.path), tally.name)):
            check_rejected(source, together, max_rejected, of=f"papers of --{source.setting}")


def _read_file(out: Output, source: Source, file: InputFile, block_bytes: _Unkeyed) -> None:
    parser = Parser(out, source, block_bytes.value)
    with _blame(file):
        for name, each in file.files() if isinstance(file, Batch) else [("", file)]:
            parser.read_file(each, Origin(name))
        parser.finish()


def _read_share(out: Output, source: Source, share: Share, block_bytes: _Unkeyed) -> None:
    parser = Parser(out, source, block_bytes.value)
    with named(share.member):
        if share.block:
            parser.read_block(replace(share.block, data=share.path.read_bytes(), first_line=1), Origin())
        else:
            parser.read_members(share.members(), share.label, Origin(), share.nesting)
        parser.finish()


def _can_be_shared(source: Source, file: InputFile) -> bool:
    if isinstance(file, Batch):
        return False
    with named(shown(file.path)):
        return (file.size >= source.paper_bytes or holds_files(file)) and not why_stray(source, file)


def _share_out(
    run: Runner, source: Source, file: InputFile, block_bytes: int, fair_share: int, progress: Callable[[int], None]
) -> Product:
    cutter = Cutter(source, cache.scratch_folder(run.stage_dir, fingerprint(file)), block_bytes, fair_share)
    positions: list[tuple[str, int]] = []
    waiting: dict[int, tuple[Share, Call]] = {}

    def calls() -> Iterator[Call]:
        spooled = 0
        for number, share in enumerate(cutter.shares(file)):
            positions.append((share.member, share.block.first_line if share.block else 1))
            waiting[number] = share, (source, share, _Unkeyed(block_bytes))
            spooled += share.path.stat().st_size
            progress(min(bytes_read(file.path) or spooled, file.size))
            yield waiting[number][1]
            # A worker can't remove its own share: its unit may have to run again.
            for earlier in list(waiting):
                if product := run.finished(_read_share, *waiting[earlier][1]):
                    waiting.pop(earlier)[0].path.unlink()
                    if earlier == 0:
                        check_beginning(source, Tally(**_gather([product], positions[:1]).notes["worst"]))

    try:
        with _blame(file):
            return _gather(run.each(_read_share, calls()), positions)
    finally:
        cache.remove_scratch(run.stage_dir)


def _gather(products: list[Product], positions: list[tuple[str, int]]) -> Product:
    """The product of a whole file, from those of its shares and the member and line where each begins."""
    whole, first_fault, moved = Product.gather(products), Tally(), []
    for product, (member, line) in zip(products, positions, strict=True):
        moved += [{"member": member, "first_line": line}] * len(product.notes["positions"])
        if not first_fault.unreadable:
            tally = Tally(**product.notes["worst"])
            first_fault = replace(tally, member=joined(member, tally.member), line=tally.line + line - 1)
    tally = replace(first_fault, lines=whole.counts["lines"], unreadable=whole.counts["unreadable_lines"])
    return replace(whole, notes={"positions": moved, "worst": asdict(tally)})


@contextlib.contextmanager
def _blame(file: InputFile) -> Iterator[None]:
    """Put the file's name on errors, and refuse what was read if the file was written to meanwhile."""
    file.check_unchanged()
    try:
        with named(shown(file.path), "/" if isinstance(file, Batch) else ": "):
            yield
    except (RefcatError, FileNotFoundError):
        file.check_unchanged()
        raise
    file.check_unchanged()
