"""Gives each reference list its citing work, and finds the lists that must be merged with others.

A citing work with one list is merged in its chunk. The lists of any other are called shared, and are shuffled.
"""

from dataclasses import dataclass

import polars as pl

from refcat.engine.chunks import as_chunks, by_chunk
from refcat.engine.fingerprint import fingerprint
from refcat.engine.keys import BY_ADDRESS, by_text
from refcat.engine.runner import Runner
from refcat.engine.shuffle import Delivery, copartition, deliver
from refcat.engine.storage import Output, Part, Partition, Product, Table
from refcat.graph.overrides import OVERRIDE, OVERRIDES
from refcat.graph.tables import BY_SOURCE
from refcat.matching.citing import CITING, REPLACED
from refcat.matching.clean import GIVEN, GIVEN_LISTS, with_refs
from refcat.normalize.schemes import is_fatcat_ident
from refcat.schema import KEY, NUMBER, REFERENCE, TEXT
from refcat.snapshot.columns import EDGE, EDGE_SOURCE

col = pl.col

# A list is the references `first` to `first + length` of its chunk.
_SPAN = {"first": pl.UInt32(), "length": pl.UInt32()}
CITING_SIDE = {name: dtype for name, dtype in EDGE.items() if name.startswith("source_") or name == "match_provenance"}
# A part for each chunk, without the lists of records that were replaced.
PLACED_LISTS = Table("placed-lists", pl.Schema({"chunk": TEXT, **_SPAN, "digest": KEY, **CITING_SIDE}), key=BY_SOURCE)
# The same lists by citing work, so that looking one up opens one file.
LIST_INDEX = Table(
    "list-index", pl.Schema({"source": TEXT, "source_year": NUMBER, "chunk": TEXT, **_SPAN}), key=by_text("source")
)
_SHARED = Table.transient("shared", pl.Schema({"key": KEY, "first": pl.UInt32()}), key=BY_ADDRESS)
_SHARED_OF_CHUNK = Table("shared-of-chunk", pl.Schema({"first": pl.UInt32()}))
_ADDRESS_DIGITS = 15  # of a chunk's name, which are the top 60 bits of its address


@dataclass(frozen=True)
class Lists:
    """Some of a chunk's lists. Their fingerprint is that of their content, so other changes rerun nothing."""

    placed: Part
    shared: Part
    are_shared: bool
    content: str

    @property
    def identity(self) -> str:
        return f"{self.content} {self.are_shared}"

    @property
    def count(self) -> int:
        return self.shared.rows if self.are_shared else self.placed.rows - self.shared.rows

    def read(self) -> pl.DataFrame:
        is_shared = col("first").is_in(self.shared.read()["first"].implode())
        return self.placed.read().filter(is_shared == self.are_shared)


def chunk_lists(placed: Product, are_shared: bool) -> dict[str, Lists]:
    """By the name of each chunk that has any such lists."""
    chunks = by_chunk(placed[PLACED_LISTS], placed[_SHARED_OF_CHUNK])
    each = (Lists(lists, shared, are_shared, placed.notes[lists.chunk]) for lists, shared in chunks)
    return {lists.placed.chunk: lists for lists in each if lists.count}


def place_references(run: Runner, references: Product, citing: Product, overrides: Product) -> Product:
    placed = run.map(_place_lists, by_chunk(references[GIVEN_LISTS], citing[CITING], citing[REPLACED]))
    chunks = placed[PLACED_LISTS]
    indexed = run.map(_find_shared, copartition(run, chunks, overrides[OVERRIDES]))
    addresses = [int(lists.chunk[:_ADDRESS_DIGITS], 16) << 4 for lists in chunks]
    found = deliver(run, _SHARED, [part for part in indexed[_SHARED] if part.rows], addresses)
    marked = run.map(_mark_shared, list(zip(chunks, found, strict=True)))
    return Product.gather([placed, indexed.only(LIST_INDEX), marked])


def _place_lists(out: Output, given: Part, citing: Part, replaced: Part) -> None:
    lists = given.read()
    current = lists.filter(~col("entry").is_in(replaced.read()["entry"].implode()).fill_null(False))
    placed = _with_citing_works(current, citing.read()).with_columns(chunk=pl.lit(out.chunk))
    out.write(PLACED_LISTS, placed.select(*PLACED_LISTS.schema))
    out.counts["references"] = int(lists["length"].sum())
    out.counts["replaced"] = out.counts["references"] - int(current["length"].sum())


def _with_citing_works(lists: pl.DataFrame, releases: pl.DataFrame) -> pl.DataFrame:
    """Each list's citing work, under the catalog's idents where it has it."""
    own_ident = pl.when(~is_fatcat_ident(col("value"))).then("value")
    return lists.join(releases, on="value", how="left", maintain_order="left").with_columns(
        source_release_ident=pl.coalesce("ident", "value"),
        source_work_ident=pl.coalesce("work", "source_work", own_ident),
        source_release_stage=pl.coalesce("source_stage", "stage"),
        source_wikipedia_article="source_article",
        source_year=pl.coalesce("source_year", "year"),
        match_provenance="provenance",
    )


def _find_shared(out: Output, some: Partition, overrides: Partition) -> None:
    """An override goes to its citing work's bucket too, so that work's list counts as shared."""
    lists = some.scan(PLACED_LISTS.schema).select(EDGE_SOURCE, "source_year", "chunk", *_SPAN, "bucket").collect()
    out.write(LIST_INDEX, lists, some)
    overridden = overrides.scan(OVERRIDE).collect()["source"].implode()
    shared = lists.filter(col("source").hash().is_duplicated() | col("source").is_in(overridden))
    address = col("chunk").str.head(_ADDRESS_DIGITS).str.to_integer(base=16).cast(KEY) * 16
    out.write(_SHARED, shared.select("first", key=address))
    out.counts["shared"] = shared.height


def _mark_shared(out: Output, lists: Part, found: Delivery) -> None:
    shared = found.read().select("first").sort("first")
    out.write(_SHARED_OF_CHUNK, shared)
    content = (rows.hash_rows().to_numpy().tobytes() for rows in (lists.read(), shared))
    out.notes[out.chunk] = fingerprint(*content)


def given_references(placed: Product, cleaned: Product, sources: list[str]) -> pl.DataFrame:
    """A few citing works' references as they were given (REFERENCE), each with its `source`."""
    lists = LIST_INDEX.read_rows(placed[LIST_INDEX], pl.Series(sources, dtype=TEXT))
    found = [REFERENCE.to_frame().with_columns(source=pl.lit(None, TEXT))]
    chunks = set(lists["chunk"])
    for given in as_chunks(part for part in cleaned[GIVEN] if part.chunk in chunks).values():
        rows = with_refs(lists.filter(chunk=given.chunk)).sort("ref")
        found.append(given.read()[rows["ref"]].with_columns(rows.select("source_year", "source")))
    return pl.concat(found)
