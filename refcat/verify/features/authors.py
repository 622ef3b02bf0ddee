"""Authors. Only surnames are compared: given names are too often initials, or missing."""

import polars as pl
from rapidfuzz import fuzz

from refcat.verify.evidence import Layer, col, either, has, holds, record, similarity
from refcat.verify.features.place import JOURNAL_FORMS

COMPARED_AUTHORS = 6
_LONGEST_GIVEN_NAME = 12


def _is_named(position: int) -> pl.Expr:
    surname = record("spaced_surnames").list.get(position, null_on_oob=True)
    return either(has(col("author_words"), surname), has(col("raw_words"), surname))


_first_surname = record("surnames").list.first()
_opening = pl.coalesce("author_words", "raw_words").str.head(40)

FOUND: Layer = {
    "_first_author_found": _is_named(0),
    "_other_authors_found": pl.sum_horizontal(
        holds(_is_named(position)).cast(pl.Int8) for position in range(1, COMPARED_AUTHORS)
    ),
}

_unfound = ~col("_first_author_found")
_opens_with_journal = (col("raw_starts").str.starts_with(record(f"{form}_starts")) for form in JOURNAL_FORMS)
_names_nobody = col("author_words").is_null() & (
    col("raw").is_null() | holds(either(*_opens_with_journal, col("_letters_at") <= 3))
)
_name_score = similarity(
    fuzz.partial_ratio,
    _opening.str.replace_all(" ", "", literal=True),
    _first_surname,
    _unfound & (_first_surname.str.len_bytes() >= 4),
)
# The catalog may have split a name elsewhere than the reference: C. Fritz Foley, Ahmed Hassan Awadallah.
_other_word_of_name = has(record("first_name"), pl.when(_unfound).then(_opening).str.extract("( [a-z]{4,} )"))

# The given name stands before the surname or just after it. In a string, only initials can be told from a title.
_spaced_surname = record("spaced_surnames").list.first()
_surname_at = _opening.str.find(_spaced_surname, literal=True)
_after_surname = _opening.str.slice(_spaced_surname.str.len_bytes(), 3)
_cited_initial = (
    pl.when(_surname_at.is_between(1, _LONGEST_GIVEN_NAME))
    .then(_opening.str.slice(1, 1))
    .when((_surname_at == 0) & (col("author_words").is_not_null() | (_after_surname.str.slice(1, 1) == " ")))
    .then(_after_surname.str.head(1))
)

JUDGED: Layer = {
    "initial_differs": holds(
        col("_first_author_found") & (_cited_initial >= "a") & ~has(record("first_initials"), _cited_initial)
    ),
    "names_nobody": _names_nobody,
    "authors_found": holds(col("_first_author_found")).cast(pl.Int8) + col("_other_authors_found"),
    "first_author_same": pl.when(col("_first_author_found") | ~_names_nobody).then("_first_author_found"),
    "first_author_alike": holds(col("_first_author_found")) | holds(_name_score >= 80) | holds(_other_word_of_name),
}
