"""Ties preprints to their papers, after all other ties. A preprint that became two papers must not make them one."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.addresses import by_address, filled_partitions
from refcat.catalog.agreement import is_preprint
from refcat.catalog.components import MEMBERS
from refcat.catalog.ties import write_ties
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product
from refcat.schema import FLAG, KEY, TEXT

col = pl.col

# A declared tie. `key` and `next_key` take turns, so that each side's address is replaced by its group.
PUBLISHED_AS = by_address(
    "published-as", next_key=KEY, address=KEY, address_b=KEY, ident=TEXT, ident_b=TEXT, reason=TEXT, same_title=FLAG
)


def write_published_as(out: Output, ties: pl.DataFrame) -> None:
    preprint_first = is_preprint(col("stage"))
    preprint, paper = (
        pl.when(first).then("address").otherwise("address_b") for first in (preprint_first, ~preprint_first)
    )
    write_table(out, PUBLISHED_AS, ties.with_columns(key=preprint, next_key=paper).select(*PUBLISHED_AS.schema))


def tie_preprints(run: Runner, ties: Sequence[Part], members: Sequence[Part]) -> Product:
    """`members` are the groups that the other ties made: a preprint's versions, and a paper's twins."""
    for _side in ("preprint", "paper"):
        ties = run.map(_replace_by_group, [pair for pair in copartition(run, ties, members) if pair[0].parts])[
            PUBLISHED_AS
        ]
    return run.map(_tie_to_one_paper, [(some,) for some in filled_partitions(run, ties)])


def _replace_by_group(out: Output, ties: Partition, members: Partition) -> None:
    found = ties.read().join(members.scan(MEMBERS.schema).select("key", "group").collect(), on="key", how="left")
    write_table(
        out, PUBLISHED_AS, found.with_columns(key="next_key", next_key=pl.coalesce("group", "key")).drop("group")
    )


def _tie_to_one_paper(out: Output, some: Partition) -> None:
    """Of several papers, only one that alone has the preprint's title is tied to it."""
    paper, same_title = col("next_key"), col("same_title")
    is_only_paper = paper.n_unique().over("key") == 1
    is_only_namesake = same_title & (paper.filter(same_title).n_unique().over("key") == 1)
    write_ties(out, some.read().filter(is_only_paper | is_only_namesake))
