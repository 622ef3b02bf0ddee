"""What `--export cited-only` adds to a build of one generated copy of the corpus, and to one of many copies."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

import pyarrow.dataset

from ..build import build
from ..generator.copies import generate
from ..generator.template import prepare
from ..result import Result
from ..tables import percent, seconds, size, table
from . import add_corpus, add_scale


def add_arguments(parser: ArgumentParser) -> None:
    add_corpus(parser)
    add_scale(parser)
    parser.add_argument("--memory", default="2GB", metavar="SIZE", help="for the builds (default 2GB)")


def run(options: Namespace, scratch: Path) -> Result:
    template, rows, data = prepare(options.corpus), [], {}
    for copies in sorted({1, options.copies}):
        generated = generate(template, scratch / str(copies), copies, options.seed, options.thinning)
        settings = ("--releases", generated.releases, "--memory", options.memory)
        plain = build(generated.folder / "refcat", *settings)
        export = build(generated.folder / "refcat", *settings, "--export", "cited-only")
        stage = next(stage for stage in export.stages if stage.name == "ExportCitedOnly")
        works, edges = (
            pyarrow.dataset.dataset(export.snapshot / name).count_rows() for name in ("cited-only", "cited-only-edges")
        )
        costs = (
            seconds(plain.usage.cpu_seconds),
            seconds(stage.cpu_seconds),
            percent(stage.cpu_seconds / plain.usage.cpu_seconds, 0),
        )
        rows.append([f"{copies}×", works, edges, *costs, size(stage.process_bytes), size(export.usage.tree_bytes)])
        data[str(copies)] = {"build": plain, "export": stage, "works": works, "edges": edges}
        shutil.rmtree(generated.folder)
    header = ("Size", "Works", "Edges", "Build's CPU time", "Export's", "Share", "Largest worker", "Process tree")
    return Result([table(header, rows)], data)
