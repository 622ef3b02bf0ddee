"""Packages form layers, and none imports one above it."""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parents[1]

# From the top. What shares a layer may import its neighbours, but never in a circle.
LAYERS = [
    "tasks",
    "query demo",
    "publish",
    "report exports",
    "graph",
    "funnel",
    "candidates verify web references",
    "catalog",
    "reading settings",
    "sources",
    "formats",
    "fetch snapshot",
    "inputs listing engine terminal",
    "normalize schema",
    "storage redact errors",
    "packing hashes",
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer.split()}


def imported_modules(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports():
    """Each file of the library, with its package and a module that it imports. `refcat/__init__.py` is the way in."""
    for file in (ROOT / "refcat").rglob("*.py"):
        if (package := file.relative_to(ROOT / "refcat").parts[0].removesuffix(".py")) != "__init__":
            yield from ((file, package, module) for module in imported_modules(file))


def own_imports():
    for file, package, module in imports():
        if module.startswith("refcat.") and (other := module.split(".")[1]) not in (package, "__version__"):
            yield file, package, other


def test_no_package_imports_one_above_it():
    assert [f"{file} imports {other}" for file, package, other in own_imports() if DEPTH[other] < DEPTH[package]] == []


def test_no_packages_import_each_other():
    needs = {name: set() for name in DEPTH}
    for _, package, other in own_imports():
        # The schema has a column for each scheme, and what normalises a table reads the schema.
        if (package, other) != ("schema", "normalize"):
            needs[package].add(other)
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(DEPTH)


def test_the_library_knows_nothing_of_luigi():
    assert [file for file, _, module in imports() if module.partition(".")[0] == "luigi"] == []
