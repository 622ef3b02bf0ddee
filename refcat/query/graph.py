"""What `refcat.open` returns."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

import polars as pl

from refcat.errors import RefcatError
from refcat.query import chasing, lookups
from refcat.query.reader import SnapshotReader
from refcat.query.rows import Citation, Match
from refcat.snapshot.layout import CURRENT, SNAPSHOTS, is_snapshot
from refcat.snapshot.manifest import Snapshot, open_snapshot

if TYPE_CHECKING:
    from refcat.query.built import Built
    from refcat.query.catalog import Catalog
    from refcat.query.lists.entry import Entry

Result = TypeVar("Result")
Ids = str | int | Iterable[str | int]


class Graph:
    """One snapshot of a citation graph. It only reads, and raises RefcatError for errors that the caller can fix.

    Matching and its rules are loaded when they are first used, so that look-ups start quickly.
    """

    def __init__(self, path: str | os.PathLike[str], snapshot: str = CURRENT, keys: Iterable[str] = ()) -> None:
        self.keys = [keys] if isinstance(keys, str) else list(keys)
        self.reader = SnapshotReader(open_snapshot(path, snapshot))
        folder = Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 - Path's own raises for an unknown user
        if is_snapshot(folder):
            self._data_dir = folder.parents[1] if folder.parent.name == SNAPSHOTS else None
        else:
            self._data_dir = folder
        self._catalog: Catalog | None = None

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
            return self.with_catalog(lambda catalog: explain.explain_string(catalog, text, cited_in))
        explain_in = functools.partial(explain.explain_reference, self.reader, self.built(), text, str(reference))
        return self.with_catalog(explain_in)

    def explain_pair(self, id: str | int, other: str | int) -> dict[str, Any]:
        """What `refcat explain ID --versus OTHER --json` prints: why two releases are one work, or are not."""
        from refcat.query.explain_work import explain_pair

        return explain_pair(self.reader, str(id), str(other))

    def match_entries(self, entries: Iterable["Entry"], cited_in: int | None = None) -> Iterator[pl.DataFrame]:
        """Yield the rows in batches, so that memory does not grow with the list."""
        from refcat.query.match import batches, match_batch

        first = 1
        for batch in batches(entries):
            yield self.with_catalog(functools.partial(match_batch, entries=batch, first=first, cited_in=cited_in))
            first += len(batch)

    def built(self) -> "Built":
        from refcat.query.built import Built

        return Built(self.snapshot, self._data_dir)

    def with_catalog(self, work: Callable[["Catalog"], Result]) -> Result:
        """Call `work` with the snapshot's catalog, and again if its files are deleted meanwhile, as by a new build."""
        from refcat.query.catalog import open_catalog

        catalog = self._catalog = self._catalog or open_catalog(self.reader, self.built(), self.keys)
        try:
            return work(catalog)
        except (OSError, pl.exceptions.PolarsError):
            if catalog.intact():
                raise
        self._catalog = open_catalog(self.reader, self.built(), self.keys)
        return work(self._catalog)


def _checked(limit: int | None) -> int | None:
    if limit is not None and limit < 0:
        raise RefcatError(f"limit must be at least 0, not {limit}")
    return limit or None


def _rows(frames: Iterable[pl.DataFrame]) -> list[Match]:
    return cast("list[Match]", [row for frame in frames for row in frame.to_dicts()])
