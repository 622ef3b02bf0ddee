"""What a reference and a record have in common, field by field. Nothing here decides.

A pair has the reference's columns (`cited.py`) and the record's, with `record_` in front. A `_same` feature is
true, false where both sides give the field and it differs, or null where either does not give it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from rapidfuzz import fuzz, process

from refcat.normalize import text

col = pl.col
Layer = dict[str, pl.Expr]


def record(name: str) -> pl.Expr:
    return col(f"record_{name}")


def holds(condition: pl.Expr) -> pl.Expr:
    """True only if known to be."""
    return condition.fill_null(False)


def fails(condition: pl.Expr) -> pl.Expr:
    """True only if known not to be."""
    return ~condition.fill_null(True)


def either(*verdicts: pl.Expr) -> pl.Expr:
    """True if any is, null if all are, and otherwise false."""
    return pl.max_horizontal(verdicts)


def has(whole: pl.Expr, part: pl.Expr) -> pl.Expr:
    return whole.str.contains(part, literal=True)


def has_word(spaced: pl.Expr, word: pl.Expr) -> pl.Expr:
    return has(spaced, " " + word + " ")


def similarity(scorer: Callable[..., float], a: pl.Expr, b: pl.Expr, when: pl.Expr) -> pl.Expr:
    """From 0 to 100. It is the one costly step, so it is null unless `when` holds."""

    def score(columns: Any) -> pl.Series:
        rows = (columns[0].is_not_null() & columns[1].is_not_null()).arg_true()
        scores = process.cpdist(*(column.gather(rows).to_list() for column in columns), scorer=scorer, dtype=np.uint8)
        return pl.Series(dtype=pl.UInt8).extend_constant(None, len(columns[0])).scatter(rows, scores)

    return pl.map_batches([pl.when(when).then(a), b], score, pl.UInt8)


_STOP_GAPS = [text.STOP, text.COMMA]


def _gap_after(form: str) -> pl.Expr:
    """The gap at which a form of the record's title ends in the string, if it is there."""
    return col("raw_gaps").str.slice(col(f"_{form}_at") + record(form).str.len_bytes(), 1)


def _starts_cleanly(form: str) -> pl.Expr:
    """No word of the string runs on into the title, save the article that `comparable` dropped, or a year."""
    at = col(f"_{form}_at").cast(pl.Int64)
    before = col("raw_letters").str.head(at)
    gaps = col("raw_gaps").str.head(at + 1)
    return (
        gaps.str.tail(4).str.contains(r"[.,$-](?:|.{0,2} )$|[0-9] $")
        | before.str.tail(6).str.contains(r"[0-9]{4}[a-z]{0,2}$")
        | (at == 0)
    )


_TITLE_FORMS = ("letters", "main_letters", "head_letters", "original_letters")
_first_surname = record("surnames").list.first()
_people = pl.concat_str("author_words", "raw_words", ignore_nulls=True)
_record_pages = (record("page"), record("article_number"))
_place_numbers = col("raw_number_count") - record("title_numbers").cast(pl.Int32)


def _journal_in(spaced: str, starts: str, form: str) -> pl.Expr:
    """A name of several words is known by how each starts. One of a single word needs more of it."""
    several = record(f"{form}_starts").str.len_bytes() > 4
    return (
        pl.when(several)
        .then(has(col(starts), record(f"{form}_starts")))
        .otherwise(has(col(spaced), record(form).str.head(5)))
    )


def _journal_is(form: str) -> pl.Expr:
    several = record(f"{form}_starts").str.len_bytes() > 4
    one_word = record(form).str.starts_with(col("journal").str.strip_chars_end()) | (
        col("journal").str.head(7) == record(form).str.head(7)
    )
    return (col("journal_starts") == record(f"{form}_starts")) & (several | one_word)


_JOURNAL_FORMS = ("journal", "journal_abbrev", "journal_main")
_acronym = pl.when(record("journal_acronym").str.len_bytes() > 4).then(record("journal_acronym"))

FOUND: Layer = {
    **{f"_{form}_at": col("raw_letters").str.find(record(form), literal=True) for form in _TITLE_FORMS},
    "_people": pl.when(_people != "").then(_people),
    "year_gap": pl.min_horizontal(
        (col("year") - record("year")).abs(),
        *((col("raw_years").list.get(n, null_on_oob=True) - record("year")).abs() for n in (0, 1, -1)),
    ),
    "volume_same": either(
        col("volume") == record("volume"),
        pl.when(col("raw_numbers").list.contains(record("volume")) & record("volume").is_not_null())
        .then(True)
        .when((_place_numbers >= 2) & record("volume").is_not_null())
        .then(False),
    ),
    "issue_same": either(
        col("issue") == record("issue"), pl.when(col("raw_numbers").list.contains(record("issue"))).then(True)
    ),
    "_page_found": either(
        *(col("page") == page for page in _record_pages),
        *(pl.when(page.is_not_null()).then(col("raw_numbers").list.contains(page)) for page in _record_pages),
    ),
    "journal_same": either(
        *(_journal_is(form) for form in _JOURNAL_FORMS),
        *(_journal_in("raw_journal", "raw_starts", form) for form in _JOURNAL_FORMS),
        col("journal") == _acronym,
        has(col("raw_journal"), _acronym),
    ),
}

