"""Authors. Surnames are compared: given names are too often initials, or missing."""

import polars as pl
from rapidfuzz import fuzz

from refcat.normalize import text
from refcat.verify import thresholds as t
from refcat.verify.evidence import IS_STRING, Features, col, either, has, holds, only, record, similarity
from refcat.verify.features import journal

COMPARED_AUTHORS = 6
_LONGEST_GIVEN_NAME = 12


def _is_named(spaced_surname: pl.Expr) -> pl.Expr:
    return either(has(col("author_words"), spaced_surname), has(col("raw_words"), spaced_surname))


_surname = record("first_surname")
_other_surnames = (" " + record("surnames").list.get(n, null_on_oob=True) + " " for n in range(1, COMPARED_AUTHORS))
_others_found = pl.sum_horizontal(holds(_is_named(surname)).cast(pl.Int8) for surname in _other_surnames)
_is_just_the_surname = ~IS_STRING & holds(col("author_words") == _surname)

FEATURES: Features = {
    "_first_author_found": _is_named(_surname),
    "_other_authors_found": only((record("author_count") > 1) & ~_is_just_the_surname, _others_found, pl.Int8),
}

_opening = pl.coalesce("author_words", "raw_words").str.head(40)
_unfound = ~col("_first_author_found")

_opens_with_journal = (col("raw_starts").str.starts_with(record(f"{form}_starts")) for form in journal.FORMS)
_opens_with_no_name = only(IS_STRING, either(*_opens_with_journal, col("_letters_at") <= 3))
_is_a_group = only(
    _unfound, _opening.str.contains(" (?:collaborations?|consortium|group|committee|investigators|bysame) ")
)

# In a string, the authors are the words before the title. Where there are no initials, half are given names.
_lead = col("raw_gaps").str.head(col("_letters_at").cast(pl.Int64) + 1).str.replace_all(" an ", " ", literal=True)
_lead_words = _lead.str.count_matches("[a-z]{2,}").cast(pl.Int32)
_lead_names = pl.when(_lead.str.contains(f"{text.GAP}{{2}}")).then(_lead_words).otherwise(_lead_words // 2)
_named_in_string = only(col("_letters_at").is_not_null() & (record("author_count") <= 2), _lead_names, pl.Int32)

_name_score = similarity(
    fuzz.partial_ratio,
    text.view(_opening, text.letters),
    _surname.str.strip_chars(),
    _unfound & (_surname.str.len_bytes() >= 6),
)
# The catalog may have split a name elsewhere than the reference: C. Fritz Foley, Ahmed Hassan Awadallah.
_other_word_of_name = only(_unfound, has(record("first_name"), _opening.str.extract(" [a-z]{4,} ", 0)))

# The given name stands before the surname or just after it. In a string, only initials can be told from a title.
_surname_at = _opening.str.find(_surname, literal=True)
_after_surname = _opening.str.slice(_surname.str.len_bytes(), 3)
_cited_initial = (
    pl.when(_surname_at.is_between(1, _LONGEST_GIVEN_NAME))
    .then(_opening.str.slice(1, 1))
    .when((_surname_at == 0) & (col("author_words").is_not_null() | (_after_surname.str.slice(1, 1) == " ")))
    .then(_after_surname.str.head(1))
)
_has_given_name = record("first_name") != _surname
_other_initial = _has_given_name & (_cited_initial >= "a") & ~has(record("first_name"), " " + _cited_initial)
# At the right volume and page, a namesake is too unlikely to look for.
_may_be_namesake = col("_first_author_found") & ~holds(col("_first_page_found")) & ~_is_just_the_surname

FEATURES |= {
    "names_nobody": col("author_words").is_null() & (~IS_STRING | holds(_opens_with_no_name)) | holds(_is_a_group),
    "names_more_authors": holds(pl.max_horizontal("author_count", _named_in_string) > record("author_count"))
    & (record("author_count") > 0).fill_null(False),
    "authors_found": holds(col("_first_author_found")).cast(pl.Int8) + col("_other_authors_found").fill_null(0),
    "first_author_alike": holds(col("_first_author_found"))
    | holds(_name_score >= t.SURNAME_ALIKE)
    | holds(_other_word_of_name),
    "initial_differs": holds(only(_may_be_namesake, _other_initial)),
}

_lists_all = pl.coalesce(col("author_count") > 1, ~has(col("raw_words"), pl.lit(" et al ")))

FEATURES |= {
    "lacks_coauthor": holds((record("author_count") > 1) & (col("authors_found") == 1) & _lists_all),
    "first_author_same": pl.when(col("_first_author_found") | ~col("names_nobody")).then("_first_author_found"),
}
