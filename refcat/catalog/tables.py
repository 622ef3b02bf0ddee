"""The tables that every catalog has beside its shelves: one for each kind of identifier, and a list of works."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.authors import author_details
from refcat.catalog.front_matter import is_front_matter
from refcat.engine.hashes import is_repeated
from refcat.engine.keys import BY_HASH, by_text
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.normalize.identifiers import version_of, without_version
from refcat.normalize.names import MAX_AUTHORS
from refcat.normalize.schemes import MENTIONED_SCHEMES, RECORD_SCHEMES
from refcat.normalize.shown import shown_text, shown_title
from refcat.normalize.text import per_distinct
from refcat.schema import FLAG, KEY, NUMBER, TEXT, TEXTS, conform
from refcat.snapshot import layout
from refcat.snapshot.columns import WORK
from refcat.snapshot.parquet import sort_into_files

col = pl.col

IDENTIFIER_KEY = col("value").hash().alias("key")

# These files go into the snapshot as they are.
WORKS = Table(layout.WORKS, WORK, key=by_text("ident"))
_UNSORTED_WORKS = Table.transient("unsorted-works", WORK, key=WORKS.key)
# The columns of works/ that the catalog decides. The others are as the source gave them.
_SETTLED = {*RECORD_SCHEMES, *"ident work work_doi isbns retracted preferred is_generic records joined aliases".split()}
# The `entry` of each record that was replaced or deleted, whose references no longer count.
OUTDATED = Table("outdated", pl.Schema({"key": KEY}), key=BY_HASH)

# The records whose only name is an identifier of another publication, as rows for the snapshot's rejected/.
DISOWNED = Table("disowned", pl.Schema(dict.fromkeys(("setting", "cause", "excerpt"), TEXT)))

_ENTRY = pl.Schema(
    {
        **{"key": KEY, "value": TEXT, "record": KEY, "ident": TEXT, "work": TEXT, "year": NUMBER, "stage": TEXT},
        "is_ordinary": FLAG,  # no book or placeholder, so a bare identifier is linked without reading the record
    }
)
# For each scheme, an index from an identifier's `value` to its records. The one for `target` has every ident and alias.
IDENTIFIERS = {scheme: Table(scheme, _ENTRY, Packing.QUICK, key=BY_HASH) for scheme in MENTIONED_SCHEMES}
_UNSORTED = {
    scheme: Table.transient(
        f"unsorted-{scheme}", pl.Schema({**_ENTRY, "version": pl.Int16(), "is_alias": FLAG}), key=BY_HASH
    )
    for scheme in MENTIONED_SCHEMES
}

# Enough to tell that an identifier is shared by different works, however many have it.
MAX_RECORDS_PER_IDENTIFIER = 4

_VALUES: dict[str, list[pl.Expr]] = {
    "target": [col("idents")],
    **{name: [col(name)] for name in RECORD_SCHEMES},
    "arxiv": [col("arxiv"), without_version(col("arxiv"))],
    # A chapter has its book's ISBN, which does not name the chapter.
    "isbn": [pl.when(col("type") == "book").then("isbns")],
}


def record_key(bucketed_by: pl.Expr, unique: pl.Expr) -> pl.Expr:
    """Make a unique key in the record's present bucket, so that no shuffle is needed."""
    return (bucketed_by // (1 << 48) * (1 << 48) + unique.hash() % (1 << 48)).alias("key")


def write_identifiers(out: Output, records: pl.DataFrame, schemes: Sequence[str]) -> None:
    """`records` are normalised, with a `key`. Releases have their `idents` and `aliases` too."""
    entries = records.select(
        *("ident", "work", "year", "stage"),
        record="key",
        is_ordinary=~col("is_placeholder") & col("type").ne_missing("book"),
        version=version_of(col("arxiv")).cast(pl.Int16, strict=False),
    )
    aliases = _with_values(entries, conform(records, pl.Schema({"aliases": TEXTS})).to_series())
    for scheme in schemes:
        prefix = "" if scheme == "target" else f"{scheme}:"
        others = aliases.filter(col("value").str.starts_with(prefix))
        given = [values for value in _VALUES[scheme] if (values := records.select(value).to_series()).count()]
        if given or others.height:
            own = (_with_values(entries, values).with_columns(is_alias=False) for values in given)
            both = pl.concat([*own, others.with_columns(col("value").str.strip_prefix(prefix), is_alias=True)])
            out.write(_UNSORTED[scheme], both.with_columns(IDENTIFIER_KEY))


def _with_values(entries: pl.DataFrame, values: pl.Series) -> pl.DataFrame:
    """A row for each value. An entry may have one, or a list of them."""
    found = entries.with_columns(value=values).drop_nulls("value")
    return found.explode("value").drop_nulls("value") if values.dtype == TEXTS else found


def sort_identifiers(run: Runner, written: Product, schemes: Sequence[str]) -> Product:
    """IDENTIFIERS, from the units that called `write_identifiers`."""
    partitions = copartition(run, *(written[_UNSORTED[scheme]] for scheme in schemes), growth=2)
    return run.map(_sort_identifiers, [(schemes, tables) for tables in partitions])


def _sort_identifiers(out: Output, schemes: Sequence[str], partitions: Sequence[Partition]) -> None:
    for scheme, some in zip(schemes, partitions, strict=True):
        entries = some.scan(_UNSORTED[scheme].schema).collect()
        shared = is_repeated(entries["key"])
        # Drop an alias if it is another release's own identifier.
        ranked = entries.filter(shared).filter(col("is_alias") == col("is_alias").min().over("key"))
        ranked = ranked.sort("key", -col("version"), "ident", "record").unique(
            ["key", "work"], keep="first", maintain_order=True
        )
        few = ranked.filter(pl.int_range(pl.len()).over("key") < MAX_RECORDS_PER_IDENTIFIER)
        out.write(IDENTIFIERS[scheme], pl.concat([entries.filter(~shared), few]).select(*_ENTRY), some)


def write_works(out: Output, given: pl.DataFrame, normal: pl.DataFrame) -> None:
    """Write the rows of works/. The two tables hold the same releases or books, as read and as normalised."""
    works = given.with_columns(
        title=shown_title(pl.concat_str("title", "subtitle", separator=": ", ignore_nulls=True)).replace("", None),
        container=per_distinct(col("container"), shown_text),
        first_author=col("authors").list.first(),
        authors=col("authors").list.head(MAX_AUTHORS),
        author_details=author_details(given),
        is_generic=False,
        retracted=False,
        preferred=True,
    ).with_columns(column for column in normal if column.name in _SETTLED)
    out.write(_UNSORTED_WORKS, conform(works.with_columns(front_matter=is_front_matter()), WORK))


def sort_works(run: Runner, written: Product) -> list[Part]:
    """WORKS, from the units that called `write_works`."""
    return sort_into_files(run, WORKS, written[_UNSORTED_WORKS])[WORKS]


def one_release_each(entries: pl.DataFrame) -> pl.DataFrame:
    """For each `value` among the entries of an identifier table, the release that it names."""
    releases = entries.sort("value", "ident", "record").unique("value", keep="first")
    return releases.select("value", "ident", "work", "year", "stage")
