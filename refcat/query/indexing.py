"""Runs the stages that make a catalog searchable, outside of a build and without Luigi."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from refcat.candidates.index import index_keys
from refcat.catalog.books import build_book_catalog
from refcat.catalog.merging import merge_records
from refcat.catalog.newest import pick_newest
from refcat.catalog.papers import build_catalog
from refcat.catalog.published import restore_catalog
from refcat.catalog.records import normalize_sources
from refcat.catalog.releases import join_releases
from refcat.catalog.works import join_works
from refcat.engine import cache
from refcat.engine.pool import LocalPool, Progress
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Product, Table, total_rows
from refcat.matching.matcher import CATALOG_TABLES, INDEX_TABLES, Matcher
from refcat.schema import RECORD, RECORDS, conform
from refcat.settings import Settings
from refcat.snapshot import layout
from refcat.snapshot.manifest import Snapshot
from refcat.snapshot.records import EDITIONS, catalog_folders
from refcat.web.links import captures_of_edges

_PARTITION_ROWS = 125_000
_MAX_WORKERS = 4  # each takes up to a gigabyte, and this runs on laptops


def index_snapshot(
    snapshot: Snapshot, settings: Mapping[str, Any], markers: Sequence[Path], progress: Progress
) -> None:
    """Save the tables for papers, for books and for web pages under these three markers, unless they are there."""
    files = [part for name in catalog_folders(snapshot.format_version) for part in snapshot.parts(name)]
    edges = snapshot.parts(layout.EDGES) if snapshot.counts["edges_by_target"].get("web") else []

    def stage(marker: Path, work: Callable[[Runner], Product]) -> Product:
        if not (product := cache.confirm(marker, marker.parents[1])):
            run = Runner(marker.parent, pool, _PARTITION_ROWS, progress)
            cache.save(product := work(run).lasting(), marker, marker.parents[1])
            run.remove_transient()
            cache.prune(marker.parent, {marker.name})
        return product

    def with_keys(run: Runner, catalog: Product, *others: Table) -> Product:
        index = index_keys(run, catalog, settings["keys"], settings["crowd_limit"])
        return Product.gather([catalog.only(*CATALOG_TABLES, *others), index.only(*INDEX_TABLES)])

    def books(run: Runner) -> Product:
        return with_keys(run, build_book_catalog(run, Product(), papers)) if papers[EDITIONS] else Product()

    workers = min(Settings().plan()[0], _MAX_WORKERS, total_rows(files) // _PARTITION_ROWS + 1)
    with contextlib.closing(LocalPool(workers)) as pool:
        papers = stage(markers[0], lambda run: with_keys(run, restore_catalog(run, files), EDITIONS))
        stage(markers[1], books)
        stage(markers[2], lambda run: captures_of_edges(run, edges))


def index_records(folder: Path, records: pl.DataFrame, source: str) -> Matcher:
    """Run the catalog's stages on RECORD rows, with the default settings. The matcher's catalog has WORKS too."""
    given, settings = Output(folder, "given"), Settings()
    given.write(RECORDS, conform(records.drop("entry", strict=False).with_row_index("entry"), RECORD))
    with contextlib.closing(LocalPool(1)) as pool:
        run = Runner(folder / "catalog", pool, _PARTITION_ROWS, lambda *progress: None)
        normal = normalize_sources(run, **{source: given.product})
        newest = pick_newest(run, normal)
        releases = merge_records(run, normal, newest, join_releases(run, normal, newest, [source]), [source])
        catalog = build_catalog(run, normal, newest, releases, join_works(run, releases, newest, []))
        index = index_keys(run, catalog, settings.keys, settings.crowd_limit)
    return Matcher(catalog.lasting(), index.lasting(), settings.keys, settings.max_candidates)
