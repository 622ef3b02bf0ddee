"""`refcat match`: link the entries of a list of references to the catalog."""

import argparse
import os
import sys
from collections import Counter
from typing import Any

from refcat.errors import RefcatError

from .options import add_data_dir, data_dir

FORMATS = (
    *("text", "lines", "paragraphs", "wrapped", "bibtex", "bibitem", "csl-json", "csv", "xml"),
    *("ris", "medline", "wos", "endnote", "refworks"),
)
PROBLEMS_FOUND = 3  # 1 and 2 are the statuses of a command that failed


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "match",
        help="check a list of references, and find their DOIs and records",
        description="Link each entry of a list as a build would, and check its fields. The list is plain text, Word, "
        "LaTeX, BibTeX, JATS, TEI, CSL-JSON, CSV, or a tagged export such as RIS or MEDLINE. "
        "A terminal gets a table, and a file or a pipe gets CSV.",
    )
    parser.add_argument("file", metavar="FILE", nargs="?", default="-", help="the list; - or none for standard input")
    output = parser.add_mutually_exclusive_group()
    for kind, what in (("json", "JSON lines"), ("csv", "CSV"), ("table", "a table")):
        output.add_argument(f"--{kind}", dest="output", action="store_const", const=kind, help=f"print {what}")
    parser.add_argument("--format", choices=FORMATS, help="the list's format (default: detected from its first lines)")
    parser.add_argument("--column", metavar="NAME", help="the column of a CSV file that has the reference strings")
    parser.add_argument("--cited-in", type=int, metavar="YEAR", help="the publication year of the citing work")
    strict = f"exit with status {PROBLEMS_FOUND} if any entry differs from its record, is not found, or is retracted"
    parser.add_argument("--strict", action="store_true", help=strict)
    add_data_dir(parser)
    parser.set_defaults(command=match)


def match(options: argparse.Namespace) -> int:
    from refcat.query import lookups_table, match_output
    from refcat.query.graph import Graph
    from refcat.query.lists.read import read_list

    graph = Graph(data_dir(options))
    path = os.path.expanduser(options.file)  # noqa: PTH111 - Path's own raises for an unknown user
    if path == "-" and sys.stdin.isatty():
        print("Paste the references, and end with Ctrl-D", file=sys.stderr)
    output = options.output or ("table" if sys.stdout.isatty() else "csv")
    counts: Counter[str] = Counter()
    for rows in graph.match_entries(read_list(path, options.format, options.column), options.cited_in):
        if output == "table":
            print(*match_output.as_table(rows), sep="\n", flush=True)
        elif output == "json":
            sys.stdout.buffer.write(match_output.as_json_lines(rows))
        else:
            lookups_table.print_csv(rows, with_header=not counts)
        sys.stdout.buffer.flush()
        counts += match_output.tally(rows)
    if not counts:
        raise RefcatError(f"{'standard input' if path == '-' else path} has no references")
    print(match_output.summary(counts), file=sys.stderr)
    return PROBLEMS_FOUND if options.strict and any(counts[kind] for kind in match_output.PROBLEMS) else 0
