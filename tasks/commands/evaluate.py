"""`refcat evaluate`: how right the graph is."""

import argparse
from pathlib import Path
from typing import Any

from refcat.errors import RefcatError
from refcat.query import evaluate as scoring
from refcat.query.built import Built

from ..options import add_data_dir, data_dir


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="measure precision and recall",
        description="Score the current snapshot against a truth file. Without one, hide the DOIs of a sample of "
        "the build's own references, and match them on the rest.",
    )
    parser.add_argument("--truth", type=Path, metavar="FILE", help="a TSV with the columns source, group and targets")
    parser.add_argument("--sample", type=int, default=20_000, metavar="N", help="DOIs to hide (default %(default)s)")
    parser.add_argument("--errors", type=int, default=20, metavar="N", help="errors to list; 0 for all (default 20)")
    add_data_dir(parser)
    parser.set_defaults(command=evaluate)


def evaluate(options: argparse.Namespace) -> None:
    if options.sample < 1 or options.errors < 0:
        raise RefcatError("--sample must be at least 1, and --errors at least 0")
    built = Built(data_dir(options))
    if options.truth:
        scored = scoring.against_truth(built, options.truth.expanduser())
    else:
        scored = scoring.against_hidden_dois(built, options.sample)
        print(f"{scored.cases.height:,} references with their DOI hidden. These are cleaner than the rest, and a link")
        print("to another record of the same work counts as wrong.\n")
    print(*scoring.score_lines(scored), *scoring.error_lines(built, scored, options.errors or None), sep="\n")
