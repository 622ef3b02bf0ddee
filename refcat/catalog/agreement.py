"""What two records or releases agree and disagree on. Each is a row of FACTS, the second with `_b` after its columns.

No finding is null: one that needs a missing field is false.
"""

import polars as pl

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
    )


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

# One wrong field is a slip, and another title may be a translation. But these are two publications.
flatly_contradict = pl.any_horizontal(
    titles_differ & (authors_differ | years_differ | far_apart),
    # The DOI of a whole volume or supplement has no authors, and is put on what is in it.
    titles_differ & ~same_pages & (no_author | ~some_author & place_differs),
    authors_differ & place_differs & ~titles_alike,
    far_apart & years_differ & (~same("letters") | differs("volume") & differs("page")),
    (differs("is_notice") | differs("part")) & both("letters") & ~same("letters") & ~same_pages,
)
# Enough to take two for one where an identifier says so, even though it is known to stand on several publications.
plainly_agree = titles_alike & ~other_part & ~authors_differ & ~differs("page") & ~differs("is_notice")
