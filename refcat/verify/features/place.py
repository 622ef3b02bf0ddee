"""Year, volume, issue and page."""

import polars as pl

from refcat.verify import thresholds as t
from refcat.verify.evidence import Features, among, col, either, holds, record


def _string_has_page(page: pl.Expr) -> pl.Expr:
    """A small number is a page only where pages stand, since it may as well be an issue."""
    return among("raw_pages", page) | (page >= t.HIGH_PAGE) & page.ne_missing(record("volume")) & among(
        "raw_numbers", page
    )


_years = [col("year"), *(col("raw_years").list.get(position, null_on_oob=True) for position in (0, 1, -1))]

FEATURES: Features = {
    "year_gap": pl.min_horizontal((year - record("year")).abs() for year in _years),
    "_volume_in_string": among("raw_numbers", record("volume")),
    "issue_same": either(col("issue") == record("issue"), pl.when(among("raw_places", record("issue"))).then(True)),
    "_first_page_found": either(col("page") == record("page"), _string_has_page(record("page"))),
    "_number_found": either(col("page") == record("article_number"), _string_has_page(record("article_number"))),
}

# Few references to a conference give the volume of its series, and their other numbers are no volume.
_string_has_place = (col("raw_places").list.len().cast(pl.Int32) - record("title_numbers") >= 2) & ~record(
    "in_proceedings"
)
_last_place = col("raw_places").list.last()
_ends_in_page = (
    (col("_volume_in_string") | _string_has_place)
    & _last_place.ne_missing(record("volume"))
    & _last_place.ne_missing(record("issue"))
)
_cited_page = pl.coalesce("page", "raw_range", pl.when(_ends_in_page).then(_last_place))
_cited_end = col("raw_range_end").cast(pl.String)
_has_second_year = col("raw_years").list.len() > 1 + holds(record("volume") == record("year"))

FEATURES |= {
    "volume_same": either(
        col("volume") == record("volume"),
        pl.when(col("_volume_in_string") | _string_has_place).then("_volume_in_string"),
    ),
    # Page 1 is what publishers write for an article without pages of its own. It is no evidence either way.
    "page_same": pl.when(col("_number_found") | col("_first_page_found") & (record("page") > 1))
    .then(True)
    .when((record("page") > 1) & (_cited_page > 1))
    .then(False),
    "both_page_one": holds(col("_first_page_found") & (record("page") == 1)),
    "cites_page": holds(_cited_page > 1) | holds(_has_second_year),  # which then is a page
    "page_within": holds(_cited_page.is_between(record("page"), record("last_page"))),
    "last_page_same": holds(
        record("last_page").cast(pl.String).str.ends_with(_cited_end) & (_cited_end.str.len_bytes() > 1)
        | (col("raw_range_end") == record("last_page"))
    ),
    "last_page_differs": holds(~record("last_page").cast(pl.String).str.ends_with(_cited_end)),
    "cites_place": (col("volume").is_not_null() & col("page").is_not_null())
    | holds(col("raw_range").is_not_null() & (col("raw_places").list.len() >= 2)),
}

FEATURES |= {"located": holds(col("volume_same") & col("page_same"))}
