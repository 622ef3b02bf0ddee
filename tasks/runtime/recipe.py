"""What went into a stage, item by item, so that a dry run can say which item has changed."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from refcat.engine.fingerprint import code_behind, fingerprint, library_versions
from refcat.formats.input_files import InputFile
from refcat.settings import option

Recipe = dict[str, dict[str, str]]

_MAX_NAMES = 3  # A reason lists at most this many names.
_ARGUMENTS = {"plugins": "the code of your own keys", "source": "its reader", "month": "the month"}


def write_recipe(function: Callable[..., Any], arguments: Mapping[str, Any], settings: Sequence[str]) -> Recipe:
    recipe: Recipe = {"code": {}, "libraries": library_versions(), "settings": {}, "inputs": {}, "arguments": {}}
    for name, value in {"function": function, **arguments}.items():
        if modules := list(_modules(value)):
            recipe["code"].update(item for module in modules for item in code_behind(module).items())
        if name in settings:
            recipe["settings"][name] = (", ".join(value) if isinstance(value, tuple) else str(value)) or "unset"
        elif isinstance(value, list) and all(isinstance(file, InputFile) for file in value) and name != "plugins":
            recipe["inputs"] |= {file.location: fingerprint(file) for file in value}
        else:
            recipe["arguments"][name] = fingerprint(value)
    return recipe


def _modules(value: Any) -> Iterator[str]:
    """The module of a function, or those of a Source's functions."""
    for member in vars(value).values() if dataclasses.is_dataclass(value) else [value]:
        if callable(member) and hasattr(member, "__qualname__"):
            yield member.__module__


def differences(old: Recipe, new: Recipe) -> Iterator[str]:
    changed = {kind: _changed(old[kind], new[kind]) for kind in new}
    yield from _input_differences(old["inputs"], new["inputs"])
    for name in changed["settings"]:
        was, now = (recipe["settings"].get(name, "unset") for recipe in (old, new))
        yield f"{option(name)} changed from {was} to {now}"
    for name in changed["libraries"]:
        yield f"{name} changed from {old['libraries'].get(name)} to {new['libraries'].get(name)}"
    if changed["code"]:
        yield f"the code of {some(changed['code'])} changed"
    for name in changed["arguments"]:
        if name not in ("function", "source") or not (changed["code"] or changed["libraries"]):
            yield f"{_ARGUMENTS.get(name, f'its {name}')} changed"


def _input_differences(old: dict[str, str], new: dict[str, str]) -> Iterator[str]:
    """A file that has only moved is the same file."""
    had, has = set(old.values()), set(new.values())
    for verb, files in (
        ("changed", [file for file in new if new[file] not in had and file in old]),
        ("added", [file for file in new if new[file] not in had and file not in old]),
        ("removed", [file for file in old if old[file] not in has and file not in new]),
    ):
        if files:
            yield f"input {verb}: {some(files)}"
    if had == has and list(old.values()) != list(new.values()):
        yield "the order of its inputs changed"


def _changed(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))


def some(names: Sequence[str]) -> str:
    """As in `a, b, c and 4 more`."""
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {more:,} more" if more > 0 else "")