_cited_page = pl.coalesce("page", "raw_range")
_stands_alone = {form: _starts_cleanly(form) & _gap_after(form).is_in(_STOP_GAPS) for form in _TITLE_FORMS}
_leads = {form: _starts_cleanly(form) & _gap_after(form).str.contains(r"[.,$-]") for form in _TITLE_FORMS}

MATCHED: Layer = {
    "title_same": ~record("is_generic")
    & either(
        *(
            verdict
            for form in ("letters", "original_letters")
            for verdict in (col("letters") == record(form), _stands_alone[form])
        )
    ),
    "title_shortened": ~record("is_generic")
    & holds(
        either(
            *(col("letters") == record(form) for form in ("main_letters", "head_letters")),
            *(col("head_letters") == record(form) for form in ("letters", "main_letters")),
            *_leads.values(),
        )
    ),
    "_has_subtitle": pl.when(col("title").is_not_null())
    .then(col("head_letters").is_not_null())
    .otherwise(pl.any_horizontal(_gap_after(form) == text.COLON for form in _TITLE_FORMS)),
    "_first_author_found": has_word(col("_people"), _first_surname),
    "authors_found": pl.sum_horizontal(
        has_word(col("_people"), record("surnames").list.get(n, null_on_oob=True)) for n in range(6)
    ).cast(pl.Int32),
    # Page 1 is what publishers write when an article has no pages of its own.
    "page_same": pl.when(
        col("_page_found")
        & (col("page") == record("page")).fill_null(True)
        & (record("page") == 1)
        & ~holds(col("raw_numbers").list.contains(record("article_number")))
    )
    .then(None)
    .when("_page_found")
    .then(True)
    .when(
        (record("page") > 1)
        & ((_cited_page > 1) | _cited_page.is_null() & (_place_numbers >= 2 + holds(col("issue_same"))))
    )
    .then(False),
    "page_within": holds(_cited_page.is_between(record("page"), record("last_page"))),
}

_something_agrees = (
    (col("authors_found") > 0)
    | holds(col("page_same"))
    | holds(col("title_same") | col("title_shortened"))
    | holds(col("year_gap") == 0)
)
_needs_title_score = (
    ~holds(col("title_same")) & ~record("is_generic") & (_something_agrees | col("scheme").is_not_null())
)
_needs_name_score = ~col("_first_author_found") & (_first_surname.str.len_bytes() >= 4)

SCORED: Layer = {
    "title_score": pl.max_horizontal(
        *(
            similarity(fuzz.ratio, col("letters"), record(form), _needs_title_score)
            for form in ("letters", "main_letters", "original_letters")
        ),
        *(
            similarity(
                fuzz.partial_ratio,
                col("raw_letters"),
                record(form),
                _needs_title_score & col("letters").is_null() & (record(form).str.len_bytes() >= 12),
            )
            for form in ("letters", "main_letters")
        ),
    ),
    "_name_score": similarity(
        fuzz.partial_ratio,
        col("_people").str.head(40).str.replace_all(" ", "", literal=True),
        _first_surname,
        _needs_name_score,
    ),
    "_unexplained_words": col("raw_word_count")
    - pl.when("journal_same")
    .then(record("journal").str.count_matches(" ", literal=True).cast(pl.Int32) - 1)
    .otherwise(0)
    - pl.max_horizontal(col("authors_found"), 1),
    "journal_alike": holds(col("journal_same"))
    | holds(has(col("journal_starts"), record("journal_starts")) | has(record("journal_starts"), col("journal_starts")))
    | holds(similarity(fuzz.ratio, col("journal"), record("journal"), ~col("journal_same")) >= 85),
}

_string_names_nobody = either(
    *(col("raw_starts").str.starts_with(record(f"{form}_starts")) for form in _JOURNAL_FORMS), col("_letters_at") <= 3
)

_ARTICLE_MARKS = r"[ .,](?:j|journal|proc|proceedings|conference|trans|transactions)[ .,].*[0-9]|[0-9][.,-][0-9]+\$[0-9]+\.|[0-9]\.[0-9]+[.,-][0-9]"

JUDGED: Layer = {
    "first_author_same": pl.when(col("_first_author_found"))
    .then(True)
    .when(col("author_words").is_not_null() | ~holds(_string_names_nobody))
    .then(col("_first_author_found")),
    "first_author_alike": holds(col("_first_author_found")) | holds(col("_name_score") >= 80),
    "title_alike": holds(col("title_score") >= 90) & (record("letters").str.len_bytes() >= 12),
    "title_differs": holds(col("title_score") < 60)
    & ~col("title_shortened")
    & (col("letters").is_not_null() & ~col("title_is_container") | holds(col("_unexplained_words") >= 3)),
    "subtitles_differ": holds(
        col("_has_subtitle") & (record("head").is_not_null() | record("main_title").is_not_null())
    ),
    "numbers_differ": holds(col("part") != record("part"))
    | holds(col("title_digits") != record("title_digits"))
    | (col("title_shortened") | holds(col("title_score") >= 80))
    & (col("part").is_null() != record("part").is_null())
    & (col("part").is_not_null() | col("title").is_not_null()),
    "describes_itself": col("title").is_not_null() | col("raw_years").list.len().gt(0) | (col("raw_word_count") >= 8),
    "cites_article": col("volume").is_not_null() & col("page").is_not_null()
    | holds(col("raw").str.contains(_ARTICLE_MARKS)),
    "title_is_distinct": record("title_words") >= 3,
    "located": holds(col("volume_same") & col("page_same")),
}

LAYERS = (FOUND, MATCHED, SCORED, JUDGED)
