"""Looks up the citing side in the catalog: the release that each list belongs to, and the lists that are outdated."""

import polars as pl

from refcat.catalog.tables import IDENTIFIERS, OUTDATED, one_release_each
from refcat.engine.chunks import by_chunk
from refcat.engine.lookup import Lookup, look_up_chunks
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table
from refcat.matching.clean import CITING_REQUEST, ENTRY_REQUEST, GIVEN_LISTS, OWNERS, with_refs
from refcat.schema import KEY, NUMBER, TEXT

# `value` is how a source names the release.
CITING = Table("citing", pl.Schema({"value": TEXT, "ident": TEXT, "work": TEXT, "year": NUMBER, "stage": TEXT}))
# The entries of the chunk whose record was replaced or deleted.
REPLACED = Table("replaced", pl.Schema({"entry": KEY}))
# The pieces that only such entries have. They are not matched.
UNUSED = Table("unused", pl.Schema({"piece": pl.UInt32()}))


def find_citing(run: Runner, references: Product, catalog: Product) -> Product:
    releases = look_up_chunks(run, _keep_releases, catalog[IDENTIFIERS["target"]], by_chunk(references[CITING_REQUEST]))
    chunks = by_chunk(references[ENTRY_REQUEST], references[GIVEN_LISTS], references[OWNERS])
    replaced = look_up_chunks(run, _keep_replaced, catalog[OUTDATED], chunks)
    return Product.gather([releases, replaced])


def _keep_releases(out: Output, entries: Lookup) -> None:
    releases = one_release_each(entries.read())
    out.write(CITING, releases)
    out.counts["found"] = releases.height


def _keep_replaced(out: Output, outdated: Lookup, lists: Part, owners: Part) -> None:
    out.write(REPLACED, replaced := outdated.read("key").rename({"key": "entry"}))
    unused = UNUSED.empty()
    if replaced.height:
        refs = with_refs(lists.read("first", "length", "entry").join(replaced, on="entry", how="semi"))["ref"]
        pieces = owners.read().with_columns(is_used=~pl.col("ref").is_in(refs.implode()))
        pieces = pieces.filter(pl.col("piece").is_in(pieces.filter(~pl.col("is_used"))["piece"].implode()))
        unused = pieces.group_by("piece").agg(pl.col("is_used").any()).filter(is_used=False).select("piece")
    out.write(UNUSED, unused.sort("piece"))
