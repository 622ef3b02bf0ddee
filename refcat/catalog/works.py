"""Joins releases into works, and names each work."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import twins
from refcat.catalog.addresses import NORMAL, RELEASES, RecordChunk, address, by_address, chunks_of, filled_partitions
from refcat.catalog.components import MEMBERS
from refcat.catalog.conditions import is_preprint
from refcat.catalog.corrections import MOVED, REGROUPED, correct_works
from refcat.catalog.newest import REDIRECTS
from refcat.catalog.relations import (
    FALSE_ALIASES,
    MISFILED,
    NOTICED,
    REDIRECTED,
    follow_redirects,
    is_retracted,
    relation_keys,
    write_relations,
)
from refcat.catalog.rules import NAMED, TWIN
from refcat.catalog.shared_keys import KEYS, SHARERS, facts_by_key, fetch_facts
from refcat.catalog.ties import REASONS, follow_ties
from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table, scan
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
    is_misfiled=FLAG,  # it does not belong in its fatcat work
    work_retracted=FLAG,
    work_records=TEXTS,  # those of all its releases, on the preferred one
)

_KNOWN = NORMAL.schema | RELEASES.schema
_RANKED_BY = "ident letters work stage doi arxiv page last_page is_placeholder records retracted".split()
_CANDIDATES = Table.transient(
    "candidates", pl.Schema({**KEYS.schema, **{name: _KNOWN[name] for name in _RANKED_BY}}), key=BY_HASH
)

_ARCHIVE_DOI = "10.2307/"  # JSTOR's
# The release that stands for a work: published, with the publisher's DOI and whole pages, and the latest version.
_PREFERENCE = (
    col("is_placeholder") | col("letters").is_null(),
    is_preprint(col),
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
        _compare_sharers, [(facts,) for facts in facts_by_key(run, keys, chunks, (TWIN, twins.MAX_SHARERS))]
    )
    tied = Product.gather([judged, twins.tie_twins(run, judged[twins.ALIKE])])
    followed = follow_ties(run, tied, chunks)
    members = followed[MEMBERS]
    corrected = run.one(correct_works, corrections, keys, members) if corrections else Product()
    sides = copartition(run, members, corrected[MOVED], tied[NOTICED], tied[MISFILED], growth=2)
    sharers = run.map(_list_members, [(*some, corrected[REGROUPED]) for some in sides])
    candidates = filled_partitions(run, fetch_facts(run, sharers, chunks, _CANDIDATES), growth=4)
    named = run.map(_name_works, [(facts,) for facts in candidates])
    return Product.gather([tied, followed, corrected, redirected, named]).only(
        IN_WORK, REASONS, NOTICED, FALSE_ALIASES, REDIRECTED
    )


def _list_keys(out: Output, chunk: RecordChunk) -> None:
    releases = chunk.rows(["idents", "fatcat_works", "doi", "arxiv", *twins.KEY_COLUMNS])
    releases = releases.with_columns(
        chunk.given.read("relations").to_series().gather(releases["row"]), address=address(chunk.unit, col("row"))
    )
    idents = releases.select("address", "idents").explode("idents").drop_nulls()
    keys = [
        relation_keys(releases),
        idents.select("address", kind=pl.lit(NAMED), key=col("idents").hash()),
        twins.twin_keys(releases).with_columns(kind=pl.lit(TWIN)),
    ]
    out.write(KEYS, pl.concat(keys, how="diagonal"))


def _compare_sharers(out: Output, groups: Partition) -> None:
    facts = groups.read()
    twins.write_alike(out, facts.filter(kind=TWIN))
    write_relations(out, facts.filter(col("kind") != TWIN))


def _list_members(
    out: Output, members: Partition, moved: Partition, noticed: Partition, misfiled: Partition, regrouped: list[Part]
) -> None:
    """Ask for the facts of each work's releases. `kind` carries the marks that naming the work needs."""
    overridden, joined = moved.scan(MOVED.schema).collect(), scan(regrouped, REGROUPED.schema).collect()
    misfiled_keys = misfiled.scan(MISFILED.schema).collect()["key"].unique()
    others = pl.concat(
        [
            members.scan(MEMBERS.schema).select("key", "group").collect(),
            pl.DataFrame({"key": misfiled_keys, "group": misfiled_keys}),
        ]
    )
    others = others.unique("key", keep="first").join(overridden, on="key", how="anti")
    others = others.with_columns(col("group").replace(joined["group"], joined["new_group"]), is_split=False)
    releases = pl.concat([others, overridden], how="diagonal").with_columns(retracted=False)
    notices = noticed.scan(NOTICED.schema).collect()
    retracted = pl.lit(is_retracted(releases, notices, "key"))
    marks = {
        "split": col("is_split"),
        "misfiled": col("key").is_in(misfiled_keys.implode()),
        "retracted": retracted,
        "reinstated": ~retracted & col("key").is_in(notices["key"].implode()),
    }
    kind = pl.concat_str(
        (pl.when(holds).then(pl.lit(mark)) for mark, holds in marks.items()), separator=" ", ignore_nulls=True
    )
    out.write(SHARERS, releases.select("key", shared_key=col("group").hash(), kind=kind))


def _is(mark: str) -> pl.Expr:
    return col("kind").str.contains(mark)


def _name_works(out: Output, groups: Partition) -> None:
    releases = groups.read().sort("key", *_PREFERENCE)
    # A withdrawn preprint says nothing of the article, but a retracted article takes its copies and preprints along.
    is_published = ~is_preprint(col) & col("letters").is_not_null()  # a record without a title may be anything
    retracts_work = (col("retracted").fill_null(False) | _is("retracted")) & ~_is("reinstated") & is_published
    # A release that is split off or misfiled does not take its fatcat work's ident with it.
    is_split = _is("split")
    fatcat_work = pl.when(~is_split & ~_is("misfiled")).then("work")
    works = releases.group_by("key").agg(
        work=pl.coalesce(fatcat_work.first(ignore_nulls=True), col("ident").first()),
        work_doi=col("doi").first(ignore_nulls=True),
        work_retracted=retracts_work.any(),
        work_records=col("records").explode(),
    )
    in_work = releases.select(
        "key",
        "address",
        preferred=col("key").is_first_distinct(),
        is_parted=is_split | col("key").is_unique(),
        is_misfiled=_is("misfiled"),
    )
    in_work = in_work.join(works.drop("work_records"), on="key").join(
        works.select("key", "work_records", preferred=True), on=["key", "preferred"], how="left"
    )
    out.write(IN_WORK, in_work.drop("key").rename({"address": "key"}))
    out.counts.update(joined_works=works.height, joined_releases=releases.height)
