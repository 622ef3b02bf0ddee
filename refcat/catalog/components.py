"""Connected components of a graph that need not fit in a worker.

Each partition holds all the links of its nodes. It joins what it sees, and links each node to the lowest of its
component. After a few rounds every component is a star around its lowest node.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from refcat.catalog.addresses import by_address, filled_partitions
from refcat.engine.lookup import write_table
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Partition, Product
from refcat.schema import KEY

col = pl.col

LINKS = by_address("links", other=KEY)  # each is there both ways round
MEMBERS = by_address("members", group=KEY)  # every node that has a link, with the lowest node of its component


def write_links(out: Output, pairs: pl.DataFrame) -> None:
    """From `address` and `address_b`."""
    pairs = pairs.filter(col("address") != col("address_b"))
    ways = [pairs.select(key=a, other=b) for a, b in (("address", "address_b"), ("address_b", "address"))]
    write_table(out, LINKS, pl.concat(ways))


def find_components(run: Runner, links: Sequence[Part]) -> Product:
    """A product with MEMBERS."""
    while True:
        partitions = filled_partitions(run, links, growth=4)
        joined = run.map(_join_seen, [(some,) for some in partitions])
        if not joined.counts["unsettled"]:
            return Product(joined.only(MEMBERS).parts)
        links = joined[LINKS]


def _join_seen(out: Output, some: Partition) -> None:
    links = some.read("key", "other").unique()
    nodes = links.group_by("key").agg(lowest=col("other").min(), degree=pl.len())
    hangs_below = nodes.filter(col("lowest") < col("key"))
    out.counts["unsettled"] = hangs_below.filter(col("degree") > 1).height
    # This holds only if no partition has an unsettled node, and then no further round is needed.
    write_table(out, MEMBERS, nodes.select("key", group=pl.min_horizontal("key", "lowest")), some)
    # A leaf's one link is also seen where its other end is.
    inner = links.join(hangs_below.filter(col("degree") == 1), on="key", how="anti")
    write_links(out, components(inner).rename({"key": "address", "group": "address_b"}))


def with_groups(rows: pl.DataFrame, links: pl.DataFrame, side: str = "") -> pl.DataFrame:
    """In memory: the rows, each with the `group` that links from `address` to `address_b` put its `address` in."""
    found = components(links.select(key="address", other="address_b"))
    return rows.with_columns(col(f"address{side}").replace(found["key"], found["group"]).alias(f"group{side}"))


def components(links: pl.DataFrame) -> pl.DataFrame:
    """In memory: for links from `key` to `other`, each `key` of either end with the lowest of its `group`."""
    nodes, ends = np.unique(pl.concat([links["key"], links["other"]]).to_numpy(), return_inverse=True)
    a, b = ends[: links.height], ends[links.height :]
    root = np.arange(len(nodes))
    while (root[a] != root[b]).any():
        np.minimum.at(root, np.maximum(root[a], root[b]), np.minimum(root[a], root[b]))
        while (root != (above := root[root])).any():
            root = above
    return pl.DataFrame({"key": nodes, "group": nodes[root]})
