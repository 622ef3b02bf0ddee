"""The work directory: a folder per stage, with a folder per finished unit, and a marker for each unit and finished run.

The user's own files may lie among these, so a file is removed only if a marker of refcat's says that refcat wrote it.
"""

import contextlib
import functools
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from refcat.engine.sealed import UNFINISHED, is_sealed, read_sealed, write_sealed
from refcat.engine.storage import Part, Product

UNIT_MARKER = "unit.json"
_FINGERPRINT = re.compile("[0-9a-f]{24}")


@functools.cache
def this_boot() -> str:
    """Changes with each start of the machine. Files are not flushed, so a power cut may have lost their data."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return subprocess.getoutput("/usr/sbin/sysctl -n kern.bootsessionuuid")  # macOS


def save(product: Product, path: Path, work_dir: Path, boot: str = "") -> None:
    """`boot` is the main process's, where a worker on another machine saves."""
    parts = {
        name: [[*(vars(part) | {"path": _relative(part.path, work_dir)}).values()] for part in parts]
        for name, parts in product.parts.items()
    }
    write_sealed(path, {"parts": parts, "counts": product.counts, "notes": product.notes, "boot": boot or this_boot()})


def _relative(path: str, work_dir: Path) -> str:
    inside, beside = f"{work_dir}/", f"{work_dir.parent}/"
    return path.removeprefix(inside) if path.startswith(inside) else f"../{path.removeprefix(beside)}"


def _absolute(file: str, work_dir: Path) -> str:
    """`..` is resolved as text, since the work directory may be a link to another disk."""
    return f"{work_dir.parent}{file[2:]}" if file.startswith("../") else f"{work_dir}/{file}"


def load(path: Path, work_dir: Path) -> Product | None:
    """The saved product, or None if its marker is missing or damaged. Its files may still be."""
    return _product(read_sealed(path), work_dir)


def _product(saved: dict[str, Any] | None, work_dir: Path) -> Product | None:
    if not saved:
        return None
    try:
        parts = {
            name: [Part(_absolute(file, work_dir), *rest) for file, *rest in parts]
            for name, parts in saved["parts"].items()
        }
    except TypeError:  # by a release with other fields
        return None
    return Product(parts, Counter(saved["counts"]), saved["notes"])


def load_intact(path: Path, work_dir: Path) -> Product | None:
    """For a reader. It writes nothing, and takes a file with its old size and change time to be whole."""
    product = load(path, work_dir)
    return product if product and product.intact() else None


def confirm(path: Path, work_dir: Path) -> Product | None:
    """For a build. After a reboot or a copy the files are checksummed, and that is noted, so that it is done once."""
    saved = read_sealed(path)
    if not saved or not (product := _product(saved, work_dir)):
        return None
    rebooted = saved["boot"] != this_boot()
    if not all(map(has_its_checksum if rebooted else Part.intact, product.all_parts())):
        return None
    stamped = {name: [_stamped(part) for part in parts] for name, parts in product.parts.items()}
    if rebooted or stamped != product.parts:
        product.parts = stamped
        save(product, path, work_dir)
    return product


def has_its_checksum(part: Part) -> bool:
    return replace(part, changed_ns=-1).intact()


def _stamped(part: Part) -> Part:
    changed_ns = os.stat(part.path).st_ctime_ns  # noqa: PTH116 - a Path for each of a million parts is slow
    return part if changed_ns == part.changed_ns else replace(part, changed_ns=changed_ns)


def replace_by_copies(stage_markers: Iterable[Path], copies: Mapping[Part, Path]) -> None:
    """Have these stages and their units list the copies of some parts, which lie elsewhere, and remove the parts."""
    by_path = {part.path: copy for part, copy in copies.items()}
    for marker in stage_markers:
        for unit in _list_copies(marker, marker.parents[1], by_path):
            _list_copies(marker.parent / unit / UNIT_MARKER, marker.parents[1], by_path)
    _remove([Path(part.path) for part in copies if not part.former_name])


