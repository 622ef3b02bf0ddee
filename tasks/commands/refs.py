"""`refcat refs-in` and `refcat refs-out`: look a work up in the graph."""

import argparse
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import orjson

from refcat.snapshot.layout import CURRENT

from .options import add_data_dir

if TYPE_CHECKING:
    from refcat.query.lookups import Answer
    from refcat.query.reader import SnapshotReader

TABLE_ROWS = 200


def add_parser(commands: Any) -> None:
    _add_lookup(commands, "refs-in", "list the works that cite a work").set_defaults(command=refs_in)
    parser = _add_lookup(commands, "refs-out", "list what a work or a Wikipedia article cites")
    parser.add_argument("--unmatched", action="store_true", help="also list the references that have no link")
    parser.set_defaults(command=refs_out)


def _add_lookup(commands: Any, name: str, purpose: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=purpose)
    parser.add_argument("id", metavar="ID", help="a DOI, PMID, arXiv id, ISBN, URL, fatcat ident, en:Article...")
    parser.add_argument("--json", action="store_true", help="print JSON lines")
    parser.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help=f"rows to print, or 0 for all (default: {TABLE_ROWS} in a table, all as JSON)",
    )
    parser.add_argument("--snapshot", default=CURRENT, help="a name or a path (default: the current one)")
    add_data_dir(parser)
    return parser


def refs_in(options: argparse.Namespace) -> None:
    from refcat.query import lookups, lookups_table

    _print(lookups.refs_in(_reader(options), options.id, _limit(options)), options, lookups_table.citing_table)


def refs_out(options: argparse.Namespace) -> None:
    from refcat.query import lookups, lookups_table

    answer = lookups.refs_out(_reader(options), options.id, _limit(options), options.unmatched)
    _print(answer, options, lookups_table.cited_table)


def _reader(options: argparse.Namespace) -> "SnapshotReader":
    from refcat.query.reader import SnapshotReader

    from .snapshots import named_snapshot

    return SnapshotReader(named_snapshot(options, options.snapshot))


def _limit(options: argparse.Namespace) -> int | None:
    if options.limit is None:
        return None if options.json else TABLE_ROWS
    return options.limit or None


def _print(answer: "Answer", options: argparse.Namespace, table: Callable[["Answer"], Iterable[str]]) -> None:
    rows = ({name: value for name, value in row.items() if value is not None} for row in answer.rows)
    for line in (orjson.dumps(row).decode() for row in rows) if options.json else table(answer):
        print(line)
