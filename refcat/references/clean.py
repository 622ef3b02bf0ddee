"""Cleans references, chunk by chunk. Every later stage keeps these chunks, and knows a reference by its row in one."""

from typing import NamedTuple

import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY
from refcat.engine.chunks import Chunk, pack
from refcat.engine.lookup import write_request
from refcat.engine.runner import Runner
from refcat.normalize.mentions import find_mentions
from refcat.normalize.pieces import split_references
from refcat.normalize.references import MAX_AUTHORS, normalize_references
from refcat.normalize.schemes import MENTIONED_SCHEMES, canonical_idents
from refcat.schema import CITED_FIELDS, REFERENCE
from refcat.storage import Output, Product, total_rows


class Cleaned(NamedTuple):
    owners: pl.DataFrame  # each `piece` with each `ref` that has it. First come the references' own, in their order
    pieces: pl.DataFrame  # PIECE
    mentions: pl.DataFrame  # MENTION


def clean(references: pl.DataFrame) -> Cleaned:
    """From REFERENCE. References that say the same share their pieces, so a much cited work is matched once."""
    # If the reference is dated before its citing work, the rules on its own year say all that the other could.
    cited_in = pl.when((pl.col("source_year") <= pl.col("year")).fill_null(True)).then("source_year")
    authors = pl.col("authors").list.head(MAX_AUTHORS).list.join("; ")
    said = references.select(*CITED_FIELDS, source_year=cited_in).with_columns(authors)
    content = said.hash_rows().to_frame("content")
    is_new = content["content"].is_first_distinct()
    distinct = said.filter(is_new).with_row_index("ref")
    pieces = split_references(distinct).with_row_index("piece")
    numbered = content.filter(is_new).with_row_index("piece")
    own = content.join(numbered, on="content", how="left", maintain_order="left").with_row_index("ref")
    cut = (
        pieces.select("piece", own_piece="ref").slice(distinct.height).join(own, left_on="own_piece", right_on="piece")
    )
    owners = pl.concat([own.select("piece", "ref"), cut.select("piece", "ref")])
    return Cleaned(owners, normalize_references(pieces), find_mentions(pieces))


def citing_idents(references: pl.DataFrame) -> pl.DataFrame:
    """Each distinct `source_ident`, with its canonical form as `value`."""
    named = references.select("source_ident").filter(starts_run("source_ident")).unique().drop_nulls()
    return named.with_columns(value=canonical_idents(named["source_ident"]).fill_null(named["source_ident"]))


def starts_run(*names: str) -> pl.Expr:
    """Whether a row differs from the one before, as the first reference of a list does."""
    changes = (pl.col(name).ne_missing(pl.col(name).shift(1)) for name in names)
    return pl.any_horizontal(pl.int_range(pl.len()) == 0, *changes)


def clean_references(run: Runner, **sources: Product) -> Product:
    chunks = pack([source["references"] for source in sources.values()], run.partition_rows)
    return run.map(_clean_references, [(chunk,) for chunk in chunks])


def _clean_references(out: Output, chunk: Chunk) -> None:
    references = chunk.scan(REFERENCE).collect()
    cleaned = clean(references)
    _keep_given(out, chunk, references)
    out.write("owners", cleaned.owners)
    out.write("pieces", cleaned.pieces)
    out.write("mentions", cleaned.mentions)
    out.write("cited-keys", _cited_keys(references.height, cleaned))
    for scheme in MENTIONED_SCHEMES:
        write_request(out, f"{scheme}-request", _keys_of(cleaned.mentions, scheme))
    write_request(out, "citing-request", citing_idents(references).select(IDENTIFIER_KEY).to_series())
    out.counts["references"] = references.height


def _keys_of(named: pl.DataFrame, scheme: str) -> pl.Series:
    return named.filter(pl.col("scheme") == scheme).select(IDENTIFIER_KEY).to_series()


def _keep_given(out: Output, chunk: Chunk, references: pl.DataFrame) -> None:
    """The chunk's references as they were given, in one part: the reader's own, if it is just that."""
    if len(chunk.parts) == 1 and total_rows(chunk.parts) == references.height:
        out.product.parts["given"] = list(chunk.parts)
    else:
        out.write("given", references)


def _cited_keys(count: int, cleaned: Cleaned) -> pl.DataFrame:
    """For each reference, a key for counting the citations of what the catalog lacks."""
    placed = pl.col("volume").is_not_null() & pl.col("page").is_not_null()
    initial = pl.col("container").str.strip_prefix(".the").str.slice(1, 1)
    author, name = pl.col("authors").str.extract("[a-z]{3,}", 0), pl.coalesce("title", "container")
    by_name = pl.when(author.is_not_null() & name.is_not_null()).then(pl.struct(author, name, "volume").hash())
    by_string = pl.when(pl.col("raw").str.len_bytes() > 30).then(pl.col("raw").hash())
    pieces = cleaned.pieces.lazy()
    keys = pl.Series("cited_key", dtype=pl.UInt64).extend_constant(None, cleaned.owners.height)
    for known in (
        pieces.filter(placed).select("piece", key=pl.struct("volume", "page", "year", initial).hash()).collect(),
        pieces.filter(~placed).select("piece", key=pl.coalesce(by_name, by_string)).collect(),
        cleaned.mentions.filter(pl.col("piece").is_first_distinct()).select("piece", IDENTIFIER_KEY),
    ):
        keys = keys.scatter(known["piece"], known["key"])
    return keys.gather(cleaned.owners["piece"].head(count)).to_frame()
