"""Joins the records that share an identifier into releases, unless they contradict each other."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import agreement
from refcat.catalog.addresses import by_address, chunks_of
from refcat.catalog.components import LINKS, find_components, write_links
from refcat.catalog.precedence import source_rank
from refcat.catalog.shared_keys import KEYS, beside_first, facts_by_key
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Partition, Product
from refcat.schema import FLAG, TEXT

col = pl.col

# An identifier that a record shares with another publication. It is `lost` if that one is registered under it.
DISPUTES = by_address("disputes", scheme=TEXT, lost=FLAG)


def join_releases(run: Runner, records: Product, newest: Product, precedence: Sequence[str]) -> Product:
    groups = facts_by_key(run, newest[KEYS], chunks_of(records))
    judged = run.map(_judge_sharers, [(facts, precedence) for facts in groups])
    return Product.gather([judged.only(DISPUTES), find_components(run, judged[LINKS])])


def _judge_sharers(out: Output, groups: Partition, precedence: Sequence[str]) -> None:
    """Each record is compared with one other, so one DOI on 10,000 records costs 10,000 comparisons."""
    facts = groups.read().with_columns(
        is_owner=col("ident").hash() == col("key"),  # as Crossref's record is of its DOI
        # Where one source has several records with the identifier, as the abstracts of a supplement, it proves little.
        is_reused=pl.struct("key", "source").hash().is_duplicated(),
    )
    facts = facts.sort("key", ~col("is_owner"), source_rank(precedence), "ident")
    pairs = agreement.with_findings(beside_first(facts, "key"))
    other_identifiers = agreement.differs("doi") | agreement.differs("pmid")
    in_doubt = col("is_reused") | other_identifiers
    agree = pl.when(in_doubt).then(agreement.plainly_agree).otherwise(~agreement.flatly_contradict)
    apart = pairs.filter(~agree)

    # Those that are not the first one's publication may still be each other's.
    rest = facts.join(apart, on=["key", "address"], how="semi", maintain_order="left").drop_nulls("letters")
    namesakes = agreement.with_findings(beside_first(rest, "key", "letters").with_columns(letters_b="letters"))
    joined = [pairs.filter(agree), namesakes.filter(agreement.plainly_agree)]
    write_links(out, pl.concat(some.select("address", "address_b") for some in joined))

    unowned = facts.join(apart.filter(~col("is_owner_b")), on="key", how="semi")
    disputes = [apart.filter("is_owner_b").with_columns(lost=True), unowned.with_columns(lost=False)]
    write_table(out, DISPUTES, pl.concat(some.select("lost", key="address", scheme="kind") for some in disputes))
    out.counts.update(shared=facts["key"].n_unique(), disputed=apart["key"].n_unique())
