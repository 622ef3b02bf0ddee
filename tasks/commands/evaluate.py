"""`refcat evaluate`: measure the graph's accuracy, or compare it with another snapshot."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from refcat.errors import RefcatError, UsageError

from .options import add_data_dir, add_keys, data_dir, open_graph

if TYPE_CHECKING:
    from refcat.query.graph import Graph
    from refcat.query.reader import SnapshotReader


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="measure precision and recall, or compare outcomes with another snapshot",
        description="Score the current snapshot against a truth file. Without one, hide the DOIs of a sample of "
        "the build's own references, and match them by their other fields.",
    )
    parser.add_argument("--truth", type=Path, metavar="FILE", help="a TSV with the columns source, group and targets")
    parser.add_argument(
        "--against", metavar="SNAPSHOT", help="list the references whose outcome differs in that snapshot"
    )
    parser.add_argument(
        "--json", action="store_true", help="with --against: print every changed reference as JSON lines"
    )
    parser.add_argument(
        "--sample", type=int, default=20_000, metavar="N", help="how many DOIs to hide (default %(default)s)"
    )
    parser.add_argument(
        "--errors",
        type=int,
        default=20,
        metavar="N",
        help="how many errors of each kind to list, or 0 for all (default 20)",
    )
    add_data_dir(parser)
    add_keys(parser)
    parser.set_defaults(command=evaluate)


def evaluate(options: argparse.Namespace) -> None:
    from refcat.query import outcome_changes
    from refcat.query.reader import SnapshotReader
    from refcat.snapshot.manifest import find_snapshot

    if options.sample < 1:
        raise UsageError("--sample must be at least 1")
    if options.json and (options.truth or not options.against):
        raise UsageError("--json goes with --against, and not with --truth")
    folder = data_dir(options)
    graph = open_graph(options)
    current, built = graph.reader, graph.built()
    other = SnapshotReader(find_snapshot(folder, options.against)) if options.against else None
    if options.truth or not other:
        _score(options, graph, other)
    if other and options.json:
        for changes in outcome_changes.outcome_changes(other, current):
            print(*(orjson.dumps(row).decode() for row in outcome_changes.as_rows(changes)), sep="\n")
    elif other:
        print(*outcome_changes.change_lines(other, current, built, options.errors or None), sep="\n")


def _score(options: argparse.Namespace, graph: "Graph", other: "SnapshotReader | None") -> None:
    from refcat.query import evaluate as scoring

    current, built = graph.reader, graph.built()
    if not options.truth:
        scored = scoring.against_hidden_dois(graph, options.sample)
        print(*scoring.hidden_doi_lines(scored), sep="\n")
    else:
        truth = scoring.read_truth(options.truth)
        scored = scoring.against_truth(current, truth)
        if not scoring.has_references(current, scored.cases["case"]):
            raise RefcatError(f"{options.truth}: none of its sources has references in {current.snapshot.name}")
        if other:
            print(other.snapshot.name, *scoring.score_lines(scoring.against_truth(other, truth)), sep="\n")
            print(f"\n{current.snapshot.name}")
    print(*scoring.score_lines(scored), sep="\n")
    # With --against, the changed references are listed instead of the errors.
    print(*(scoring.error_lines(built, current, scored, options.errors or None) if not other else [""]), sep="\n")
