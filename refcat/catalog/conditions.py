"""The conditions that the catalog's rules are written in.

A pair has the FACTS of two records or releases, the second with `_b` after its column names. A condition that needs a
missing field is false, never null.
"""

from collections.abc import Sequence

import polars as pl
from rapidfuzz.distance import OSA, Hamming

from refcat.normalize.journals import SEPARATOR
from refcat.normalize.names import COMMON_SURNAMES
from refcat.normalize.text import evaluate_where
from refcat.normalize.tokens import STOP_WORDS
from refcat.verify.evidence import Features, Side, Sides, col, has, holds, similarity

_SIDES = Sides()
agree, differ, both_have = _SIDES.agree, _SIDES.differ, _SIDES.both_have
both, one_way = _SIDES.both, _SIDES.one_way

# The share of words that two titles have in common: of the longer one's, and of the shorter one's.
ALIKE_TITLE_SHARE = 0.75
OTHER_TITLE_SHARE = 0.4
DISTINCT_TITLE_WORDS, LONG_TITLE_WORDS = 3, 6
MAX_PREPRINT_YEARS = 4
# Where each issue counts its pages anew, a report may always have pages 3 to 8, and a column page 88.
FIRST_PAGES, PAGES_OF_AN_ISSUE = 10, 100

TALKS = ("paper-conference", "chapter")
PAPERS = ("article-journal", "article", *TALKS, "review", "review-book", "letter", "editorial")
MONOGRAPHS = ("book", "report", "thesis")

# A version's number ends a DOI: `.v2`, `/v2`, or `.2` after what looks like an item's number and is no year.
VERSIONED_DOI = (
    r"^(.*[0-9a-z])[./_-]v[0-9]{1,2}$|^(.*[./](?:[a-z0-9-]*[0-9][a-z0-9]{4,}|[a-z0-9]{4,}[0-9][a-z]*))\.[1-9][0-9]?$"
)
# What a programme or an index adds to the title of a talk.
_LABEL = (
    r"[.,-](?:(?:extended|panel|tutorial|demo|demonstration|poster|keynote|invited|position|experience|short|industrial"
    r"|abstract|session|description|paper|talk|address|summary|only) ?)+([.,-])"
)
# A title that has one of these words, where the other has not, is that of another paper on the same subject.
_TELLING_WORD = (
    "^(?:.|[0-9]+|no|not|non|without|protocol|follow|revisited|further|more|new|updated?|replication|reanalysi|extension"
    "|extended|supplement[a-z]*|preliminary)$"
)
_FILLERS = "a an the of on in at for as with and und".split()


def is_a(side: Side, types: Sequence[str]) -> pl.Expr:
    return holds(side("type").is_in(types))


def is_text(side: Side) -> pl.Expr:
    """Unlike datasets, programs and figures, of which one team has dozens with one title."""
    return side("type").is_in(PAPERS + MONOGRAPHS).fill_null(True) | is_a(side, ["post"]) & is_preprint(side)


def is_preprint(side: Side) -> pl.Expr:
    return holds(side("stage").is_in(["draft", "submitted"]))


def either_is(flag: str) -> pl.Expr:
    return one_way(lambda a, _: a(flag))


def _lower(name: str) -> pl.Expr:
    return pl.min_horizontal(name, f"{name}_b")


def _words(*titles: str) -> pl.Expr:
    words = pl.concat_str(titles, ignore_nulls=True).str.extract_all("[a-z0-9]+")
    return words.list.filter(~pl.element().is_in(STOP_WORDS)).list.unique()


def _title_share(*titles: str, of_longer: bool) -> pl.Expr:
    """Most pairs have one title, and need none of its words."""
    a, b = _words(*titles), _words(*(f"{title}_b" for title in titles))
    whole = (pl.max_horizontal if of_longer else pl.min_horizontal)(a.list.len(), b.list.len())
    share = evaluate_where(differ("letters"), a.list.set_intersection(b).list.len() / whole.clip(1), pl.Float64)
    return pl.when(agree("letters")).then(1.0).otherwise(share)


def _core_words(title: str) -> pl.Expr:
    """Without articles, labels and a plural's `s`. Null where the titles are the same anyway."""
    bare = col(title).str.replace_all(_LABEL, "$1").str.replace_all(r"([a-z]{3})s\b", "$1")
    words = bare.str.extract_all("[a-z0-9]+").list.filter(~pl.element().is_in(_FILLERS)).list.join(" ")
    return evaluate_where(differ("letters"), words.replace("", None), pl.String).str.split(" ")


