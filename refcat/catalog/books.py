"""The catalog of Open Library works, in the shape of the catalog of releases, so that the same matching serves."""

import polars as pl

from refcat.catalog.tables import record_key, sort_identifiers, write_identifiers, write_works
from refcat.engine.chunks import Chunk, pack
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.normalize.records import normalize_records
from refcat.schema import RECORD
from refcat.storage import Output, Partition, Product


def build_book_catalog(run: Runner, editions: Product) -> Product:
    spread = run.map(_bucket_editions, [(chunk,) for chunk in pack([editions["records"]], run.partition_rows)])
    merged = run.map(_merge_editions, [(piece,) for piece in partition(run, spread["records"], growth=4)])
    merged = Product.gather([merged, sort_identifiers(run, merged, ["isbn"])])
    looks = partition(run, merged.parts.pop("looks"))
    merged.parts["findable"] = run.map(_one_work_per_look, [(piece,) for piece in looks])["findable"]
    return merged


def _bucket_editions(out: Output, chunk: Chunk) -> None:
    write_table(out, "records", chunk.scan(RECORD).with_columns(key=pl.col("work").hash()).collect())


def _merge_editions(out: Output, piece: Partition) -> None:
    """A work has a record for each title and first author that its editions have, not for each edition."""
    is_edition = pl.col("ident") != pl.col("work")
    given = piece.read().sort(
        "work", pl.col("authors").list.len().fill_null(0) == 0, is_edition, "year", "ident", nulls_last=True
    )
    given = given.with_columns(ident="work")
    look = pl.struct("work", "title", pl.col("surnames").list.first())
    normal = normalize_records(given).with_columns(given["key"]).with_columns(record_key(pl.col("key"), look))
    write_identifiers(out, normal, ["isbn"])
    first = given["work"].is_first_distinct()
    write_works(out, given.filter(first), normal.filter(first))
    records = (
        normal.drop("author_keys")
        .with_columns(editions=pl.len().over("work"))
        .filter(pl.col("key").is_first_distinct())
    )
    write_table(out, "records", records.drop("editions"), piece)
    look = pl.struct("letters", "first_name").hash()
    write_table(
        out, "looks", records.drop_nulls(["letters", "first_name"]).rename({"key": "record"}).with_columns(key=look)
    )
    out.counts["records"] = int(first.sum())


def _one_work_per_look(out: Output, looks: Partition) -> None:
    """Open Library has a classic as many works. Title and author find the one with the most editions."""
    ranked = looks.read().sort(-pl.col("editions").cast(pl.Int64), pl.col("work").str.len_bytes(), "work", "record")
    out.write(
        "findable",
        ranked.filter(pl.col("key").is_first_distinct()).with_columns(key="record").drop("record", "editions"),
    )
