"""Year, journal, volume and page."""

import polars as pl
from rapidfuzz import fuzz

from refcat.verify.evidence import IS_STRING, Layer, among, col, either, has, holds, only, record, similarity

JOURNAL_FORMS = ("journal", "journal_abbrev", "journal_main")


def _has_several_words(form: str) -> pl.Expr:
    return record(f"{form}_starts").str.len_bytes() > 4


def _string_has_journal(form: str) -> pl.Expr:
    """A name of several words is known by how each starts. One of a single word needs more of it."""
    several = _has_several_words(form)
    wanted = pl.when(several).then(record(f"{form}_starts")).otherwise(record(form).str.head(5))
    return has(pl.when(several).then("raw_starts").otherwise("raw_journal"), wanted)


def _field_is_journal(form: str) -> pl.Expr:
    same_word = record(form).str.starts_with(col("journal").str.head(7).str.strip_chars_end())
    return (col("journal_starts") == record(f"{form}_starts")) & (_has_several_words(form) | same_word)


def _string_has_page(page: pl.Expr) -> pl.Expr:
    """A small number is a page only where pages stand, since it may as well be an issue."""
    return among("raw_pages", page) | (page >= 100) & page.ne_missing(record("volume")) & among("raw_numbers", page)


_acronym = pl.when(record("journal_acronym").str.len_bytes() > 4).then(record("journal_acronym"))
_years = [col("year"), *(col("raw_years").list.get(position, null_on_oob=True) for position in (0, 1, -1))]
_string_places = col("raw_places").list.len().cast(pl.Int32) - record("title_numbers")

FOUND: Layer = {
    "year_gap": pl.min_horizontal((year - record("year")).abs() for year in _years),
    "_volume_in_string": among("raw_numbers", record("volume")),
    "issue_same": either(col("issue") == record("issue"), pl.when(among("raw_places", record("issue"))).then(True)),
    "_first_page_found": either(col("page") == record("page"), _string_has_page(record("page"))),
    "_number_found": either(col("page") == record("article_number"), _string_has_page(record("article_number"))),
    "_cited_page": pl.coalesce("page", "raw_range"),
    "journal_same": either(
        col("journal") == record("journal"),
        only(
            col("journal") != record("journal"),
            either(*map(_field_is_journal, JOURNAL_FORMS), col("journal") == _acronym),
        ),
        only(IS_STRING, either(*map(_string_has_journal, JOURNAL_FORMS), has(col("raw_journal"), _acronym))),
    ),
}

_last_place = col("raw_places").list.last()
_string_ends_in_page = (
    col("_volume_in_string") & (_last_place != record("volume")) & _last_place.ne_missing(record("issue"))
)
_cited_page = pl.coalesce("_cited_page", pl.when(_string_ends_in_page).then(_last_place))

_other_journal = ~col("journal_same") & col("journal").is_not_null()
_worth_scoring = (
    IS_STRING & ~col("journal_same") & col("_first_page_found") & (record("container_letters").str.len_bytes() >= 6)
)
_journal_score = similarity(fuzz.partial_ratio, col("raw_letters"), record("container_letters"), _worth_scoring)

JUDGED: Layer = {
    # Few references to a conference give the volume of its series, and their other numbers are no volume.
    "volume_same": either(
        col("volume") == record("volume"),
        pl.when(col("_volume_in_string") | (_string_places >= 2) & ~record("in_proceedings")).then("_volume_in_string"),
    ),
    # Page 1 is what publishers write for an article without pages of its own. It is no evidence either way.
    "page_same": pl.when(col("_number_found") | col("_first_page_found") & (record("page") > 1))
    .then(True)
    .when((record("page") > 1) & (_cited_page > 1))
    .then(False),
    "both_page_one": holds(col("_first_page_found") & (record("page") == 1)),
    "cites_page": holds(_cited_page > 1)
    | holds(col("raw_years").list.len() > 1 + (record("volume") == record("year")).fill_null(False)),
    # A page inside the article, or a damaged first page before the right last one.
    "page_near": holds(
        _cited_page.is_between(record("page"), record("last_page")) | (col("raw_range_end") == record("last_page"))
    ),
    "journal_alike": holds(col("journal_same"))
    | holds(
        only(
            _other_journal,
            has(col("journal_starts"), record("journal_starts")) | has(record("journal_starts"), col("journal_starts")),
        )
    )
    | holds(similarity(fuzz.ratio, col("journal"), record("journal"), _other_journal) >= 85)
    | holds(_journal_score >= 85),
    "cites_article": (col("volume").is_not_null() & col("page").is_not_null())
    | holds(col("names_periodical") | col("raw_range").is_not_null() & (col("raw_places").list.len() >= 2)),
}

COMBINED: Layer = {
    "located": holds(col("volume_same") & col("page_same")),
    # Where the record has no page to hold against the cited one, only its issue can vouch for it.
    "cites_other_page": col("cites_page")
    & ~holds(record("page").is_null() & record("article_number").is_null() & col("issue_same")),
}
