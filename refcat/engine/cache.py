"""The work directory: a folder per stage, with a folder per finished unit and a marker per finished run of it."""

import contextlib
import os
import re
import shutil
from collections import Counter
from collections.abc import Collection
from dataclasses import astuple, replace
from pathlib import Path

import orjson

from refcat.storage import Part, Product

UNIT_RECORD = "unit.json"
_FINGERPRINT = "[0-9a-f]{24}"


def save(product: Product, path: Path, work_dir: Path) -> None:
    prefix = f"{work_dir}/"
    parts = {
        name: [astuple(replace(part, path=part.path.removeprefix(prefix))) for part in parts]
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
    except (OSError, ValueError, LookupError, TypeError):
        return None


def load_intact(path: Path, work_dir: Path) -> Product | None:
    product = load(path, work_dir)
    return product if product and product.intact() else None


def write_atomically(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)


def scratch_folder(stage_dir: Path, unit: str) -> Path:
    folder = stage_dir / f"{unit}.{os.urandom(4).hex()}.partial"
    folder.mkdir(parents=True)
    return folder


def remove_scratch(stage_dir: Path) -> None:
    """Remove what killed workers left behind."""
    for folder in stage_dir.glob("*.partial"):
        if re.fullmatch(rf"{_FINGERPRINT}\.[0-9a-f]{{8}}\.partial", folder.name):
            shutil.rmtree(folder, ignore_errors=True)


def prune(stage_dir: Path, keep: Collection[str]) -> None:
    """Remove a stage's markers other than those named in `keep`, and the units that the kept ones do not need."""
    work_dir = stage_dir.parent
    needed: set[str] = set()
    for marker in stage_dir.glob("*.json"):
        if marker.name in keep and (product := load(marker, work_dir)):
            needed.update(part.path for part in product.all_parts())
        elif re.fullmatch(_FINGERPRINT, marker.stem):
            marker.unlink()
    for record in stage_dir.glob(f"*/{UNIT_RECORD}"):
        product = load(record, work_dir)
        if product and needed.isdisjoint(part.path for part in product.all_parts()):
            _remove_unit(record, product)


def _remove_unit(record: Path, product: Product) -> None:
    # Only the files that the unit wrote: anything else in its folder is someone else's.
    for part in product.all_parts():
        if Path(part.path).parent == record.parent:
            Path(part.path).unlink(missing_ok=True)
    record.unlink()
    with contextlib.suppress(OSError):
        record.parent.rmdir()
