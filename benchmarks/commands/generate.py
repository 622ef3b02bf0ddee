"""Write a scaled-up corpus and its known answers into a folder, for other benchmarks to take as their corpus."""

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import BenchmarkError
from ..generator.copies import generate
from ..generator.template import prepare
from ..result import Result
from ..tables import seconds, size
from . import add_corpus, add_scale


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    parser.add_argument("folder", type=Path, help="a new folder")
    add_scale(parser)


def run(options: Namespace, scratch: Path) -> Result:
    if options.folder.exists():
        raise BenchmarkError(f"{options.folder} exists already")
    began = time.monotonic()
    template = prepare(options.corpus)
    prepared = time.monotonic()
    releases = generate(template, options.folder, options.copies, options.seed, options.thinning).releases
    preparing, per_copy = prepared - began, (time.monotonic() - prepared) / options.copies
    summary = f"{releases}: {size(releases.stat().st_size)}, in {seconds(preparing)} and {seconds(per_copy)} a copy."
    return Result([summary], {"prepare_seconds": preparing, "seconds_per_copy": per_copy})
