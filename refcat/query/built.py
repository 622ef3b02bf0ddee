"""The stages behind a data directory's current snapshot, for questions that the snapshot alone can't answer."""

from pathlib import Path

import orjson
import polars as pl

from refcat.engine import cache
from refcat.engine.chunks import by_chunk
from refcat.engine.fingerprint import code_fingerprint
from refcat.errors import RefcatError
from refcat.funnel.matcher import Matcher
from refcat.graph.place import ORIGINS, PLACED
from refcat.references.clean import GIVEN
from refcat.schema import EDGE_SOURCE, REFERENCE
from refcat.snapshot.layout import CURRENT, MANIFEST, published_stages
from refcat.snapshot.manifest import find_snapshot
from refcat.storage import Product, rows_with

_MATCHING_STAGES = ("CleanReferences", "KeyReferences", "VerifyCandidates")


class Built:
    def __init__(self, data_dir: Path) -> None:
        self.snapshot = find_snapshot(data_dir, CURRENT)
        self.work_dir = data_dir.resolve() / "work"
        self.markers = published_stages(data_dir)
        self.settings = orjson.loads((self.snapshot.path / MANIFEST).read_bytes())["settings"]

    def stage(self, name: str) -> Product:
        """What the stage made, which is nothing if it was no part of the build."""
        if name not in self.markers:
            return Product()
        if product := cache.load_intact(self.work_dir / name / self.markers[name], self.work_dir):
            return product
        raise RefcatError(f"the files of {name} are gone from {self.work_dir}: run the build again to restore them")

    def papers(self) -> Matcher:
        return self._matcher("BuildCatalog", "IndexKeys")

    def books(self) -> Matcher | None:
        return self._matcher("BuildBookCatalog", "IndexBookKeys") if "IndexBookKeys" in self.markers else None

    def _matcher(self, catalog: str, index: str) -> Matcher:
        for name in _MATCHING_STAGES:
            if any(code_fingerprint(module) != then for module, then in self.stage(name).notes["code"].items()):
                raise RefcatError(
                    f"snapshot {self.snapshot.name} was built with other rules than this refcat has, so its answer "
                    "could mislead: build again, or use the version that the snapshot's manifest names"
                )
        return Matcher(self.stage(catalog), self.stage(index), self.settings["keys"], self.settings["max_candidates"])

    def references_of(self, sources: list[str]) -> pl.DataFrame:
        """The citing works' references as they were given (REFERENCE), each with its `source`."""
        placing, names = self.stage("PlaceReferences"), pl.Series(sources, dtype=pl.String)
        chunks = set(rows_with(placing[ORIGINS], pl.col("source"), names)["chunk"])
        found = [REFERENCE.to_frame().with_columns(source=pl.lit(None, pl.String))]
        for placed, given in by_chunk(placing[PLACED], self.stage("CleanReferences")[GIVEN]):
            if placed.chunk in chunks:
                rows = rows_with([placed], EDGE_SOURCE, names).filter("is_first").with_columns(EDGE_SOURCE).sort("ref")
                found.append(given.read()[rows["ref"]].with_columns(rows["source_year"], rows["source"]))
        return pl.concat(found)
