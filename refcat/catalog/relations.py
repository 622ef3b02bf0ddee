"""What sources declare: fatcat's works, arXiv's versions, preprints, versions, aliases, copies and retractions."""

import polars as pl

from refcat.catalog import agreement
from refcat.catalog.addresses import by_address
from refcat.catalog.agreement import is_preprint
from refcat.catalog.preprints import write_published_as
from refcat.catalog.shared_keys import beside_first
from refcat.catalog.ties import write_ties
from refcat.engine.lookup import write_table
from refcat.engine.storage import Output
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import canonical_idents

col = pl.col

NAMED = "named"  # the kind of key that is a release's own ident. A relation to it has the same key
RETRACTED = by_address("retracted")

_GROUPS = ("workid", "arxivversion")
_RETRACTS = "retracts"

# Authors mistype a DOI, or give that of the whole volume, of the erratum or of the series' first part.
_ARE_VERSIONS = ~pl.any_horizontal(
    agreement.titles_differ & agreement.no_author,
    agreement.authors_differ & ~agreement.titles_alike,
    agreement.differs("is_notice") & ~agreement.same("letters"),
    agreement.differs("part"),
    agreement.same("type") & (col("type") == "book") & (agreement.differs("year") | agreement.differs("edition")),
).fill_null(False)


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
    notices = facts.filter(kind == _RETRACTS)
    write_table(out, RETRACTED, facts.filter(kind == NAMED).join(notices, on="key", how="semi").select(key="address"))

    pairs = agreement.with_findings(beside_first(facts.filter(kind != _RETRACTS), "key"))
    # Versions whose common DOI is not in the catalog have only each other to be compared with.
    are_siblings = agreement.titles_alike & ~agreement.authors_differ & _ARE_VERSIONS
    # The record under an alias is often a placeholder.
    holds = kind.is_in([*_GROUPS, "alias"]) | pl.when(col("kind_b") == NAMED).then(_ARE_VERSIONS).otherwise(
        are_siblings
    )
    ties = pairs.filter(holds).with_columns(reason="kind", same_title=agreement.same("letters"))
    is_published_as = (is_preprint(col("stage")) != is_preprint(col("stage_b"))) & ~kind.is_in(_GROUPS)
    write_ties(out, ties.filter(~is_published_as))
    write_published_as(out, ties.filter(is_published_as))
