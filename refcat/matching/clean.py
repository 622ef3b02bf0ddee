"""Cleans references, chunk by chunk. Every later stage keeps these chunks, and knows a reference by its row in one."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from refcat.catalog.tables import IDENTIFIER_KEY
from refcat.engine.chunks import Chunk
from refcat.engine.grouping import chunk_sources, largest_first
from refcat.engine.hashes import differs_from_previous, factorize, opens_run
from refcat.engine.lookup import request_table, write_request
from refcat.engine.packing import Packing
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product, Table, total_rows
from refcat.normalize.mentions import MENTION, find_mentions
from refcat.normalize.pieces import split_references
from refcat.normalize.references import MAX_AUTHORS, PIECE, normalize_references
from refcat.normalize.schemes import MENTIONED_SCHEMES, canonical_idents
from refcat.normalize.text import evaluate_where
from refcat.schema import CITED_FIELDS, KEY, REFERENCE, REFERENCES, TEXT

# The references as they were given, in one or more parts for each chunk. `ref` is a reference's row there.
GIVEN = Table("given", REFERENCE)
# Each of these has one part for each chunk.
OWNERS = Table("owners", pl.Schema({"piece": pl.UInt32(), "ref": pl.UInt32()}), Packing.DELTAS)
# The piece with a given number is unchanged as long as its `revision` is, so a later month need not read its text.
PIECES = Table("pieces", pl.Schema({**PIECE, "revision": KEY}), Packing.QUICK)
MENTIONS = Table("mentions", MENTION)
_OF_A_LIST = {name: dtype for name, dtype in REFERENCE.items() if name.startswith(("source_", "provenance", "entry"))}
# Each run of references with one citing work and source, from row `first`. `value` is the canonical `source_ident`.
# The `digest` is the sum of its references' hashes, and `bytes` is about how much text they have.
GIVEN_LISTS = Table(
    "given-lists",
    pl.Schema({"first": pl.UInt32(), "length": pl.UInt32(), "value": TEXT, "digest": KEY, "bytes": KEY, **_OF_A_LIST}),
)
IDENTIFIER_REQUESTS = {scheme: request_table(f"{scheme}-request") for scheme in MENTIONED_SCHEMES}
CITING_REQUEST = request_table("citing-request")
ENTRY_REQUEST = request_table("entry-request")


class Cleaned(NamedTuple):
    owners: pl.DataFrame  # OWNERS. Row n has the whole of reference n; the pieces cut from strings follow
    pieces: pl.DataFrame  # PIECE
    mentions: pl.DataFrame  # MENTION
    hashes: pl.Series  # of what each reference says


def clean(references: pl.DataFrame) -> Cleaned:
    """Clean rows of REFERENCE. References that say the same share their pieces, which are then matched only once."""
    # The citing year only matters where it may rule a record out. Without it, more references are alike.
    cited_in = pl.when((pl.col("source_year") <= pl.col("year")).fill_null(True)).then("source_year")
    names = pl.col("authors").list
    # Joining is slow, and most references name just the first author.
    is_one = (names.len() == 1) & names.first().is_not_null()
    authors = pl.coalesce(evaluate_where(~is_one, names.head(MAX_AUTHORS).list.join("; "), pl.String), names.first())
    said = references.select(*CITED_FIELDS, source_year=cited_in).with_columns(authors=authors)
    hashes = said.drop("source_year").hash_rows()
    _, numbers = factorize(hashes + said["source_year"].hash())
    distinct = _numbered(said.filter(opens_run(numbers.cum_max())), "ref")
    pieces = _numbered(split_references(distinct), "piece")
    own = _numbered(numbers.to_frame("piece"), "ref")
    cut = (
        pieces.select("piece", own_piece="ref").slice(distinct.height).join(own, left_on="own_piece", right_on="piece")
    )
    owners = pl.concat([own.select("piece", "ref"), cut.select("piece", "ref")])
    return Cleaned(owners, normalize_references(pieces), find_mentions(pieces), hashes)


def _numbered(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """`match` runs in the user's own process, where polars[rt64] would number rows with UInt64."""
    return rows.with_row_index(name).cast({name: pl.UInt32})


def is_among(rows: pl.DataFrame) -> pl.Expr:
    """Whether a row's piece is one of those that these rows have."""
    return pl.col("piece").is_in(rows["piece"].implode()).fill_null(False)


def read_pieces(pieces: Part, wanted: pl.DataFrame) -> pl.DataFrame:
    """The rows of PIECES for the pieces that `wanted` has. The text of the others is not decoded."""
    return pieces.scan().filter(is_among(wanted)).collect().rechunk() if wanted.height else PIECES.empty()


def with_refs(lists: pl.DataFrame) -> pl.DataFrame:
    """A row for each `ref` of each list."""
    refs = pl.int_ranges("first", pl.col("first") + pl.col("length"), dtype=pl.UInt32)
    return lists.with_columns(ref=refs).explode("ref").drop_nulls("ref")


def _lists(references: pl.DataFrame, hashes: pl.Series) -> pl.DataFrame:
    starts = references.select(differs_from_previous(*_OF_A_LIST)).to_series()
    lists = references.select(*_OF_A_LIST).with_row_index("first").filter(starts)
    sizes = references.select(pl.sum_horizontal(pl.col("key", "unstructured", "title", "doi").str.len_bytes()) + 1)
    return lists.with_columns(
        bytes=np.add.reduceat(sizes.to_series().to_numpy(), lists["first"].to_numpy(), dtype=np.uint64),
        length=pl.col("first").shift(-1, fill_value=references.height) - pl.col("first"),
        digest=np.add.reduceat(hashes.to_numpy(), lists["first"].to_numpy()),
        value=canonical_idents(lists["source_ident"]).fill_null(lists["source_ident"]),
    )


def clean_references(run: Runner, **sources: Product) -> Product:
    chunks, notes = chunk_sources(run, [source[REFERENCES] for source in sources.values()], run.partition_rows)
    cleaned = run.map(_clean_references, [(chunk,) for chunk in largest_first(itertools.chain(*chunks))])
    cleaned.notes |= notes
    cleaned.counts["repeated"] = sum(source.counts["repeated_references"] for source in sources.values())
    return cleaned


def _clean_references(out: Output, chunk: Chunk) -> None:
    out.chunk = chunk.name
    references = chunk.read(schema=REFERENCE)
    cleaned = clean(references)
    _keep_given(out, chunk, references)
    out.write(OWNERS, cleaned.owners)
    out.write(PIECES, cleaned.pieces.with_columns(revision=pl.lit(int(out.unit[:16], 16), KEY)))
    out.write(MENTIONS, cleaned.mentions)
    keys = cleaned.mentions.select("scheme", IDENTIFIER_KEY)
    for scheme, request in IDENTIFIER_REQUESTS.items():
        write_request(out, request, keys["key"].filter(keys["scheme"] == scheme))
    out.write(GIVEN_LISTS, lists := _lists(references, cleaned.hashes))
    write_request(out, CITING_REQUEST, lists.drop_nulls("value").select(IDENTIFIER_KEY).to_series())
    write_request(out, ENTRY_REQUEST, lists["entry"])
    out.counts["references"] = references.height


def _keep_given(out: Output, chunk: Chunk, references: pl.DataFrame) -> None:
    """Point at the readers' own parts, unless the chunk is only a slice of one."""
    if chunk.parts and total_rows(chunk.parts) == references.height:
        out.product[GIVEN] = [replace(part, chunk=out.chunk) for part in chunk.parts]
    else:
        out.write(GIVEN, references)
