"""Groups the records or releases that share a key, with their facts: the fields that the rules compare.

Few keys are shared, so keys are shuffled with only an address, and facts are fetched for the shared ones.
"""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.addresses import (
    NORMAL,
    RecordChunk,
    address,
    by_address,
    deliver,
    extra_facts,
    filled_partitions,
)
from refcat.engine.hashes import is_repeated
from refcat.engine.keys import BY_HASH
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.shuffle import Delivery
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.normalize.records import normalize_records
from refcat.normalize.schemes import RELEASE_SCHEMES
from refcat.schema import KEY, TEXT

col = pl.col

# A key, the address of the record or release that has it, and what kind of key it is.
KEYS = Table("keys", pl.Schema({"key": KEY, "address": KEY, "kind": TEXT}), Packing.RAW, key=BY_HASH)
SHARERS = by_address("sharers", shared_key=KEY, kind=TEXT)

_FACTS = (
    *("ident", "source", "type", "stage", "year", "other_year", *RELEASE_SCHEMES),
    *("title", "original_title", "letters", "main_letters", "head_letters", "title_words", "title_digits", "part"),
    *("other_script", "han_title", "title_has_plus", "is_translated", "is_generic", "is_placeholder", "is_notice"),
    "is_digest",
    *("surnames", "author_keys", "people", "author_count", "names", "han_name", "body"),
    *("volume", "issue", "page", "last_page", "page_letter", "roman_page", "article_number", "edition"),
    *("issn", "journal", "journals", "journal_starts", "container_letters", "section"),
)
FACTS = Table.transient(
    "facts", pl.Schema({**KEYS.schema, **{name: NORMAL.schema[name] for name in _FACTS}}), key=BY_HASH
)


def facts_by_key(
    run: Runner, keys: Sequence[Part], chunks: Sequence[RecordChunk], crowd: tuple[str, int]
) -> list[Partition]:
    """Partitions of FACTS. `crowd` is a kind of key, and how many may share one before it is ignored."""
    sharers = run.map(_keep_shared, [(some, crowd) for some in filled_partitions(run, keys)])
    return filled_partitions(run, fetch_facts(run, sharers, chunks, FACTS), growth=4)


def fetch_facts(run: Runner, sharers: Product, chunks: Sequence[RecordChunk], facts: Table) -> list[Part]:
    """The parts of `facts`, which has the columns of KEYS, and others of NORMAL or RELEASES."""
    calls = zip(chunks, deliver(run, sharers, SHARERS, chunks), strict=True)
    fetched = run.map(_fetch_facts, [(chunk, own, facts) for chunk, own in calls if own.nearby.parts])
    return fetched[facts]


def _keep_shared(out: Output, some: Partition, crowd: tuple[str, int]) -> None:
    keys = some.read()
    shared = keys.filter(is_repeated(keys["key"]))
    kind, limit = crowd
    shared = shared.filter((col("kind") != kind) | (pl.len().over("key") <= limit))
    out.write(SHARERS, shared.select("kind", key="address", shared_key="key"))


def _fetch_facts(out: Output, chunk: RecordChunk, delivery: Delivery, facts: Table) -> None:
    if (sharers := delivery.read()).height:
        known = chunk.rows([name for name in facts.schema if name not in KEYS.schema])
        found = sharers.join(known, on="row").with_columns(address=address(chunk.unit, col("row")))
        out.write(facts, found.rename({"shared_key": "key"}).drop("row"))


def facts_of(records: pl.DataFrame) -> pl.DataFrame:
    """The facts of a few RECORD rows, outside a build. Each one's `address` is its position."""
    facts = normalize_records(records).with_columns(*extra_facts(records), source=pl.lit(None, TEXT))
    return facts.select(_FACTS).with_row_index("address")


def with_facts(pairs: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Pairs of `address` and `address_b`, with the facts of both sides."""
    return pairs.join(facts, on="address").join(facts.select(pl.all().name.suffix("_b")), on="address_b")


def paired_with_first(facts: pl.DataFrame, *by: str) -> pl.DataFrame:
    """Pair each row with the first row of its group, whose columns get the suffix `_b`."""
    is_first = facts.select(pl.struct(by).hash().is_first_distinct()).to_series()
    return facts.filter(~is_first).join(facts.filter(is_first), on=by, suffix="_b")
