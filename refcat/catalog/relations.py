"""What sources declare: fatcat's works, arXiv's versions, preprints, aliases, redirects and retractions."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import conditions as c
from refcat.catalog.addresses import by_address
from refcat.catalog.rules import DECLARED, NAMED, VERSIONED_DOI, VERSIONS
from refcat.catalog.shared_keys import KEYS, paired_with_first
from refcat.catalog.ties import write_ties
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, total_rows
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import canonical_idents
from refcat.schema import FLAG, KEY, NUMBER, TEXT

col = pl.col

MAX_REDIRECTS = 8

# The idents that fatcat redirects to a release.
REDIRECTED = by_address("redirected", alias=TEXT)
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
    """KEYS, from each release's `address`, `fatcat_works`, `doi`, `arxiv` and `relations`."""
    works = releases.select("address", value="fatcat_works").explode("value").with_columns(kind=pl.lit("workid"))
    versions = releases.select("address", value=without_version(col("arxiv")), kind=pl.lit("arxivversion"))
    groups = pl.concat([works, versions]).drop_nulls().select("address", "kind", key=pl.struct("kind", "value").hash())
    relations = declared(releases.select("address", "relations")).select("address", "kind", key=col("ident").hash())
    numbered = releases.select("address", "doi").filter(col("doi").str.contains(c.VERSIONED_DOI))
    bare_doi = "doi:" + col("doi").str.replace(c.VERSIONED_DOI, "${1}${2}")
    return pl.concat(
        [groups, relations.unique(), numbered.select("address", kind=pl.lit(VERSIONED_DOI), key=bare_doi.hash())]
    )


def write_relations(out: Output, facts: pl.DataFrame) -> None:
    kind = col("kind")
    facts = facts.sort("key", kind != NAMED, "ident", "kind")
    _write_notices(out, facts)
    if (facts["kind"] == VERSIONED_DOI).any():
        numbered = facts.filter(kind.is_in([NAMED, VERSIONED_DOI])).with_columns(same_title="letters")
        write_ties(out, VERSIONS.accepted(paired_with_first(numbered, "key", "same_title")).with_columns(reason="kind"))

    pairs = DECLARED.judge(paired_with_first(facts.filter(~kind.is_in([*_NOTICES, VERSIONED_DOI])), "key"))
    write_ties(out, pairs.filter("accepts").with_columns(reason="kind"))
    refused = pairs.filter(accepts=False)
    out.write(FALSE_ALIASES, refused.filter(kind="alias", kind_b=NAMED).select(key="address", alias_key="key"))
    out.write(MISFILED, refused.filter(kind="workid").select(key="address"))


def _write_notices(out: Output, facts: pl.DataFrame) -> None:
    """A notice that is older than its target names the wrong paper. What a record says of itself is the last word."""
    notices = facts.filter(col("kind").is_in(_NOTICES)).join(facts.filter(kind=NAMED), on="key", suffix="_b")
    year = pl.max_horizontal("year", "other_year")
    is_older = (year < pl.min_horizontal("year_b", "other_year_b")).fill_null(False)
    year = pl.when(col("address") == col("address_b")).then(_LAST_YEAR).otherwise(year)
    noticed = notices.filter(~is_older).select(key="address_b", year=year, is_retracted=col("kind") == "retracts")
    out.write(NOTICED, noticed)


def is_retracted(releases: pl.DataFrame, noticed: pl.DataFrame, on: str) -> pl.Series:
    """The latest notice decides, and without one the release's own records do."""
    latest = noticed.sort("year", ~col("is_retracted")).unique(on, keep="last").select(on, "is_retracted")
    found = releases.select(on, "retracted").join(latest, on=on, how="left", maintain_order="left")
    return found.select(retracted=pl.coalesce("is_retracted", "retracted", False)).to_series()


def follow_redirects(run: Runner, redirects: Sequence[Part], keys: Sequence[Part]) -> Product:
    """Follow each chain of redirects to its release. Gives REDIRECTED, and KEYS for the redirected idents."""
    steps: list[Product] = []
    while len(steps) < MAX_REDIRECTS and total_rows(redirects) and total_rows(keys):
        filled = [pair for pair in copartition(run, redirects, keys) if all(side.parts for side in pair)]
        steps.append(run.map(_follow_one_step, filled))
        keys = steps[-1][KEYS]
    return Product.gather(steps)


def _follow_one_step(out: Output, redirects: Partition, keys: Partition) -> None:
    followed = keys.read().filter(kind=NAMED).join(redirects.read("key", "alias"), on="key")
    out.write(KEYS, followed.select("address", "kind", key=pl.col("alias").hash()))
    out.write(REDIRECTED, followed.select("alias", key="address"))
