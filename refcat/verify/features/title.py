"""The title: as a field, or as a part of a string."""

import polars as pl
from rapidfuzz import fuzz

from refcat.normalize import text
from refcat.verify.cited import IMPRINT, PERIODICAL
from refcat.verify.evidence import IS_STRING, Layer, col, either, has, holds, only, record, similarity
from refcat.verify.features.wording import words_lacking

FULL, MAIN, HEAD, ORIGINAL = FORMS = ("letters", "main_letters", "head_letters", "original_letters")

# A main title of this many letters needs no subtitle to tell it from others.
_TELLING_LETTERS = 30
_MIN_SCORED_LETTERS = 10
_CONNECTIVES = (
    "a an and or of in on at to by for from with without using via the as among between during after under over "
    "through across versus vs"
).split()


def _gap_after(form: str) -> pl.Expr:
    return col("raw_gaps").str.slice(col(f"_{form}_at") + record(form).str.len_bytes(), 1)


def _gap_after_clean_start(form: str) -> pl.Expr:
    """The gap at which the title ends in the string, if no word runs on into it, save an article or a year."""
    gaps = col("raw_gaps").str.head(col(f"_{form}_at").cast(pl.Int64) + 1).str.tail(6)
    follows_in = gaps.str.contains(r"[.,]i[.-](?:th |a | )?$")  # then it is the book or the proceedings
    return pl.when(gaps.str.contains(r"(?:[.,$-]|[0-9 ] )(?:th |a | )?$") & ~follows_in).then(_gap_after(form))


FOUND: Layer = {
    f"_{form}_at": only(
        IS_STRING & record(form).is_not_null(), col("raw_letters").str.find(record(form), literal=True), pl.UInt32
    )
    for form in FORMS
}

# A string may have no punctuation after the title. Then the title has ended if what follows is a number, "Proc" or
# the journal, or, after a long title, any word that does not tie more to it.
_title_end = col("_letters_at") + record(FULL).str.len_bytes()
_next_letters = col("raw_letters").str.slice(_title_end, 8)
_next_word = _next_letters.str.head(col("raw_gaps").str.slice(_title_end + 1, 8).str.find(text.GAP).cast(pl.Int64) + 1)
_journal_follows = _next_letters.str.strip_prefix("the").str.starts_with(record("container_letters").str.head(1))
_venue_follows = (
    _next_letters.str.contains("^(?:in)?(?:proc|[0-9]|$)")
    | col("journal_same") & _journal_follows
    | (record("title_words") >= 4) & ~holds(_next_word.is_in(_CONNECTIVES))
)

_is_found = col("_letters_at").is_not_null()
# "Democracy, capitalism and the state" does not cite "Democracy", nor "Max Weber, Economy" a book called "Max Weber".
_imprint_follows = _next_letters.str.contains(f"^(?:[0-9]|$|in|ed|vol|pp|{IMPRINT})") | col("journal_same")
_only_begins_a_phrase = (record("title_words") < 3) & (_gap_after(FULL) == text.COMMA) & ~holds(_imprint_follows)
_is_the_name = (
    (col("_letters_at") <= 3)
    & has(record(FULL), record("first_surname").str.strip_chars())
    & (record("title_words") <= 3)
)
_next_gaps = col("raw_gaps").str.slice(_title_end, 4)
_part_follows = holds(col("part_at") == _title_end) | _next_gaps.str.contains(
    r"^\.[0-9]?\.[a-z]"
) & _next_letters.str.contains("^[0-9]{1,2}[a-z]{3}") & (record("type") != "book")

BOUNDED: Layer = {
    "_venue_follows": only(_is_found, _venue_follows),
    "_part_follows": holds(only(_is_found, _part_follows)),
    "_found_by_chance": holds(only(_is_found, holds(_only_begins_a_phrase) | holds(_is_the_name))),
} | {f"_{form}_ends": only(col(f"_{form}_at").is_not_null(), _gap_after_clean_start(form), pl.String) for form in FORMS}


def _is_whole(form: str) -> pl.Expr:
    return either(col("letters") == record(form), col(f"_{form}_ends").is_in([text.STOP, text.COMMA]))


_written = (
    holds(_is_whole(FULL) & ~col("_found_by_chance"))
    | holds(_is_whole(ORIGINAL))
    | holds(_is_whole(MAIN) & (record(MAIN).str.len_bytes() >= _TELLING_LETTERS))
)
_only_the_reference_goes_on = (
    (col("head_letters") == record(FULL))
    | (col("_letters_ends") == text.COLON)
    | (col("_letters_ends") == text.HYPHEN)
    | col("_venue_follows") & col("_letters_ends").is_not_null()
)
_both_go_on = pl.any_horizontal(
    holds((col("head_letters") == record(form)) | (col(f"_{form}_ends") == text.COLON)) for form in (MAIN, HEAD)
)

