"""Looks up the references' identifiers of one scheme in the catalog."""

import polars as pl

from refcat.catalog.tables import IDENTIFIERS
from refcat.engine.chunks import by_chunk
from refcat.engine.lookup import Lookup, look_up_chunks
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, total_rows
from refcat.matching.clean import IDENTIFIER_REQUESTS, MENTIONS
from refcat.normalize.mentions import MENTION
from refcat.schema import FLAG, KEY, NUMBER, TEXT

_ENTRY = {"value": TEXT, "record": KEY, "ident": TEXT, "work": TEXT, "year": NUMBER, "is_ordinary": FLAG}

# A mention with the record that it names.
NAMED = Table("named", pl.Schema({name: dtype for name, dtype in MENTION.items() if name != "reading"} | _ENTRY))


def named_records(mentions: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    """The mentions of one scheme that the catalog knows, each in its best reading, with the catalog's entry."""
    found = mentions.join(entries.select(*_ENTRY), on="value")
    several = found["piece"].is_duplicated()
    best = found.filter(several).filter(pl.col("reading") == pl.col("reading").min().over("piece", "position"))
    once = best.sort("piece", "position", "record").unique(["piece", "record"], keep="first", maintain_order=True)
    return pl.concat([found.filter(~several), once]).select(NAMED.schema.names())


def join_identifier(run: Runner, references: Product, catalog: Product, scheme: str) -> Product:
    """NAMED has a part only for the chunks where there was anything to find. For a rare scheme those are few."""
    table = catalog[IDENTIFIERS[scheme]]
    chunks = by_chunk(references[IDENTIFIER_REQUESTS[scheme]], references[MENTIONS]) if total_rows(table) else []
    return look_up_chunks(run, _join_identifier, table, [chunk for chunk in chunks if chunk[0].rows], scheme)


def _join_identifier(out: Output, entries: Lookup, mentions: Part, scheme: str) -> None:
    mine = mentions.scan().filter(pl.col("scheme") == scheme).collect()
    pairs = named_records(mine, entries.read(*_ENTRY))
    out.write(NAMED, pairs)
    out.counts["pairs"] = pairs.height
