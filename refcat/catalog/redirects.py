"""Follows fatcat's redirects, from each merged-away ident to the release at the end of its chain."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog.addresses import by_address
from refcat.catalog.relations import NAMED
from refcat.catalog.shared_keys import KEYS
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, total_rows
from refcat.schema import TEXT

MAX_REDIRECTS = 8

REDIRECTED = by_address("redirected", alias=TEXT)


def follow_redirects(run: Runner, redirects: Sequence[Part], keys: Sequence[Part]) -> Product:
    """REDIRECTED, and KEYS that name each release by these idents too."""
    steps: list[Product] = []
    while len(steps) < MAX_REDIRECTS and total_rows(redirects) and total_rows(keys):
        steps.append(
            run.map(
                _follow_one_step,
                [pair for pair in copartition(run, redirects, keys) if all(side.parts for side in pair)],
            )
        )
        keys = steps[-1][KEYS]
    return Product.gather(steps)


def _follow_one_step(out: Output, redirects: Partition, keys: Partition) -> None:
    followed = keys.read().filter(kind=NAMED).join(redirects.read("key", "alias"), on="key")
    write_table(out, KEYS, followed.select("address", "kind", key=pl.col("alias").hash()))
    write_table(out, REDIRECTED, followed.select("alias", key="address"))
