"""What a module's code is, apart from comments, docstrings and layout, and which modules it imports."""

import ast
import functools
import gc
import hashlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_DATA_SUFFIXES = {".html", ".css", ".js", ".svg", ".json", ".txt", ".csv", ".tsv"}
_NOT_THE_LIBRARY = {"tasks", "demo", "__pycache__"}
_BLOCKS = ("body", "orelse", "handlers", "finalbody", "cases")


@dataclass(frozen=True)
class Text:
    """A module as it is on disk."""

    code: bytes
    package: str  # where its relative imports start
    data: bytes = b""  # its templates and word lists


@dataclass(frozen=True)
class Outline:
    digest: str
    imports: frozenset[str]  # names that may be modules: `from a import b` gives `a` and `a.b`


def read_sources(folder: Path = PACKAGE) -> dict[str, Text]:
    """Each module of the library. `page.css` belongs to `page.py`, and any other data to all modules beside it."""
    package = ".".join(folder.relative_to(PACKAGE.parent).parts)
    sources: dict[str, Text] = {}
    modules, data = {}, []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name in _NOT_THE_LIBRARY:
            continue
        if entry.suffix == ".py":
            modules[entry.stem] = entry
        elif entry.suffix:
            data.append(entry)
        elif (entry / "__init__.py").exists():
            sources |= read_sources(entry)
        else:
            data += sorted(entry.rglob("*"))
    owned = [(file.name.partition(".")[0], file.read_bytes()) for file in data if file.suffix in _DATA_SUFFIXES]
    for stem, file in modules.items():
        own = b"\n".join(content for owner, content in owned if owner == stem or owner not in modules)
        sources[package if stem == "__init__" else f"{package}.{stem}"] = Text(file.read_bytes(), package, own)
    return sources


def outline(text: Text) -> Outline:
    collecting = gc.isenabled()
    gc.disable()  # a syntax tree has no cycles, and looking for them would double the time
    try:
        tree = ast.parse(text.code)
        imports = set(_strip_and_list_imports(tree, text.package))
        if b"import_module" in text.code:
            imports.update(_named_modules(tree, text.package))
        return Outline(hashlib.sha256(ast.dump(tree, False).encode() + text.data).hexdigest(), frozenset(imports))
    finally:
        if collecting:
            gc.enable()


def _strip_and_list_imports(node: ast.AST, package: str) -> Iterator[str]:
    """Visits statements only, which are a tenth of the nodes, and drops the docstrings on its way."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        start = package.rsplit(".", node.level - 1)[0] if node.level else ""
        origin = ".".join(filter(None, (start, node.module)))
        yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))
    for name in _BLOCKS:
        block = getattr(node, name, [])
        block[:] = [line for line in block if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))]
        for statement in block:
            yield from _strip_and_list_imports(statement, package)


def _named_modules(tree: ast.AST, package: str) -> Iterator[str]:
    """For a module that imports by name, as a registry does: any of its strings may name one, or one beside it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            name = node.value.removeprefix(".")
            if all(map(str.isidentifier, name.split("."))):
                yield from (name, f"{package}.{name}")


@functools.cache
def find_foreign(module: str) -> importlib.machinery.ModuleSpec | None:
    """A module outside refcat and the standard library, found without running any of it."""
    parent, _, name = module.rpartition(".")
    if not name or module.partition(".")[0] in {*sys.stdlib_module_names, "refcat", "__main__"}:
        return None
    if not parent:
        try:
            return importlib.util.find_spec(name)
        except ValueError:  # made at run time, and so without a file
            return None
    folders = (outer := find_foreign(parent)) and outer.submodule_search_locations
    return importlib.machinery.PathFinder.find_spec(name, list(folders)) if folders else None


def foreign_outline(module: str, own_package: str) -> Outline:
    """The user's own code is followed like refcat's. An installed library is hashed as a whole."""
    spec, (top, _, inner) = find_foreign(module), module.partition(".")
    if not (spec and spec.origin and spec.has_location):
        return Outline("", frozenset())
    parent = module.rpartition(".")[0]
    if top != own_package and {"site-packages", "dist-packages"} & set(Path(spec.origin).parts):
        if inner and (outer := find_foreign(top)) and outer.has_location:
            return Outline("", frozenset([top]))
        digest = hashlib.sha256(_content(spec))
        for folder in spec.submodule_search_locations or ():
            for file in sorted(Path(folder).rglob("*.py")):
                digest.update(file.read_bytes())
        return Outline(digest.hexdigest(), frozenset())
    try:
        found = outline(Text(_content(spec), parent if spec.submodule_search_locations is None else module))
    except (SyntaxError, ValueError):  # compiled code
        found = Outline(hashlib.sha256(_content(spec)).hexdigest(), frozenset())
    return Outline(found.digest, found.imports | {parent})


def _content(spec: importlib.machinery.ModuleSpec) -> bytes:
    return spec.loader.get_data(spec.origin)  # type: ignore[union-attr]
