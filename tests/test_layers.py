"""Packages form layers, none imports one above it, and nothing imports in a circle."""

import ast
import graphlib
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]

# From the top. Packages of one layer may import each other's modules in one direction only.
LAYERS = [
    "tasks",
    "query demo",
    "publish",
    "cited_only",
    "graph",
    "matching",
    "candidates web",
    "catalog",
    "verify",
    "sources reading formats fetch snapshot settings",
    "schema normalize",
    "engine",
    "storage errors",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}

# A module is the tuple of its dotted name's parts. `refcat/__init__.py` is the way in, and may import anything.
FILES = {
    (*prefix, *file.relative_to(ROOT).with_suffix("").parts): file
    for folder, prefix in (("refcat", ()), ("tasks", ("refcat",)))
    for file in (ROOT / folder).rglob("*.py")
    if file != ROOT / "refcat" / "__init__.py"
}


def imported_names(module):
    """Imports inside functions and under TYPE_CHECKING count too."""
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = (*(module[: -node.level] if node.level else ()), *filter(None, (node.module or "").split(".")))
            yield from ((*base, alias.name) for alias in node.names)


def own_imports():
    for module in FILES:
        for name in imported_names(module):
            if other := next(
                (m for m in (name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__")) if m in FILES), 0
            ):
                yield module, other


def test_no_package_imports_one_above_it():
    assert [(module, other) for module, other in own_imports() if DEPTH[other[1]] < DEPTH[module[1]]] == []


def test_no_packages_or_modules_import_each_other():
    """An import ties together the two modules or packages at which the dotted names part."""
    needs = defaultdict(set)
    for module, other in own_imports():
        if module != other:
            length = 1 + next(n for n, (own, others) in enumerate(zip(module, other, strict=False)) if own != others)
            needs[module[:length]].add(other[:length])
    assert ("refcat", "normalize") in needs[("refcat", "schema")]
    graphlib.TopologicalSorter(needs).prepare()  # raises CycleError


def test_the_library_knows_nothing_of_luigi():
    library = [module for module in FILES if module[1] != "tasks"]
    assert [module for module in library for name in imported_names(module) if name[0] == "luigi"] == []
