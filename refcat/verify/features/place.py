"""Year, volume, issue and page."""

import polars as pl

from refcat.normalize import text
from refcat.normalize.text import evaluate_where
from refcat.verify import thresholds as t
from refcat.verify.evidence import Features, among, col, either, fails, has, holds, record


def _string_has_page(page: pl.Expr) -> pl.Expr:
    """A small number could be an issue, so it counts as a page only in a position that is typical of pages."""
    is_high = (page >= t.HIGH_PAGE) & page.ne_missing(record("volume"))
    return among("raw_pages", page) | is_high & among("raw_numbers", page)


def _from_end(position: int) -> pl.Expr:
    return col("raw_places").list.get(-position, null_on_oob=True)


_years = [col("year"), *(col("raw_years").list.get(position, null_on_oob=True) for position in (0, 1, -1))]
_other_volumes = record("other_volumes")
_another_volume_found = holds(_other_volumes.list.contains(col("volume")) & col("volume").is_not_null()) | holds(
    _other_volumes.list.set_intersection(col("raw_places")).list.len() > 0
)

FEATURES: Features = {
    "year_gap": pl.min_horizontal((year - record(own)).abs() for year in _years for own in ("year", "other_year")),
    "years_after": pl.max_horizontal(_years) - record("year"),
    "_volume_found": either(
        col("volume") == record("volume"),
        among("raw_numbers", record("volume")),
        pl.when(evaluate_where(_other_volumes.is_not_null(), _another_volume_found)).then(True),
    ),
    "_first_page_found": either(col("page") == record("page"), _string_has_page(record("page"))),
    "_number_found": either(col("page") == record("article_number"), _string_has_page(record("article_number"))),
}

# Few references to a conference give the volume of its series, and their other numbers are no volume.
_numbers_beside_title = col("raw_places").list.len().cast(pl.Int32) - record("title_numbers")
_string_has_place = (_numbers_beside_title >= 2) & ~record("in_proceedings")
_ends_in_page = (
    (among("raw_numbers", record("volume")) | _string_has_place)
    & _from_end(1).ne_missing(record("volume"))
    & _from_end(1).ne_missing(record("issue"))
)
_cited_end = col("raw_range_end").cast(pl.String)
# As in "Trade, 1650-1800".
_range_in_title = has(record("title"), col("raw_range").cast(pl.String) + text.HYPHEN + _cited_end)
_has_second_year = col("raw_years").list.len() > 1 + holds(record("volume") == record("year"))

# Where the volume is the year or the month, as in JHEP, each issue starts again at page 1.
_is_monthly = holds(_other_volumes.list.last() == record("issue")) & record("volume").is_not_null()
_month = pl.coalesce(pl.when(col("volume") < t.FIRST_YEAR).then("volume"), _from_end(2)) % 100
_follows_volume = (_from_end(3) == record("volume")) & (_from_end(2) < t.HIGH_PAGE) & (_from_end(2) != record("page"))
_precedes_page = (record("volume").is_null() | (_from_end(3) == record("volume"))) & (_from_end(1) == record("page"))
_issue_in_string = pl.when(_follows_volume | _precedes_page).then(_from_end(2))
_cited_issue = pl.coalesce("issue", pl.when(_is_monthly).then(_month).otherwise(_issue_in_string))

at_its_page = holds(col("_first_page_found")) | holds(col("_number_found"))
_is_lettered_page = col("raw_lettered") == pl.coalesce(record("page"), record("article_number"))
_letter, _record_letter = col("_page_letter"), record("page_letter")
# A small number at the end of a string may be the issue.
_is_surely_page = col("page").is_not_null() | col("_range").is_not_null() | (col("_cited_page") >= t.HIGH_PAGE)
# Letters and supplements are paged apart from the articles. Other letters, as in e1234, are often just left out.
_PAGED_APART = ["l", "s"]

FEATURES |= {
    "_cited_page": pl.coalesce("page", "_range", pl.when(_ends_in_page).then(_from_end(1))),
    "_range": pl.when(~holds(evaluate_where(record("title_numbers") > 1, _range_in_title))).then("raw_range"),
    "_page_letter": pl.coalesce("page_letter", pl.when(_is_lettered_page | ~at_its_page).then("raw_letter")),
    "page_letter_same": _letter.eq_missing(_record_letter),
    "page_letter_differs": holds(_letter != _record_letter)
    | ~col("page_letter_same") & holds(pl.coalesce(_letter, _record_letter).is_in(_PAGED_APART)),
    # A journal with ranges such as e45-e52 has 45-52 in print too. A lone e45 is an article number.
    "paged_online_apart": ~col("page_letter_same")
    & holds(pl.coalesce(_letter, _record_letter) == "e")
    & record("last_page").is_not_null(),
    "volume_same": pl.when(col("_volume_found") | col("volume").is_not_null() | _string_has_place).then(
        col("_volume_found") & ~(_is_monthly & fails(col("issue_same")))
    ),
    "issue_same": either(
        _cited_issue == record("issue"), pl.when(~_is_monthly & among("raw_places", record("issue"))).then(True)
    ),
    "is_monthly": _is_monthly,
    # Page 1 is what publishers write for an article without pages of its own. It is no evidence either way.
    "page_same": pl.when("page_number_same")
    .then(~col("page_letter_differs"))
    .when((record("page") > 1) & (col("_cited_page") > 1))
    .then(False),
    "page_number_same": holds(col("_number_found") | col("_first_page_found") & (record("page") > 1)),
    "both_page_one": holds(col("_first_page_found") & (record("page") == 1)) & ~col("page_letter_differs"),
    "cites_page": holds(col("_cited_page") > 1) | holds(_has_second_year),  # which then is a page
    "page_within": holds(col("_cited_page").is_between(record("page"), record("last_page"))) | at_its_page,
    "page_inside": col("page_within") & col("cites_page") & holds(_is_surely_page) & ~col("page_letter_differs"),
    "last_page_same": holds(
        record("last_page").cast(pl.String).str.ends_with(_cited_end) & (_cited_end.str.len_bytes() > 1)
        | (col("raw_range_end") == record("last_page"))
        | (col("last_page") == record("last_page"))
    ),
    "last_page_differs": holds(~record("last_page").cast(pl.String).str.ends_with(_cited_end)),
    "cites_place": (col("volume").is_not_null() & col("page").is_not_null())
    | holds(col("_range").is_not_null() & (col("raw_places").list.len() >= 2)),
    "located": holds(col("volume_same") & col("page_same")),
}
