"""A tie says that two releases are one work, and why."""

import polars as pl

from refcat.catalog.addresses import by_address
from refcat.catalog.components import write_links
from refcat.engine.lookup import write_table
from refcat.engine.storage import Output
from refcat.schema import TEXT

REASONS = by_address("reasons", reason=TEXT, other=TEXT)  # `other` is the ident of the release at the far end


def write_ties(out: Output, pairs: pl.DataFrame) -> None:
    """From the `address` and `ident` of each side, and the `reason`."""
    pairs = pairs.filter(pl.col("address") != pl.col("address_b"))
    write_links(out, pairs)
    ways = [pairs.select("reason", key=f"address{a}", other=f"ident{b}") for a, b in (("", "_b"), ("_b", ""))]
    write_table(out, REASONS, pl.concat(ways))
