"""What two records or releases agree and disagree on. Each is a row of FACTS, the second with `_b` after its columns.

No finding is null: one that needs a missing field is false.
"""

import polars as pl

from refcat.normalize.names import COMMON_SURNAMES
from refcat.normalize.text import evaluate_where
from refcat.normalize.tokens import STOP_WORDS

col = pl.col

# The share of words that two titles have in common: of the longer one's, and of the shorter one's.
ALIKE_TITLE_SHARE = 0.75
OTHER_TITLE_SHARE = 0.4


def same(name: str) -> pl.Expr:
    return (col(name) == col(f"{name}_b")).fill_null(False)


def differs(name: str) -> pl.Expr:
    return (col(name) != col(f"{name}_b")).fill_null(False)


def both(name: str) -> pl.Expr:
    """Whether both have the field."""
    return col(name).is_not_null() & col(f"{name}_b").is_not_null()


def either_way(a: str, b: str) -> pl.Expr:
    """Whether one's field `a` is the other's field `b`."""
    return (col(a) == col(f"{b}_b")).fill_null(False) | (col(b) == col(f"{a}_b")).fill_null(False)


def is_preprint(stage: pl.Expr) -> pl.Expr:
    return stage.is_in(["draft", "submitted"]).fill_null(False)


def compare(pairs: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Pairs of `address` and `address_b`, with the facts of both sides and the measures of `with_findings`."""
    other_side = facts.select(pl.all().name.suffix("_b"))
    return with_findings(pairs.join(facts, on="address").join(other_side, on="address_b"))


def with_findings(pairs: pl.DataFrame) -> pl.DataFrame:
    """With the costly measures that the findings below read. Most pairs have one title, and need none of its words."""
    other_letters = pairs.select(both("letters") & ~same("letters")).to_series()
    measures = pairs.filter(other_letters).select(
        longer_title_share=_share(_words("title"), _words("title_b"), of_longer=True),
        shorter_title_share=_share(
            _words("title", "original_title"), _words("title_b", "original_title_b"), of_longer=False
        ),
    )
    unmeasured = pairs.select(pl.when(same("letters")).then(1.0)).to_series()
    return pairs.with_columns(
        *(unmeasured.clone().scatter(other_letters.arg_true(), share).alias(share.name) for share in measures),
        shared_authors=_authors_named("surnames", "names_b").clip(0, _authors_named("surnames_b", "names")),
        same_person=evaluate_where(~same("letters") | col("is_generic"), _same_person()).fill_null(False),
    )


def _same_person() -> pl.Expr:
    """An author's whole name agrees. An initial will do beside a rare surname, or if a second author agrees too."""
    named = col("people").list.set_intersection("people_b").list.filter(pl.element().str.contains(" .."))
    initialled = (
        col("people")
        .list.set_intersection("author_keys_b")
        .list.set_union(col("people_b").list.set_intersection("author_keys"))
    )
    rare = initialled.list.filter(~pl.element().str.extract(r"^\S+", 0).is_in(COMMON_SURNAMES))
    return (named.list.len() > 0) | (rare.list.len() > 0) | (initialled.list.len() > 1)


def _words(*titles: str) -> pl.Expr:
    words = pl.concat_str(titles, ignore_nulls=True).str.extract_all("[a-z0-9]+")
    return words.list.filter(~pl.element().is_in(STOP_WORDS)).list.unique()


def _share(a: pl.Expr, b: pl.Expr, of_longer: bool) -> pl.Expr:
    whole = (pl.max_horizontal if of_longer else pl.min_horizontal)(a.list.len(), b.list.len())
    return a.list.set_intersection(b).list.len() / whole.clip(1)


def _authors_named(surnames: str, names: str) -> pl.Expr:
    """Sources differ on which of `Ana Ruiz Vega` is the surname, so it is sought in the other's whole names."""
    unfound = col(surnames).list.set_difference(col(names).str.extract_all("[a-z0-9]+"))
    return (col(surnames).list.len().cast(pl.Int32) - unfound.list.len()).fill_null(0)


titles_alike = (
    (col("longer_title_share") >= ALIKE_TITLE_SHARE).fill_null(False)
    | either_way("letters", "main_letters")
    | either_way("letters", "head_letters")
)
titles_differ = (col("shorter_title_share") < OTHER_TITLE_SHARE).fill_null(False) & same("other_script")
other_part = differs("part") | differs("title_digits")

some_author = col("shared_authors") > 0
# One that lists no authors shares none with one that does. Two without any tell nothing.
no_author = ~some_author & (col("surnames").is_not_null() | col("surnames_b").is_not_null())
authors_differ = both("surnames") & ~some_author & ~same("surnames")

year_gap = (col("year") - col("year_b")).abs()
years_differ = (year_gap > 1).fill_null(False)
place_differs = differs("volume") | differs("page")

same_pages = same("page") & ~differs("volume") & ~differs("last_page")
far_apart = years_differ & place_differs | differs("volume") & differs("page")


_is_book, _is_book_b = (col(name).eq_missing("book") for name in ("type", "type_b"))
_is_short = [
    (col(f"last_page{side}").cast(pl.Int64) - col(f"page{side}") < 100).fill_null(False) for side in ("", "_b")
]
_is_chapter = [col(f"type{side}").eq_missing("chapter") for side in ("", "_b")]
# Neither title is the other, nor a part of it.
_other_words = (col("shorter_title_share") < 1).fill_null(False) & same("other_script")
# Page 1 is also what publishers write for an article that is online before it is in an issue.
_other_page = differs("page") & (pl.min_horizontal("page", "page_b") > 1)
_notice_or_part = (differs("is_notice") | differs("part")) & both("letters") & ~same("letters") & ~same_pages

_other_title = titles_differ & ~same_pages & ~(col("is_translated") | col("is_translated_b")).fill_null(False)

# One wrong field is a slip, and another title may be a translation. But these are two publications.
flatly_contradict = pl.any_horizontal(
    titles_differ & (authors_differ | years_differ | far_apart),
    # The DOI of a whole volume or supplement is put on what is in it, and a shared surname is no resemblance.
    titles_differ & ~same_pages & (~col("same_person") | place_differs),
    _other_title & ~same("doi") & ~same("arxiv"),
    authors_differ & ~titles_alike & (place_differs | _other_words & ~same_pages),
    _other_words & _other_page & ~same("last_page"),
    far_apart & years_differ & (~same("letters") | differs("volume") & differs("page")),
    _notice_or_part,
    (_is_book != _is_book_b) & titles_differ & (both("type") | col("is_generic") | col("is_generic_b")),
    _is_book & _is_chapter[1] & (_is_short[1] | both("letters") & ~titles_alike),
    _is_book_b & _is_chapter[0] & (_is_short[0] | both("letters") & ~titles_alike),
)
# Enough to take two for one where an identifier says so, even though it is known to stand on several publications.
plainly_agree = titles_alike & ~other_part & ~authors_differ & ~differs("page") & ~differs("is_notice")
share_only_identifier = _other_title | col("letters").is_null() & col("letters_b").is_not_null() & ~same_pages
# Where a record has the identifiers of two publications, it joins the one for which this is higher.
fit = pl.sum_horizontal(
    4 * same("letters"), 4 * titles_alike, 2 * same_pages, 2 * some_author, same("year"), same("volume"), same("type")
).cast(pl.Int32)

_other_identifier = differs("doi") | differs("pmid")
_other_stage = is_preprint(col("stage")) != is_preprint(col("stage_b"))
# For two records that are linked only through a third.
cannot_be_one_release = pl.any_horizontal(
    flatly_contradict,
    both("letters") & ~same("doi") & ~same("pmid") & ~same_pages & (~titles_alike | authors_differ | _other_page),
    both("letters") & _other_identifier & (~plainly_agree | years_differ | differs("volume") | _other_stage),
    differs("doi") & differs("pmid"),
)

_is_distinct = ~col("is_generic") & ~col("is_generic_b")
resemble = both("letters") & (col("same_person") | _is_distinct & (same("letters") | titles_alike & ~authors_differ))
# Authors mistype a DOI, or give that of the whole volume, of the erratum or of the series' first part.
may_be_versions = resemble & ~pl.any_horizontal(
    differs("is_notice") & ~same("letters"),
    differs("part"),
    _is_book & _is_book_b & (differs("year") | differs("edition")),
)
unrelated = titles_differ & both("surnames") & ~col("same_person")

_PAPERS = ["article-journal", "paper-conference", "chapter", "book", "review", "letter", "report", "thesis"]
_are_published_papers = pl.all_horizontal(
    col(f"type{side}").is_in(_PAPERS).fill_null(True) & ~is_preprint(col(f"stage{side}")) for side in ("", "_b")
)
_doi_stems = [col(doi).str.replace(r"[./]v?[0-9]{1,2}$", "") for doi in ("doi", "doi_b")]
_versions_of_one_doi = (_doi_stems[0] == _doi_stems[1]).fill_null(False) & ~differs("page")
# For two releases that are tied only through a third. A preprint or a dataset may change its title, but one author's
# two papers are two works.
cannot_be_one_work = (
    both("letters")
    & ~col("is_placeholder")
    & ~col("is_placeholder_b")
    & ~(same_pages & some_author & ~titles_differ)
    & (
        ~may_be_versions
        | _are_published_papers
        & ~_versions_of_one_doi
        & (~titles_alike | _other_words & place_differs | authors_differ)
    )
)
