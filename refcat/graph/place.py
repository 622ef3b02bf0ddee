"""Gives each reference list its citing work, and decides in which chunk it is merged.

All the lists and overrides of a citing work must meet. Its home is the chunk of the list with the most text, so
that the least is moved. A list is called shared if its work has several, or has an override.
"""

from dataclasses import dataclass

import polars as pl

from refcat.engine.chunks import as_chunks, by_chunk
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import hash_pair
from refcat.engine.keys import BUCKETS, BY_ADDRESS, by_text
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
PLACED_LISTS = Table(
    "placed-lists", pl.Schema({"chunk": TEXT, **_SPAN, "digest": KEY, "bytes": KEY, **CITING_SIDE}), key=BY_SOURCE
)
# The same lists by citing work, so that looking one up opens one file.
LIST_INDEX = Table(
    "list-index", pl.Schema({"source": TEXT, "source_year": NUMBER, "chunk": TEXT, **_SPAN}), key=by_text("source")
)
# The `home` of each shared list is a chunk's address, which is the start of its name with a range of BUCKETS numbers.
_HOME = {"first": pl.UInt32(), "home": KEY}
_SHARED = Table.transient("shared", pl.Schema({"key": KEY, "length": pl.UInt32(), **_HOME}), key=BY_ADDRESS)
_SENT_OVERRIDES = Table.transient("sent-overrides", pl.Schema({"key": KEY, **OVERRIDE}), key=BY_ADDRESS)
_SHARED_OF_CHUNK = Table("shared-of-chunk", pl.Schema(_HOME))
_OVERRIDES_OF_CHUNK = Table("overrides-of-chunk", OVERRIDE, key=OVERRIDES.key)
_ADDRESS_DIGITS = 12


def chunk_address(name: str) -> int:
    return int(name[:_ADDRESS_DIGITS], 16) * BUCKETS


@dataclass(frozen=True)
class Lists:
    """A chunk's lists and overrides. Their fingerprint is that of their content, so other changes rerun nothing."""

    placed: Part
    shared: Part
    overrides: Part
    identity: str
    staying: int  # how many of its references are merged here
    leaving: int  # how many are sent to other chunks
    arriving: int  # how many come from other chunks

    def read(self, are_staying: bool) -> pl.DataFrame:
        """PLACED_LISTS, with the `home` of those that are shared."""
        lists = self.placed.read().join(self.shared.read(), on="first", how="left", maintain_order="left")
        return lists.filter(_stays(self.placed.chunk) == are_staying)


def _stays(chunk: str) -> pl.Expr:
    return (col("home") == pl.lit(chunk_address(chunk), KEY)).fill_null(True)


def chunk_lists(placed: Product) -> dict[str, Lists]:
    chunks = by_chunk(placed[PLACED_LISTS], placed[_SHARED_OF_CHUNK], placed[_OVERRIDES_OF_CHUNK])
    return {own.chunk: Lists(own, shared, overrides, **placed.notes[own.chunk]) for own, shared, overrides in chunks}


def place_references(run: Runner, references: Product, citing: Product, overrides: Product) -> Product:
    placed = run.map(_place_lists, by_chunk(references[GIVEN_LISTS], citing[CITING], citing[REPLACED]))
    chunks = placed[PLACED_LISTS]
    addresses = [chunk_address(lists.chunk) for lists in chunks]
    partitions = copartition(run, chunks, overrides[OVERRIDES])
    found = run.map(_find_homes, [(*sides, min(addresses)) for sides in partitions])
    sent = (deliver(run, t, [part for part in found[t] if part.rows], addresses) for t in (_SHARED, _SENT_OVERRIDES))
    marked = run.map(_mark_shared, list(zip(chunks, *sent, strict=True)))
    return Product.gather([placed, found.only(LIST_INDEX), marked])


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


def _find_homes(out: Output, some: Partition, given: Partition, default_home: int) -> None:
    """Tell both chunks of a list that moves. An override whose work has no list goes to the `default_home`."""
    lists = (
        some.scan(PLACED_LISTS.schema).select(EDGE_SOURCE, "source_year", "chunk", *_SPAN, "bytes", "bucket").collect()
    )
    out.write(LIST_INDEX, lists.drop("bytes"), some)
    overrides = given.scan(OVERRIDE).drop("bucket").collect()
    shared = lists.filter(col("source").hash().is_duplicated() | col("source").is_in(overrides["source"].implode()))
    shared = shared.with_columns(key=col("chunk").str.head(_ADDRESS_DIGITS).str.to_integer(base=16).cast(KEY) * BUCKETS)
    # Ties are broken by a hash, so that no chunk gets all the works whose lists are equally large.
    largest = shared.sort("bytes", hash_pair(col("source"), col("key")), descending=True).unique("source", keep="first")
    homes = largest.select("source", home="key")
    shared = shared.join(homes, on="source").select(*_SHARED.schema)
    arriving = shared.filter(col("key") != col("home")).with_columns(key="home", home=pl.lit(None, KEY))
    out.write(_SHARED, pl.concat([shared, arriving]))
    overrides = overrides.join(homes, on="source", how="left", maintain_order="left")
    out.write(_SENT_OVERRIDES, overrides.select(*OVERRIDE, key=col("home").fill_null(pl.lit(default_home, KEY))))
    out.counts["shared"] = shared.height


def _mark_shared(out: Output, placed: Part, found: Delivery, sent: Delivery) -> None:
    lists, told, overrides = placed.read(), found.read(), sent.read().drop("row")
    out.write(_SHARED_OF_CHUNK, shared := told.drop_nulls("home").select(*_HOME).sort("first"))
    out.write(_OVERRIDES_OF_CHUNK, overrides)
    leaving = int(told.filter(~_stays(out.chunk))["length"].sum())
    out.notes[out.chunk] = {
        "identity": fingerprint(*(rows.hash_rows().to_numpy().tobytes() for rows in (lists, shared, overrides))),
        "staying": int(lists["length"].sum()) - leaving,
        "leaving": leaving,
        "arriving": int(told.filter(col("home").is_null())["length"].sum()),
    }


def given_references(placed: Product, cleaned: Product, sources: list[str]) -> pl.DataFrame:
    """A few citing works' references as they were given (REFERENCE), each with its `source`."""
    lists = LIST_INDEX.read_rows(placed[LIST_INDEX], pl.Series(sources, dtype=TEXT))
    found = [REFERENCE.to_frame().with_columns(source=pl.lit(None, TEXT))]
    chunks = set(lists["chunk"])
    for given in as_chunks(part for part in cleaned[GIVEN] if part.chunk in chunks).values():
        rows = with_refs(lists.filter(chunk=given.chunk)).sort("ref")
        found.append(given.read()[rows["ref"]].with_columns(rows.select("source_year", "source")))
    return pl.concat(found)
