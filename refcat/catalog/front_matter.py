"""Tells the parts of a journal or a book that are no citable items: covers, indexes, editorials and errata."""

import polars as pl

col = pl.col

_WHOLE_ISSUES = ["journal-issue", "journal-volume", "stub"]
_IN_JOURNAL = ["article-journal", "paper-conference", "editorial", "letter", "review-book"]
_ERRATUM = (
    r"(?i)^\W*(?:errat(?:um|a)|corrigend(?:um|a)|retraction (?:note|notice)|(?:correction|retraction)(?::| to\b))"
)
# Some papers have no author in their record, so that alone is not enough.
_HOUSEKEEPING = (
    r"(?i)\b(?:(?:front|back) ?matter|covers?|contents|toc|index|editor(?:s|ial)?|authors|contributors|reviewers|"
    r"referees|call for|forthcoming|announce|acknowledg|news|meetings?|minutes|report of the|annual reports?|"
    r"issue|volume|received|subscriptions?|submissions?|copyright|ads|awards?|prizes?|abstracts)(?:ments?|ements?)?\b"
    r"|^\W*(?:\w+\W*){0,3}$"
)


def is_front_matter() -> pl.Expr:
    """From a release's `type`, `title`, `first_author` and `is_generic`."""
    title, is_unsigned = col("title").fill_null(""), col("first_author").is_null()
    in_journal = col("type").is_in(_IN_JOURNAL).fill_null(True)
    # A signed chapter called `Introduction` is a citable item, and so is a `Case report`.
    is_generic = col("is_generic").fill_null(False) & ~title.str.contains("(?i)case report")
    return pl.any_horizontal(
        col("type").is_in(_WHOLE_ISSUES).fill_null(False),
        is_generic & (in_journal | is_unsigned & (col("type") == "chapter")),
        in_journal
        & (
            title.str.contains(_ERRATUM)
            | is_unsigned & pl.when(is_unsigned).then(title).str.contains(_HOUSEKEEPING).fill_null(False)
        ),
    )
