"""Computes the search keys of references, and keeps those that the catalog may have."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from refcat.candidates.clues import ReferenceClues, cross
from refcat.candidates.index import NARROWINGS, narrowed
from refcat.candidates.key_filter import KeyFilter
from refcat.candidates.keys import choose_keys
from refcat.schema import FLAG, KEY, NUMBER

KNOWN_KEY = pl.Schema({"piece": pl.UInt32(), "cited_year": NUMBER, "needs_more": FLAG, "words": KEY, "key": KEY})

# Strings have a hundred keys each, so they are keyed and filtered in slices, whose rows are numbered in 16 bits.
_SLICE_ROWS = 1 << 16
# One loose key is too little for a reference with authors, volume and page, which shares several with its target.
# The same goes for one with authors and no title, whose words are a journal's or a book's name.
_HAS_PLACE = pl.col("volume").is_not_null() & pl.col("page").is_not_null()
_NEEDS_MORE_THAN_A_LOOSE_KEY = (
    pl.col("raw").is_null() & pl.col("authors").is_not_null() & (_HAS_PLACE | pl.col("title").is_null())
)


class Terms(NamedTuple):
    """All the search keys of some pieces, whatever the catalog holds."""

    clues: ReferenceClues
    keys: pl.DataFrame  # `key`, and the `row` of its piece

    def known_keys(self, known: KeyFilter) -> pl.DataFrame:
        """KNOWN_KEY: each key that the catalog may have, with what scoring needs to know of its piece."""
        found = self.keys.filter(known.may_have(self.keys["key"]))
        crowded = found.filter(known.may_be_crowded(found["key"]))
        by_year = cross(self.clues.years, crowded)
        variants = {
            ("year",): by_year,
            ("name",): cross(self.clues.names, crowded),
            ("year", "name"): cross(self.clues.names, by_year),
        }
        found = pl.concat([found, *(variants[by].select("row", narrowed(by)) for by in NARROWINGS)])
        pieces = self.clues.frame.select(
            "piece", cited_year=self.clues.only_year, needs_more=_NEEDS_MORE_THAN_A_LOOSE_KEY, words=self.clues.sketch
        )
        return pieces[found["row"]].with_columns(found["key"])


def search_terms(pieces: pl.DataFrame, key_names: Sequence[str]) -> Iterator[Terms]:
    """Yield the keys for one slice of the pieces after another. There is at least one slice."""
    count = pieces.height // _SLICE_ROWS + 1
    length = pieces.height // count + 1
    for number in range(count):
        clues = ReferenceClues(pieces.slice(number * length, length))
        keys = (
            key.hashed(key.of_references(clues)).cast({"row": clues.frame["row"].dtype})
            for key in choose_keys(key_names)
        )
        yield Terms(clues, pl.concat(keys, rechunk=True))


def reference_keys(pieces: pl.DataFrame, key_names: Sequence[str], known: KeyFilter) -> pl.DataFrame:
    return pl.concat(terms.known_keys(known) for terms in search_terms(pieces, key_names))
