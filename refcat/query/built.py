"""The stages behind a snapshot, for questions that the snapshot alone can't answer."""

import contextlib
import os
import resource
import weakref
from dataclasses import dataclass, replace
from pathlib import Path

import orjson
import polars as pl

from refcat.engine import cache
from refcat.engine.fingerprint import is_this_code
from refcat.engine.storage import Part, Product, Table
from refcat.errors import RefcatError
from refcat.graph.place import LIST_INDEX, given_references
from refcat.matching.clean import GIVEN
from refcat.matching.matcher import CATALOG_TABLES, INDEX_TABLES, Matcher
from refcat.schema import REFERENCE
from refcat.snapshot.layout import MANIFEST
from refcat.snapshot.manifest import Snapshot
from refcat.web.captures import CAPTURES

_MATCHING_STAGES = ("CleanReferences", "KeyReferences", "VerifyCandidates")
_SPARE_DESCRIPTORS = 512


class StagesGoneError(RefcatError):
    """The cache no longer has a stage of the snapshot: a later build has replaced it, or someone deleted it."""


@dataclass(frozen=True)
class Funnel:
    """All that a reference is matched against."""

    papers: Matcher
    books: Matcher | None
    captures: list[Part]


class Built:
    """Reads the cached stages that a snapshot's manifest names."""

    def __init__(self, data_dir: Path, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.work_dir = data_dir.resolve() / "work"
        try:
            manifest = orjson.loads((snapshot.path / MANIFEST).read_bytes())
            self.markers, self.settings = dict(manifest["stages"]), dict(manifest["settings"])
        except FileNotFoundError:
            raise StagesGoneError(f"snapshot {snapshot.name} has been deleted") from None
        except (ValueError, LookupError, TypeError):
            raise RefcatError(f"{snapshot.path / MANIFEST} is damaged: it lacks its stages or settings") from None
        self._descriptors: list[int] = []
        self._funnel: Funnel | None = None
        weakref.finalize(self, _close, self._descriptors)

    def stage(self, name: str, *tables: Table) -> Product:
        """These tables of a stage, which are empty if it was no part of the build."""
        product = self._recorded(name).only(*tables)
        if not product.intact():
            raise self._gone(name)
        return product

    def funnel(self) -> Funnel:
        """Its files stay open for as long as this object lives, so they can be read after a build deletes them."""
        if not self._funnel:
            self.check_rules()
            books = self._matcher("BuildBookCatalog", "IndexBookKeys") if "IndexBookKeys" in self.markers else None
            captures = [self._held(name, CAPTURES)[CAPTURES] for name in ("IndexCaptures", "ReadWaybackAnswers")]
            self._funnel = Funnel(self._matcher("BuildCatalog", "IndexKeys"), books, captures[0] + captures[1])
        return self._funnel

    def check_rules(self) -> None:
        """Fail unless this refcat's matching code is that which built the snapshot."""
        stages = (self._recorded(name) for name in _MATCHING_STAGES if name in self.markers)
        if self.snapshot.format_version == 1 or not all(is_this_code(stage.notes) for stage in stages):
            raise RefcatError(
                f"snapshot {self.snapshot.name} was built with other rules than this refcat has, so its answer "
                "could mislead: build again, or use the version that the snapshot's manifest names"
            )

    def references_of(self, sources: list[str]) -> pl.DataFrame:
        """The citing works' references as they were given (REFERENCE), each with its `source`."""
        placed, cleaned = self.stage("PlaceReferences", LIST_INDEX), self.stage("CleanReferences", GIVEN)
        return given_references(placed, cleaned, sources)

    def reference_texts(self, sources: list[str]) -> pl.DataFrame:
        """`source`, `provenance`, `index` and `text`. No rows if the cache is gone or was built by other code."""
        try:
            self.check_rules()
            given = self.references_of(sources)
        except RefcatError:
            given = REFERENCE.to_frame().with_columns(source=pl.lit(None, pl.String))
        fields = (pl.col("authors").list.first(), "title", "container", "year", "volume", "pages", "doi", "url")
        text = pl.coalesce("unstructured", pl.concat_str(fields, separator=". ", ignore_nulls=True))
        return given.select("source", "provenance", "index", text=text)

    def _recorded(self, name: str) -> Product:
        if name not in self.markers:
            return Product()
        if product := cache.load(self.work_dir / name / self.markers[name], self.work_dir):
            return product
        raise self._gone(name)

    def _matcher(self, catalog: str, index: str) -> Matcher:
        products = self._held(catalog, *CATALOG_TABLES), self._held(index, *INDEX_TABLES)
        return Matcher(*products, self.settings["keys"], self.settings["max_candidates"])

    def _held(self, name: str, *tables: Table) -> Product:
        product = self.stage(name, *tables)
        try:
            if _has_room_for(len(self._descriptors) + len(product.all_parts())):
                product.parts = {table: list(map(self._hold, parts)) for table, parts in product.parts.items()}
        except FileNotFoundError:
            raise self._gone(name) from None
        return product

    def _hold(self, part: Part) -> Part:
        """The part under a path that still works once its file is deleted."""
        self._descriptors.append(os.open(part.path, os.O_RDONLY))
        return replace(part, path=f"/dev/fd/{self._descriptors[-1]}")

    def _gone(self, name: str) -> StagesGoneError:
        return StagesGoneError(
            f"the files of {name} in {self.work_dir} are gone or damaged: run the build again to restore them"
        )


def _has_room_for(descriptors: int) -> bool:
    """The usual limit of 1,024 open files is only a default, which a process may raise."""
    needed, (soft, hard) = descriptors + _SPARE_DESCRIPTORS, resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or needed <= soft:
        return True
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        return True
    return False


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
