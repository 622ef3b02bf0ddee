"""Compares titles word by word, to tell typos from the substituted word that marks a different paper."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process

from refcat.normalize import text
from refcat.normalize.numbers import ROMAN
from refcat.normalize.text import evaluate_where
from refcat.normalize.tokens import STOP_WORDS
from refcat.verify import thresholds as t
from refcat.verify.evidence import col, has, holds

_LIGATURES = "f[fil]"  # text from a PDF often loses them
# These prefixes differ by a letter or two, but they change the meaning and so are not typos.
_CONTRASTS = "hyper|hypo|giper|gipo|micro|macro|inter|intra|endo|exo|pre|post|sub|super|un|non|anti|wo|fe"
# Beyond STOP_WORDS. Scanning garbles these short words, and one for another makes no other title.
_FUNCTION_WORDS = "il lo gli al alla alle dal dalla dei degli delle nel nella nei sul sulla au aux dans sur im am zum"
_WORD, _SPACED = col("word"), col("spaced")
# A label distinguishes related papers, so it must match exactly: type 2, hepatitis B, receptor alpha.
LABEL = 100
_IS_LABEL = _WORD.str.contains("^(?:[0-9]|[a-rt-z]$)") | _WORD.is_in(text.GREEK_NAMES)
# As in PKCdelta. Shorter names, such as eta and mu, also end plain words.
_GLUED_GREEK = f"([a-z0-9])((?:{'|'.join(name for name in text.GREEK_NAMES if len(name) > 3)}) )"
_AS_DIGITS = {f" {numeral} ": f" {digits} " for numeral, digits in ROMAN.items() if int(digits) <= 10} | {
    " vs ": " versus "
}


def words_lacking(normal: pl.Expr, other: pl.Expr, when: pl.Expr, unless_skipped: bool = False) -> pl.Expr:
    """Count the content words and numbers of `normal` that `other` lacks, and add LABEL if one is a label.

    A first word counts as a label too, since a sequel puts `Revisiting` or `Beyond` there.
    `unless_skipped` ignores a word that was merely left out, so that its neighbours are adjacent in `other`.
    """

    def count(texts: Sequence[pl.Series]) -> pl.Series:
        lacking = _lacking(*texts)
        if unless_skipped:
            lacking = lacking.filter(~holds(has(col("letters"), col("before") + col("after"))))
        words, labels = (
            np.bincount(some["row"].to_numpy(), minlength=len(texts[0]))
            for some in (lacking, lacking.filter(_IS_LABEL | col("before").is_null()))
        )
        return pl.Series(np.minimum(words, LABEL - 1) + LABEL * (labels > 0))

    return evaluate_where(when & normal.is_not_null(), pl.map_batches([normal, other], count, pl.Int64), pl.Int64)


def _spaced_words(normal: pl.Series) -> pl.Series:
    words = text.words(normal.fill_null(text.STOP))
    return words.str.replace_all(_GLUED_GREEK, "${1} ${2}").str.replace_many(_AS_DIGITS)


def _lacking(*normal: pl.Series) -> pl.DataFrame:
    mine, other = map(_spaced_words, normal)
    words = pl.DataFrame({"word": mine.str.extract_all("[a-z0-9]+"), "spaced": other, "letters": text.letters(other)})
    words = words.with_row_index("row").explode("word")
    before, after = (pl.when(col("row") == col("row").shift(step)).then(_WORD.shift(step)) for step in (1, -1))
    unfound = words.with_columns(before=before, after=after).filter(
        ~_WORD.is_in([*STOP_WORDS, *_FUNCTION_WORDS.split()]) & ~has(_SPACED, " " + _WORD + " ")
        | holds(evaluate_where(_WORD == "a", _other_letter_stands()))
    )
    # A short word is like too many others, so it is sought with a little of its neighbour.
    padded = pl.coalesce(col("before").str.tail(2) + _WORD, _WORD + col("after").str.head(2), _WORD)
    unfound = unfound.with_columns(sought=pl.when(_WORD.str.len_bytes() <= 5).then(padded).otherwise(_WORD))
    whole = unfound.select("sought", "letters")
    has_typo = _resembles(whole) | _resembles(whole.select(pl.all().str.replace_all(_LIGATURES, "")))
    other_label = _IS_LABEL & ~has(col("letters"), col("sought"))
    # TGF-b for TGF-beta. Elsewhere in a string, that letter may be an author's initial.
    in_place = pl.concat_str(col("before").str.tail(2), _WORD.str.head(1), col("after").str.head(2), ignore_nulls=True)
    by_initial = _WORD.is_in(text.GREEK_NAMES) & has(_SPACED, _WORD.str.head(1) + " ") & has(col("letters"), in_place)
    return unfound.filter((other_label | _has_opposite() | ~has_typo) & ~by_initial)


def _other_letter_stands() -> pl.Expr:
    """An `a` is no article where the other text has another lone letter between the same words."""
    lead = " " + col("before") + " "
    there = _SPACED.str.slice(_SPACED.str.find(lead, literal=True) + lead.str.len_bytes())
    return there.str.contains("^[b-rt-z] ") & there.str.slice(2).str.starts_with(col("after").fill_null(""))


def _resembles(pairs: pl.DataFrame) -> pl.Series:
    return pl.Series(
        process.cpdist(*(column.to_list() for column in pairs), scorer=fuzz.partial_ratio) >= t.WORD_MISTYPED
    )


def _has_opposite() -> pl.Expr:
    """Whether the other text has the word, or its stem, with another prefix or with none."""
    stem = _WORD.str.replace(f"^(?:{_CONTRASTS})", "")
    stems = _SPACED.str.replace_all(f" (?:{_CONTRASTS})", " ")
    is_split = has(_SPACED, _WORD.str.strip_suffix(stem) + " " + stem)
    return (has(stems + _SPACED, " " + stem + " ") | has(stems, " " + _WORD + " ")) & ~is_split
