"""When two releases are twins. Each is a row of FACTS, the second with `_b` after its columns."""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import agreement
from refcat.catalog.agreement import both, differs, either_way, is_preprint, same

col = pl.col

# Datasets, programs, figures and the like have one title and one team by the dozen. Only a declaration joins them.
_PAPERS = ("article-journal", "paper-conference", "article", "chapter", "review", "review-book", "letter", "editorial")
_TALKS = ("paper-conference", "chapter")
_MONOGRAPHS = ("book", "report", "thesis")
MAY_BE_TWIN = col("type").is_null() | col("type").is_in(_PAPERS + _MONOGRAPHS)

_DISTINCT_TITLE_WORDS = 3
# Where each issue counts its pages anew, a report may always have pages 3 to 8, and a column page 88.
_FIRST_PAGES, _PAGES_OF_AN_ISSUE = 10, 100


def _is(types: Sequence[str], side: str = "") -> pl.Expr:
    return col(f"type{side}").is_in(types).fill_null(False)


_same_venue = same("issn") | same("journal_starts") | same("container_letters")
_same_numbering = same("volume") & same("issue")
# No two sources spell a conference's name alike.
_both_talks = _is(_TALKS) & _is(_TALKS, "_b")
# A column has the same page or two in every issue, but hardly the same three.
_same_range = same("page") & same("last_page") & (col("last_page") >= col("page") + 2).fill_null(False)
# ACM's `10.1145/1806596.1806613` is item 1806613 in the proceedings, and `10.1145/1809028.1806613` in the newsletter.
_item, _item_b = (col(doi).str.replace(r"/.*\.([0-9]{5,})$", " $1") for doi in ("doi", "doi_b"))
_same_item = ((_item == _item_b) & ~same("doi")).fill_null(False) & ~differs("page")
# Page 1 is also what publishers write for an article that has no pages of its own.
_same_spot = _same_item | same("page") & (
    pl.when(col("page") > 1)
    .then(same("volume") | _same_range | _same_venue | _both_talks & same("last_page"))
    .otherwise(_same_numbering | _same_range & (same("volume") | _same_venue | _both_talks))
)

_distinct_title = (col("title_words") >= _DISTINCT_TITLE_WORDS) & (col("title_words_b") >= _DISTINCT_TITLE_WORDS)
_same_title = same("letters") | either_way("letters", "main_letters")
# As where one source puts the special issue's name in front.
_one_holds_other = (col("shorter_title_share") == 1) & _distinct_title & same("last_page")
# One team may have several abstracts on a page, whose titles differ in a word. It can't start two papers there.
_is_long = (pl.max_horizontal("last_page", "last_page_b").cast(pl.Int64) - col("page") >= 2).fill_null(False)
# Away from its pages, "X: Further evidence" is a sequel and not "X" with its subtitle.
_title_agrees = (
    same("letters")
    | _same_title & (_same_spot | _same_numbering | _both_talks)
    | _same_spot & (either_way("letters", "head_letters") | _is_long & (agreement.titles_alike | _one_holds_other))
)

_team = pl.max_horizontal(col("surnames").list.len(), col("surnames_b").list.len())
_same_team = same("author_count") & (col("shared_authors") == _team)
_same_people = _same_team & (col("author_keys").list.set_intersection("author_keys_b").list.len() > 0)
# In a long list, one name may be spelled another way.
_nearly_same_team = same("author_count") & (col("shared_authors") >= 2) & (col("shared_authors") >= _team - 1)
# A source may list only some of the authors. One name in common is enough only in one journal or volume.
_shorter_list = pl.min_horizontal(col("surnames").list.len(), col("surnames_b").list.len())
_most_authors = 2 * col("shared_authors") > _shorter_list
_authors_agree = (
    _same_people
    | _nearly_same_team
    | _same_spot & agreement.some_author & (_most_authors | _same_venue | same("volume"))
)

# Proceedings come out the year after their conference, and issues the year after their articles were online.
_year_agrees = same("year") | _same_spot & (same("volume") | _same_range) & ~agreement.years_differ

# A newsletter reprints proceedings page for page. Any other pair of venues is a talk and its later paper.
_venue_agrees = _same_spot | _same_venue | _same_numbering | _both_talks | ~both("container_letters")
# Article 28 of an issue is `28:1-28:36` in one source and `1-36` in another.
_numbered_article = _same_numbering & (pl.min_horizontal("page", "page_b") == 1) & ~both("last_page") & ~both("doi")
# Several newsletters may reprint the same proceedings, each in a volume of its own.
_is_reprint = (
    (_same_item | _same_range & (col("page") > 1))
    & both("container_letters")
    & ~_same_venue
    & _same_title
    & same("year")
)
_place_agrees = _is_reprint | ~differs("volume") & (~differs("page") | _numbered_article) & ~differs("issue")
# One publisher gives two identifiers to two things, unless they stand in one issue. An archive gives its own.
_registered_twice = both("doi") | both("pmid") | both("arxiv")
_other_registrant = col("doi").str.extract("^([^/]+)") != col("doi_b").str.extract("^([^/]+)")
_explains_two_identifiers = _same_numbering | _other_registrant & (_same_venue | ~both("container_letters"))
# So one publisher's two DOIs need more than the same first page, which a column or a series of reports has too.
_same_registrant = ~_other_registrant.fill_null(True) & ~_same_item
_is_registered_again = (
    same("issue") & (_same_range | ~differs("article_number"))
    | _same_range & (col("page") >= _FIRST_PAGES)
    | same("volume") & (_is_long | (col("page") >= _PAGES_OF_AN_ISSUE))
).fill_null(False)
# Many books begin with a chapter of twelve pages.
_in_other_books = both("doi") & (col("page") == 1).fill_null(False) & ~_same_venue & ~_same_numbering & ~_same_item

_same_kind = (
    ~(_is(_PAPERS) & _is(_MONOGRAPHS, "_b") | _is(_MONOGRAPHS) & _is(_PAPERS, "_b"))
    & ~(_is(_MONOGRAPHS) & differs("type"))
    & (is_preprint(col("stage")) == is_preprint(col("stage_b")))
    & ~differs("is_notice")
)
_other_part = differs("part") | (col("part").is_null() != col("part_b").is_null()) & ~_same_spot
_other_page_letter = both("page") & col("page_letter").ne_missing(col("page_letter_b"))  # S214 is not 214

# Twins pass both tests. This one is cheap and rules out most pairs, so it comes first.
FACTS_AGREE = pl.all_horizontal(
    _year_agrees,
    _venue_agrees,
    _place_agrees,
    _same_kind,
    ~_other_part,
    ~_other_page_letter,
    _same_spot | ~differs("title_has_plus"),
    ~_same_registrant | _is_registered_again,
    ~_in_other_books,
    # Chinese that differs in its characters may sound the same, and all collaborations have one "surname".
    *(~differs(name) for name in ("edition", "section", "han_title", "han_name", "body")),
    _same_spot | _distinct_title & (~_registered_twice | _explains_two_identifiers),
).fill_null(False)
WORDS_AGREE = (_title_agrees & _authors_agree).fill_null(False)

# How sure a pair of twins is, surest first: one title in one place, one place, or anything that the rules accept.
SURENESS = (_same_spot & same("letters"), _same_spot, pl.lit(True))
