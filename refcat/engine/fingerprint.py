"""Names for work that change whenever its result could."""

import ast
import dataclasses
import functools
import hashlib
import importlib.metadata
import importlib.util
from pathlib import Path
from typing import Any

import orjson

PACKAGE = Path(__file__).parents[1]

# Stored keys are made with these: Polars' hash and the others' spellings may change between versions.
LIBRARIES = ("polars", "unidecode", "jellyfish", "rapidfuzz")


def fingerprint(*values: Any) -> str:
    """A hash of plain values and dataclasses. An object with an `identity` stands for just that."""
    options = orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS
    return hashlib.sha256(orjson.dumps(values, default=_plain, option=options)).hexdigest()[:24]


def _plain(value: Any) -> Any:
    if hasattr(value, "identity"):
        return value.identity
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Path):
        return str(value)
    if callable(value):
        return [value.__qualname__, code_fingerprint(value.__module__)]
    raise TypeError(f"no fingerprint for {type(value).__name__}")


@functools.cache
def code_fingerprint(module: str) -> str:
    """A hash of a module and of all that it imports from refcat, so a changed rule is never served from the cache."""
    seen: set[str] = set()
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            waiting += _source(name)[1]
    return fingerprint([_source(name)[0] for name in sorted(seen)], _library_versions())


@functools.cache
def _library_versions() -> list[str]:
    return [importlib.metadata.version(library) for library in LIBRARIES]


@functools.cache
def _source(module: str) -> tuple[str, list[str]]:
    """A module's hash, with that of its templates (`page.html` beside `page.py`), and its imports."""
    path = _path(module)
    digest = hashlib.sha256()
    for file in sorted(path.parent.glob(f"{path.stem}.*")):
        digest.update(file.read_bytes())
    imported = []
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return digest.hexdigest(), [name for name in imported if name.startswith("refcat.") and _path(name).exists()]


def _path(module: str) -> Path:
    if module.startswith("refcat."):
        return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin)
