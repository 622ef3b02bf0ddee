"""Reads a source's files into tables. A file is read once, and a changed one only where it changed."""

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.runner import Call, Runner
from refcat.errors import RefcatError
from refcat.inputs import InputFile
from refcat.sources.source import Block, Rejection, Source
from refcat.storage import Output, Product

# However small the share, a few bad lines pass, unless they are over a third of the file.
FEW_LINES = 10
EXCERPT_LENGTH = 200
_SHARED_FILE_BYTES = 4 << 20


@dataclass(frozen=True)
class _Unkeyed:
    """An argument that does not change a unit's rows."""

    value: Any
    identity: str = ""


def read_files(run: Runner, source: Source, files: Sequence[InputFile], max_rejected: float) -> Product:
    """The files' tables. Each `rejected` part has an entry in the notes' `places`, which says where its block was."""
    block_bytes = _Unkeyed(run.partition_bytes // 2)
    # A file that would keep one worker busy while the others wait is cut up here, and parsed by all of them.
    fair_share = max(sum(file.size for file in files) // (2 * run.pool.workers), _SHARED_FILE_BYTES)
    for file in files:
        if file.size > fair_share and not run.finished(_read_file, source, file, block_bytes):
            run.remember(_read_in_blocks(run, source, file, block_bytes.value), _read_file, source, file, block_bytes)
    products = run.each(_read_file, [(source, file, block_bytes) for file in files])
    places = []
    for file, product in zip(files, products, strict=True):
        _check_rejected_share(source, file, product, max_rejected)
        places += [{"file": file.origin or file.path, **place} for place in product.notes["places"]]
    return replace(Product.gather(products), notes={"places": places})


def _read_file(out: Output, source: Source, file: InputFile, block_bytes: _Unkeyed) -> None:
    places = []
    with _blame(file):
        for block in source.split(file, block_bytes.value):
            if first := _parse(out, source, block):
                places.append(_place(block, first))
    out.notes["places"] = places


def _read_in_blocks(run: Runner, source: Source, file: InputFile, block_bytes: int) -> Product:
    blocks: list[Block] = []
    spool = cache.scratch_folder(run.stage_dir, fingerprint(file))

    def calls() -> Iterator[Call]:
        spooled: set[str] = set()
        for block in source.split(file, block_bytes):
            digest = hashlib.sha256(block.data).hexdigest()
            blocks.append(replace(block, data=b""))
            path = spool / fingerprint(digest, block.context)
            call = (source, _Unkeyed(path, digest), block.context)
            if path.name not in spooled and not run.finished(_read_block, *call):
                spooled.add(path.name)
                path.write_bytes(block.data)
            _drop_parsed(run, waiting)
            waiting.append(call)
            run.progress(f"{Path(file.path).name}, line {block.first_line:,}", 0, 0)
            yield call

    waiting: list[Call] = []
    try:
        with _blame(file):
            products = run.each(_read_block, calls())
    finally:
        cache.remove_scratch(run.stage_dir)
    places = [_place(block, p.notes["first"]) for block, p in zip(blocks, products, strict=True) if p.notes["first"]]
    return replace(Product.gather(products), notes={"places": places})


def _drop_parsed(run: Runner, waiting: list[Call]) -> None:
    """Remove the spooled blocks that are done with. A worker can't: its unit may have to run again."""
    for call in [call for call in waiting if run.finished(_read_block, *call)]:
        call[1].value.unlink(missing_ok=True)
        waiting.remove(call)


def _read_block(out: Output, source: Source, spooled: _Unkeyed, context: str) -> None:
    out.notes["first"] = _parse(out, source, Block(spooled.value.read_bytes(), context=context))


def _parse(out: Output, source: Source, block: Block) -> tuple[int, str] | None:
    """Write a block's tables. Returns the line and the cause of its first rejection, if it has one."""
    parsed = source.parse(block)
    for name, table in parsed.tables.items():
        if table.height:
            (out.write_bucketed if "bucket" in table.columns else out.write)(name, table)
    out.counts.update(parsed.counts, lines=parsed.lines)
    if not parsed.rejections:
        return None
    rejections = sorted(parsed.rejections, key=lambda rejection: rejection.line)
    out.write("rejected", _rejections_table(rejections))
    out.counts["rejected_lines"] += len(rejections)
    out.counts["unreadable_lines"] += sum(rejection.unreadable for rejection in rejections)
    out.counts["rejected_references"] += sum(rejection.references for rejection in rejections)
    return rejections[0].line, rejections[0].cause


def _rejections_table(rejections: list[Rejection]) -> pl.DataFrame:
    rows = [(rejection.line, rejection.cause, rejection.excerpt[:EXCERPT_LENGTH]) for rejection in rejections]
    return pl.DataFrame(rows, {"line": pl.Int64, "cause": pl.String, "excerpt": pl.String}, orient="row")


def _place(block: Block, first: Sequence[Any]) -> dict[str, Any]:
    example = f"{block.member} line {block.first_line + first[0] - 1}: {first[1]}".strip()
    return {"member": block.member, "first_line": block.first_line, "example": example}


@contextlib.contextmanager
def _blame(file: InputFile) -> Iterator[None]:
    """Put the file's name on errors, and refuse what was read if the file was written to meanwhile."""
    file.check_unchanged()
    try:
        yield
    except RefcatError as error:
        file.check_unchanged()
        raise RefcatError(f"{file.path}: {error}") from None
    file.check_unchanged()


def _check_rejected_share(source: Source, file: InputFile, product: Product, max_rejected: float) -> None:
    lines, unreadable = product.counts["lines"], product.counts["unreadable_lines"]
    if not file.size:
        raise RefcatError(f"{file.path}: the file is empty")
    if not unreadable:
        return
    example = product.notes["places"][0]["example"]
    if unreadable >= lines:
        raise RefcatError(f"{file.path}: this is not {source.description} ({example})")
    if unreadable > max(max_rejected * lines, min(FEW_LINES, lines / 3) if max_rejected else 0):
        raise RefcatError(
            f"{file.path}: {unreadable:,} of {lines:,} lines can't be read, more than the share of "
            f"{max_rejected:g} that --max-rejected allows ({example})"
        )
