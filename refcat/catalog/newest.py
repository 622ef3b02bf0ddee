"""Keeps the newest copy of each record. A deletion or a redirect is a copy like any other."""

import polars as pl

from refcat.catalog.addresses import by_address
from refcat.catalog.records import COPIES, PART_ORDER
from refcat.catalog.shared_keys import KEYS
from refcat.catalog.tables import IDENTIFIER_KEY, OUTDATED
from refcat.engine.hashes import is_repeated
from refcat.engine.keys import BY_HASH
from refcat.engine.runner import Runner
from refcat.engine.shuffle import partition
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.normalize.schemes import RELEASE_SCHEMES
from refcat.schema import KEY, TEXT

col = pl.col

DROPPED = by_address("dropped")
# Keyed by the ident that `alias` leads to.
REDIRECTS = Table("redirects", pl.Schema({"key": KEY, "alias": TEXT}), key=BY_HASH)


def pick_newest(run: Runner, records: Product) -> Product:
    return run.map(_pick_newest, [(copies, records[PART_ORDER][0]) for copies in partition(run, records[COPIES], 2)])


def _pick_newest(out: Output, some: Partition, part_order: Part) -> None:
    copies = some.read()
    repeated = is_repeated(copies["key"])
    rivals = copies.filter(repeated).join(part_order.read(), on="part")
    rivals = rivals.sort("revision", "order", "position", descending=True, nulls_last=True).drop("order")
    # A copy without a revision wins only if it was revised later than the copy with the highest revision.
    revised = pl.when(col("revision").is_null()).then("revised").otherwise(col("revised").first().over("key"))
    rivals = rivals.sort(revised, descending=True, nulls_last=True, maintain_order=True)
    is_newest = rivals["key"].is_first_distinct()
    newest, replaced = pl.concat([copies.filter(~repeated), rivals.filter(is_newest)]), rivals.filter(~is_newest)
    is_gone = col("deleted") | col("redirect").is_not_null()
    kept, deleted = newest.filter(~is_gone), newest.filter(is_gone)

    dropped = pl.concat([replaced, deleted])
    out.write(DROPPED, dropped.select(key="address"))
    # Identical blocks in two files give the same `entry`. Its references stay, since one copy is kept.
    outdated = dropped.join(kept, on="entry", how="anti").select(key="entry").unique()
    out.write(OUTDATED, outdated)
    redirects = deleted.filter(~col("deleted")).select("alias", value="redirect")
    out.write(REDIRECTS, redirects.select(IDENTIFIER_KEY, "alias"))
    keys = [kept.select("address", key=name, kind=pl.lit(name)).drop_nulls() for name in RELEASE_SCHEMES]
    out.write(KEYS, pl.concat(keys))
    for fate, rows in (("kept", kept), ("replaced", replaced), ("deleted", deleted)):
        out.counts[fate] = rows.height
        out.counts.update({f"{fate}:{source}": count for source, count in rows["source"].value_counts().rows()})