def _list_copies(marker: Path, work_dir: Path, copies: Mapping[str, Path]) -> set[str]:
    """Returns the units whose parts were replaced."""
    product = load(marker, work_dir) or Product()
    units = {part.unit for part in product.all_parts() if part.path in copies}
    if units:
        for parts in product.parts.values():
            parts[:] = [
                _stamped(replace(part, path=str(copies[part.path]), former_name=part.identity))
                if part.path in copies
                else part
                for part in parts
            ]
        finished = marker.stat()
        save(product, marker, work_dir)
        os.utime(marker, ns=(finished.st_atime_ns, finished.st_mtime_ns))
    return units


def scratch_folder(stage_dir: Path, unit: str) -> Path:
    folder = stage_dir / f"{unit}.{os.urandom(4).hex()}{UNFINISHED}"
    folder.mkdir(parents=True)
    return folder


def remove_scratch(stage_dir: Path) -> None:
    """Remove what killed processes left behind."""
    for path in stage_dir.glob(f"*{UNFINISHED}"):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)


def markers(stage_dir: Path) -> list[Path]:
    return [path for path in stage_dir.glob("*.json") if _FINGERPRINT.fullmatch(path.stem) and _is_ours(path)]


def prune(stage_dir: Path, keep: Collection[str], spare: Iterable[Path] = ()) -> None:
    """Remove a stage's markers other than those in `keep`, and the units that neither those nor `spare` ones need."""
    found = markers(stage_dir)
    needed = {unit.name for unit in spare}
    kept = [marker for marker in found if marker.name in keep]
    for marker in [*kept, *(stage_dir / unit / UNIT_MARKER for unit in needed)]:
        needed |= {file.parent.name for file in _files(marker, stage_dir)}
    for marker in found:
        if marker.name not in keep:
            files = [file for file in _files(marker, stage_dir) if file.parent.name not in needed]
            units = {file.parent for file in files}
            for unit in units:
                remove_unit(unit)
            _remove([*files, *(unit / UNIT_MARKER for unit in units)])  # of a unit whose own marker is lost
            marker.unlink()
    for unit in stage_dir.glob("*/"):
        if _FINGERPRINT.fullmatch(unit.name) and unit.name not in needed:
            listed = {file.parent.name for file in _files(unit / UNIT_MARKER, stage_dir)}
            if not listed or not listed <= needed:  # else it only lists the files of needed units
                remove_unit(unit)


def remove_unit(unit: Path) -> None:
    """Only the files that the unit wrote: anything else in its folder is someone else's."""
    marker = unit / UNIT_MARKER
    if _is_ours(marker):
        own = [file for file in _files(marker, unit.parent) if file.parent == unit]
        _remove([*own, marker, *unit.glob(f"*{UNFINISHED}")])


def _is_ours(marker: Path) -> bool:
    return is_sealed(marker) or bool(_unsealed(marker))


def _unsealed(marker: Path) -> dict[str, Any] | None:
    """A marker of refcat 0.1.0, which had no checksum. It is only read to free its files."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        saved = orjson.loads(marker.read_bytes())
        if list(saved) == ["parts", "counts", "notes"] and all(isinstance(saved[key], dict) for key in saved):
            return saved
    return None


def _files(marker: Path, stage_dir: Path) -> list[Path]:
    """The files in the stage's own folder that a marker lists."""
    tables = (read_sealed(marker) or _unsealed(marker) or {}).get("parts", {})
    with contextlib.suppress(TypeError, ValueError):
        files = [stage_dir.parent / file for parts in tables.values() for file, *_ in parts]
        return [file for file in files if file.parents[1] == stage_dir]
    return []


def _remove(files: Collection[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
    for folder in {file.parent for file in files}:
        with contextlib.suppress(OSError):
            folder.rmdir()
