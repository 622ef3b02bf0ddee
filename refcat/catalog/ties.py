"""A tie says that two releases are one work, and why. Ties are followed only as far as they join nothing unrelated."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import conditions as c
from refcat.catalog.addresses import RecordChunk, by_address
from refcat.catalog.components import LINKS, MEMBERS, find_components, with_groups, write_links
from refcat.catalog.conflicts import PAIR, unlinked_pairs, without_bridges
from refcat.catalog.rules import GROUPS, LIKELY_PREPRINT, THROUGH_A_RELEASE, TWIN
from refcat.catalog.shared_keys import FACTS, SHARERS, fetch_facts, with_facts
from refcat.engine.keys import BY_ADDRESS, BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Partition, Product, Table, total_rows
from refcat.schema import KEY, TEXT

col = pl.col

_TIE = pl.Schema({"key": KEY, "address": KEY, "address_b": KEY, "reason": TEXT})
_TIES, _TIES_BY_GROUP = Table("ties", _TIE, key=BY_ADDRESS), Table.transient("ties-by-group", _TIE, key=BY_HASH)
REASONS = by_address("reasons", reason=TEXT, other=TEXT)  # `other` is the ident of the release at the far end


def write_ties(out: Output, pairs: pl.DataFrame) -> None:
    """From the `address` of each side, and the `reason`."""
    pairs = pairs.filter(col("address") != col("address_b"))
    write_links(out, pairs)
    out.write(_TIES, pairs.select(*PAIR, "reason", key="address"))


def follow_ties(run: Runner, tied: Product, chunks: Sequence[RecordChunk]) -> Product:
    """MEMBERS and REASONS, from the units that called `write_ties`."""
    if not total_rows(tied[_TIES]):
        return Product()
    members = find_components(run, tied[LINKS])[MEMBERS]
    grouped = run.map(_group_ties, copartition(run, members, tied[_TIES], growth=2))
    facts = fetch_facts(run, grouped, chunks, FACTS)
    return run.map(_make_works, copartition(run, facts, grouped[_TIES_BY_GROUP], growth=4))


def _group_ties(out: Output, members: Partition, ties: Partition) -> None:
    """Ask for the members' facts, so that those of one group arrive in one partition with its ties."""
    groups = members.scan(MEMBERS.schema).select("key", "group").collect()
    out.write(SHARERS, groups.select("key", shared_key=col("group").hash(), kind=pl.lit(None, TEXT)))
    found = ties.scan(_TIE).collect().join(groups, on="key")
    out.write(_TIES_BY_GROUP, found.select(*PAIR, "reason", key=col("group").hash()))


def _make_works(out: Output, releases: Partition, some: Partition) -> None:
    facts = releases.scan(FACTS.schema).drop("key", "kind").collect().sort("ident")
    ties = with_facts(some.scan(_TIE).select(*PAIR, "reason").unique().collect(), facts)
    ties = ties.with_columns(longer_title_share=c.FEATURES["longer_title_share"])
    is_grouped = col("reason").is_in(GROUPS)
    ties = ties.select(
        *(*PAIR, "ident", "ident_b", "reason"),
        strength=4 * is_grouped.cast(pl.Int32) + 2 * (col("reason") == TWIN) + c.titles_alike,
        same_title=c.agree("letters"),
        preprint=pl.when(~is_grouped & c.other_stage).then(
            pl.when(c.is_preprint(col)).then("address").otherwise("address_b")
        ),
    )
    ties = _to_one_paper_each(_without_needless_guesses(ties, facts))
    pairs = with_groups(unlinked_pairs(facts, ties), groups := ties.filter(is_grouped))
    pairs = with_groups(pairs, groups, "_b").filter(col("group") != col("group_b"))
    ties = without_bridges(ties, THROUGH_A_RELEASE.judge(pairs).filter(accepts=False))

    members = with_groups(facts.select("address"), ties).filter(col("group").is_duplicated())
    out.write(MEMBERS, members.rename({"address": "key"}))
    ways = [ties.select("reason", key=f"address{a}", other=f"ident{b}") for a, b in (("", "_b"), ("_b", ""))]
    out.write(REASONS, pl.concat(ways))


def _without_needless_guesses(ties: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Drop a likely preprint's ties if its paper is already known, or if that paper has a preprint that fits better."""
    is_guess = col("reason") == LIKELY_PREPRINT
    known = ties.filter(~is_guess)
    members = with_groups(facts.select("address", is_published=~c.is_preprint(col)), known)
    published = members.filter(col("is_published").any().over("group"))["address"]
    paper = pl.when(col("preprint") == col("address")).then("address_b").otherwise("address")
    is_sure = col("preprint").is_not_null() & (col("same_title") | ~is_guess)
    return ties.filter(~is_guess | ~col("preprint").is_in(published.implode()) & (is_sure | ~is_sure.any().over(paper)))


def _to_one_paper_each(ties: pl.DataFrame) -> pl.DataFrame:
    """A preprint that became several papers, in any of its versions, joins one only if that alone has its title."""
    others = ties.filter(col("preprint").is_null())
    published = with_groups(with_groups(ties.drop_nulls("preprint"), others), others, "_b")
    preprint_first = col("preprint") == col("address")
    preprint, paper = (pl.when(first).then("group").otherwise("group_b") for first in (preprint_first, ~preprint_first))
    is_only_paper = paper.n_unique().over(preprint) == 1
    is_only_namesake = col("same_title") & (paper.filter("same_title").n_unique().over(preprint) == 1)
    return pl.concat([others, published.filter(is_only_paper | is_only_namesake).select(others.columns)])
