"""`refcat refs-in` and `refcat refs-out`: look a work up in the graph."""

import argparse
import dataclasses
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import orjson

from refcat.errors import UsageError
from refcat.snapshot.layout import CURRENT

from .options import add_data_dir

if TYPE_CHECKING:
    from refcat.query.chasing import Direction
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
    parser.add_argument(
        "ids",
        metavar="ID",
        nargs="*",
        help="a DOI, PMID, arXiv id, ISBN, URL, fatcat ident, en:Article...; - or none reads them from standard input",
    )
    parser.add_argument("--hops", type=int, default=1, metavar="N", help="follow citations N steps (default: 1)")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON lines")
    output.add_argument("--csv", action="store_true", help="print CSV, with a row for each citation")
    parser.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help=f"rows to print, or 0 for all (default: {TABLE_ROWS} in a table, all as JSON or CSV)",
    )
    parser.add_argument("--snapshot", default=CURRENT, help="a name or a path (default: the current one)")
    add_data_dir(parser)
    return parser


def refs_in(options: argparse.Namespace) -> int:
    from refcat.query import chasing, lookups, lookups_table

    if not _is_one_lookup(options):
        return _chase(options, chasing.FORWARD)
    return _print(
        lookups.refs_in(_reader(options), options.ids[0], _limit(options)), options, lookups_table.citing_table
    )


def refs_out(options: argparse.Namespace) -> int:
    from refcat.query import chasing, lookups, lookups_table

    if not _is_one_lookup(options):
        return _chase(options, chasing.BACKWARD_WITH_UNMATCHED if options.unmatched else chasing.BACKWARD)
    answer = lookups.refs_out(_reader(options), options.ids[0], _limit(options), options.unmatched)
    return _print(answer, options, lookups_table.cited_table)


def _is_one_lookup(options: argparse.Namespace) -> bool:
    return len(options.ids) == 1 and options.ids != ["-"] and options.hops == 1 and not options.csv


def _chase(options: argparse.Namespace, direction: "Direction") -> int:
    """The IDs that are known are answered even if others are not, since one typo should not cost a long list."""
    from refcat.query import chasing, lookups_table

    places = dict(_given_ids(options.ids))
    chased = chasing.chase(_reader(options), places, direction, options.hops)
    first = dataclasses.replace(chased, rows=chased.rows[: _limit(options)])
    if options.csv:
        lookups_table.print_csv(first.rows)
    elif options.json:
        _print_json(first.to_dicts())
    else:
        print(*lookups_table.chase_table(chased, direction, _limit(options)), sep="\n")
    for given, error in chased.errors.items():
        print(f"ERROR: {places[given]}{error}", file=sys.stderr)
    return int(bool(chased.errors))


def _given_ids(arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Each ID, and how an error message says where it was given."""
    yield from ((given, "") for given in arguments if given != "-")
    if not arguments and sys.stdin.isatty():
        raise UsageError("name at least one ID, or give them on standard input, one on each line")
    if not arguments or "-" in arguments:
        lines = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace").splitlines()
        if not any(map(str.strip, lines)):
            raise UsageError("standard input has no ID: give one on each line")
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield line.strip(), f"standard input: line {number}: "


def _reader(options: argparse.Namespace) -> "SnapshotReader":
    from refcat.query.reader import SnapshotReader

    from .snapshots import named_snapshot

    return SnapshotReader(named_snapshot(options, options.snapshot))


def _limit(options: argparse.Namespace) -> int | None:
    if options.limit is None:
        return None if options.json or options.csv else TABLE_ROWS
    return options.limit or None


def _print(answer: "Answer", options: argparse.Namespace, table: Callable[["Answer"], Iterable[str]]) -> int:
    if options.json:
        _print_json(answer.rows)
    else:
        print(*table(answer), sep="\n")
    return 0


def _print_json(rows: Iterable[dict[str, Any]]) -> None:
    for row in rows:
        print(orjson.dumps({name: value for name, value in row.items() if value is not None}).decode())
