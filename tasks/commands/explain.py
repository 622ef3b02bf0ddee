"""`refcat explain`: why a reference was linked or not, and why records are one work."""

import argparse
import os
from typing import Any

import orjson

from refcat.errors import RefcatError

from .options import add_data_dir, add_keys, open_graph


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "explain",
        help="say why a reference was linked or not, or why records are one work",
        description="Give a pasted reference string; a citing work and one of its references; or the ID of a work.",
    )
    parser.add_argument(
        "text", metavar="STRING|ID", help="a reference; or a DOI, a PMID, a fatcat ident, en:Article..."
    )
    parser.add_argument(
        "reference",
        metavar="REFERENCE",
        nargs="?",
        help="which reference of that work: its index, its key, or words from it",
    )
    parser.add_argument("--versus", metavar="ID", help="for an ID: say why it and this one are one work, or are not")
    parser.add_argument("--cited-in", type=int, metavar="YEAR", help="for a string: the year of the work that cites it")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_data_dir(parser)
    add_keys(parser)
    parser.set_defaults(command=explain)


def explain(options: argparse.Namespace) -> None:
    from refcat.query.explain_text import explanation_lines

    if options.reference is None and os.path.isfile(options.text):  # noqa: PTH113 - Path's own raises for a long name
        raise RefcatError(
            f"{options.text} is a file, and explain takes one reference: `refcat match FILE` takes a list"
        )
    if options.versus is not None and options.reference is not None:
        raise RefcatError("--versus compares two IDs, and takes no REFERENCE")
    graph = open_graph(options)
    if options.versus is None:
        explained = graph.explain(options.text, options.reference, options.cited_in)
    else:
        explained = graph.explain_pair(options.text, options.versus)
    print(orjson.dumps(explained).decode() if options.json else "\n".join(explanation_lines(explained)))
