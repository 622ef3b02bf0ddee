"""`refcat demo`: build a graph from the sample that comes with the package."""

import argparse
from pathlib import Path
from typing import Any

import orjson

from refcat.demo import SAMPLE, demo_settings
from refcat.snapshot.layout import CURRENT, MANIFEST

from ..publish import Build
from .build import build


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "demo",
        help="build a graph from a small built-in sample",
        description="Build a graph from a small invented sample that has every kind of input. Needs no network.",
    )
    parser.add_argument(
        "--data-dir", default="refcat-demo", metavar="DIR", type=Path, help="where to build (default %(default)s)"
    )
    parser.set_defaults(command=demo)


def demo(options: argparse.Namespace) -> int:
    print(f"Building a graph from the sample in {SAMPLE}", flush=True)
    # Every setting is given, so that none comes from a luigi.cfg.
    settings = vars(demo_settings(str(options.data_dir))) | {"accept_shrink": _holds_a_demo(options.data_dir)}
    return build(Build, **settings)


def _holds_a_demo(data_dir: Path) -> bool:
    """Another release's sample may give fewer edges, so a demo may shrink. A real graph must pass the check."""
    try:
        inputs = orjson.loads((data_dir / CURRENT / MANIFEST).read_bytes())["inputs"]
        return all("/refcat/demo/sample/" in f"{entry['file']}/" for entry in inputs)
    except (OSError, ValueError, LookupError, TypeError):
        return False
