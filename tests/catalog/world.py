"""Small catalogs, built by the catalog's own steps from records as a reader would give them."""

import polars as pl

from refcat.catalog.merging import merge_records
from refcat.catalog.newest import pick_newest
from refcat.catalog.papers import build_catalog
from refcat.catalog.records import normalize_sources
from refcat.catalog.releases import join_releases
from refcat.catalog.tables import DISOWNED, WORKS
from refcat.catalog.works import join_works
from refcat.engine import cache
from refcat.engine.fingerprint import fingerprint
from refcat.engine.storage import scan
from refcat.schema import RECORD, RECORDS
from refcat.sources.registry import RECORD_SOURCES

ARTICLE = {"type": "article-journal", "stage": "published", "year": 2001, "container": "Journal of Coastal Tides"}


def paper(ident, title, authors="Tova Vask; Pia Orlen", at=None, **fields):
    """`at` is `volume issue pages`, with a dash for what is not given."""
    volume, issue, pages = (None if part == "-" else part for part in (at or "- - -").split())
    place = {"volume": volume, "issue": issue, "pages": pages}
    return (
        ARTICLE | {"ident": ident, "title": title, "authors": authors.split("; ") if authors else []} | place | fields
    )


def related(kind, *idents):
    return [{"kind": kind, "ident": ident} for ident in idents]


def _write_records(out, records, first_entry):
    rows = [record | {"entry": first_entry + number} for number, record in enumerate(records)]
    out.write(RECORDS, pl.DataFrame(rows, RECORD))


def catalog(runner, files, partition_rows=200_000, corrections=()):
    """`files` are pairs of a source's setting and its records. Gives the product, and its works by ident."""

    def run(stage):
        return runner(f"{stage}{partition_rows}", partition_rows)

    def finished(stage, product):
        """Leaves the marker by which the next run finds this one, as a task does."""
        folder = run(stage).stage_dir
        cache.save(product, folder / f"{fingerprint(product.parts)}.json", folder.parent)
        return product

    sources = {
        source: run("Read").map(
            _write_records, [(records, n << 32) for n, (its, records) in enumerate(files) if its == source]
        )
        for source, _ in files
    }
    records = finished("Normalize", normalize_sources(run("Normalize"), **sources))
    newest = pick_newest(run("Newest"), records)
    splits = [sides for action, *sides in corrections if action == "split"]
    joined = finished("Releases", join_releases(run("Releases"), records, newest, RECORD_SOURCES, splits))
    releases = finished("Merge", merge_records(run("Merge"), records, newest, joined, RECORD_SOURCES))
    works = join_works(run("Works"), releases, newest, corrections)
    product = build_catalog(run("Catalog"), records, newest, releases, works)
    product.notes["faults"] = works.notes.get("faults")
    product.notes["merging"] = joined.counts + releases.counts
    product[DISOWNED] = releases[DISOWNED]
    rows = scan(product[WORKS]).drop("bucket").collect().to_dicts()
    assert len(rows) == len({row["ident"] for row in rows})
    return product, {row["ident"]: row for row in rows}
