"""The work directory: a folder per stage, with a folder per finished unit and a marker per finished run of it."""

import contextlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import orjson

from refcat.storage import Part, Product

UNIT_RECORD = "unit.json"
_FINGERPRINT = "[0-9a-f]{24}"


def save(product: Product, path: Path, work_dir: Path) -> None:
    prefix = f"{work_dir}/"
    parts = {
        name: [[*(vars(part) | {"path": part.path.removeprefix(prefix)}).values()] for part in parts]
        for name, parts in product.parts.items()
    }
    write_atomically(path, orjson.dumps({"parts": parts, "counts": product.counts, "notes": product.notes}))


def load(path: Path, work_dir: Path) -> Product | None:
    """The saved product, or None if its record is missing or damaged. Its files may still be."""
    try:
        saved = orjson.loads(path.read_bytes())
        parts = {
            name: [Part(f"{work_dir}/{file}", *rest) for file, *rest in parts] for name, parts in saved["parts"].items()
        }
        return Product(parts, Counter(saved["counts"]), saved["notes"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None


def load_intact(path: Path, work_dir: Path) -> Product | None:
    product = load(path, work_dir)
    return product if product and product.intact() else None


def confirm(path: Path, work_dir: Path) -> Product | None:
    """Like `load_intact`, and notes the files' new times, so that a copied directory is checksummed only once."""
    if not (product := load_intact(path, work_dir)):
        return None
    stamped = {name: [_stamped(part) for part in parts] for name, parts in product.parts.items()}
    if stamped != product.parts:
        product.parts = stamped
        save(product, path, work_dir)
    return product


def _stamped(part: Part) -> Part:
    changed_ns = os.stat(part.path).st_ctime_ns  # noqa: PTH116 - a Path for each of a million parts is slow
    return part if changed_ns == part.changed_ns else replace(part, changed_ns=changed_ns)


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def scratch_folder(stage_dir: Path, unit: str) -> Path:
    folder = stage_dir / f"{unit}.{os.urandom(4).hex()}.partial"
    folder.mkdir(parents=True)
    return folder


def remove_scratch(stage_dir: Path) -> None:
    """Remove what killed processes left behind."""
    for path in stage_dir.glob("*.partial"):
        if re.fullmatch(rf"{_FINGERPRINT}\.[0-9a-f]{{8}}\.partial", path.name):
            shutil.rmtree(path, ignore_errors=True)
        elif re.fullmatch(rf"{_FINGERPRINT}\.json\.partial", path.name):
            path.unlink()


def markers(stage_dir: Path) -> list[Path]:
    return [path for path in stage_dir.glob("*.json") if re.fullmatch(_FINGERPRINT, path.stem)]


def prune(stage_dir: Path, keep: Collection[str], spare: Iterable[Path] = ()) -> None:
    """Remove a stage's markers other than those in `keep`, and the units that neither those nor `spare` ones need."""
    work_dir = stage_dir.parent
    kept = [marker for marker in markers(stage_dir) if marker.name in keep]
    dropped = [marker for marker in markers(stage_dir) if marker.name not in keep]
    needed = {unit.name for unit in spare}
    for record in [*kept, *(stage_dir / unit / UNIT_RECORD for unit in needed)]:
        needed |= set(map(_unit, _parts(record, work_dir)))
    # A marker also knows the files of a unit whose own record is lost.
    _remove([part for marker in dropped for part in _parts(marker, work_dir) if _unit(part) not in needed], stage_dir)
    for marker in dropped:
        marker.unlink()
    for unit in stage_dir.glob("*/"):
        if re.fullmatch(_FINGERPRINT, unit.name) and unit.name not in needed:
            parts = _parts(unit / UNIT_RECORD, work_dir)
            if not parts or not needed.issuperset(map(_unit, parts)):  # else it only lists the files of needed units
                remove_unit(unit)


def remove_unit(unit: Path) -> None:
    """Only the files that the unit wrote: anything else in its folder is someone else's."""
    _remove([part for part in _parts(unit / UNIT_RECORD, unit.parents[1]) if _unit(part) == unit.name], unit.parent)
    with contextlib.suppress(OSError):
        (unit / UNIT_RECORD).unlink(missing_ok=True)
        unit.rmdir()


def _parts(record: Path, work_dir: Path) -> list[Part]:
    product = load(record, work_dir)
    return product.all_parts() if product else []


def _unit(part: Part) -> str:
    return part.identity.partition("/")[0]


def _remove(parts: Iterable[Part], stage_dir: Path) -> None:
    for path in (Path(part.path) for part in parts):
        if path.parents[1] == stage_dir:
            path.unlink(missing_ok=True)
