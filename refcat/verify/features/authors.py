"""Authors. Surnames are compared: given names are too often initials, or missing."""

import polars as pl
from rapidfuzz import fuzz

from refcat.normalize import journals, text
from refcat.normalize.names import COMMON_SURNAMES, ORGANISATION
from refcat.normalize.text import evaluate_where
from refcat.verify import thresholds as t
from refcat.verify.evidence import IS_STRING, Features, col, either, fails, has, holds, record, similarity

COMPARED_AUTHORS = 6
_LONGEST_GIVEN_NAME = 12
_LONGEST_GIVEN_NAMES = 20
_LONGEST_ORGANISATION = 120


def _is_named(spaced_surname: pl.Expr) -> pl.Expr:
    return either(has(col("author_words"), spaced_surname), has(col("raw_words"), spaced_surname))


def _characters_lacking(name: pl.Expr, other: pl.Expr) -> pl.Expr:
    return name.str.extract_all(".").list.set_difference(other.str.extract_all(".")).list.len() > 0


_surname = record("first_surname")
_other_surnames = (" " + record("surnames").list.get(n, null_on_oob=True) + " " for n in range(1, COMPARED_AUTHORS))
_others_found = pl.sum_horizontal(holds(_is_named(surname)).cast(pl.Int8) for surname in _other_surnames)
_is_just_the_surname = ~IS_STRING & holds(col("author_words") == _surname)

# An organisation is cited in full or by its initials, and often without its last word: ATLAS for ATLAS Collaboration.
_body = text.view(record("body"), journals.significant_words)
_lead_of_body = text.view(
    pl.coalesce("author_words", "raw_words").str.head(_LONGEST_ORGANISATION), journals.significant_words
)
_without_kind = _body.str.replace("(?:study |trial )?(?:collab[a-z]*|consortium|group|investigators|team) $", "")
_acronym = " " + journals.initials(_body) + " "
_body_found = has(_lead_of_body, _without_kind) | (_acronym.str.len_bytes() > 4) & has(_lead_of_body, _acronym)
_first_is_body = holds(record("first_name").str.ends_with(record("body")))
_first_phrase = pl.coalesce("authors", "raw").str.extract(r"^\.(?:[a-z0-9]+[ $]){0,14}[a-z0-9]+.", 0)

_han_name, _cited_han_name = record("han_name"), col("han_name")

FEATURES: Features = {
    "_body_found": evaluate_where(record("body").is_not_null(), _body_found),
    "_first_author_found": pl.when(_first_is_body)
    .then("_body_found")
    .otherwise(_is_named(_surname) | holds(col("_body_found"))),
    "_other_authors_found": evaluate_where(
        (record("author_count") > 1) & ~_is_just_the_surname, _others_found, pl.Int8
    ),
    "cites_body": holds(
        evaluate_where(
            ~holds(col("_first_author_found")) & ~holds(col("_letters_at") <= 3),
            text.view(_first_phrase, text.words).str.contains(ORGANISATION),
        )
    ),
    "body_differs": col("cites_body") & fails(col("_body_found")),
    "has_no_person": record("surnames").is_null() | _first_is_body & (record("author_count") == 1),
    "surname_is_common": holds(record("surnames").list.first().is_in(COMMON_SURNAMES)),
    "name_characters_differ": holds(
        evaluate_where(
            col("_first_author_found") & _han_name.is_not_null() & _cited_han_name.is_not_null(),
            _characters_lacking(_han_name, _cited_han_name)
            & _characters_lacking(_cited_han_name, _han_name)
            & ~holds(has(col("han"), _han_name)),
        )
    ),
}

_opening = pl.coalesce("author_words", "raw_words").str.head(40)
_unfound = ~col("_first_author_found") & ~_first_is_body

