"""What sources declare: fatcat's works, arXiv's versions, preprints, versions, aliases, copies and retractions."""

import polars as pl

from refcat.catalog import agreement
from refcat.catalog.addresses import by_address
from refcat.catalog.shared_keys import beside_first
from refcat.catalog.ties import GROUPS, write_ties
from refcat.engine.lookup import write_table
from refcat.engine.storage import Output
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import canonical_idents
from refcat.schema import FLAG, KEY, NUMBER

col = pl.col

NAMED = "named"  # the kind of key that is a release's own ident. A relation to it has the same key
# What each notice says of a release: that it is retracted, or that it is reinstated.
NOTICED = by_address("noticed", year=NUMBER, is_retracted=FLAG)
# Declared aliases that are the idents of other publications.
FALSE_ALIASES = by_address("false-aliases", alias_key=KEY)
# Releases that a fatcat record puts in a work which they do not resemble.
MISFILED = by_address("misfiled")

_NOTICES = ("retracts", "reinstates")
_LAST_YEAR = 9999


def declared(relations: pl.DataFrame) -> pl.DataFrame:
    """From rows with a list of `relations`: a row for each, with its `kind` and its canonical `ident`."""
    each = relations.filter(col("relations").list.len() > 0).explode("relations").unnest("relations")
    return each.with_columns(canonical_idents(each["ident"])).drop_nulls(["kind", "ident"])


def relation_keys(releases: pl.DataFrame) -> pl.DataFrame:
    """KEYS, from each release's `address`, `fatcat_works`, `arxiv` and `relations`."""
    works = releases.select("address", value="fatcat_works").explode("value").with_columns(kind=pl.lit("workid"))
    versions = releases.select("address", value=without_version(col("arxiv")), kind=pl.lit("arxivversion"))
    groups = pl.concat([works, versions]).drop_nulls().select("address", "kind", key=pl.struct("kind", "value").hash())
    relations = declared(releases.select("address", "relations")).select("address", "kind", key=col("ident").hash())
    return pl.concat([groups, relations.unique()])


def write_relations(out: Output, facts: pl.DataFrame) -> None:
    kind = col("kind")
    facts = facts.sort("key", kind != NAMED, "ident", "kind")
    _write_notices(out, facts)

    pairs = agreement.with_findings(beside_first(facts.filter(~kind.is_in(_NOTICES)), "key"))
    is_named = col("kind_b") == NAMED
    # fatcat's works stand as they are, unless they would take along the records of other sources.
    is_fatcats_own = (kind == "workid") & agreement.both("source")
    holds = (
        pl.when(kind.is_in(GROUPS))
        .then(is_fatcats_own | ~agreement.unrelated)
        .when(is_named & (kind == "alias") & (col("is_placeholder_b") | col("letters_b").is_null()))
        .then(col("letters").is_not_null())
        # Versions whose common DOI is not in the catalog have only each other to be compared with.
        .otherwise(agreement.may_be_versions & (is_named | agreement.titles_alike & ~agreement.authors_differ))
    )
    write_ties(out, pairs.filter(holds).with_columns(reason="kind"))
    refused = pairs.filter(~holds)
    write_table(out, FALSE_ALIASES, refused.filter(is_named, kind="alias").select(key="address", alias_key="key"))
    write_table(out, MISFILED, refused.filter(kind="workid").select(key="address"))


def _write_notices(out: Output, facts: pl.DataFrame) -> None:
    """A notice that is older than its target names the wrong paper. What a record says of itself is the last word."""
    notices = facts.filter(col("kind").is_in(_NOTICES)).join(facts.filter(kind=NAMED), on="key", suffix="_b")
    year = pl.max_horizontal("year", "other_year")
    is_older = (year < pl.min_horizontal("year_b", "other_year_b")).fill_null(False)
    year = pl.when(col("address") == col("address_b")).then(_LAST_YEAR).otherwise(year)
    noticed = notices.filter(~is_older).select(key="address_b", year=year, is_retracted=col("kind") == "retracts")
    write_table(out, NOTICED, noticed)


def is_retracted(releases: pl.DataFrame, noticed: pl.DataFrame, on: str) -> pl.Series:
    """The latest notice decides, and without one the release's own records do."""
    latest = noticed.sort("year", ~col("is_retracted")).unique(on, keep="last").select(on, "is_retracted")
    found = releases.select(on, "retracted").join(latest, on=on, how="left", maintain_order="left")
    return found.select(retracted=pl.coalesce("is_retracted", "retracted", False)).to_series()