def _is_typo() -> pl.Expr:
    """One word gained a letter, or swapped two. `Nitrite` is no typo of `nitrate`, nor `atypical` of `typical`."""
    a, b = (col(words).list.join(" ") for words in ("own_words", "own_words_b"))
    is_candidate = holds(
        a.str.contains("^[a-z]{5,}$") & b.str.contains("^[a-z]{5,}$") & (a.str.head(1) == b.str.head(1))
    )
    edits, replaced = (similarity(measure.distance, a, b, is_candidate) for measure in (OSA, Hamming))
    return holds((edits == 1) & ((a.str.len_bytes() != b.str.len_bytes()) | (replaced == 2)))


def _names_venue(a: Side, b: Side) -> pl.Expr:
    """The first's venue is among the second's names, perhaps without a subtitle or the society in front."""
    names = SEPARATOR + b("journals") + SEPARATOR
    return pl.any_horizontal(
        has(names, SEPARATOR + society + a("journal") + SEPARATOR) for society in ("", " acm", " ieee")
    )


def _authors_named(surnames: str, names: str) -> pl.Expr:
    """Sources differ on which of `Ana Ruiz Vega` is the surname, so it is sought in the other's whole names."""
    unfound = col(surnames).list.set_difference(col(names).str.extract_all("[a-z0-9]+"))
    return (col(surnames).list.len().cast(pl.Int32) - unfound.list.len()).fill_null(0)


def _same_person() -> pl.Expr:
    """An author's whole name agrees. An initial will do beside a rare surname, or if a second author agrees too."""
    named = col("people").list.set_intersection("people_b").list.filter(pl.element().str.contains(" .."))
    initialled = col("people").list.set_intersection("author_keys_b")
    initialled = initialled.list.set_union(col("people_b").list.set_intersection("author_keys"))
    rare = initialled.list.filter(~pl.element().str.extract(r"^\S+", 0).is_in(COMMON_SURNAMES))
    return (named.list.len() > 0) | (rare.list.len() > 0) | (initialled.list.len() > 1)


other_stage = one_way(lambda a, b: is_preprint(a) & ~is_preprint(b))
_title_settles_it = agree("letters") & ~col("is_generic") & (col("title_words") >= DISTINCT_TITLE_WORDS)

FEATURES: Features = {
    "longer_title_share": _title_share("title", of_longer=True),
    "shorter_title_share": _title_share("title", "original_title", of_longer=False),
    "core_words": _core_words("title"),
    "core_words_b": _core_words("title_b"),
    "own_words": col("core_words").list.set_difference("core_words_b"),
    "own_words_b": col("core_words_b").list.set_difference("core_words"),
    "is_typo": _is_typo(),
    "shared_authors": _authors_named("surnames", "names_b").clip(0, _authors_named("surnames_b", "names")),
    "same_person": holds(evaluate_where(~_title_settles_it | other_stage, _same_person())),
}

# Kinds of publication.
both_talks = both(lambda side: is_a(side, TALKS))  # no two sources spell a conference's name alike
both_books = both(lambda side: is_a(side, ["book"]))

# Years and places.
years_differ = holds((col("year") - col("year_b")).abs() > 1)
place_differs = differ("volume") | differ("page")
other_volume_and_page = differ("volume") & differ("page")
far_apart = years_differ & place_differs | other_volume_and_page
# Publishers write page 1 for an article that has no pages of its own, or none yet.
other_page = differ("page") & holds(_lower("page") > 1)
same_pages = agree("page") & ~differ("volume") & ~differ("last_page")
same_venue = agree("issn") | agree("journal_starts") | agree("container_letters") | one_way(_names_venue)
same_numbering = agree("volume") & agree("issue")
same_issue = same_venue & same_numbering
# A column has the same page or two in every issue, but hardly the same three.
same_range = agree("page") & agree("last_page") & holds(col("last_page") >= col("page") + 2)
# One team may have several abstracts on a page, whose titles differ in a word. It can't start two papers there.
is_long = holds(pl.max_horizontal("last_page", "last_page_b").cast(pl.Int64) - _lower("page") >= 2)
# ACM's `10.1145/1806596.1806613` is item 1806613 in the proceedings, and `10.1145/1809028.1806613` in the newsletter.
_items = [col(doi).str.replace(r"/.*\.([0-9]{5,})$", " $1") for doi in ("doi", "doi_b")]
same_item = holds(_items[0] == _items[1]) & ~agree("doi") & ~differ("page")
same_place = same_item | agree("page") & (
    pl.when(col("page") > 1)
    .then(agree("volume") | same_range | same_venue | both_talks & agree("last_page"))
    .otherwise(same_numbering | same_range & (agree("volume") | same_venue | both_talks))
)
# Article 28 of an issue is `28:1-28:36` in one source and `1-36` in another.
numbered_article = (
    (same_numbering | agree("volume") & one_way(lambda a, _: a("page") >= 10_000))
    & holds(_lower("page") == 1)
    & ~both_have("last_page")
    & ~both_have("doi")
)
# A supplement's number has taken the place of the volume: one journal has no volumes 1 and 55 in one year.
volume_is_supplement = same_venue & agree("year") & one_way(lambda a, b: (a("volume") <= 4) & (b("volume") >= 15))