MATCHED: Layer = {
    "title_same": _written & ~record("is_generic"),
    "generic_title_same": _written & record("is_generic"),
    "title_shortened": ~record("is_generic")
    & ~_written
    & (holds(_is_whole(MAIN)) | holds(_is_whole(HEAD)) | holds(_only_the_reference_goes_on)),
    "main_title_same": ~record("is_generic") & _both_go_on,
}

_something_agrees = (
    (col("authors_found") > 0)
    | col("first_author_alike")
    | holds(col("page_same"))
    | col("journal_alike") & holds(col("year_gap") == 0)
)
_journal_is_written_out = only(IS_STRING & col("journal_alike"), has(col("raw_letters"), record("container_letters")))
_abbreviation_is_a_phrase = record("journal_starts").str.count_matches("[a-z]{2}") >= 3
_journal_phrases = (
    pl.when(_journal_is_written_out)
    .then(record("journal_phrases"))
    .otherwise(holds(col("journal_alike") & only(IS_STRING, _abbreviation_is_a_phrase)).cast(pl.Int32))
)
_has_only_a_name_after_the_year = (
    (col("raw_places").list.len() == 0) & ~col("journal_alike") & col("raw").str.contains(r"[0-9]{4}\.[a-z]{5}")
)
_string_has_title = holds(col("raw_phrases") > _journal_phrases) | holds(_has_only_a_name_after_the_year)
_unsettled = ~col("title_same") & ~record("is_generic") & (_something_agrees | col("scheme").is_not_null())

SCORED: Layer = {
    "has_title": col("title").is_not_null() & ~col("title_is_container") | _string_has_title,
    "title_score": pl.max_horizontal(
        *(
            similarity(
                fuzz.ratio,
                col("letters"),
                record(form),
                _unsettled & col("letters").is_not_null() & record(form).is_not_null(),
            )
            for form in (FULL, MAIN, ORIGINAL)
        ),
        *(
            similarity(
                fuzz.partial_ratio,
                col("raw_letters"),
                record(form),
                _unsettled & IS_STRING & col("letters").is_null() & (record(form).str.len_bytes() >= letters),
            )
            for form, letters in ((FULL, _MIN_SCORED_LETTERS), (MAIN, _TELLING_LETTERS))
        ),
    ),
}

_close = holds(col("title_score") >= 75) & ~col("located")
_record_title = (
    pl.when(record(MAIN).str.len_bytes() >= _TELLING_LETTERS).then(record("main_title")).otherwise(record("title"))
)
_one_is_a_part = (col("part").is_null() != record("part").is_null()) & col("title").is_not_null()

JUDGED: Layer = {
    # Where the string has the very letters and goes on, it has a longer title, not a typo.
    "title_runs_on": col("_letters_at").is_not_null() & ~col("title_same"),
    "title_alike": holds(col("title_score") >= 90) & (record(FULL).str.len_bytes() >= _MIN_SCORED_LETTERS),
    "title_differs": holds(col("title_score") < 60) & col("has_title") & ~col("title_shortened"),
    "title_is_distinct": record("title_words") >= 3,
    "cites_article": col("cites_place")
    | col("names_periodical") & ~holds(only(col("names_periodical"), record("title").str.contains(PERIODICAL))),
    "words_dropped": words_lacking(_record_title, pl.coalesce("title", "raw"), _close),
    "words_exchanged": words_lacking(_record_title, col("raw"), _close & IS_STRING, unless_skipped=True),
    "words_added": words_lacking(col("title"), record("title"), _close),
    "is_citation": col("title").is_not_null() | holds(col("raw_years").list.len() > 0) | holds(col("raw_phrases") >= 2),
    "notice_leads": holds(col("notice_at") < col("_letters_at")),
    "part_differs": holds(col("part") != record("part")) | col("_part_follows"),
    "numbers_differ": holds(col("part") != record("part"))
    | col("_part_follows")
    | holds(col("title_digits").str.head(4) != record("title_digits").str.head(4))
    | (col("title_shortened") | holds(col("title_score") >= 75)) & _one_is_a_part
    | col("title_shortened") & (col("part").is_null() != record("part").is_null()),
}
