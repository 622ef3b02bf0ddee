"""Cache keys for units and stages. A fingerprint changes whenever the result could."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from refcat.engine.atomic import read_checksummed, write_checksummed
from refcat.engine.modules import Outline, find_foreign, foreign_outline, outline, read_sources

# Polars' hash, and what the others make of a text, may change between versions.
LIBRARIES = ("polars", "unidecode", "jellyfish", "rapidfuzz", "lxml", "pylatexenc", "chardet")

# These decide where and when work is done, and never what it gives. The top package imports the verifier and the
# look-ups for its own callers, which must not tie every stage to them.
_NO_PART_OF_RESULTS = {
    "refcat",
    *(f"refcat.{name}" for name in ("errors", "fetch.redact", "query.terminal")),
    *(
        f"refcat.engine.{name}"
        for name in "cache cluster fingerprint lock modules pool progress runner atomic unit worker".split()
    ),
}

# A reader is given its tables, whose columns are in its fingerprint. The rest of a field's declaration, such as whether
# it is published, is no reason to read a dump again.
_READERS = ("refcat.sources.", "refcat.reading.")

# Read at once, as they are imported: what is on disk later may not be what this process runs.
SOURCES = read_sources()

_outlines: dict[str, Outline] = {}  # of those SOURCES that have been parsed, in this run or an earlier one


def fingerprint(*values: Any) -> str:
    """A hash of plain values and dataclasses. An object with an `identity` stands for that, its `crc` and `chunk`."""
    options = orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS
    return hashlib.sha256(orjson.dumps(values, default=_plain, option=options)).hexdigest()[:24]


def _plain(value: Any) -> Any:
    if hasattr(value, "identity"):
        # A lost part that is written again, as with another partition size, may hold other rows under its old name.
        # A reader's part may be in another chunk then too, and what a unit writes carries the name of its chunk.
        return [value.identity, getattr(value, "crc", None), getattr(value, "chunk", None)]
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if callable(value):
        return [value.__qualname__, code_fingerprint(value.__module__)]
    raise TypeError(f"no fingerprint for {type(value).__name__}")


@functools.cache
def code_fingerprint(module: str) -> str:
    """A hash of a module and of all that it imports, so a changed rule is never served from the cache."""
    return fingerprint(code_behind(module), library_versions())


@functools.cache
def code_behind(module: str) -> dict[str, str]:
    """A digest of each module that this one's results rest on. Comments and docstrings are no part of it."""
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in digests:
            found = _outline(name, module.partition(".")[0])
            digests[name] = found.digest[:16]
            waiting += found.imports
    if not module.startswith("refcat.") or module.startswith(_READERS):
        digests.pop("refcat.schema", None)
    return {name: digest for name, digest in digests.items() if digest}


@functools.cache
def _outline(module: str, own_package: str) -> Outline:
    if module in SOURCES and module not in _outlines:
        _outlines[module] = outline(SOURCES[module])
    found = _outlines.get(module) or foreign_outline(module, own_package)
    counted = (name for name in found.imports if name in SOURCES or (module not in SOURCES and find_foreign(name)))
    return Outline(found.digest, frozenset(counted) - _NO_PART_OF_RESULTS)


@functools.cache
def library_versions() -> dict[str, str]:
    return {library: importlib.metadata.version(library) for library in LIBRARIES}


@functools.cache
def installation() -> str:
    """A hash of every byte of the library, which takes no parsing."""
    return fingerprint(SOURCES, library_versions())


def load_outlines(path: Path) -> None:
    """Parsing the library takes a quarter of a run that has nothing to do, so the same code is parsed only once."""
    saved = read_checksummed(path) or {}
    for module, (digest, imports) in saved.get(_parser_and_code(), {}).items():
        _outlines[module] = Outline(digest, frozenset(imports))


def save_outlines(path: Path) -> None:
    known = {module: (found.digest, sorted(found.imports)) for module, found in _outlines.items()}
    write_checksummed(path, {_parser_and_code(): known})


def _parser_and_code() -> str:
    return f"{sys.version} {installation()}"


def code_notes(module: str) -> dict[str, Any]:
    """What a stage's product says of the code that made it."""
    return {"code": {module: code_fingerprint(module)}, "installation": installation()}


def is_this_code(notes: Mapping[str, Any]) -> bool:
    """Whether the code that made a product, by its `code_notes`, would give the same results as this."""
    return notes.get("installation") == installation() or all(
        code_fingerprint(module) == then for module, then in notes["code"].items()
    )