# Before the title there is nothing but a year, or the dash that stands for the authors of the entry above.
_before_title = col("raw_letters").str.head(col("_title_at").cast(pl.Int64))
_opens_with_title = evaluate_where(
    col("_title_at") <= 8, _before_title.str.contains("^(?:[a-z]{0,3}|idem|eadem|ders|[0-9]{4}[a-z]{0,4})$")
)
_opens_with_no_name = (
    col("_opens_with_journal") | holds(_opens_with_title) | holds(col("raw").str.starts_with(".bysame"))
)

# In a string, the authors are the words before the title. Where there are no initials, half are given names.
_lead = (
    col("raw_gaps")
    .str.head(col("_letters_at").cast(pl.Int64) + 1)
    .str.replace_all(r"[ .,]an |[a-z]+\$", " ")
    .str.strip_suffix("th ")
)
_lead_words = _lead.str.count_matches("[a-z]{2,}").cast(pl.Int32)
_lead_names = pl.when(_lead.str.contains(f"{text.GAP}{{2}}")).then(_lead_words).otherwise(_lead_words // 2)
_named_in_string = evaluate_where(
    col("_letters_at").is_not_null() & (record("author_count") <= 2), _lead_names, pl.Int32
)

_name_score = similarity(
    fuzz.partial_ratio,
    text.view(_opening, text.letters),
    _surname.str.strip_chars(),
    _unfound & (_surname.str.len_bytes() >= 6),
)
# The catalog may have split a name elsewhere than the reference: C. Fritz Foley, Ahmed Hassan Awadallah.
_other_word_of_name = evaluate_where(_unfound, has(record("first_name"), _opening.str.extract(" [a-z]{4,} ", 0)))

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
_has_initial = has(record("first_name"), " " + _cited_initial)
# If the volume and page agree, another author of the same surname is too unlikely to check for.
_may_be_namesake = col("_first_author_found") & ~_first_is_body & ~col("located") & ~_is_just_the_surname

FEATURES |= {
    "names_nobody": col("author_words").is_null() & (~IS_STRING | _opens_with_no_name) | col("cites_body"),
    "names_more_authors": holds(pl.max_horizontal("author_count", _named_in_string) > record("author_count"))
    & (record("author_count") > 0).fill_null(False),
    "authors_found": holds(col("_first_author_found")).cast(pl.Int8) + col("_other_authors_found").fill_null(0),
    "first_author_alike": holds(col("_first_author_found"))
    | holds(_name_score >= t.SURNAME_ALIKE)
    | holds(_other_word_of_name),
    "_initial_same": evaluate_where(
        _may_be_namesake, pl.when(_has_given_name & (_cited_initial >= "a")).then(_has_initial)
    ),
    "first_author_leads": holds(
        evaluate_where(col("_first_author_found") & ~_is_just_the_surname, _surname_at <= _LONGEST_GIVEN_NAMES)
    )
    | _is_just_the_surname,
    "initial_same": holds(col("_initial_same")),
    "initial_differs": fails(col("_initial_same")),
}

# `H Jiawei` for J Han, and `H Schijning` for H Schöning. Too many people with a common surname share their initials.
_cited_initials = journals.initials(text.view(col("authors").str.extract("^[^.]*.[^.]*.", 0), text.words)).str.head(2)
_initials = journals.initials(record("first_name")).str.head(1) + _surname.str.slice(1, 1)
_has_initials = (_cited_initials == _initials) | (_cited_initials == _initials.str.reverse())

_lists_all = pl.coalesce(col("author_count") > 1, ~has(col("raw_words"), pl.lit(" et al ")))

FEATURES |= {
    "initials_same": holds(
        evaluate_where(_unfound & col("title_same") & _has_given_name & ~col("surname_is_common"), _has_initials)
    ),
    "lacks_coauthor": holds((record("author_count") > 1) & (col("authors_found") == 1) & _lists_all),
    "first_author_same": pl.when(col("_first_author_found") | ~col("names_nobody")).then("_first_author_found"),
}
