"""Names for work that change whenever its result could."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import importlib.util
import re
from pathlib import Path
from typing import Any

import orjson

PACKAGE = Path(__file__).parents[1]

# Stored keys are made with these: Polars' hash and the others' spellings may change between versions.
LIBRARIES = ("polars", "unidecode", "jellyfish", "rapidfuzz")

_IMPORT = re.compile(r"^ *(?:from|import) (refcat[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


def read_sources() -> dict[str, bytes]:
    """Each module of the library as it is on disk, with its templates (`page.html` beside `page.py`)."""
    sources: dict[str, bytes] = {}
    for folder, files in _library_folders(PACKAGE):
        package = ".".join(folder.relative_to(PACKAGE.parent).parts)
        for file in files:
            stem = file.name.partition(".")[0]
            if file.suffix in (".py", ".html", ".css") and stem:
                module = package if stem == "__init__" else f"{package}.{stem}"
                sources[module] = sources.get(module, b"") + file.read_bytes() + b"\n"
    return sources


def _library_folders(folder: Path) -> list[tuple[Path, list[Path]]]:
    entries = sorted(folder.iterdir())
    packages = [entry for entry in entries if not entry.suffix and (entry / "__init__.py").exists()]
    below = (found for package in packages if package != PACKAGE / "tasks" for found in _library_folders(package))
    return [(folder, entries), *below]


# Read at once, as they are imported: what is on disk later may not be what this process runs.
SOURCES = read_sources()


def fingerprint(*values: Any) -> str:
    """A hash of plain values and dataclasses. An object with an `identity` stands for that, and any `crc`."""
    options = orjson.OPT_SORT_KEYS | orjson.OPT_PASSTHROUGH_DATACLASS
    return hashlib.sha256(orjson.dumps(values, default=_plain, option=options)).hexdigest()[:24]


def _plain(value: Any) -> Any:
    if hasattr(value, "identity"):
        # A lost part that is written again, as with another partition size, may hold other rows under its old name.
        return [value.identity, getattr(value, "crc", None)]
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
    """A hash of a module and of all that it imports from refcat, so a changed rule is never served from the cache."""
    seen: set[str] = set()
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            waiting += _source(name)[1]
    return fingerprint([_source(name)[0] for name in sorted(seen)], library_versions())


@functools.cache
def library_versions() -> dict[str, str]:
    return {library: importlib.metadata.version(library) for library in LIBRARIES}


@functools.cache
def _source(module: str) -> tuple[str, list[str]]:
    """A module's hash, and what it imports from the library."""
    text = SOURCES[module] if module in SOURCES else _foreign_source(module)
    imported = []
    for origin, names in _IMPORT.findall(text.decode(errors="replace")):
        imported += [origin, *(f"{origin}.{name}" for name in re.findall(r"\w+", names))]
    # The top package imports the verifier for its own callers, which must not tie every stage to the rules.
    return fingerprint(text), [name for name in imported if name in SOURCES and name != "refcat"]


def _foreign_source(module: str) -> bytes:
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin).read_bytes()
