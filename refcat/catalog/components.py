"""Connected components of a graph that need not fit in a worker.

Each partition holds all the links of its nodes. It joins what it sees, and links each node to the lowest of its
component. After a few rounds every component is a star around its lowest node.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from refcat.catalog.addresses import by_address, filled_partitions
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Partition, Product
from refcat.schema import KEY

col = pl.col

LINKS = by_address("links", other=KEY)  # each link is stored in both directions
MEMBERS = by_address("members", group=KEY)  # every node that has a link, with the lowest node of its component


def write_links(out: Output, pairs: pl.DataFrame) -> None:
    """Link each pair's `address` and `address_b`."""
    pairs = pairs.filter(col("address") != col("address_b"))
    ways = [pairs.select(key=a, other=b) for a, b in (("address", "address_b"), ("address_b", "address"))]
    out.write(LINKS, pl.concat(ways))


def find_components(run: Runner, links: Sequence[Part]) -> Product:
    """Gives MEMBERS."""
    while True:
        partitions = filled_partitions(run, links, growth=4)
        joined = run.map(_join_partition, [(some,) for some in partitions])
        if not joined.counts["unsettled"]:
            return Product(joined.only(MEMBERS).parts)
        links = joined[LINKS]


def _join_partition(out: Output, some: Partition) -> None:
    links = some.read("key", "other").unique()
    nodes = links.group_by("key").agg(lowest=col("other").min(), degree=pl.len())
    hangs_below = nodes.filter(col("lowest") < col("key"))
    out.counts["unsettled"] = hangs_below.filter(col("degree") > 1).height
    # These groups are final only if no partition has an unsettled node. Otherwise another round replaces them.
    out.write(MEMBERS, nodes.select("key", group=pl.min_horizontal("key", "lowest")), some)
    # Skip a leaf's link, which the partition of its other end also has.
    inner = links.join(hangs_below.filter(col("degree") == 1), on="key", how="anti")
    write_links(out, components(inner).rename({"key": "address", "group": "address_b"}))


def with_groups(rows: pl.DataFrame, links: pl.DataFrame, side: str = "") -> pl.DataFrame:
    """Add the `group` of each row's `address`: its connected component under these links, found in memory."""
    found = components(links.select(key="address", other="address_b"))
    return rows.with_columns(col(f"address{side}").replace(found["key"], found["group"]).alias(f"group{side}"))


def components(links: pl.DataFrame) -> pl.DataFrame:
    """Union-find over links from `key` to `other`. Gives each node as `key`, and its lowest relative as `group`."""
    nodes, ends = np.unique(pl.concat([links["key"], links["other"]]).to_numpy(), return_inverse=True)
    a, b = ends[: links.height], ends[links.height :]
    root = np.arange(len(nodes))
    while (root[a] != root[b]).any():
        np.minimum.at(root, np.maximum(root[a], root[b]), np.minimum(root[a], root[b]))
        while (root != (above := root[root])).any():
            root = above
    return pl.DataFrame({"key": nodes, "group": nodes[root]})
