"""The tables that every catalog has: its records, a table for each kind of identifier, and a list of works."""

from collections.abc import Sequence

import polars as pl

from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import RECORD_SCHEMES, RELEASE_SCHEMES, ident_of
from refcat.schema import WORK, conform
from refcat.storage import Output, Part, Partition, Product, stable_bucket

IDENTIFIER_KEY = pl.col("value").hash().alias("key")

# Enough to tell that an identifier is shared by different works, however many have it.
MAX_RECORDS_PER_IDENTIFIER = 4

# A bare identifier of any other record is linked without fetching the record.
_IS_ORDINARY = ~pl.col("is_placeholder") & pl.col("type").ne_missing("book")

_VALUES: dict[str, list[pl.Expr]] = {
    "target": [pl.col("ident"), *(ident_of(name, pl.col(name)) for name in RELEASE_SCHEMES)],
    **{name: [pl.col(name)] for name in RECORD_SCHEMES},
    "arxiv": [pl.col("arxiv"), without_version(pl.col("arxiv"))],
    # A chapter has its book's ISBN, which does not name the chapter.
    "isbn": [pl.when(pl.col("type") == "book").then("isbns")],
}


def record_key(bucketed_by: pl.Expr, unique: pl.Expr) -> pl.Expr:
    """A key in the bucket where the record already is, so that numbering the records moves none."""
    return (bucketed_by // (1 << 48) * (1 << 48) + unique.hash() % (1 << 48)).alias("key")


def write_identifiers(out: Output, records: pl.DataFrame, schemes: Sequence[str]) -> None:
    version = pl.col("arxiv").str.extract(r"v([0-9]+)$").cast(pl.Int16, strict=False)
    for scheme in schemes:
        entries = pl.concat(
            records.select(
                "ident", "work", "year", "stage", record="key", is_ordinary=_IS_ORDINARY, version=version, value=value
            )
            for value in _VALUES[scheme]
        ).drop_nulls("value")
        entries = entries.explode("value").drop_nulls("value") if scheme == "isbn" else entries
        write_table(out, scheme, entries.with_columns(IDENTIFIER_KEY))


def sort_identifiers(run: Runner, entries: Sequence[Part], scheme: str) -> Product:
    return run.map(_sort_identifiers, [(piece, scheme) for piece in partition(run, entries, growth=2)])


def _sort_identifiers(out: Output, piece: Partition, scheme: str) -> None:
    entries = piece.read()
    shared = pl.col("key").is_duplicated()
    ranked = entries.filter(shared).sort("key", -pl.col("version"), "ident", "record")
    few = ranked.unique(["key", "work"], keep="first", maintain_order=True)
    few = few.filter(pl.int_range(pl.len()).over("key") < MAX_RECORDS_PER_IDENTIFIER)
    write_table(out, scheme, pl.concat([entries.filter(~shared), few]).drop("version"), piece)


def write_works(out: Output, given: pl.DataFrame, normal: pl.DataFrame) -> None:
    """What exports and reports show of a record. The two frames hold the same records, as read and as normalised."""
    works = given.with_columns(
        *normal.select(*RECORD_SCHEMES, "isbns"),
        title=pl.concat_str("title", "subtitle", separator=": ", ignore_nulls=True).replace("", None),
        first_author=pl.col("authors").list.first(),
        authors=pl.col("authors").list.head(30),
        preferred=True,
    )
    works = conform(works, WORK).with_columns(stable_bucket(pl.col("ident")), given["orcids"], normal["author_keys"])
    out.write_bucketed("works", works)


def one_release_each(entries: pl.DataFrame) -> pl.DataFrame:
    """For each `value` among the entries of an identifier table, the release that it names."""
    releases = entries.sort("value", "ident", "record").unique("value", keep="first")
    return releases.select("value", "ident", "work", "year", "stage")
