"""What sources declare: fatcat's works, arXiv's versions, preprints, versions, aliases, copies and retractions."""

import polars as pl

from refcat.catalog import agreement
from refcat.catalog.addresses import by_address
from refcat.catalog.meetings import beside_first
from refcat.catalog.ties import write_ties
from refcat.engine.lookup import write_table
from refcat.normalize.identifiers import without_version
from refcat.normalize.schemes import canonical_idents
from refcat.storage import Output

col = pl.col

NAMED = "named"  # the kind of clue that is a release's own ident. A relation to it has the same key
RETRACTED = by_address("retracted")

_GROUPS = ("workid", "arxivversion")
_RETRACTS = "retracts"


def declared(relations: pl.DataFrame) -> pl.DataFrame:
    """From rows with a list of `relations`: a row for each, with its `kind` and its canonical `ident`."""
    each = relations.filter(col("relations").list.len() > 0).explode("relations").unnest("relations")
    return each.with_columns(canonical_idents(each["ident"])).drop_nulls(["kind", "ident"])


def relation_clues(releases: pl.DataFrame) -> pl.DataFrame:
    """CLUES, from each release's `address`, `fatcat_works`, `arxiv` and `relations`."""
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
    is_credible &= ~((col("type") == "book") & agreement.differs("year")).fill_null(False) | (
        kind != "version"
    )  # editions
    is_credible |= kind == "alias"  # the record under an alias is often a placeholder
    # Versions whose common DOI is not in the catalog have only each other to be compared with.
    are_siblings = agreement.titles_alike & ~agreement.authors_differ & ~agreement.differs("is_notice")
    holds = kind.is_in(_GROUPS) | pl.when(col("kind_b") == NAMED).then(is_credible).otherwise(are_siblings)
    write_ties(out, pairs.filter(holds).with_columns(reason="kind"))
    out.counts["refused_relations"] = pairs.filter(~holds, col("kind_b") == NAMED).height
