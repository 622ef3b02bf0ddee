"""`refcat explain`: why a reference was linked, or why not."""

import argparse
from typing import Any

from refcat.query.built import Built
from refcat.query.explain import explain_reference, explain_string

from ..options import add_data_dir, data_dir


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "explain",
        help="say why a reference was linked, or why not",
        description="Give a pasted reference string, or a citing work and one of its references.",
    )
    parser.add_argument("text", metavar="STRING|CITING", help="a reference; or a DOI, a fatcat ident or en:Article")
    parser.add_argument("reference", metavar="REFERENCE", nargs="?", help="its index, its key, or words from it")
    parser.add_argument("--cited-in", type=int, metavar="YEAR", help="for a string: the year of the work that cites it")
    add_data_dir(parser)
    parser.set_defaults(command=explain)


def explain(options: argparse.Namespace) -> None:
    built = Built(data_dir(options))
    if options.reference is None:
        lines = explain_string(built, options.text, options.cited_in)
    else:
        lines = explain_reference(built, options.text, options.reference)
    print(*lines, sep="\n")
