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
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from refcat.engine.atomic import UNFINISHED, is_checksummed, read_checksummed, write_checksummed
from refcat.engine.storage import Part, Product

UNIT_MARKER = "unit.json"
_FINGERPRINT = re.compile("[0-9a-f]{24}")


@functools.cache
def this_boot() -> str:
    """An id that changes with each start of the machine. Files are not flushed, so a power cut can lose their data."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return subprocess.getoutput("/usr/sbin/sysctl -n kern.bootsessionuuid")  # macOS


def save(product: Product, path: Path, work_dir: Path, boot: str = "") -> None:
    """A worker on another machine passes the `boot` of the main process."""
    parts = {
        name: [[*(vars(part) | {"path": _relative(part.path, work_dir)}).values()] for part in parts]
        for name, parts in product.parts.items()
    }
    write_checksummed(
        path, {"parts": parts, "counts": product.counts, "notes": product.notes, "boot": boot or this_boot()}
    )


def _relative(path: str, work_dir: Path) -> str:
    inside, beside = f"{work_dir}/", f"{work_dir.parent}/"
    return path.removeprefix(inside) if path.startswith(inside) else f"../{path.removeprefix(beside)}"


def _absolute(file: str, work_dir: Path) -> str:
    """`..` is resolved as text, since the work directory may be a link to another disk."""
    return f"{work_dir.parent}{file[2:]}" if file.startswith("../") else f"{work_dir}/{file}"


def load(path: Path, work_dir: Path) -> Product | None:
    """The saved product, or None if its marker is missing or damaged. Its files may still be."""
    return _product(read_checksummed(path), work_dir)


def _product(saved: dict[str, Any] | None, work_dir: Path) -> Product | None:
    if not saved:
        return None
    try:
        parts = {
            name: [Part(_absolute(file, work_dir), *rest) for file, *rest in parts]
            for name, parts in saved["parts"].items()
        }
    except TypeError:  # A release with other fields wrote it.
        return None
    return Product(parts, Counter(saved["counts"]), saved["notes"])


def load_intact(path: Path, work_dir: Path) -> Product | None:
    """Load without writing anything. A file whose size and change time are as recorded is taken to be whole."""
    product = load(path, work_dir)
    return product if product and product.intact() else None


def confirm(path: Path, work_dir: Path) -> Product | None:
    """Load for a build. After a reboot or a copy, verify the checksums and update the marker, so it is done once."""
    saved = read_checksummed(path)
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
    """Make the markers of these stages and their units point at copies of some parts, and delete the originals."""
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
    return [path for path in stage_dir.glob("*.json") if _FINGERPRINT.fullmatch(path.stem) and is_checksummed(path)]


def newest_first(stage_dir: Path) -> Iterator[Product]:
    """The products of a stage's earlier runs. Their files may be damaged."""
    for marker in sorted(markers(stage_dir), key=lambda marker: -marker.stat().st_mtime_ns):
        yield load(marker, stage_dir.parent) or Product()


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
            _remove([*files, *(unit / UNIT_MARKER for unit in units)])  # in case a unit's own marker is damaged
            marker.unlink()
    for unit in stage_dir.glob("*/"):
        if _FINGERPRINT.fullmatch(unit.name) and unit.name not in needed:
            listed = {file.parent.name for file in _files(unit / UNIT_MARKER, stage_dir)}
            if not listed or not listed <= needed:  # Keep a unit that only lists the files of needed ones.
                remove_unit(unit)


def remove_unit(unit: Path) -> None:
    """Only the files that the unit wrote: anything else in its folder is someone else's."""
    marker = unit / UNIT_MARKER
    if is_checksummed(marker):
        own = [file for file in _files(marker, unit.parent) if file.parent == unit]
        _remove([*own, marker, *unit.glob(f"*{UNFINISHED}")])


def _files(marker: Path, stage_dir: Path) -> list[Path]:
    """The files in the stage's own folder that a marker lists."""
    tables = (read_checksummed(marker) or {}).get("parts", {})
    files = (stage_dir.parent / file for parts in tables.values() for file, *_ in parts)
    return [file for file in files if file.parents[1] == stage_dir]


def _remove(files: Collection[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
    for folder in {file.parent for file in files}:
        with contextlib.suppress(OSError):
            folder.rmdir()
