"""What sources declare: fatcat's works, arXiv's versions, preprints, versions, aliases, copies and retractions."""

import polars as pl

from refcat.catalog import agreement
from refcat.catalog.addresses import by_address
from refcat.catalog.agreement import is_preprint
from refcat.catalog.shared_keys import beside_first
from refcat.catalog.ties import write_ties
from refcat.engine.lookup import write_table
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import canonical_idents
from refcat.schema import FLAG, KEY, TEXT
from refcat.storage import Output, Partition

col = pl.col

NAMED = "named"  # the kind of key that is a release's own ident. A relation to it has the same key
RETRACTED = by_address("retracted")
# Ties between a preprint, whose address is the key, and something published.
PUBLISHED_AS = by_address(
    "published-as", address=KEY, address_b=KEY, ident=TEXT, ident_b=TEXT, reason=TEXT, same_title=FLAG
)

_GROUPS = ("workid", "arxivversion")
_RETRACTS = "retracts"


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
    # Authors list an erratum's DOI beside the article's, and mistype others.
    is_credible = ~agreement.flatly_contradict & ~(agreement.differs("is_notice") & ~agreement.same("letters"))
    is_credible &= ~((col("type") == "book") & (agreement.differs("year") | agreement.differs("edition"))).fill_null(
        False
    ) | (kind != "version")  # editions
    is_credible |= kind == "alias"  # the record under an alias is often a placeholder
    # Versions whose common DOI is not in the catalog have only each other to be compared with.
    are_siblings = agreement.titles_alike & ~agreement.authors_differ & ~agreement.differs("is_notice")
    holds = kind.is_in(_GROUPS) | pl.when(col("kind_b") == NAMED).then(is_credible).otherwise(are_siblings)
    ties = pairs.filter(holds).with_columns(reason="kind", same_title=agreement.same("letters"))
    is_published_as = (is_preprint(col("stage")) != is_preprint(col("stage_b"))) & ~kind.is_in(_GROUPS)
    write_ties(out, ties.filter(~is_published_as))
    preprint = pl.when(is_preprint(col("stage"))).then("address").otherwise("address_b")
    write_table(out, PUBLISHED_AS, ties.filter(is_published_as).with_columns(key=preprint).select(*PUBLISHED_AS.schema))
    out.counts["refused_relations"] = pairs.filter(~holds, col("kind_b") == NAMED).height


def tie_preprints(out: Output, published_as: Partition) -> None:
    """A preprint that became two papers must not make them one. It goes only with a paper that has its title."""
    papers = (col("address") + col("address_b")).n_unique().over("key")
    write_ties(out, published_as.read().filter((papers == 1) | col("same_title")))
