"""How the cited title, as a field or in a string, compares with the record's."""

import polars as pl
from rapidfuzz import fuzz

from refcat.normalize import text, titles
from refcat.normalize.text import evaluate_where
from refcat.verify import thresholds as t
from refcat.verify.cited import PERIODICAL
from refcat.verify.evidence import IS_STRING, Features, col, has, holds, record, similarity
from refcat.verify.features.title_span import FULL, HEAD, MAIN, ORIGINAL
from refcat.verify.features.wording import LABEL, words_lacking

_ARTICLE = len("the")
_THREE_WORDS = len(" ac mo or ")  # as a `journal_length`


def _has_letters(form: str, count: int) -> pl.Expr:
    return holds(record(form).str.len_bytes() >= count)


def _is_whole(form: str) -> pl.Expr:
    # In a title field, a sentence after the title is a subtitle, unless it was trimmed off as a venue.
    stands_alone = col(f"_{form}_ends").is_in([text.STOP, text.COMMA]) & (IS_STRING | (col(f"_{form}_at") > _ARTICLE))
    return holds(col("letters") == record(form)) | holds(col("trimmed_letters") == record(form)) | holds(stands_alone)


def _has_subtitle_after(form: str) -> pl.Expr:
    return holds(col("head_letters") == record(form)) | holds(col(f"_{form}_ends") == text.COLON)


_is_generic = record("is_generic")
_is_written = (
    _is_whole(FULL) & ~col("_found_by_chance")
    | _is_whole(ORIGINAL)
    | _is_whole(MAIN)
    & (_has_letters(MAIN, t.DISTINCT_TITLE_LETTERS) | record("edition").is_not_null() & record("part").is_null())
)
_runs_into_venue = (col("_letters_ends") == text.HYPHEN) | col("_letters_ends").is_not_null() & col("_venue_follows")
_volume_follows = holds(
    col("book_volume_same") & (col("part_at") == col("_main_letters_at") + record(MAIN).str.len_bytes())
)
_field = pl.coalesce("trimmed_letters", "letters")
# Some databases cut a title off at a fixed length, and parsers put its end into the container field.
_is_truncated = record(FULL).str.starts_with(_field) & (
    (_field.str.len_bytes() >= t.TRUNCATED_TITLE_LETTERS)
    | (_field + text.view(col("container"), text.letters)).str.starts_with(record(FULL))
)
# A normalised title ends in a stop, so these find what follows one: `Tides: a primer (abstract)`.
_has_remark = col("title").str.starts_with(record("title")) | record("title").str.starts_with(col("title"))
# The name of a system, as in `Tern: a store for tides`, is often left out.
_lacks_name = (
    ~record("is_notice")
    & (record("title_words") >= t.UNMISTAKABLE_TITLE_WORDS)
    & (titles.comparable(record("title").str.replace(r"^\.[a-z0-9$]+-", text.STOP)) == _field)
)
_one_contains_other = (_field != record(FULL)) & (
    has(record(FULL), _field) | col("letters").str.starts_with(record(FULL))
)
_one_side_goes_on = (
    _is_whole(MAIN) | _is_whole(HEAD) | _has_subtitle_after(FULL) | holds(_runs_into_venue) | _volume_follows
) | holds(evaluate_where(_one_contains_other, _is_truncated | _has_remark | _lacks_name))

FEATURES: Features = {
    "title_same": _is_written & ~_is_generic,
    "generic_title_same": _is_written & _is_generic,
    "title_shortened": _one_side_goes_on & ~_is_written & ~_is_generic,
    "main_title_same": (_has_subtitle_after(MAIN) | _has_subtitle_after(HEAD)) & ~_is_generic,
}


def _string_has_title() -> pl.Expr:
    """Whether the string has a phrase other than the journal's name, or just a word after its year."""
    is_written_out = evaluate_where(
        IS_STRING & col("journal_alike"), has(col("raw_letters"), record("container_letters"))
    )
    abbreviation_is_phrase = evaluate_where(
        IS_STRING,
        (record("journal_starts").str.count_matches("[a-z]{2}") >= 3) | (col("journal_length") >= _THREE_WORDS),
    )
    of_abbreviation = holds(col("journal_alike") & abbreviation_is_phrase).cast(pl.Int32)
    of_journal = pl.when(is_written_out).then(record("journal_phrases")).otherwise(of_abbreviation)
    names_no_venue = (col("raw_places").list.len() == 0) & ~col("journal_alike")
    is_just_the_journal = col("_opens_with_journal") & col("journal").is_not_null() & col("container").is_null()
    return holds(col("raw_phrases") > of_journal) & ~is_just_the_journal | holds(
        evaluate_where(names_no_venue, col("raw").str.contains(r"[0-9]{4}\.[a-z]{5}"))
    )


