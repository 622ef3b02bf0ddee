"""Makes a catalog that can be matched from the records that a snapshot has published. They are not joined again."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.addresses import NORMAL, RecordChunk, write_normal
from refcat.catalog.journals import learn_journals, read_journals, with_all_names
from refcat.catalog.shelves import AMENDMENTS, DIRECTORY, make_directory, write_amendments
from refcat.catalog.tables import sort_identifiers, write_identifiers
from refcat.catalog.volumes import sum_volumes, write_volumes
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product
from refcat.normalize.records import normalize_records
from refcat.normalize.schemes import MENTIONED_SCHEMES, RECORD_SCHEMES
from refcat.schema import NUMBER, RECORD, conform
from refcat.snapshot.records import EDITIONS, read_catalog_rows


def restore_catalog(run: Runner, files: Sequence[Part]) -> Product:
    """The tables of `build_catalog` that matching reads, and the EDITIONS that the files have."""
    read = run.map(_normalize_file, [(file,) for file in files])
    journals = learn_journals(run, [RecordChunk(normal, normal) for normal in read[NORMAL]])
    written = run.map(_write_lookups, [(journals, *parts) for parts in zip(files, read[NORMAL], strict=True)])
    catalog = Product.gather([read.only(NORMAL, EDITIONS), written.only(AMENDMENTS)])
    catalog[DIRECTORY] = make_directory(run, written)
    return Product.gather([catalog, sort_identifiers(run, written, MENTIONED_SCHEMES), sum_volumes(run, written)])


def _normalize_file(out: Output, file: Part) -> None:
    rows = file.read()
    releases, editions = read_catalog_rows(rows)
    given = conform(releases, RECORD)
    # The build has settled the identifiers: one that it took away from a record must not be derived again.
    normal = normalize_records(given).with_columns(given.select(RECORD_SCHEMES))
    if "authors" not in rows.columns:  # format 1 has the first author, and does not say how many follow
        normal = normal.with_columns(author_count=pl.lit(None, NUMBER))
    write_normal(out, given, normal)
    if editions.height:
        out.write(EDITIONS, editions)


def _write_lookups(out: Output, journals: list[Part], file: Part, normalized: Part) -> None:
    normal = normalized.read()
    known = read_catalog_rows(file.read())[0].select("preferred", "idents", "aliases", "on_demand")
    releases = normal.hstack(known).with_columns(key=pl.col("ident").hash())
    write_identifiers(out, releases, MENTIONED_SCHEMES)
    releases = with_all_names(releases, read_journals(journals))
    write_amendments(out, normalized.unit, normal, releases)
    write_volumes(out, releases)
