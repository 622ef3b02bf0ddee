"""Joins one kind of identifier with the catalog."""

import polars as pl

from refcat.catalog.tables import one_release_each
from refcat.engine.lookup import Lookup, look_up
from refcat.engine.runner import Runner
from refcat.storage import Output, Part, Product

_ENTRY = ("value", "record", "ident", "work", "year", "is_ordinary")


def named_records(mentions: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """The mentions of one scheme that the catalog knows, each in its best reading, with the catalog's entry."""
    found = mentions.join(entries.select(_ENTRY), on="value").select(
        "piece", "scheme", "place", "reading", "unsure", *_ENTRY
    )
    several = found["piece"].is_duplicated()
    best = found.filter(several).filter(pl.col("reading") == pl.col("reading").min().over("piece", "place"))
    once = best.sort("piece", "place", "record").unique(["piece", "record"], keep="first", maintain_order=True)
    return pl.concat([found.filter(~several), once]).drop("reading")


def join_identifier(run: Runner, references: Product, catalog: Product, scheme: str) -> Product:
    calls = [(mentions, scheme) for mentions in references["mentions"]]
    return look_up(run, _join_identifier, catalog[scheme], references[f"{scheme}-request"], calls)


def _join_identifier(out: Output, entries: Lookup, mentions: Part, scheme: str) -> None:
    mine = mentions.scan().filter(pl.col("scheme") == scheme).slice(0, None if entries.request.rows else 0).collect()
    pairs = named_records(mine, entries.read(*_ENTRY))
    out.write("pairs", pairs)
    out.counts["pairs"] = pairs.height


def find_citing(run: Runner, references: Product, catalog: Product) -> Product:
    """The catalog's releases for the citing works, which a source may name by any identifier."""
    requests = references["citing-request"]
    return look_up(run, _keep_releases, catalog["target"], requests, [()] * len(requests))


def _keep_releases(out: Output, entries: Lookup) -> None:
    releases = one_release_each(entries.read())
    out.write("citing", releases)
    out.counts["found"] = releases.height
