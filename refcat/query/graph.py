"""What `refcat.open` returns."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import polars as pl

from refcat.errors import RefcatError
from refcat.query import chasing, lookups
from refcat.query.reader import SnapshotReader
from refcat.query.rows import Citation, Match
from refcat.snapshot.layout import CURRENT, MANIFEST
from refcat.snapshot.manifest import Snapshot, find_snapshot, read_snapshot

if TYPE_CHECKING:
    from refcat.query.built import Built
    from refcat.query.lists.entry import Entry

Result = TypeVar("Result")
Ids = str | int | Iterable[str | int]


class Graph:
    """One snapshot of a citation graph. It only reads, and raises RefcatError for errors that the caller can fix.

    Matching and its rules are loaded when they are first used, so that look-ups start quickly.
    """

    def __init__(self, path: str | os.PathLike[str], snapshot: str = CURRENT) -> None:
        folder = Path(path).expanduser()
        if not folder.is_dir():
            raise RefcatError(f"{folder}: no such data directory or snapshot")
        is_snapshot = (folder / MANIFEST).exists()
        if is_snapshot and snapshot != CURRENT:
            raise RefcatError(f"{folder} is a snapshot itself: open its data directory to choose one by name")
        self.reader = SnapshotReader(read_snapshot(folder) if is_snapshot else find_snapshot(folder, snapshot))
        self._data_dir = self.snapshot.path.parents[1] if is_snapshot else folder.resolve()
        self._may_move_on = snapshot == CURRENT and (not is_snapshot or folder.name == CURRENT)
        self._built: Built | None = None

    def __repr__(self) -> str:
        return f"<refcat.Graph {self.snapshot.path}>"

    @property
    def snapshot(self) -> Snapshot:
        """Its `name`, its `path`, when it was `created`, and its `counts`."""
        return self.reader.snapshot

    def refs_in(self, id: Ids, limit: int | None = None, hops: int = 1) -> list[Citation]:
        """A row for each work that cites `id`, newest first. `id` is any identifier, such as a DOI or a URL.

        With a list of IDs, or more `hops`, a row is one citation, with its `hop` and what it was found `via`.
        """
        if isinstance(id, str | int) and hops == 1:
            return cast("list[Citation]", lookups.refs_in(self.reader, str(id), _checked(limit)).rows)
        return self._chase(id, chasing.FORWARD, hops)[: _checked(limit)]

    def refs_out(self, id: Ids, limit: int | None = None, unmatched: bool = False, hops: int = 1) -> list[Citation]:
        """What `id` cites, in the order of its list. With `unmatched`, also its references that have no link."""
        if isinstance(id, str | int) and hops == 1:
            return cast("list[Citation]", lookups.refs_out(self.reader, str(id), _checked(limit), unmatched).rows)
        direction = chasing.BACKWARD_WITH_UNMATCHED if unmatched else chasing.BACKWARD
        return self._chase(id, direction, hops)[: _checked(limit)]

    def _chase(self, ids: Ids, direction: chasing.Direction, hops: int) -> list[Citation]:
        chased = chasing.chase(self.reader, map(str, [ids] if isinstance(ids, str | int) else ids), direction, hops)
        if chased.errors:
            raise RefcatError("\n".join(chased.errors.values()))
        return cast("list[Citation]", chased.to_dicts())

    def match(self, strings: Iterable[str | Mapping[str, Any]], cited_in: int | None = None) -> list[Match]:
        """A row for each link of a reference, or one that says why it has none, in the order given.

        A reference is a string, a CSL item, or a mapping with the columns of a table such as `title` and `year`.
        `cited_in` is the year of the work that cites them, which rules out later records.
        """
        from refcat.query.lists.csl import from_item

        if isinstance(strings, os.PathLike):
            raise RefcatError("match takes the references themselves, and match_file the path of a list")
        items = [strings] if isinstance(strings, str | Mapping) else strings
        return _rows(self.match_entries(map(from_item, items), cited_in))

    def match_file(
        self,
        path: str | os.PathLike[str],
        cited_in: int | None = None,
        format: str | None = None,
        column: str | None = None,
    ) -> list[Match]:
        """`match`, for a file of any kind that `refcat match` reads, with that command's options."""
        from refcat.query.lists.read import read_list

        return _rows(self.match_entries(read_list(str(Path(path).expanduser()), format, column), cited_in))

    def explain(self, text: str, reference: str | int | None = None, cited_in: int | None = None) -> dict[str, Any]:
        """What `refcat explain --json` prints: of a reference string, a citing work's `reference`, or a work."""
        from refcat.query import explain
        from refcat.query.explain_work import explain_work

        if reference is None and (work := explain_work(self.reader, text)):
            return work
        if reference is None:
            return self.with_stages(lambda built: explain.explain_string(built, text, cited_in))
        return self.with_stages(lambda built: explain.explain_reference(built, self.reader, text, str(reference)))

    def explain_pair(self, id: str | int, other: str | int) -> dict[str, Any]:
        """What `refcat explain ID --versus OTHER --json` prints: why two releases are one work, or are not."""
        from refcat.query.explain_work import explain_pair

        return explain_pair(self.reader, str(id), str(other))

    def match_entries(self, entries: Iterable["Entry"], cited_in: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield the rows in batches, so that memory does not grow with the list."""
        from refcat.query.match import batches, match_batch

        self.with_stages(lambda built: built.funnel())  # before the list is read, which may take a while
        first = 1
        for batch in batches(entries):
            yield self.with_stages(lambda built: match_batch(built.funnel(), self.reader, batch, first, cited_in))  # noqa: B023
            first += len(batch)

    def with_stages(self, work: Callable[["Built"], Result]) -> Result:
        """Call `work` with the snapshot's stages. If a later build has pruned them, move on to its snapshot."""
        from refcat.query.built import Built

        while True:
            try:
                self._built = self._built or Built(self._data_dir, self.snapshot)
                return work(self._built)
            except (RefcatError, OSError, pl.exceptions.PolarsError) as error:
                # A plain RefcatError is about the question, unless the snapshot is gone. Others may be pruned files.
                is_gone = type(error) is not RefcatError or not self.snapshot.path.exists()
                if not (is_gone and self._may_move_on and (self._data_dir / CURRENT).resolve() != self.snapshot.path):
                    raise
                self.reader, self._built = SnapshotReader(find_snapshot(self._data_dir)), None


def _checked(limit: int | None) -> int | None:
    if limit is not None and limit < 0:
        raise RefcatError(f"limit must be at least 0, not {limit}")
    return limit or None


def _rows(frames: Iterable[pl.DataFrame]) -> list[Match]:
    return cast("list[Match]", [row for frame in frames for row in frame.to_dicts()])
