"""The named conditions that rules are made of.

A record's "place" is its volume, issue and pages, and a pair is "located" if its volume and first page agree.
"""

import polars as pl

from refcat.verify import thresholds as t
from refcat.verify.evidence import IS_STRING, col, fails, has, holds, record
from refcat.verify.features.kind import is_preprint
from refcat.verify.features.versions import Side, both, one_way, own, same

PAPERS = ("article-journal", "paper-conference", "review-book")


def _count(*conditions: pl.Expr) -> pl.Expr:
    return pl.sum_horizontal(holds(condition).cast(pl.Int8) for condition in conditions)


def is_a(*types: str, side: Side = record) -> pl.Expr:
    return holds(side("type").is_in(types))


# What the record is.
book = is_a("book")
one_edition = book & ~record("ident").str.starts_with("OL")  # Open Library's record stands for all editions
journal_article = (
    is_a("article-journal", "review-book", "review", "stub") | record("type").is_null() & record("volume").is_not_null()
)
_pages = record("last_page") - record("page") + 1
is_brief = holds(_pages <= t.BRIEF_PAGES)
_is_long = (_pages >= t.LONG_PAGES) | (record("page") >= t.ARTICLE_NUMBER)
is_long_and_anonymous = col("has_no_person") & ~record("is_generic") & _is_long
_is_bare_paper = col("has_no_person") & record("container").is_null() & (record("type").is_null() | is_a(*PAPERS))
# A serial such as the Cochrane Library: it has issues but no volumes or pages, and republishes updated reviews.
in_updated_serial = record("volume").is_null() & record("last_page").is_null() & holds(record("issue") > 0)
# Some whole issues are not typed as such. They have no authors, no pages and no title of their own.
_title = record("title")
_titled_as_issue = (
    _title.is_null() | (_title == record("container")) | _title.str.contains(r"^\.(?:vol|volume|issue) [0-9]")
)
_in_a_volume = record("container").is_not_null() & record("volume").is_not_null()
_no_article = record("surnames").is_null() & record("page").is_null()
whole_issue = is_a("journal-issue", "journal-volume") | holds(_titled_as_issue & _in_a_volume & _no_article)

# Titles.
same_title, shortened_title, alike_title = col("title_same"), col("title_shortened"), col("title_alike")
fitting_title = same_title | shortened_title | alike_title
resembling_title = fitting_title | col("main_title_same") | holds(col("title_score") >= t.TITLE_RESEMBLES)
distinct_title = col("title_is_distinct")
long_title = record("title_words") >= t.LONG_TITLE_WORDS
unmistakable_title = record("title_words") >= t.UNMISTAKABLE_TITLE_WORDS
most_of_title = shortened_title & holds(col("title_score") >= t.TITLE_RESEMBLES)
same_script = col("other_script").fill_null(False) == record("other_script")
titled_like_container = holds(has(col("container"), pl.coalesce(record("main_title"), _title).str.head(20)))
# A related paper's title substitutes a word, whereas a sloppy reference has a typo, or drops or adds a word.
_dropped, _added, _label = col("words_dropped"), col("words_added"), col("label_lacking")
same_words = (_dropped == 0) & (_added.fill_null(0) == 0)
no_word_exchanged = (_dropped + _added <= t.REWORDED_WORDS) & (_dropped * _added == 0) & ~_label
mistyped_title = alike_title & same_words & ~col("title_runs_on")
_reordered = (col("title_score") >= t.TITLE_REORDERED) & same_words & ~col("title_runs_on")
reworded_title = (col("title_score") >= t.TITLE_REWORDED) & no_word_exchanged | _reordered
word_skipped = (col("title_score") >= t.TITLE_REORDERED) & (_dropped == 1) & (col("words_exchanged") == 0) & ~_label
no_other_title = ~col("has_title") | fitting_title | reworded_title | _title.is_null()

# Authors.
first_author = col("first_author_alike")
some_author = first_author | (col("authors_found") > 0)
several_authors = col("authors_found") >= 2
no_author = fails(col("first_author_same")) & ~some_author
# Where there is no title, a common surname alone may be anyone's.
known_author = col("first_author_same") & ~col("initial_differs") & (several_authors | ~col("surname_is_common"))

# Years.
year_gap = col("year_gap")
same_year = holds(year_gap == 0)
near_year = holds(year_gap <= 1)
no_far_year = ~fails(year_gap <= 1)
years_older = holds((year_gap > 1) & (col("years_after") > 1))

# Journal and place.
journal, located = col("journal_alike"), col("located")
volume, issue, page = holds(col("volume_same")), holds(col("issue_same")), holds(col("page_same"))
last_page = col("last_page_same")
agreements = _count(journal, volume, page)
same_range = (page | col("both_page_one")) & last_page
same_section = col("section").eq_missing(record("section")) | holds(col("section_same"))
# Without an author, a journal name that is only similar needs the issue or the last page to agree too.
_page_is_confirmed = last_page | issue & holds(record("page") >= t.HIGH_PAGE)
named_journal = col("journal_named") | col("journal_opens_alike") & same_year & _page_is_confirmed
near_page = col("page_within") | last_page  # a page inside the article, or a damaged first page
volume_without_page = volume & col("page_same").is_null() & (~col("cites_page") | fitting_title)
other_journal = fails(col("journal_same")) & ~journal
other_volume, other_issue = fails(col("volume_same")), fails(col("issue_same"))
other_page = fails(col("page_same")) & ~near_page
# Only numbers count as a conflict here, since a journal that is not found may just be heavily abbreviated.
elsewhere = other_volume | other_page
other_place = other_volume | volume & fails(col("page_same"))
no_conflict = ~elsewhere & ~other_journal
# Many journals start each issue, and each supplement, at page 1.
page_of_other_issue = other_issue & ~last_page & (col("last_page_differs") | (record("page") < t.HIGH_PAGE)) | (
    record("volume").is_null() & col("last_page_differs")
)

