"""Joins releases into works, and names each work."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import twins
from refcat.catalog.addresses import NORMAL, RELEASES, RecordChunk, address, by_address, chunks_of
from refcat.catalog.agreement import is_preprint
from refcat.catalog.components import LINKS, MEMBERS, find_components
from refcat.catalog.corrections import MOVED, REGROUPED, correct_works
from refcat.catalog.newest import REDIRECTS
from refcat.catalog.preprints import PUBLISHED_AS, tie_preprints
from refcat.catalog.redirects import REDIRECTED, follow_redirects
from refcat.catalog.relations import NAMED, RETRACTED, relation_keys, write_relations
from refcat.catalog.shared_keys import KEYS, SHARERS, facts_by_key, fetch_facts
from refcat.catalog.ties import REASONS
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table, scan, total_rows
from refcat.normalize.identifiers import version_of
from refcat.schema import FLAG, TEXT, TEXTS

col = pl.col

# The releases of works that have several, and those that an override split off.
IN_WORK = by_address(
    "in-work",
    work=TEXT,
    work_doi=TEXT,
    preferred=FLAG,
    is_parted=FLAG,  # an override split it off, or split all the others off
    work_retracted=FLAG,
    work_records=TEXTS,  # those of all its releases, on the preferred one
)

_KNOWN = NORMAL.schema | RELEASES.schema
_RANKED_BY = ("ident", "work", "stage", "doi", "arxiv", "page", "last_page", "is_placeholder", "records", "retracted")
_CANDIDATES = Table.transient("candidates", pl.Schema({**KEYS.schema, **{name: _KNOWN[name] for name in _RANKED_BY}}))

_ARCHIVE_DOI = "10.2307/"  # JSTOR's
# The release that stands for a work: published, with the publisher's DOI and whole pages, and the latest version.
_PREFERENCE = (
    col("is_placeholder"),
    is_preprint(col("stage")),
    col("stage").ne_missing("published"),
    col("doi").is_null(),
    col("doi").str.starts_with(_ARCHIVE_DOI),
    col("page").is_null(),
    col("last_page").is_null(),
    -version_of(col("arxiv")).fill_null(0),
    col("ident"),
)


def join_works(run: Runner, releases: Product, newest: Product, corrections: Sequence[Sequence[str]]) -> Product:
    chunks = chunks_of(releases)
    keys = run.map(_list_keys, [(chunk,) for chunk in chunks])[KEYS]
    redirected = follow_redirects(run, newest[REDIRECTS], keys)
    keys += redirected[KEYS]
    judged = run.map(
        _judge_sharers, [(facts,) for facts in facts_by_key(run, keys, chunks, (twins.TWIN, twins.MAX_SHARERS))]
    )
    tied = Product.gather([judged, twins.tie_twins(run, judged[twins.ALIKE])])
    members = find_components(run, tied[LINKS])[MEMBERS]
    if total_rows(tied[PUBLISHED_AS]):
        tied = Product.gather([tied, tie_preprints(run, tied[PUBLISHED_AS], members)])
        members = find_components(run, tied[LINKS])[MEMBERS]
    corrected = run.one(correct_works, corrections, keys, members) if corrections else Product()
    sides = copartition(run, members, corrected[MOVED], tied[RETRACTED], growth=2)
    sharers = run.map(_list_members, [(*some, corrected[REGROUPED]) for some in sides])
    named = run.map(_name_works, [(facts,) for facts in fetch_facts(run, sharers, chunks, _CANDIDATES)])
    return Product.gather([tied, corrected, redirected, named]).only(IN_WORK, REASONS, RETRACTED, REDIRECTED)


def _list_keys(out: Output, chunk: RecordChunk) -> None:
    releases = chunk.rows(["idents", "fatcat_works", "arxiv", *twins.KEY_COLUMNS])
    releases = releases.with_columns(
        chunk.given.read("relations").to_series().gather(releases["row"]), address=address(chunk.unit, col("row"))
    )
    idents = releases.select("address", "idents").explode("idents").drop_nulls()
    keys = [
        relation_keys(releases),
        idents.select("address", kind=pl.lit(NAMED), key=col("idents").hash()),
        twins.twin_keys(releases).with_columns(kind=pl.lit(twins.TWIN)),
    ]
    write_table(out, KEYS, pl.concat(keys, how="diagonal"))


def _judge_sharers(out: Output, groups: Partition) -> None:
    facts = groups.read()
    twins.write_alike(out, facts.filter(kind=twins.TWIN))
    write_relations(out, facts.filter(col("kind") != twins.TWIN))


def _list_members(
    out: Output, members: Partition, moved: Partition, retracted: Partition, regrouped: list[Part]
) -> None:
    """Ask for the facts of each work's releases. Their `kind` says whether each was split off, and is retracted."""
    overridden, joined = moved.scan(MOVED.schema).collect(), scan(regrouped, REGROUPED.schema).collect()
    others = members.scan(MEMBERS.schema).collect().join(overridden, on="key", how="anti")
    others = others.with_columns(col("group").replace(joined["group"], joined["new_group"]), is_split=False)
    is_retracted = col("key").is_in(retracted.scan(RETRACTED.schema).collect()["key"].implode())
    marks = [pl.when("is_split").then(pl.lit("split")), pl.when(is_retracted).then(pl.lit("retracted"))]
    sharers = pl.concat([others, overridden], how="diagonal").select(
        "key", shared_key=col("group").hash(), kind=pl.concat_str(marks, separator=" ", ignore_nulls=True)
    )
    write_table(out, SHARERS, sharers)


def _name_works(out: Output, groups: Partition) -> None:
    releases = groups.read().sort("key", *_PREFERENCE)
    # A withdrawn preprint says nothing of the article, but a retracted article takes its copies and preprints along.
    is_published = ~is_preprint(col("stage"))
    is_retracted = (col("retracted").fill_null(False) | col("kind").str.contains("retracted")) & is_published
    # A release that was split off leaves its fatcat work's ident to the others.
    is_split = col("kind").str.contains("split")
    fatcat_work = pl.when(~is_split).then("work")
    works = releases.group_by("key").agg(
        work=pl.coalesce(fatcat_work.first(ignore_nulls=True), col("ident").first()),
        work_doi=col("doi").first(ignore_nulls=True),
        work_retracted=is_retracted.any(),
        work_records=col("records").explode(),
    )
    in_work = releases.select(
        "key", "address", preferred=col("key").is_first_distinct(), is_parted=is_split | col("key").is_unique()
    )
    in_work = in_work.join(works.drop("work_records"), on="key").join(
        works.select("key", "work_records", preferred=True), on=["key", "preferred"], how="left"
    )
    write_table(out, IN_WORK, in_work.drop("key").rename({"address": "key"}))
    out.counts.update(joined_works=works.height, joined_releases=releases.height)
