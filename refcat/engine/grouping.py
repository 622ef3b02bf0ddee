"""Groups the parts that readers wrote into chunks. Earlier runs' chunks are kept, so that their results stay cached."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import ceil

from refcat.engine import cache
from refcat.engine.chunks import Chunk
from refcat.engine.fingerprint import fingerprint
from refcat.engine.runner import Runner
from refcat.engine.storage import Part, total_rows

Group = tuple[Part, ...]

# Each chunk has a fixed cost. So one that has less than this share of its planned rows is grouped anew in each run.
_SMALL = 1 / 8
_OVERSIZE = 1.3  # A group with more than this many times the planned rows is sliced.
# With fewer chunks for each worker, all get equally many. Beyond that, a resumed run may have other workers at no loss.
_FEW_ROUNDS = 8
_NOTE = "groups"


def chunk_sources(run: Runner, sources: Sequence[Sequence[Part]], rows: int) -> tuple[list[list[Chunk]], dict]:
    """Each source's chunks of about `rows` at most, and the notes that the stage's product must have."""
    earlier = [names for product in cache.newest_first(run.stage_dir) for names in product.notes.get(_NOTE, ())]
    sorted_out = [_keep_groups([part for part in parts if part.rows], earlier, rows) for parts in sources]
    total = sum(total_rows(loose) for _, loose in sorted_out)
    count = ceil(total / rows)
    if count < _FEW_ROUNDS * run.pool.workers:
        count = run.in_full_rounds(count)
    size = total / max(min(count, total // (rows * _SMALL)), 1)
    groups = [[*kept, *_even_groups(loose, size)] for kept, loose in sorted_out]
    notes = {_NOTE: [list(map(fingerprint, group)) for own in groups for group in own]}
    return [list(_sliced(own, rows)) for own in groups], notes


def largest_first(chunks: Iterable[Chunk]) -> list[Chunk]:
    """The order in which the workers finish together. There is always at least one chunk."""
    return sorted(chunks, key=lambda chunk: -(chunk.length or total_rows(chunk.parts))) or [Chunk(())]


def _keep_groups(parts: list[Part], earlier: list[list[str]], rows: int) -> tuple[list[Group], list[Part]]:
    """The earlier groups whose parts are all still there, and the other parts. A file may be given twice."""
    names = list(map(fingerprint, parts))
    by_name, free, kept = dict(zip(names, parts, strict=True)), Counter(names), []
    for own in earlier:
        is_there = all(free[name] >= count for name, count in Counter(own).items())
        if is_there and total_rows(group := tuple(map(by_name.__getitem__, own))) >= rows * _SMALL:
            kept.append(group)
            free.subtract(own)
    return kept, [by_name[name] for name in free.elements()]


def _even_groups(parts: list[Part], size: float) -> Iterator[Group]:
    """Each part goes to the group in which its middle row falls."""
    if total := total_rows(parts):
        count, ends = max(round(total / size), 1), itertools.accumulate(part.rows for part in parts)
        numbered = (((2 * end - part.rows) * count // (2 * total), part) for part, end in zip(parts, ends, strict=True))
        for _, group in itertools.groupby(numbered, lambda pair: pair[0]):
            yield tuple(part for _, part in group)


def _sliced(groups: list[Group], rows: int) -> Iterator[Chunk]:
    copies: Counter[Group] = Counter()
    for group in groups:
        total = total_rows(group)
        length = ceil(total / ceil(total / (rows * _OVERSIZE)))
        yield from (Chunk(group, offset, length, copies[group]) for offset in range(0, total, length))
        copies[group] += 1
