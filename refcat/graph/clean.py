"""Cleans references, chunk by chunk. Every later stage keeps these chunks, and knows a reference by its row in one."""

import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY
from refcat.engine.chunks import Chunk, pack
from refcat.engine.lookup import write_request
from refcat.engine.runner import Runner
from refcat.normalize import identifiers
from refcat.normalize.mentions import SCHEMES, find_mentions
from refcat.normalize.pieces import split_references
from refcat.normalize.references import normalize_references
from refcat.schema import REFERENCE
from refcat.storage import Output, Part, Product, total_rows


def clean(references: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """From REFERENCE: the `ref` of each `piece`, the pieces' descriptions (PIECE) and their identifiers (MENTION).

    A reference's own piece has its number. Those cut from its string come after all of these.
    """
    pieces = split_references(references.with_row_index("ref")).with_row_index("piece")
    return pieces.select("piece", "ref"), normalize_references(pieces), find_mentions(pieces)


def citing_names(references: pl.DataFrame) -> pl.DataFrame:
    """Each distinct `source_ident` or `source_doi`, with the identifier's `scheme` and clean `value`."""
    named = references.select("source_ident", "source_doi").unique()
    by_ident = pl.col("source_ident").is_not_null()
    return named.with_columns(
        scheme=pl.when(by_ident).then(pl.lit("target")).otherwise(pl.lit("doi")),
        value=pl.coalesce(
            "source_ident", identifiers.doi(named["source_doi"]), pl.col("source_doi").str.to_lowercase()
        ),
    )


def clean_references(run: Runner, **sources: Product) -> Product:
    chunks = pack([source["references"] for source in sources.values()], run.partition_rows)
    return run.map(_clean_references, [(chunk,) for chunk in chunks])


def _clean_references(out: Output, chunk: Chunk) -> None:
    references = chunk.scan(REFERENCE).collect()
    owners, pieces, mentions = clean(references)
    mentions = mentions.with_columns(IDENTIFIER_KEY)
    _keep_given(out, chunk, references)
    out.write("cuts", owners.slice(references.height))
    out.write("pieces", pieces)
    out.write("mentions", mentions)
    for scheme in SCHEMES:
        write_request(out, f"{scheme}-request", mentions.filter(pl.col("scheme") == scheme)["key"])
    citing = citing_names(references).drop_nulls("value").with_columns(IDENTIFIER_KEY)
    for scheme in ("target", "doi"):
        write_request(out, f"citing-{scheme}-request", citing.filter(pl.col("scheme") == scheme)["key"])
    out.write("cited-keys", _cited_keys(references.height, pieces, mentions))
    out.counts["references"] = references.height


def _keep_given(out: Output, chunk: Chunk, references: pl.DataFrame) -> None:
    """The chunk's references as they were given, in one part: the reader's own, if it is just that."""
    if len(chunk.parts) == 1 and total_rows(chunk.parts) == references.height:
        out.product.parts["given"] = list(chunk.parts)
    else:
        out.write("given", references)


def _cited_keys(count: int, pieces: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """For counting the citations of what the catalog lacks."""
    placed = pl.col("volume").is_not_null() & pl.col("page").is_not_null()
    by_place = (
        pieces.lazy()
        .filter(placed)
        .select(
            "piece",
            key=pl.struct(
                "volume", "page", "year", pl.col("container").str.strip_prefix(".the").str.slice(1, 1)
            ).hash(),
        )
    )
    author, name = pl.col("authors").str.extract("[a-z]{3,}", 0), pl.coalesce("title", "container")
    by_name = pl.when(author.is_not_null() & name.is_not_null()).then(pl.struct(author, name, "volume").hash())
    by_string = pl.when(pl.col("raw").str.len_bytes() > 30).then(pl.col("raw").hash())
    described = pl.concat(
        [by_place, pieces.lazy().filter(~placed).select("piece", key=pl.coalesce(by_name, by_string))]
    ).collect()
    first = mentions.filter(pl.col("piece").is_first_distinct())
    keys = pl.Series("cited_key", dtype=pl.UInt64).extend_constant(None, count)
    for known in (described, first):
        own = known.filter(pl.col("piece") < count)
        keys = keys.scatter(own["piece"], own["key"])
    return keys.to_frame()


def piece_owners(given: Part, cuts: Part) -> pl.DataFrame:
    own = pl.int_range(given.rows, dtype=pl.UInt32, eager=True)
    return pl.concat([pl.DataFrame({"piece": own, "ref": own}), cuts.read()])