def _score() -> pl.Expr:
    """The titles' similarity from 0 to 100. It is costly, so it is null for pairs with nothing else in common."""
    shares_author = (col("authors_found") > 0) | col("first_author_alike")
    shares_place = holds(col("page_same")) | col("journal_alike") & holds(col("year_gap") == 0)
    wanted = ~col("title_same") & ~_is_generic & (shares_author | shares_place | col("scheme").is_not_null())
    as_field, in_string = wanted & col("letters").is_not_null(), wanted & col("letters").is_null() & IS_STRING
    return pl.max_horizontal(
        *(
            similarity(fuzz.ratio, col("letters"), record(form), as_field & _has_letters(form, 1))
            for form in (FULL, MAIN, ORIGINAL)
        ),
        similarity(fuzz.ratio, col("trimmed_letters"), record(FULL), as_field & col("trimmed_letters").is_not_null()),
        similarity(
            fuzz.partial_ratio, col("raw_letters"), record(FULL), in_string & _has_letters(FULL, t.SCORED_TITLE_LETTERS)
        ),
        similarity(
            fuzz.partial_ratio,
            col("raw_letters"),
            record(MAIN),
            in_string & _has_letters(MAIN, t.DISTINCT_TITLE_LETTERS),
        ),
    )


FEATURES |= {
    "has_title": col("title").is_not_null() & ~col("title_is_container") | _string_has_title(),
    "title_score": _score(),
}

_is_close = holds(col("title_score") >= t.TITLE_RESEMBLES)
_needs_wording = _is_close & ~col("located")
_record_title = (
    pl.when(_has_letters(MAIN, t.DISTINCT_TITLE_LETTERS)).then(record("main_title")).otherwise(record("title"))
)
# Trimming may have cut off a part of the title itself, whose words must then count.
_is_trimmed_well = 10 * col("trimmed_letters").str.len_bytes() >= 9 * record(FULL).str.len_bytes()
_cited_title = pl.when(_is_trimmed_well).then("trimmed_title").otherwise("title")
_other_part = holds(col("part") != record("part")) | col("_part_follows")
# Elsewhere in a string that cites a book, a Roman numeral counts its front pages.
_cited_part = pl.when(col("title").is_not_null() | record("type").ne_missing("book")).then("part")
_just_one_is_a_part = _cited_part.is_null() != record("part").is_null()
_other_digits = holds(col("title_digits").str.head(4) != record("title_digits").str.head(4))
_other_characters = (
    ~has(col("han"), record("han_title"))
    & (col("han").str.len_chars() >= record("han_title").str.len_chars())
    & (record("other_script") | ~_is_whole(FULL))  # else it is cited by its English title
)
_periodical_is_title_word = holds(
    evaluate_where(col("names_periodical"), record("title").str.contains(rf"\b(?:{PERIODICAL})\b"))
)

FEATURES |= {
    # A string that contains the exact title and continues it has a longer title, not a typo.
    "title_runs_on": IS_STRING & col("_letters_at").is_not_null() & ~col("title_same"),
    "title_alike": holds(col("title_score") >= t.TITLE_ALIKE) & _has_letters(FULL, t.SCORED_TITLE_LETTERS),
    "title_differs": holds(col("title_score") < t.TITLE_DIFFERS) & col("has_title") & ~col("title_shortened"),
    "title_is_distinct": record("title_words") >= t.DISTINCT_TITLE_WORDS,
    "words_dropped": col("_dropped") % LABEL,
    "words_added": col("_added") % LABEL,
    "_dropped": words_lacking(_record_title, pl.coalesce("title", "raw"), _needs_wording),
    "words_exchanged": words_lacking(
        _record_title, col("raw"), IS_STRING & (col("_dropped") == 1), unless_skipped=True
    ),
    "_added": words_lacking(_cited_title, record("title"), _needs_wording),
    "label_lacking": holds(col("_dropped") >= LABEL) | holds(col("_added") >= LABEL),
    "part_differs": _other_part & ~holds(col("book_volume_same")),
    "numbers_differ": ~holds(col("book_volume_same"))
    & (
        _other_part
        | _other_digits
        | _just_one_is_a_part & (col("title_shortened") | _is_close & col("title").is_not_null())
    ),
    "title_characters_differ": holds(
        evaluate_where(record("han_title").is_not_null() & col("han").is_not_null(), _other_characters)
    ),
    "notice_leads": holds(col("notice_at") < col("_letters_at")),
    "cites_article": col("cites_place") | col("names_periodical") & ~_periodical_is_title_word,
    # More than a label for its identifier, such as "Available at".
    "is_citation": col("title").is_not_null() | holds(col("raw_years").list.len() > 0) | holds(col("raw_phrases") >= 2),
}
