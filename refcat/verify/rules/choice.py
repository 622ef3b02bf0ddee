"""Which of the records that the rules accept is linked."""

import polars as pl

from refcat.normalize.identifiers import version_of
from refcat.normalize.schemes import RECORD_SCHEMES
from refcat.verify import conditions as c
from refcat.verify import thresholds as t
from refcat.verify.evidence import col, fails, holds, record
from refcat.verify.features.versions import one_way, same

# What each finding adds to a record's fit.
WEIGHTS = {
    "the same title": (8, c.same_title),
    "nearly the same title": (5, col("generic_title_same") | c.shortened_title | c.alike_title),
    "another title": (-4, col("title_differs")),
    "the first author": (4, c.first_author),
    "several authors": (1, c.several_authors),
    "another initial": (-2, col("initial_differs")),
    "the same year": (2, c.same_year),
    "a year at most one off": (1, c.near_year),
    "the journal": (3, c.journal),
    "the volume": (2, c.volume),
    "another volume": (-2, c.other_volume),
    "the page": (2, c.page),
    "page 1 on both sides": (3, col("both_page_one")),
    "another page": (-2, fails(col("page_same"))),
    "the issue": (1, col("issue_same")),
    "the page with the same letter, or none": (2, c.page & col("page_letter_same")),
    "the edition or version": (4, col("edition_same")),
    "the book's volume": (4, col("book_volume_same")),
    "the kind of thing, such as a book, a dataset or a conference paper": (2, col("kind_named")),
}
FIT = pl.sum_horizontal(holds(finding).cast(pl.Int16) * weight for weight, finding in WEIGHTS.values())

MARGIN = 2  # another work must fit worse by at least this much, or neither is linked

# A reference that has one paper's title and another's volume and page is linked to neither.
FITS_BY_PLACE_ONLY = ~c.fitting_title & col("title_score").is_not_null() & c.same_script
FITS_BY_TITLE_ONLY = (
    (c.same_title & c.distinct_title & c.first_author & c.elsewhere & ~c.book & ~record("is_digest"))
    & (col("journal_named") | c.volume | holds(c.year_gap > 0))  # otherwise it may be a journal's translated edition
)

# An unmatched row has the reason of such a candidate. Any other only shared a key by chance.
NEAR_MISS = (
    c.fitting_title & (c.some_author | ~c.no_author & c.distinct_title | c.same_title & (c.agreements > 1))
    | c.same_title & c.long_title
    | c.journal & (c.located | c.volume & col("both_page_one")) & (c.first_author | c.no_far_year)
    | c.first_author & ~col("has_title") & c.near_year & (c.agreements > 1)
)

# Among records that fit equally, the first of these decides. The ident comes last, when the reference can't tell.
PREFERENCE = (
    -col("journal_length").fill_null(0).cast(pl.Int16),
    c.year_gap.fill_null(t.FAR_YEARS),
    ~record("preferred"),
    -col("authors_found"),
    ~col("last_page_same"),
    -col("title_score").fill_null(100).cast(pl.Int16),
    record("edition").is_not_null(),
    record("stage").ne_missing("published"),
    -version_of(record("arxiv")).fill_null(0),
    record("doi").is_null(),
    record("page").is_null(),
    record("ident"),
    col("record"),
)

# Duplicates: two records that don't make a reference ambiguous, although the rules for records don't link them.
_same_range = c.located & c.journal & holds(same("last_page") & (record("last_page") > record("page") + 1))
_one_title = (
    holds(c.same_title)
    | c.shortened_title
    | c.alike_title & c.located
    | _same_range
    | one_way(lambda a, b: a("main_letters") == b("letters"))
)
_copies = _one_title & holds(col("same_authors")) & (c.same_year | c.book) & ~fails(col("page_same"))
_editions = (
    c.book & holds(same("type") & col("first_author_same")) & (_one_title | c.alike_title | holds(same("main_letters")))
)
DUPLICATES = (_copies | _editions) & ~col("numbers_differ")
# Two works that bear one identifier. The catalog would have merged them, had they not contradicted each other.
DISPUTED = pl.any_horizontal(holds(same(name)) for name in RECORD_SCHEMES)
# Volumes of one book make a reference ambiguous, although those rules link them: it does not say which it means.
OTHER_VOLUMES = c.book & holds(same("type")) & (fails(same("volume")) | fails(same("part")))
