"""Gives each release its ident, and merges the records of a release that has several into one.

Chunks of merged records last from month to month, like those of a source. A release whose records are unchanged stays
in its chunk, and only the others are merged, into new chunks. Once too many have changed, all are merged anew.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from refcat.catalog.addresses import (
    GIVEN,
    NORMAL,
    RELEASES,
    RecordChunk,
    address,
    by_address,
    chunks_of,
    deliver,
    filled_partitions,
    is_listed,
    write_normal,
)
from refcat.catalog.newest import DROPPED
from refcat.catalog.precedence import merge_fields, source_rank
from refcat.catalog.releases import DISPUTES, IN_RELEASE
from refcat.catalog.tables import DISOWNED, OUTDATED
from refcat.engine.fingerprint import fingerprint
from refcat.engine.keys import BY_HASH
from refcat.engine.packing import Packing
from refcat.engine.reuse import MAX_CHANGED, REUSABLE_BY, last_product
from refcat.engine.runner import Runner
from refcat.engine.shuffle import Delivery
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.normalize.records import normalize_records
from refcat.normalize.schemes import RECORD_SCHEMES, RELEASE_SCHEMES, ident_of, is_fatcat_ident
from refcat.normalize.text import evaluate_where
from refcat.normalize.titles import says_retracted
from refcat.schema import KEY, RECORD, TEXT, conform

col = pl.col

# The candidates for a release's ident, best first. A disputed identifier is never used.
_CHOICES = ("fatcat_ident", *(f"{name}_ident" for name in RELEASE_SCHEMES))
# The records of releases that have several, keyed by the hash of their `group`.
_TO_MERGE = Table.transient(
    "to-merge",
    pl.Schema({**RECORD, **IN_RELEASE.schema, "address": KEY, **dict.fromkeys(("source", *_CHOICES), TEXT)}),
    Packing.QUICK,
    key=BY_HASH,
)
# For each record, the address of the `release` that it was merged into, and the `digest` that IN_RELEASE gave it then.
_MERGED_INTO = by_address("merged-into", digest=KEY, release=KEY)
_UNCHANGED = by_address("unchanged").as_transient()  # a row for each record of such a release
_OF_A_CHUNK = (GIVEN, NORMAL, RELEASES)
# The last run that merged all releases wrote these. Later products list its parts, so that they stay in the cache.
_LASTING = {table: replace(table, name=f"lasting-{table.name}") for table in (*_OF_A_CHUNK, _MERGED_INTO)}


def merge_records(
    run: Runner, records: Product, newest: Product, releases: Product, precedence: Sequence[str]
) -> Product:
    """GIVEN, NORMAL and RELEASES: the chunks of `records`, and further chunks of merged records."""
    code, chunks = fingerprint(merge_records, precedence), chunks_of(records)
    last = last_product(run, code, *_LASTING.values())
    lasting = Product({table.name: last[stored] for table, stored in _LASTING.items()})
    found = ((newest, DROPPED), (releases, IN_RELEASE), (releases, DISPUTES))

    def sort_out(merged: Product) -> Product:
        deliveries = (deliver(run, *each, chunks) for each in (*found, (merged, _MERGED_INTO)))
        return run.map(_name_lone_records, list(zip(chunks, *deliveries, strict=True)))

    alone = sort_out(lasting)
    unchanged, changed = total_rows(alone[_UNCHANGED]), total_rows(alone[_TO_MERGE])
    if unchanged <= (1 - MAX_CHANGED) * max(unchanged + changed, total_rows(lasting[_MERGED_INTO])):
        lasting = Product()
        alone = sort_out(lasting) if unchanged else alone
    kept = zip(lasting[RELEASES], deliver(run, alone, _UNCHANGED, chunks_of(lasting)), strict=True)
    groups = filled_partitions(run, alone[_TO_MERGE], growth=2)
    merged = run.map(_merge_groups, [(some, precedence) for some in groups])
    product = Product.gather(
        [
            *(Product(records.only(GIVEN, NORMAL).parts), alone),
            *(lasting.only(GIVEN, NORMAL), run.map(_reuse_releases, list(kept)), merged),
        ]
    ).only(*_OF_A_CHUNK, OUTDATED, DISOWNED)
    # Where a second source describes every work, its chunks have no release of their own.
    if filled := [number for number, part in enumerate(product[RELEASES]) if part.rows]:
        for table in _OF_A_CHUNK:
            product[table] = [product[table][number] for number in filled]
    for table, stored in _LASTING.items():
        product[stored] = lasting[table] or merged[table]
    product.notes[REUSABLE_BY] = code
    return product


def _reuse_releases(out: Output, releases: Part, unchanged: Delivery) -> None:
    out.write(RELEASES, kept := releases.read().filter(is_listed(unchanged.read())))
    out.counts.update(releases=kept.height, merged=kept.height, reused=kept.height)


def _name_lone_records(
    out: Output, chunk: RecordChunk, dropped: Delivery, members: Delivery, disputes: Delivery, merged_into: Delivery
) -> None:
    groups = members.read()
    unchanged = merged_into.read().join(groups, on=["row", "digest"], how="semi")
    out.write(_UNCHANGED, unchanged.select(key="release"))
    records = chunk.rows(["ident", "source", "work", *RECORD_SCHEMES])
    records = records.hstack(chunk.given.read("retracted", "entry", "title", "relations"))
    records = records.filter(~is_listed(dropped.read()), ~is_listed(unchanged))
    records = records.with_columns(retracted=pl.when(_title_says_retracted()).then(True).otherwise("retracted"))
    records = _reject_unnamed(out, _with_choices(records, disputes.read())).drop("title", "relations")
    if (shared := records.join(groups, on="row")).height:
        own = shared.with_columns(key=col("group").hash(), address=address(chunk.unit, col("row"))).drop("row")
        out.write(_TO_MERGE, chunk.given.read()[shared["row"]].with_columns(own))
    lone = records.filter(~is_listed(groups)).with_columns(
        ident=pl.coalesce(_CHOICES),
        idents=_as_list(*_CHOICES),
        fatcat_works=_as_list("work"),
        records=pl.concat_list(pl.concat_str("source", "ident", separator=" ")),
    )
    out.write(RELEASES, conform(lone, RELEASES.schema))
    out.counts["releases"] = lone.height


def _title_says_retracted() -> pl.Expr:
    """Some publishers give the notice the same title as the paper, so a record that retracts one does not count."""
    is_notice = col("relations").list.eval(pl.element().struct["kind"] == "retracts").list.any().fill_null(False)
    return evaluate_where(col("title").str.contains("(?i)retracted|removed"), says_retracted(col("title")) & ~is_notice)


def _as_list(*names: str) -> pl.Expr:
    """List the values that are not null, or give null. Splitting a string is ten times as fast as `drop_nulls`."""
    return pl.concat_str(names, separator="\0", ignore_nulls=True).replace("", None).str.split("\0")


def _reject_unnamed(out: Output, records: pl.DataFrame) -> pl.DataFrame:
    """Reject a record and its references if the identifier that its source names it by is another publication's."""
    is_disowned = ~pl.any_horizontal(col("ident").eq_missing(col(choice)) for choice in _CHOICES)
    disowned = records.filter(is_disowned)
    if disowned.height:
        out.write(OUTDATED, disowned.select(key="entry").unique())
        cause = pl.format("its identifier {} is also that of a different publication", "ident")
        out.write(DISOWNED, disowned.select(setting="source", cause=cause, excerpt=col("title").str.head(200)))
        out.counts["disowned"] = disowned.height
        for suffix in ("", f":{disowned['source'][0]}"):
            out.counts.update({f"replaced{suffix}": disowned.height, f"kept{suffix}": -disowned.height})
    return records.filter(~is_disowned)


