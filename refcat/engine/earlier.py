"""What a stage made in its earlier runs, for a stage that can tell which of those results still hold."""

from collections.abc import Sequence
from dataclasses import dataclass

from refcat.engine import cache
from refcat.engine.chunks import by_chunk
from refcat.engine.runner import Runner
from refcat.engine.storage import Part, Product, Table


@dataclass(frozen=True)
class Earlier:
    """Parts that save a unit work and change none of its rows, so they are no part of its fingerprint."""

    parts: tuple[Part, ...] = ()
    identity: str = ""


def are_sound(parts: Sequence[Part]) -> bool:
    """Whether there are earlier parts to take rows from. Damage in one would pass into every later month."""
    return bool(parts) and all(map(cache.has_its_checksum, parts))


def last_product(run: Runner) -> Product:
    """The newest one whose files are whole, or else an empty one."""
    markers = sorted(cache.markers(run.stage_dir), key=lambda marker: -marker.stat().st_mtime_ns)
    return next(filter(None, (cache.confirm(marker, run.stage_dir.parent) for marker in markers)), Product())


def earlier_parts(product: Product, *tables: Table) -> dict[str, tuple[Part, ...]]:
    """By the name of their chunk. Other code may have made the product, with other tables."""
    parts = [[part for part in product[table] if part.chunk] for table in tables]
    return {chunk[0].chunk: chunk for chunk in by_chunk(*parts)} if all(parts) else {}
