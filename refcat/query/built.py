"""Reads what the build behind a snapshot left in work/. Any of it may be gone, or be from another version of refcat."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from refcat.engine import cache
from refcat.engine.fingerprint import is_this_code
from refcat.engine.storage import Product, Table
from refcat.graph.place import LIST_INDEX, given_references
from refcat.matching.clean import GIVEN
from refcat.snapshot.manifest import FORMAT_VERSION, Snapshot


@dataclass(frozen=True)
class Built:
    snapshot: Snapshot
    data_dir: Path | None

    def stage(self, name: str, *tables: Table) -> Product | None:
        """These tables of a stage, or None if they can't be used. They are empty if the build had no such stage."""
        if not self.data_dir or self.snapshot.format_version != FORMAT_VERSION or not self.snapshot.stages:
            return None
        if name not in self.snapshot.stages:
            return Product()
        work_dir = self.data_dir / "work"
        product = cache.load(work_dir / name / self.snapshot.stages[name], work_dir)
        wanted = product.only(*tables) if product and is_this_code(product.notes) else None
        return wanted if wanted and wanted.intact() else None

    def references_of(self, sources: list[str]) -> pl.DataFrame | None:
        """The citing works' references as they were given (REFERENCE), each with its `source`."""
        placed, cleaned = self.stage("PlaceReferences", LIST_INDEX), self.stage("CleanReferences", GIVEN)
        return given_references(placed, cleaned, sources) if placed and cleaned else None

    def reference_texts(self, sources: list[str]) -> dict[tuple[str, str, int], str]:
        """Each reference in a line, by its source, provenance and index. It is empty without the build's files."""
        if (given := self.references_of(sources)) is None:
            return {}
        fields = (pl.col("authors").list.first(), "title", "container", "year", "volume", "pages", "doi", "url")
        text = pl.coalesce("unstructured", pl.concat_str(fields, separator=". ", ignore_nulls=True))
        return {row[:3]: row[3] for row in given.select("source", "provenance", "index", text=text).iter_rows()}