# Identifiers.
other_identifier = differ("doi") | differ("pmid")
_prefixes = [col(doi).str.extract("^([^/]+)") for doi in ("doi", "doi_b")]
same_registrant, other_registrant = holds(_prefixes[0] == _prefixes[1]), holds(_prefixes[0] != _prefixes[1])
_stems = [col(doi).str.replace(r"[./]v?[0-9]{1,2}$", "") for doi in ("doi", "doi_b")]
versions_of_one_doi = holds(_stems[0] == _stems[1]) & ~differ("page")

# Titles.
same_title = agree("letters") | one_way(lambda a, b: a("letters") == b("main_letters"))
title_is_head = one_way(lambda a, b: a("letters") == b("head_letters"))  # one title is the other before its colon
titles_alike = holds(col("longer_title_share") >= ALIKE_TITLE_SHARE) | same_title | title_is_head
titles_differ = holds(col("shorter_title_share") < OTHER_TITLE_SHARE) & agree("other_script")
other_words = holds(col("shorter_title_share") < 1) & agree("other_script")  # neither title contains the other
distinct_title = holds(both(lambda side: side("title_words") >= DISTINCT_TITLE_WORDS))
long_title = holds(both(lambda side: side("title_words") >= LONG_TITLE_WORDS))
respelled_title = agree("core_words") | col("is_typo")
_own_words = [col(words).list.len() for words in ("own_words", "own_words_b")]
added_words = pl.when(pl.min_horizontal(_own_words) == 0).then(pl.max_horizontal(_own_words))  # null if both have some
telling_words = one_way(lambda a, _: a("own_words").list.eval(pl.element().str.contains(_TELLING_WORD)).list.any())
# Not a translation either, for all that the records say.
other_title = titles_differ & ~same_pages & ~either_is("is_translated")

# Authors.
same_person = col("same_person")
some_author = col("shared_authors") > 0
authors_differ = both_have("surnames") & ~some_author & ~agree("surnames")
_team_sizes = [col(name).list.len() for name in ("surnames", "surnames_b")]
_missing_authors = pl.max_horizontal(_team_sizes).cast(pl.Int32) - col("shared_authors")
_some_initial = holds(col("author_keys").list.set_intersection("author_keys_b").list.len() > 0)
# In a long list, one name may be spelled another way.
same_team = agree("author_count") & holds(
    (_missing_authors == 0) & _some_initial | (_missing_authors <= 1) & (col("shared_authors") >= 2)
)
same_first_author = _SIDES.both_ways(
    lambda a, b: holds(b("names").str.extract_all("[a-z0-9]+").list.contains(a("surnames").list.first()))
)
several_authors = col("shared_authors") >= 2
most_authors = holds(2 * col("shared_authors") > pl.min_horizontal(_team_sizes))

# Enough to take two records for one, even though their identifier is known to be on several publications.
plainly_agree = (
    titles_alike
    & ~pl.any_horizontal(authors_differ, *map(differ, ("part", "title_digits", "is_notice")))
    & (
        ~differ("page")
        | agree("doi") & agree("letters") & long_title & same_team & ~differ("volume") & ~differ("issue")
    )
)
# Many works have a title like `Machine learning`, so the shorter a title, the more the authors must confirm it.
resemble = both_have("letters") & (
    same_person
    | ~either_is("is_generic")
    & (agree("letters") & long_title | titles_alike & ~authors_differ & (distinct_title | ~both_have("surnames")))
)
