"""What `match` and `explain` match against: the catalog of a snapshot, or one that is made from a few records."""

import contextlib
import functools
import shutil
import tempfile
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from refcat.catalog.tables import WORKS
from refcat.engine.storage import Part, Product
from refcat.errors import RefcatError
from refcat.matching.matcher import CATALOG_TABLES, INDEX_TABLES, Matcher
from refcat.query import releases
from refcat.query.built import Built
from refcat.query.index import open_index, plugin_keys
from refcat.query.reader import SnapshotReader
from refcat.web.captures import CAPTURES


@dataclass(frozen=True, eq=False)
class Catalog:
    papers: Matcher
    books: Matcher | None
    captures: Sequence[Part]
    describe: Callable[[pl.Series], pl.DataFrame]  # from idents to their rows, with the columns of DESCRIBED

    def intact(self) -> bool:
        matchers = filter(None, (self.papers, self.books))
        tables = (product for matcher in matchers for product in (matcher.catalog, matcher.index))
        return all(product.intact() for product in tables) and all(part.intact() for part in self.captures)


def open_catalog(reader: SnapshotReader, built: Built, keys: Sequence[str]) -> Catalog:
    """The tables that the build left in work/ save building an index, as long as this code would write the same.

    They need the build's search keys. Of those, only the plugins that the user names in `keys` may be imported.
    """
    describe = functools.partial(releases.releases, reader)
    papers = _built_matcher(built, "BuildCatalog", "IndexKeys")
    books = _built_matcher(built, "BuildBookCatalog", "IndexBookKeys")
    files, answers = (built.stage(name, CAPTURES) for name in ("IndexCaptures", "ReadWaybackAnswers"))
    if papers and books and files and answers:
        if not (unnamed := sorted(plugin_keys(built.snapshot) - set(keys))):
            captures = files[CAPTURES] + answers[CAPTURES]
            return Catalog(papers, books if books.index.all_parts() else None, captures, describe)
        if not keys:
            raise RefcatError(
                f"{built.snapshot.name} was built with search keys that would run code: {unnamed!a}. If you trust "
                "them, name each with --keys, in luigi.cfg or in refcat.open(keys=...). To do without, give --keys all"
            )
    return Catalog(*open_index(reader), describe)


def _built_matcher(built: Built, catalog_stage: str, index_stage: str) -> Matcher | None:
    catalog, index = built.stage(catalog_stage, *CATALOG_TABLES), built.stage(index_stage, *INDEX_TABLES)
    settings = built.snapshot.settings
    return Matcher(catalog, index, settings["keys"], settings["max_candidates"]) if catalog and index else None


def catalog_of(records: pl.DataFrame, source: str = "crossref") -> Catalog:
    """A catalog of these RECORD rows, joined into works as a build would. Its files are deleted with the object."""
    from refcat.query.indexing import index_records  # late, since it loads much of a build's code

    with contextlib.ExitStack() as on_failure:
        folder = tempfile.mkdtemp(prefix="refcat-catalog-")
        on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
        papers = index_records(Path(folder), records, source)
        catalog = Catalog(papers, None, (), functools.partial(_describe, papers.catalog))
        weakref.finalize(catalog, on_failure.pop_all().close)
    return catalog


def _describe(catalog: Product, idents: pl.Series) -> pl.DataFrame:
    return WORKS.read_rows(catalog[WORKS], idents, *releases.DESCRIBED)
