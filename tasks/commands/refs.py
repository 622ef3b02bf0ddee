"""`refcat refs-in` and `refcat refs-out`: look a work up in the graph."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

import orjson

from refcat.errors import RefcatError
from refcat.query import lookups
from refcat.query.lookups_table import cited_table, citing_table
from refcat.snapshot.layout import CURRENT

from ..options import add_data_dir
from .snapshots import named_snapshot

TABLE_ROWS = 200


def add_parser(commands: Any) -> None:
    _add_lookup(commands, "refs-in", "what cites a work").set_defaults(command=refs_in)
    parser = _add_lookup(commands, "refs-out", "what a work or a Wikipedia article cites")
    parser.add_argument("--unmatched", action="store_true", help="also list the references that are no edge")
    parser.set_defaults(command=refs_out)


def _add_lookup(commands: Any, name: str, purpose: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose)
    parser.add_argument("id", metavar="ID", help="a DOI, a fatcat ident, an Open Library work, or en:Article_title")
    parser.add_argument("--json", action="store_true", help="print JSON lines")
    parser.add_argument("--limit", type=int, metavar="N", help=f"0 for all (default: all as JSON, else {TABLE_ROWS})")
    parser.add_argument("--snapshot", default=CURRENT, help="a name or a path (default: the current one)")
    add_data_dir(parser)
    return parser


def refs_in(options: argparse.Namespace) -> None:
    snapshot = named_snapshot(options, options.snapshot)
    _print(lookups.refs_in(snapshot, options.id, _limit(options)), options, citing_table)


def refs_out(options: argparse.Namespace) -> None:
    snapshot = named_snapshot(options, options.snapshot)
    _print(lookups.refs_out(snapshot, options.id, _limit(options), options.unmatched), options, cited_table)


def _limit(options: argparse.Namespace) -> int | None:
    if options.limit is None:
        return None if options.json else TABLE_ROWS
    if options.limit < 0:
        raise RefcatError(f"--limit must be at least 0, not {options.limit}")
    return options.limit or None


def _print(
    answer: lookups.Answer, options: argparse.Namespace, table: Callable[[lookups.Answer], Iterable[str]]
) -> None:
    for line in (orjson.dumps(row).decode() for row in answer.rows) if options.json else table(answer):
        print(line)
