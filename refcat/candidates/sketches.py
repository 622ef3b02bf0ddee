"""A sketch is a 64-bit Bloom filter of a text's words. It rules out most chance pairs before any record is fetched.

In a large catalog, nearly every string shares a surname and a word, or a phrase such as `supply chain management`,
with some unrelated record. A string that does cite the record has most of the other words of its title too.
"""

import numpy as np
import polars as pl

from refcat.engine.hashes import opens_run
from refcat.normalize.text import COLON, SPACE
from refcat.normalize.tokens import IS_CONTENT

EVERY_WORD = ~np.uint64(0)
_LETTERS = 4  # of a word's start, which fill 32 bits
_MIXER = np.uint32(0x9E3779B1)  # multiplying by it spreads every bit over those above
_RUN_TOGETHER = 17  # A word of this many letters may be several, as in `Approximatingmatching`


def title_words(tokens: pl.DataFrame, count: int) -> pl.DataFrame:
    """Each content `word` of `count` titles, with the `sketch` of the title, or of its head if the word is in that."""
    phrases = np.cumsum(tokens["gap"].to_numpy() >= ord(COLON))
    first_phrases = np.maximum.accumulate(phrases * (np.diff(tokens["row"].to_numpy(), prepend=-1) > 0))
    words = tokens.with_columns(in_head=phrases == first_phrases).filter(IS_CONTENT)
    long = words.filter(pl.col("length") >= _LETTERS)
    head, whole = (_sketches(some, count)[words["row"].to_numpy()] for some in (long.filter("in_head"), long))
    return words.select("row", "word", sketch=np.where(words["in_head"].to_numpy(), head, whole))


def cited_sketches(tokens: pl.DataFrame, words: pl.DataFrame, count: int) -> np.ndarray:
    """For each of `count` texts, the sketch of its `words`, and of those that a PDF may have broken or joined."""
    may_be_broken = (pl.col("length") < _LETTERS) & (pl.col("gap").shift(-1) == ord(SPACE))  # `Ur ban`
    starts = tokens.with_columns(rest=pl.col("word").shift(-1)).filter(may_be_broken)
    rejoined = starts.with_columns(
        word=starts["word"].to_numpy() | starts["rest"].to_numpy() << 8 * starts["length"].to_numpy()
    )
    found = _sketches(words, count) | _sketches(rejoined, count)
    found[tokens["row"].filter(tokens["length"] >= _RUN_TOGETHER).to_numpy()] = EVERY_WORD
    return found


def has_most_of(cited: pl.Expr, title: pl.Expr) -> pl.Expr:
    """Whether one sketch lacks no more than about a third of the other's words."""
    return 3 * (title & ~cited).bitwise_count_ones() <= title.bitwise_count_ones() + 1


def _sketches(words: pl.DataFrame, count: int) -> np.ndarray:
    """A bit for each word. Another ending, or a typo after the fourth letter, gives the same bit."""
    places = words["word"].to_numpy().astype(np.uint32) * _MIXER >> 26
    found, firsts = np.zeros(count, np.uint64), np.flatnonzero(opens_run(words["row"]))
    found[words["row"].to_numpy()[firsts]] = np.bitwise_or.reduceat(np.uint64(1) << places, firsts)
    return found
