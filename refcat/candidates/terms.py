"""What references are searched by. That owes nothing to the catalog, so it is worked out once and not each month."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from refcat.candidates.clues import ReferenceClues, cross
from refcat.candidates.index import NARROWINGS, KeyFilter, narrowed
from refcat.candidates.keys import choose_keys
from refcat.engine.chunks import by_chunk
from refcat.engine.runner import Runner
from refcat.references.clean import MENTIONS, PIECES, is_among
from refcat.schema import FLAG, KEY, NUMBER
from refcat.storage import Output, Part, Product, Table

SEARCHED = Table("searched", pl.Schema({"piece": pl.UInt32(), "cited_year": NUMBER, "needs_more": FLAG}))
# The frames of Terms.
TERMS = (
    SEARCHED,
    Table("keys", pl.Schema({"row": pl.UInt32(), "key": KEY}), as_arrow=True),
    Table("names", pl.Schema({"row": pl.UInt32(), "name": KEY}), as_arrow=True),
    Table("years", pl.Schema({"row": pl.UInt32(), "year": NUMBER}), as_arrow=True),
)

# Strings have a hundred keys each, so they are keyed and filtered in slices.
_SLICE_ROWS = 100_000
_SLICE_KEYS = 1_000_000
_FEW_NAMED = 1 / 4
# One loose key is too little for a reference with authors, volume and page, which shares several with its target.
# The same goes for one with authors and no title, whose words are a journal's or a book's name.
_HAS_PLACE = pl.col("volume").is_not_null() & pl.col("page").is_not_null()
_NEEDS_MORE_THAN_A_LOOSE_KEY = (
    pl.col("raw").is_null() & pl.col("authors").is_not_null() & (_HAS_PLACE | pl.col("title").is_null())
)


class Terms(NamedTuple):
    """All that some pieces could be searched by, whatever the catalog. A `row` is a position in `pieces`."""

    pieces: pl.DataFrame  # with a null `piece` where one is not to be searched after all
    keys: pl.DataFrame
    names: pl.DataFrame  # these two narrow a crowded key
    years: pl.DataFrame

    def only(self, pieces: pl.DataFrame) -> "Terms":
        return self._replace(pieces=self.pieces.with_columns(pl.when(is_among(pieces)).then("piece")))


def search_terms(pieces: pl.DataFrame, key_names: Sequence[str]) -> Terms:
    slices = []
    for first in range(0, max(pieces.height, 1), _SLICE_ROWS):
        some = pieces.slice(first, _SLICE_ROWS)
        clues = ReferenceClues(some)
        keys = pl.concat(key.hashed(key.of_references(clues)) for key in choose_keys(key_names))
        by_row = (rows.with_columns(pl.col("row").cast(pl.UInt32) + first) for rows in (keys, clues.names, clues.years))
        searched = some.select("piece", cited_year=clues.only_year, needs_more=_NEEDS_MORE_THAN_A_LOOSE_KEY)
        slices.append((searched, *by_row))
    return Terms(*map(pl.concat, zip(*slices, strict=True)))


def passing(keys: pl.DataFrame, known: KeyFilter) -> pl.DataFrame:
    slices = list(keys.iter_slices(_SLICE_KEYS)) or [keys]
    return pl.concat(some.filter(known.may_have(some["key"])) for some in slices)


def known_keys(terms: Terms, known: KeyFilter) -> pl.DataFrame:
    """Each `key` that the catalog may have, with its `piece`, and what `best_candidates` needs to know of that."""
    wanted = terms.pieces["piece"].is_not_null().to_numpy()
    found = passing(terms.keys.filter(wanted[terms.keys["row"].to_numpy()]), known)
    crowded = found.filter(known.may_be_crowded(found["key"]))
    by_year = cross(terms.years, crowded)
    variants = {
        ("year",): by_year,
        ("name",): cross(terms.names, crowded),
        ("year", "name"): cross(terms.names, by_year),
    }
    found = pl.concat([found, *(variants[by].select("row", narrowed(by)) for by in NARROWINGS)])
    return terms.pieces[found["row"]].with_columns(found["key"])


def key_references(run: Runner, references: Product, keys: Sequence[str], plugins: object = ()) -> Product:
    chunks = by_chunk(references[PIECES], references[MENTIONS])
    return run.map(_key_references, [(*chunk, keys, plugins) for chunk in chunks])


def _key_references(out: Output, pieces: Part, mentions: Part, keys: Sequence[str], plugins: object) -> None:
    wanted = pieces.read()
    # An identifier settles most pieces that have one. Unless they are few, they are keyed only once it has failed to.
    unnamed = wanted.filter(~is_among(mentions.read("piece")))
    terms = search_terms(wanted if wanted.height - unnamed.height <= _FEW_NAMED * wanted.height else unnamed, keys)
    for table, rows in zip(TERMS, terms, strict=True):
        out.write(table, rows)
    out.counts["keys"] = terms.keys.height


def reuse_terms(run: Runner, references: Product, cleaned: Product, keyed: Product) -> Product:
    """The Terms that `keyed` has for the `cleaned` pieces, for those that `references` has too, unchanged."""
    shared = run.map(_mark_reusable, by_chunk(references[PIECES], cleaned[PIECES], keyed[SEARCHED]))
    return Product(keyed.parts | shared.parts, shared.counts)


def _mark_reusable(out: Output, pieces: Part, originals: Part, searched: Part) -> None:
    wanted = pieces.read()
    same = wanted.filter(wanted.hash_rows().is_in(originals.read().hash_rows().implode()))
    reusable = searched.read().with_columns(pl.when(is_among(same)).then("piece"))
    out.write(SEARCHED, reusable)
    out.counts["reused"] = reusable["piece"].count()
