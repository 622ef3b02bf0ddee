"""`refcat match`: link the entries of a list of references to the catalog."""

import argparse
import logging
import os
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

from refcat.errors import RefcatError, SettingError

from .options import add_data_dir, add_keys, configured, data_dir, open_graph

if TYPE_CHECKING:
    from refcat.query.online import OnlineMatcher

FORMATS = (
    *("text", "lines", "paragraphs", "wrapped", "bibtex", "bibitem", "csl-json", "csv", "xml"),
    *("ris", "medline", "wos", "endnote", "refworks"),
)
PROBLEMS_FOUND = 3  # 1 and 2 are the statuses of a command that failed
# These settings are declared here too, since loading the settings' own module would slow down every `match`.
_ONLINE_SETTINGS: dict[str, tuple[type, str, str]] = {
    "contact": (str, "EMAIL", "your address, sent to Crossref, which then allows more requests"),
    "crossref_url": (str, "URL", "where Crossref's REST API is"),
    "retries": (int, "N", "how often a failed request is retried"),
    "retry_wait": (float, "SECONDS", "the pause before the first retry; it then doubles"),
}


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
    add_keys(parser)
    online = "send the entries that no catalog links to Crossref, and check them against its records; needs no data"
    parser.add_argument("--online", action="store_true", help=online)
    for name, (value_type, value, text) in _ONLINE_SETTINGS.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=value_type, metavar=value, help=f"with --online: {text}"
        )
    parser.set_defaults(command=match)


def match(options: argparse.Namespace) -> int:
    from refcat.query import lookups_table, match_output
    from refcat.query.lists.read import read_list

    online = _online_matcher(options) if options.online else None
    matcher = online or open_graph(options)
    path = os.path.expanduser(options.file)  # noqa: PTH111 - Path's own raises for an unknown user
    if path == "-" and sys.stdin.isatty():
        print("Paste the references, and end with Ctrl-D", file=sys.stderr)
    output = options.output or ("table" if sys.stdout.isatty() else "csv")
    counts: Counter[str] = Counter()
    for rows in matcher.match_entries(read_list(path, options.format, options.column), options.cited_in):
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
    if online and online.unanswered:
        raise RefcatError(f"Crossref did not answer for {online.unanswered:,} of the entries: run again to check them")
    return PROBLEMS_FOUND if options.strict and any(counts[kind] for kind in match_output.PROBLEMS) else 0


def _online_matcher(options: argparse.Namespace) -> "OnlineMatcher":
    from refcat.fetch.client import Client
    from refcat.fetch.crossref_api import CrossrefApi
    from refcat.query.online import OnlineMatcher
    from refcat.settings import Settings, option
    from refcat.snapshot.layout import CURRENT, is_snapshot

    given: dict[str, Any] = {name: value for name in _ONLINE_SETTINGS if (value := getattr(options, name)) is not None}
    options.typed = {name: option(name) for name in given}
    for name in _ONLINE_SETTINGS.keys() - given.keys():
        try:
            given |= {name: _ONLINE_SETTINGS[name][0](text)} if (text := configured(name)) else {}
        except ValueError:
            raise SettingError(name, "must be a number") from None
    settings = Settings(**given)
    settings.check()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("refcat").setLevel(logging.INFO)
    # luigi.cfg may name a data directory that has not been built yet.
    folder = data_dir(options) if options.data_dir or configured("data_dir") else None
    has_catalog = folder and (options.data_dir or is_snapshot(folder) or is_snapshot(folder / CURRENT))
    api = CrossrefApi(Client(settings.retries, settings.retry_wait), settings.crossref_url, settings.contact)
    return OnlineMatcher(api, open_graph(options) if has_catalog else None)
