"""Builds a catalog of Open Library works, with the same tables as that of releases, for the same matching."""

import itertools

import polars as pl

from refcat.catalog.addresses import MAX_CHUNK_ROWS, NORMAL, write_normal
from refcat.catalog.shelves import AMENDMENTS, CATALOG_RECORD, DIRECTORY, make_directory, write_amendments
from refcat.catalog.tables import WORKS, record_key, sort_identifiers, sort_works, write_identifiers, write_works
from refcat.engine.chunks import Chunk
from refcat.engine.grouping import chunk_sources, largest_first
from refcat.engine.keys import BY_HASH
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition, partition_count, split
from refcat.engine.storage import Output, Partition, Product, Table, total_rows
from refcat.normalize.records import normalize_records
from refcat.schema import KEY, RECORD, RECORDS, conform
from refcat.snapshot.records import EDITIONS

# The records that the key search can find. The others are linked only by ISBN.
FINDABLE = Table("findable", CATALOG_RECORD)
_EDITIONS = Table.transient("editions", pl.Schema({**RECORD, "key": KEY}), Packing.QUICK, key=BY_HASH)
# Keyed by title and first author.
_LOOKALIKES = Table.transient(
    "lookalikes", pl.Schema({**CATALOG_RECORD, "record": KEY, "editions": pl.UInt32()}), Packing.QUICK, key=BY_HASH
)


def build_book_catalog(run: Runner, editions: Product, published: Product) -> Product:
    """From the editions in Open Library's dumps, and those that other snapshots have published."""
    chunks, _ = chunk_sources(run, [editions[RECORDS], published[EDITIONS]], run.partition_rows)
    spread = run.map(_bucket_editions, [(chunk,) for chunk in largest_first(itertools.chain(*chunks))])[_EDITIONS]
    count = partition_count(run, 4 * sum(part.weight for part in spread))
    count = max(count, 2 * total_rows(spread) // MAX_CHUNK_ROWS + 1)  # each becomes a shelf
    merged = run.map(_merge_editions, [(some,) for some in split(run, spread, count)])
    findable = run.map(_keep_most_editions, [(some,) for some in partition(run, merged[_LOOKALIKES])])
    catalog = Product.gather(
        [merged.only(NORMAL, AMENDMENTS, EDITIONS), sort_identifiers(run, merged, ["isbn"]), findable]
    )
    catalog[DIRECTORY], catalog[WORKS] = make_directory(run, merged), sort_works(run, merged)
    return catalog


def _bucket_editions(out: Output, chunk: Chunk) -> None:
    out.write(_EDITIONS, conform(chunk.scan(RECORD).collect(), RECORD).with_columns(key=pl.col("work").hash()))


def _merge_editions(out: Output, editions: Partition) -> None:
    """A work has a record for each title and first author that its editions have, not for each edition."""
    is_edition = pl.col("ident") != pl.col("work")
    given = editions.read().sort(
        "work", pl.col("authors").list.len().fill_null(0) == 0, is_edition, "year", "ident", nulls_last=True
    )
    out.write(EDITIONS, given.select(*EDITIONS.schema))
    given = given.with_columns(ident="work")
    variant = pl.struct("work", "title", pl.col("surnames").list.first())
    normal = (
        normalize_records(given)
        .with_columns(given["key"], preferred=True)
        .with_columns(record_key(pl.col("key"), variant))
    )
    write_identifiers(out, normal, ["isbn"])
    first = given["work"].is_first_distinct()
    # A look-up finds a book by the ISBN of any of its editions.
    isbns = normal.select("work", "isbns").explode("isbns").drop_nulls().unique().sort("isbns").group_by("work").all()
    works = normal.filter(first).drop("isbns").join(isbns, on="work", how="left", maintain_order="left")
    write_works(out, given.filter(first), works)
    distinct = normal["key"].is_first_distinct()
    records = normal.with_columns(editions=pl.len().over("work")).filter(distinct)
    write_amendments(out, out.unit, write_normal(out, given.filter(distinct), records), records)
    records = records.select(*CATALOG_RECORD, "editions")
    named = records.drop_nulls(["letters", "first_name"]).rename({"key": "record"})
    out.write(_LOOKALIKES, named.with_columns(key=pl.struct("letters", "first_name").hash()))
    out.counts["records"] = int(first.sum())


def _keep_most_editions(out: Output, lookalikes: Partition) -> None:
    """Open Library lists a classic as many works. Only the one with the most editions is found by title and author."""
    most_editions = -pl.col("editions").cast(pl.Int64)
    ranked = lookalikes.read().sort(most_editions, pl.col("work").str.len_bytes(), "work", "record")
    kept = ranked.filter(pl.col("key").is_first_distinct()).with_columns(key="record")
    out.write(FINDABLE, kept.select(*FINDABLE.schema))