# What is cited.
cites_book = col("title_is_container") | col("names_publisher") | col("names_city") & ~col("cites_article")
cites_chapter = (
    col("cites_page")
    | col("container").is_not_null() & ~col("title_is_container")
    | holds(col("raw").str.contains("[.,]in[ .-]"))
)
# The cited numbers are pages in the book, its volume, or a series that is cited like a journal: `6(3), 1-212`.
_numbers_of_book = col("cites_pinpoint") | holds(col("book_volume_same")) | same_year & holds(col("raw_range") == 1)
_no_periodical = ~col("names_periodical") | col("publisher_same") & ~col("cites_meeting")
_cites_whole_book = fitting_title & _numbers_of_book & _no_periodical
cites_paper = col("cites_article") & ~_cites_whole_book | col("is_thesis") | col("is_report")
same_imprint = near_year & col("publisher_same") | same_year & record("publisher").is_null() & col("has_no_person")
_talk_for_article = col("cites_journal") & ~col("cites_meeting") & (col("years_after") > 0)
_article_for_talk = journal_article & col("cites_meeting") & (col("years_after") < 0)
# A record without a venue has no journal, volume or page to conflict with the reference's, so its kind and year decide.
_no_venue = record("container").is_null() & ~book & ~is_preprint & ~col("is_report") & ~col("is_thesis")
_report_for_paper = _no_venue & (
    years_older & (col("cites_place") | is_a("report", "thesis") & (col("cites_article") | cites_chapter))
    | is_a("report") & col("cites_article") & (col("cites_page") | (year_gap > 0))
)
other_stage = _talk_for_article | _article_for_talk | _report_for_paper
other_proceedings = col("cites_meeting") & ~col("title_names_meeting") & (year_gap > 0)

# Cases in which enough fields agree to outweigh one that does not.
# The surname is misspelled or swapped with the given name, or the first author is left out.
_traces_of_authors = long_title & (col("initials_same") | some_author) & no_far_year
# Letters and reviews share a title, a journal and a year with those of other authors, so no brief item qualifies.
_same_journal_and_year = no_author & unmistakable_title & journal & same_year & ~is_brief
title_outweighs_authors = same_title & ~elsewhere & (_traces_of_authors | _same_journal_and_year)
# A string with neither year nor venue is often a web page about the paper, or its data.
despite_no_year = year_gap.is_null() & most_of_title & several_authors & (~IS_STRING | col("names_periodical"))
# A record with neither authors nor venue has only its title to go by.
bare_paper_fits = _is_bare_paper & unmistakable_title & (same_title | mistyped_title | most_of_title)
# A chapter that is cited with its authors and pages is not its book.
anonymous_book = col("names_nobody") & (col("cites_pinpoint") | ~cites_chapter)
garbled_author = ~elsewhere & (
    title_outweighs_authors
    | fitting_title & (page & (same_title | journal | volume) | journal & volume & col("both_page_one"))
    | (same_title | alike_title)
    & unmistakable_title
    & (agreements > 0)
    & same_year
    & (col("has_no_person") | ~same_script)
    | located & journal & col("has_no_person")
)
_no_sibling = ~is_brief & record("part").is_null() & ~other_issue & ~col("last_page_differs")
page_mistyped = same_year & journal & volume & _no_sibling
# A record may be dated by its digitisation, decades late.
_dated_late = (
    (col("years_after") < 0) & ~col("title_differs") & (holds(col("journal_same")) | ~col("surname_is_common"))
)
despite_the_year = (
    first_author & located & (fitting_title | journal & (holds(_dated_late) | several_authors))
    | same_title & some_author & page & (journal | last_page | distinct_title & first_author)
)  # fmt: skip
# With a volume but no page, a surname alone could be any author of that name in the volume.
_real_page_one = col("both_page_one") & holds(record("last_page") > 1) & ~col("last_page_differs")
_tells_more = col("initial_same") | issue | col("both_page_one") | holds(col("page") == 1)
more_than_a_surname = fitting_title | several_authors | _real_page_one | _tells_more & ~col("surname_is_common")
# A review comes out after its book, and may list the book's author after its own.
like_a_review = is_brief & holds(year_gap > 0) & ~several_authors | some_author & ~first_author


# Two records.
def registered_by(prefix: str) -> pl.Expr:
    return both(lambda side: side("doi").str.starts_with(prefix))


def lists_first_author(a: Side, b: Side) -> pl.Expr:
    return has(a("names"), b("surnames").list.first())


shared_surname = own("surnames").list.set_intersection(record("surnames")).list.len() > 0
shared_isbn = own("isbns").list.set_intersection(record("isbns")).list.len() > 0
same_team = holds(col("same_authors") & (record("author_count") > 1) | (col("name_score") == 100))
preprint_and_doi = one_way(lambda a, b: a("arxiv").is_not_null() & b("arxiv").is_null() & b("doi").is_not_null())
pmid_and_doi = one_way(
    lambda a, b: a("pmid").is_not_null() & a("doi").is_null() & b("doi").is_not_null() & b("pmid").is_null()
)
name_words_shared = col("name_words_shared") >= t.NAME_WORDS_SHARED
same_author_order = holds(same("surnames"))
