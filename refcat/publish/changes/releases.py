"""Follows each release from one catalog to the other, by its ident or else by its aliases and identifiers."""

from collections.abc import Sequence

import polars as pl

from refcat.engine.keys import by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.normalize.schemes import RELEASE_SCHEMES, ident_of
from refcat.schema import FLAG, TEXT, conform
from refcat.snapshot.columns import WORK

col = pl.col

# The releases that differ between the two catalogs. In the other catalog a release is `other_ident` in `other_work`,
# which are null if it is absent. A citing document that has just got its first record has a row too, with no `work`.
COUNTERPARTS = Table(
    "counterparts",
    pl.Schema(
        {
            "is_new": FLAG,
            **dict.fromkeys(("ident", "work", "other_ident", "other_work"), TEXT),
            "corrected": FLAG,
            "records": TEXT,  # as in works/, a line each
            "split_off": FLAG,  # a new release, made of records that were part of one which still exists
        }
    ),
    key=by_text("ident"),
)
# Each release's old and new work.
MOVES = Table("moves", pl.Schema({"before": TEXT, "after": TEXT}), key=by_text("before"))
# The releases that kept both their ident and their work.
STAYED = Table.transient("stayed", pl.Schema({"work": TEXT, "ident": TEXT}), key=by_text("work"))

# A name that a release has in one catalog only. It is `alone` if the other catalog lacks its ident.
_NAMES = Table(
    "names",
    pl.Schema({"is_new": FLAG, "name": TEXT, "ident": TEXT, "work": TEXT, "records": TEXT, "alone": FLAG}),
    key=by_text("name"),
)
_CANDIDATES = Table("candidates", pl.Schema({**COUNTERPARTS.schema, "by_ident": FLAG}), key=by_text("ident"))

# A release is `corrected` if any of its other columns changes.
_UNREAD = ("preferred", "joined", "orcids", "author_details", "work_doi")
_DESCRIPTION = [name for name in WORK if name not in ("ident", "work", "records", "aliases", *_UNREAD)]


def follow_releases(run: Runner, old: Sequence[Part], new: Sequence[Part]) -> Product:
    """Compare the two works/ folders, and write COUNTERPARTS, MOVES and STAYED."""
    compared = run.map(_compare_releases, copartition(run, old, new, growth=2))
    matched = run.map(_match_names, copartition(run, compared[_NAMES]))
    settled = run.map(_pick_counterparts, copartition(run, compared[_CANDIDATES] + matched[_CANDIDATES]))
    settled[STAYED] = compared[STAYED]
    return settled


def _compare_releases(out: Output, old: Partition, new: Partition) -> None:
    given = [side.scan(WORK) for side in (old, new)]
    same_format = given[0].collect_schema().names() == given[1].collect_schema().names()
    before, after = (_summary(conform(side.drop(_UNREAD, strict=False).collect(), WORK)) for side in given)
    both = before.join(after, on="ident", suffix="_new")
    corrected = (col("description") != col("description_new")) & same_format
    stayed = col("work") == col("work_new")
    changed = both.with_columns(corrected=corrected).filter(col("corrected") | ~stayed)
    counterparts = [
        changed.select(
            "ident",
            "corrected",
            is_new=is_new,
            other_ident="ident",
            work=work,
            other_work=other_work,
            records=pl.format("{}\n{}", "records", "records_new"),
        )
        for is_new, work, other_work in ((False, "work", "work_new"), (True, "work_new", "work"))
    ]
    out.write(_CANDIDATES, pl.concat(counterparts).with_columns(split_off=False, by_ident=True))
    out.write(STAYED, both.filter(stayed).select("work", "ident"))

    unaltered = both.filter(col("names") == col("names_new"))
    lost, gained = (
        _names(side.join(unaltered, on="ident", how="anti"), both, is_new)
        for is_new, side in ((False, before), (True, after))
    )
    out.write(_NAMES, pl.concat([lost, gained]).unique(["ident", "name"], keep="none"))


def _summary(releases: pl.DataFrame) -> pl.DataFrame:
    """Each release's names, one per line, and a hash of its metadata. The names of its former works are left out."""
    aliases = col("aliases").list.filter(~pl.element().str.starts_with("work_")).list.join("\n")
    identifiers = (ident_of(scheme, col(scheme)) for scheme in RELEASE_SCHEMES)
    fields = (col(name).list.join("\n") if WORK[name].is_nested() else col(name) for name in _DESCRIPTION)
    return releases.select(
        "ident",
        "work",
        col("records").list.join("\n"),
        names=pl.concat_str("ident", aliases, *identifiers, separator="\n", ignore_nulls=True),
        description=pl.struct(fields).hash(),
    )


def _names(releases: pl.DataFrame, both: pl.DataFrame, is_new: bool) -> pl.DataFrame:
    alone = ~col("ident").is_in(both["ident"].implode())
    named = releases.select("ident", "work", "records", is_new=is_new, alone=alone, name=col("names").str.split("\n"))
    return named.explode("name").filter(col("name") != "").unique(["ident", "name"])


def _match_names(out: Output, names: Partition) -> None:
    """Pair a release that lost a name with the release that gained it."""
    rows = names.scan(_NAMES.schema).drop("bucket").collect()
    lost, gained = rows.filter(~col("is_new")), rows.filter("is_new")
    candidates = [
        own.filter("alone").join(_one_holder_each(other), on="name", how="left")
        for own, other in ((lost, gained), (gained, lost))
    ]
    # References that were listed under `doi:10.5555/a` move to the release `abc` once the catalog has it.
    adopted = _one_holder_each(gained).filter(col("name") != col("other_ident")).join(lost, on="name", how="anti")
    found = pl.concat([*candidates, adopted.with_columns(ident="name", is_new=False)], how="diagonal")
    counterparts = found.with_columns(
        by_ident=(col("name") == col("ident")) | (col("name") == col("other_ident")).fill_null(False),
        split_off=(col("is_new") & ~col("other_alone")).fill_null(False),
        corrected=False,
    )
    out.write(_CANDIDATES, counterparts.select(_CANDIDATES.schema.names()))


def _one_holder_each(names: pl.DataFrame) -> pl.DataFrame:
    """Keep one release for each name, since one DOI can be on thousands of them."""
    first = names.sort(col("name") != col("ident"), "ident").unique("name", keep="first")
    return first.select("name", other_ident="ident", other_work="work", other_alone="alone")


def _pick_counterparts(out: Output, candidates: Partition) -> None:
    order = (col("work").is_null(), col("other_ident").is_null(), ~col("by_ident"), "other_ident")
    best = candidates.scan(_CANDIDATES.schema).sort(order).unique(["is_new", "ident"], keep="first")
    counterparts = best.drop("by_ident").collect()
    out.write(COUNTERPARTS, counterparts, candidates)
    moves = counterparts.select(
        before=pl.when("is_new").then("other_work").otherwise("work"),
        after=pl.when("is_new").then("work").otherwise("other_work"),
    )
    distinct = moves.drop_nulls().unique()
    out.counts["moves"] = distinct.filter(col("before") != col("after")).height
    out.write(MOVES, distinct)
