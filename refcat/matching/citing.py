"""Looks up the citing side in the catalog: the release that each list belongs to, and the lists that are outdated."""

import polars as pl

from refcat.catalog.tables import IDENTIFIERS, OUTDATED, one_release_each
from refcat.engine.chunks import by_chunk
from refcat.engine.lookup import Lookup, look_up_chunks
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Product, Table
from refcat.matching.clean import CITING_REQUEST, ENTRY_REQUEST
from refcat.schema import KEY, NUMBER, TEXT

# `value` is how a source names the release.
CITING = Table("citing", pl.Schema({"value": TEXT, "ident": TEXT, "work": TEXT, "year": NUMBER, "stage": TEXT}))
# The entries of the chunk whose record was replaced or deleted.
REPLACED = Table("replaced", pl.Schema({"entry": KEY}))


def find_citing(run: Runner, references: Product, catalog: Product) -> Product:
    releases = look_up_chunks(run, _keep_releases, catalog[IDENTIFIERS["target"]], by_chunk(references[CITING_REQUEST]))
    replaced = look_up_chunks(run, _keep_replaced, catalog[OUTDATED], by_chunk(references[ENTRY_REQUEST]))
    return Product.gather([releases, replaced])


def _keep_releases(out: Output, entries: Lookup) -> None:
    releases = one_release_each(entries.read())
    out.write(CITING, releases)
    out.counts["found"] = releases.height


def _keep_replaced(out: Output, outdated: Lookup) -> None:
    out.write(REPLACED, outdated.read("key").rename({"key": "entry"}))