def _with_choices(records: pl.DataFrame, disputes: pl.DataFrame) -> pl.DataFrame:
    columns = {"fatcat_ident": pl.when(is_fatcat_ident(col("ident"))).then("ident")}
    for name in RELEASE_SCHEMES:
        disputed = disputes.filter(scheme=name)
        is_disputed, is_lost = is_listed(disputed), is_listed(disputed.filter("lost"))
        columns |= {
            f"{name}_ident": pl.when(~is_disputed).then(ident_of(name, col(name))),
            name: pl.when(~is_lost).then(name),
        }
    return records.with_columns(**columns)


def _without_doubtful_fields(records: pl.DataFrame) -> pl.DataFrame:
    """A doubtful record may mix two papers, so it gives no retraction and no relations to the release.

    If it has another title, it gives only the identifiers that are its own name or that another record confirms.
    """
    columns = {name: pl.when(~col("is_doubtful")).then(name) for name in ("retracted", "relations")}
    for name in RELEASE_SCHEMES:
        is_confirmed = pl.struct("group", name).is_duplicated() | (ident_of(name, col(name)) == col("ident"))
        is_kept = ~col("is_doubtful") | col("title").is_null() | is_confirmed
        columns |= {column: pl.when(is_kept).then(column) for column in (name, f"{name}_ident")}
    return records.with_columns(**columns)


def _merge_groups(out: Output, some: Partition, precedence: Sequence[str]) -> None:
    records = _without_doubtful_fields(some.read())
    records = records.sort("group", "is_doubtful", source_rank(precedence), "ident", "title")
    idents = pl.concat([col(name) for name in _CHOICES]).drop_nulls()
    releases = records.group_by("group", maintain_order=True).agg(
        col(_CHOICES).first(ignore_nulls=True),
        col("work").first(ignore_nulls=True),
        idents=idents,
        fatcat_works=col("work").drop_nulls().unique(maintain_order=True),
        records=pl.concat_str("source", "ident", separator=" "),
    )
    shared = pl.element().filter(pl.element().is_duplicated()).unique(maintain_order=True)
    releases = releases.with_columns(
        ident=pl.coalesce(_CHOICES),
        idents=col("idents").list.unique(maintain_order=True),
        joined=col("idents").list.eval("shared " + shared),
    )
    given = merge_fields(records).with_columns(releases["ident"], releases["work"])
    # If the records disagree on an identifier, show the one that the release's ident is made from.
    given = given.with_columns(
        pl.coalesce(releases[f"{name}_ident"].str.strip_prefix(f"{name}:"), name).alias(name)
        for name in RELEASE_SCHEMES
    )
    out.write(GIVEN, given)
    write_normal(out, given, normalize_records(given))
    releases = releases.with_columns(given.select(*RECORD_SCHEMES, "retracted")).with_row_index("row")
    out.write(RELEASES, conform(releases, RELEASES.schema))
    release = address(out.unit, col("group").rle_id())
    out.write(_MERGED_INTO, records.select("digest", key="address", release=release))
    out.counts.update(releases=releases.height, merged=releases.height)
