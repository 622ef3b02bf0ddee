"""Which of the records that the rules accept is linked."""

import polars as pl

from refcat.verify import conditions as c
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
    "the page": (4, c.page),
    "page 1 on both sides": (3, col("both_page_one")),
    "another page": (-2, fails(col("page_same"))),
    "the issue": (1, col("issue_same")),
}
FIT = pl.sum_horizontal(holds(finding).cast(pl.Int16) * weight for weight, finding in WEIGHTS.values())

MARGIN = 2  # another work must fit worse by at least this much, or neither is linked
NEAR_FIT = 7  # a candidate that fits worse shared a key by chance, and is no reason for anything

# Among records that fit equally: the published one, the latest version, one with a DOI, and then the same on every run.
PREFERENCE = (
    record("stage").ne_missing("published"),
    -record("arxiv").str.extract(r"v([0-9]+)$").cast(pl.Int32, strict=False).fill_null(0),
    record("doi").is_null(),
    record("page").is_null(),
    record("ident"),
    col("record"),
)

# Two records that are no tie, though the rules for records don't link them.
_same_range = c.located & c.journal & holds(same("last_page") & (record("last_page") > record("page") + 1))
_one_title = (
    holds(c.same_title)
    | c.shortened_title
    | c.alike_title & c.located
    | _same_range
    | one_way(lambda a, b: a("main_letters") == b("letters"))
)
DUPLICATES = (
    _one_title & holds(col("same_authors")) & (c.same_year | c.book) & ~fails(col("page_same")) & ~col("numbers_differ")
)
