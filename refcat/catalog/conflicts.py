"""Keeps one wrong record from joining two others that do not belong together.

Links are judged pair by pair, so a record that is linked to two others would make one group of them. Here the members
of each group are compared with each other too, and where two conflict, the weakest links between them are removed.
"""

from collections import defaultdict

import polars as pl

from refcat.catalog.components import with_groups
from refcat.catalog.shared_keys import with_facts

col = pl.col

# Each member is compared with this many others at most, so that a dataset's thousands of versions stay cheap.
MAX_COMPARED = 20
PAIR = ("address", "address_b")


def unlinked_pairs(facts: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """Pair the members that the links connect only through others. `facts` come in order of importance."""
    members = with_groups(facts.select("address"), links).with_row_index("row").filter(pl.len().over("group") > 2)
    leading = members.filter(pl.int_range(pl.len()).over("group") < MAX_COMPARED)
    pairs = members.join(leading, on="group", suffix="_b").filter(col("row") > col("row_b")).select(PAIR)
    return with_facts(pairs.join(both_ways(links), on=PAIR, how="anti"), facts)


def both_ways(pairs: pl.DataFrame, *columns: str) -> pl.DataFrame:
    turned = pairs.select(address="address_b", address_b="address").hstack(pairs.select(columns))
    return pl.concat([pairs.select(*PAIR, *columns), turned])


def without_bridges(links: pl.DataFrame, conflicts: pl.DataFrame) -> pl.DataFrame:
    """The links that are left when no conflicting pair is connected. Those of higher `strength` are kept first."""
    if conflicts.is_empty():
        return links
    conflicts = both_ways(conflicts)
    links = with_groups(links.join(_undecided(links, conflicts), on=PAIR, how="anti"), links)
    in_conflict = col("group").is_in(with_groups(conflicts, links)["group"].implode())
    doubtful = links.filter(in_conflict).sort(-col("strength"), "ident", "ident_b")
    kept = doubtful.filter(pl.Series(_keep_greedily(doubtful, conflicts), dtype=pl.Boolean))
    return pl.concat([links.filter(~in_conflict), kept]).drop("group")


def _undecided(links: pl.DataFrame, conflicts: pl.DataFrame) -> pl.DataFrame:
    """A record that fits both sides of a conflict equally well joins neither."""
    ways = both_ways(links, "strength").group_by(PAIR).agg(col("strength").max()).rename({"address_b": "between"})
    shared = conflicts.join(ways, on="address").join(
        ways.rename({"address": "address_b"}), on=["address_b", "between", "strength"]
    )
    return both_ways(shared.select("address", address_b="between"))


def _keep_greedily(links: pl.DataFrame, conflicts: pl.DataFrame) -> list[bool]:
    """Kruskal's algorithm, which skips a link that would connect a conflict. Few groups have one, so a loop will do."""
    rivals = defaultdict(set)
    for one, other in conflicts.rows():
        rivals[one].add(other)
    groups: dict[int, set[int]] = {}
    kept = []
    for ends in links.select(PAIR).rows():
        small, large = sorted((groups.setdefault(end, {end}) for end in ends), key=len)
        kept.append(small is large or all(rivals[member].isdisjoint(large) for member in small))
        if kept[-1] and small is not large:
            large |= small
            groups.update(dict.fromkeys(small, large))
    return kept
