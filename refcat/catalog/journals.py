"""Collects the names that records with one ISSN give their journal: abbreviations, acronyms and former names."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.addresses import RecordChunk
from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Table, scan
from refcat.normalize.journals import SEPARATOR
from refcat.schema import KEY, TEXT

col = pl.col

MAX_NAMES = 12  # keep a journal's most used names, since wrong ISSNs would add names without limit

# A row for each ISSN. There are some hundred thousand in the world, so each chunk reads them all.
JOURNALS = Table("journals", pl.Schema({"issn": TEXT, "known_as": TEXT}))
_USES = Table.transient(
    "journal-names", pl.Schema({"key": KEY, "issn": TEXT, "name": TEXT, "uses": pl.UInt32()}), key=BY_HASH
)

# The chapters of a series share its ISSN, but each names its own book.
IN_JOURNAL = ~col("type").is_in(["book", "chapter", "paper-conference"]).fill_null(False)


def learn_journals(run: Runner, chunks: Sequence[RecordChunk]) -> list[Part]:
    """JOURNALS. Only releases count, so that a snapshot's records give the same names as its build had."""
    uses = run.map(_count_names, [(chunk,) for chunk in chunks])[_USES]
    return run.map(_list_names, [(some,) for some in partition(run, uses)])[JOURNALS]


def _count_names(out: Output, chunk: RecordChunk) -> None:
    records = chunk.rows(["issn", "type", "journals"])
    counted = records.filter(IN_JOURNAL).group_by("issn", "journals").len("uses").drop_nulls()
    names = counted.select("issn", "uses", name=col("journals").str.split(SEPARATOR)).explode("name")
    out.write(_USES, names.with_columns(key=col("issn").hash()))


def _list_names(out: Output, uses: Partition) -> None:
    summed = uses.scan(_USES.schema).collect().group_by("issn", "name").agg(col("uses").sum())
    ranked = summed.sort(-col("uses").cast(pl.Int64), "name").group_by("issn")
    out.write(JOURNALS, ranked.agg(known_as=col("name").head(MAX_NAMES).str.join(SEPARATOR)).sort("issn"))


def read_journals(journals: Sequence[Part]) -> pl.DataFrame:
    return scan(journals, JOURNALS.schema).collect()


def with_all_names(records: pl.DataFrame, journals: pl.DataFrame) -> pl.DataFrame:
    """The records, with their journal's other names added to `journals`."""
    own = records.select("journals", issn=pl.when(IN_JOURNAL).then("issn"))
    names = pl.concat_str("journals", "known_as", separator=SEPARATOR, ignore_nulls=True).str.split(SEPARATOR)
    distinct = own.unique().join(journals, on="issn")
    distinct = distinct.with_columns(known_as=names.list.unique().list.sort().list.join(SEPARATOR))
    joined = own.join(distinct, on=["issn", "journals"], how="left", nulls_equal=True, maintain_order="left")
    return records.with_columns(joined.select(journals=pl.coalesce("known_as", "journals")).to_series())
