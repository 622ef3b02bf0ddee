"""The keys that pair a reference with the records that it may cite.

A record has a few keys, and a reference has every key that its target could have. Each stays selective among
200 million records, or is narrowed by the index where it does not.
"""

import functools
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jellyfish
import numpy as np
import polars as pl

from refcat.candidates.clues import RecordClues, ReferenceClues, cross, position
from refcat.engine.fingerprint import code_fingerprint
from refcat.engine.plugins import load_plugin
from refcat.normalize import titles
from refcat.normalize.tokens import spelling

_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads every bit over those above
_SHORT_TITLE = 4  # content words: one typo in so few can spoil every trigram


@dataclass(frozen=True)
class Key:
    """Each function gives a frame of `row` and one or more further columns, whose values together are the key.

    A record's `sketch` is no part of the key. Where there is one, a reference must have most of the words in it.
    """

    name: str
    of_records: Callable[[RecordClues], pl.DataFrame]
    of_references: Callable[[ReferenceClues], pl.DataFrame]
    is_loose: bool = False  # often shared by chance, so on its own it pairs only within a year
    is_yearless: bool = False  # a place that recurs in other years, so on its own it too pairs only within one

    def hashed(self, values: pl.DataFrame) -> pl.DataFrame:
        values = values.drop_nulls()
        key = np.full(values.height, zlib.crc32(self.name.encode()), np.uint64)
        for column in values.drop("row", "sketch", strict=False):
            key += (column if column.dtype.is_integer() else column.hash()).to_numpy().astype(np.uint64, copy=False)
            key *= _ODD
            key ^= key >> np.uint64(32)
        key *= _ODD
        return values.select("row", "^sketch$", key=key)


def _record_titles(records: RecordClues) -> pl.DataFrame:
    forms = ("letters", "main_letters", "original_letters")
    heads = records.frame.filter(type="book").select("row", title="head_letters")
    return pl.concat([*(records.frame.select("row", title=form) for form in forms), heads])


def _reference_titles(references: ReferenceClues) -> pl.DataFrame:
    return references.frame.select("row", title=titles.comparable(pl.lit(references.titles)))


def _sounds(clues: RecordClues | ReferenceClues) -> pl.DataFrame:
    rows = clues.title_words["row"].to_numpy()
    lengths = np.bincount(rows)[rows]
    short = clues.title_words.filter((lengths >= 2) & (lengths <= _SHORT_TITLE))
    distinct = short["word"].unique()
    codes = pl.Series(map(_sound, distinct.to_list()), dtype=pl.String).hash()
    sounds = short.select("row", pl.col("word").replace_strict(distinct, codes, return_dtype=pl.UInt64))
    return sounds.group_by("row").agg(sound=pl.col("word").sum())


@functools.lru_cache(maxsize=1 << 16)
def _sound(word: int) -> str:
    return jellyfish.nysiis(spelling(word))


def _trigrams(words: pl.DataFrame) -> pl.DataFrame:
    word = pl.col("word")
    following = words.with_columns(pl.col("^sketch$").shift(-2), second=word.shift(-1), third=word.shift(-2))
    return following.filter(pl.col("row") == pl.col("row").shift(-2))


def _record_trigrams(records: RecordClues) -> pl.DataFrame:
    """The first, the last and two between, so that some survive a typo or a lost subtitle."""
    last = pl.col("row").ne_missing(pl.col("row").shift(-1))
    return pl.concat(
        _trigrams(words).filter(position().is_in([0, 2, 4]) | last)
        for words in (records.title_words, records.original_words)
    )


def _reference_trigrams(references: ReferenceClues) -> pl.DataFrame:
    return pl.concat(map(_trigrams, (references.title_words, references.string_words)))


def _ends(words: pl.DataFrame) -> pl.DataFrame:
    row = pl.col("row")
    return words.filter(row.ne_missing(row.shift(1)) | row.ne_missing(row.shift(-1)))


def _record_author_words(records: RecordClues) -> pl.DataFrame:
    """For a title that is too short for trigrams, or too damaged."""
    return cross(records.names, pl.concat([_ends(records.title_words), _ends(records.book_heads)]))


def _reference_author_words(references: ReferenceClues) -> pl.DataFrame:
    return cross(references.names, pl.concat([_ends(references.title_words), references.string_words]))


def _author_volume_page(clues: RecordClues | ReferenceClues) -> pl.DataFrame:
    return cross(clues.names, clues.places.select("row", "volume", "page"))


def _record_author_numbers(records: RecordClues) -> pl.DataFrame:
    numbers = pl.concat(records.places.select("row", number=name) for name in ("volume", "page"))
    return cross(cross(records.names, records.years), numbers.filter(pl.col("number") > 0))


def _record_author_pages(records: RecordClues) -> pl.DataFrame:
    """For chapters and conference papers, whose records often have another year, or none."""
    return cross(records.names, records.frame.filter(pl.col("volume").is_null()).select("row", "page").drop_nulls())


def _record_year_places(records: RecordClues) -> pl.DataFrame:
    initials = records.journals.select("row", "initial").unique(maintain_order=True)
    return cross(records.years, cross(initials, records.places.drop_nulls()))


def _reference_year_places(references: ReferenceClues) -> pl.DataFrame:
    return cross(references.years, references.places.select("row", "initial", "volume", "page"))


def _journal_place(clues: RecordClues | ReferenceClues) -> pl.DataFrame:
    return cross(clues.journals, clues.places.select("row", "volume", "page").drop_nulls())


KEYS = (
    Key("title", _record_titles, _reference_titles),
    Key("nysiis", _sounds, _sounds, is_loose=True),
    Key("title-words", _record_trigrams, _reference_trigrams, is_loose=True),
    Key("author-word", _record_author_words, _reference_author_words, is_loose=True),
    Key("author-volume-page", _author_volume_page, _author_volume_page),
    Key(
        "author-year-number",
        _record_author_numbers,
        lambda references: cross(cross(references.names, references.years), references.numbers),
    ),
    Key("author-page", _record_author_pages, lambda references: cross(references.names, references.first_pages)),
    Key("journal-volume-page", _record_year_places, _reference_year_places),
    Key("journal-name-place", _journal_place, _journal_place, is_yearless=True),
)


def choose_keys(names: Sequence[str]) -> list[Key]:
    """The named keys, which may be plugins, or all the built-in ones."""
    built_in = {"all": list(KEYS)} | {key.name: [key] for key in KEYS}
    return [key for name in names or ["all"] for key in built_in.get(name) or [load_plugin(name, Key, built_in)]]


def plugin_fingerprints(names: Sequence[str]) -> list[str]:
    """So that a change to the code of the user's own keys is noticed. An unknown name is an error."""
    modules = {name.partition(":")[0] for name in names if ":" in name}
    for key in choose_keys(names):
        modules |= set() if key in KEYS else {key.of_records.__module__, key.of_references.__module__}
    return list(map(code_fingerprint, sorted(modules)))
