"""When two records are one release, and two releases one work. These tables also answer `refcat explain`."""

import polars as pl

from refcat.catalog import conditions as c
from refcat.catalog.conditions import FEATURES, agree, both, both_have, differ, either_is, is_a, one_way
from refcat.verify.evidence import col, holds
from refcat.verify.rule import Rule, RuleTable, accept, refuse

NAMED = "named"  # the kind of key that is a release's own ident. A relation to that release has the same key
GROUPS = ("workid", "arxivversion")  # the kinds of key that put releases in one group, and name no particular other
TWIN, LIKELY_PREPRINT, VERSIONED_DOI = "twin", "likelypreprint", "versioneddoi"


def _any_fires(*rules: Rule) -> pl.Expr:
    return pl.any_horizontal(rule.when for rule in rules)


# fmt: off
# One wrong field is a slip, and another title may be a translation. But these are two publications.
_CONTRADICTIONS = (
    refuse("other-title-and-more", "The titles differ, and so do the authors, the years, or both volume and page.",
           c.titles_differ, c.authors_differ | c.years_differ | c.far_apart),
    refuse("other-title-elsewhere", "The titles differ, and neither the pages nor an author's whole name agree.",
           c.titles_differ, ~c.same_pages, ~c.same_person | c.place_differs),
    refuse("other-title-without-doi", "The titles differ, no pages agree, and they share no DOI or arXiv identifier.",
           c.other_title, ~agree("doi"), ~agree("arxiv")),
    refuse("other-authors-and-title", "No author in common, and titles that are not alike.",
           c.authors_differ, ~c.titles_alike, c.place_differs | c.other_words & ~c.same_pages),
    refuse("sibling-paper", "Each title has a word that the other lacks, and they are on other pages.",
           c.other_words, c.other_page, ~agree("last_page")),
    refuse("years-and-place-apart", "They are years apart, and in other places.",
           c.far_apart, c.years_differ, ~agree("letters") | c.other_volume_and_page),
    refuse("erratum-or-part", "One is the other's erratum, or another part, on other pages.",
           differ("is_notice") | differ("part"), differ("letters"), ~c.same_pages),
    refuse("part-of-book", "One is a book, and the other its chapter or preface.",
           one_way(lambda a, b: is_a(a, ["book"]) & ~is_a(b, ["book"]) & (
               c.titles_differ & (both_have("type") | either_is("is_generic"))
               | is_a(b, ["chapter"]) & (both_have("letters") & ~c.titles_alike
                                         | holds(b("last_page").cast(pl.Int64) - b("page") < c.PAGES_OF_AN_ISSUE))))),
)
_is_unreliable = col("is_reused") | c.other_identifier

SHARED_IDENTIFIER = RuleTable(
    "Two records that share an identifier", FEATURES,
    refuse("unreliable-identifier",
           "One source has it on several records, or their DOIs or PMIDs differ; and title, authors or page disagree.",
           _is_unreliable, ~c.plainly_agree),
    accept("confirmed-identifier", "The identifier is unreliable, but title, authors and page agree.", _is_unreliable),
    *_CONTRADICTIONS,
    accept("shared-identifier", "Nothing contradicts the identifier."),
)

THROUGH_A_RECORD = RuleTable(
    "Two records that are connected only through a third", FEATURES,
    refuse("contradiction", "They would stay apart even if they shared an identifier.", _any_fires(*_CONTRADICTIONS)),
    refuse("other-doi-and-pmid", "Both their DOIs and their PMIDs differ.", differ("doi"), differ("pmid")),
    refuse("unlike-records", "They share no DOI, PMID or pages, and differ in title, authors or page.",
           both_have("letters"), ~agree("doi"), ~agree("pmid"), ~c.same_pages,
           ~c.titles_alike | c.authors_differ | c.other_page),
    refuse("other-doi-or-pmid", "Their DOIs or PMIDs differ, and so does their description.",
           both_have("letters"), c.other_identifier,
           ~c.plainly_agree | c.years_differ | differ("volume") | c.other_stage),
    accept("compatible-records", "Nothing sets them apart."),
)

# Authors mistype a DOI, or give that of the whole volume, of the erratum or of the series' first part.
_NO_VERSIONS = (
    refuse("no-resemblance", "Neither their titles nor an author's whole name agree.", ~c.resemble),
    refuse("declared-erratum", "One is an erratum, a reply or a review.", differ("is_notice"), ~agree("letters")),
    refuse("declared-part", "They are different parts.", differ("part")),
    refuse("declared-edition", "They are editions of a book.", c.both_books, differ("year") | differ("edition")),
)
_is_target = col("kind_b") == NAMED

DECLARED = RuleTable(
    "Two releases that a source declares to be one work", FEATURES,
    refuse("stranger-in-group", "They do not resemble each other, and are more than fatcat's own records of one work.",
           col("kind").is_in(GROUPS), (col("kind") != "workid") | ~both_have("source"),
           ~c.resemble, ~agree("letters"), one_way(lambda a, _: a("letters").is_not_null())),
    accept("fatcat-work", "fatcat has them in one work.", col("kind") == "workid"),
    accept("arxiv-version", "Their arXiv identifiers differ only in the version.",
           col("kind") == "arxivversion"),
    accept("alias-of-placeholder", "The record under the alias is a placeholder, or has no title.",
           _is_target, col("kind") == "alias", col("letters").is_not_null(),
           col("is_placeholder_b") | col("letters_b").is_null()),
    *_NO_VERSIONS,
    refuse("unlike-siblings", "Both name a DOI that the catalog lacks, and their titles or authors differ.",
           ~_is_target, ~c.titles_alike | c.authors_differ),
    accept("declaration", "They resemble each other, so the declaration holds."),
)

# A newsletter reprints proceedings page for page, and several newsletters may, each in a volume of its own.
_is_reprint = ((c.same_item | c.same_range & (col("page") > 1))
               & both_have("container_letters") & ~c.same_venue & c.same_title & agree("year"))
_one_venue = c.same_venue | c.both_talks
_same_venue_if_any = c.same_venue | ~both_have("container_letters")
_registered_twice = both_have("doi") | both_have("pmid") | both_have("arxiv")
_are_sparse = both(lambda side: pl.all_horizontal(side(name).is_null() for name in ("page", "volume", "doi", "pmid")))
_titles_fit = pl.any_horizontal(
    agree("letters"),
    # Away from its pages, "X: Further evidence" is a sequel and not "X" with its subtitle.
    c.same_title & (c.same_place | c.same_numbering | c.both_talks),
    c.same_place & (c.title_is_head | c.is_long & c.titles_alike),
    # One source may put a special issue's name in front, or translate the title.
    c.same_place & c.is_long & agree("last_page") & c.distinct_title
    & (holds(col("shorter_title_share") == 1) | either_is("is_translated") & c.same_team),
    _one_venue & c.respelled_title & (c.distinct_title | c.several_authors) & ~_registered_twice,
    # Two indexes may word a title differently. Two papers in one index would have the venue spelled one way.
    _one_venue & differ("container_letters") & _are_sparse
    & c.titles_alike & c.distinct_title & ~c.telling_words & c.same_team & c.several_authors,
)
_authors_fit = pl.any_horizontal(
    c.same_team,
    # A source may list only some of the authors, or none.
    c.same_place & c.some_author & (c.most_authors | c.same_venue | agree("volume")) & ~either_is("is_generic"),
    agree("letters") & c.distinct_title & ~both_have("doi") & (
        _one_venue & c.most_authors & (c.long_title | c.several_authors)
        | c.same_venue & c.same_place & ~both_have("surnames")
        | c.same_issue & both(lambda side: side("surnames").is_null())),
)

# The rules that accept are in order of certainty, which twins.py relies on.
TWINS = RuleTable(
    "Two releases that nothing declares to be one work", FEATURES,
    refuse("not-a-text", "One is a dataset, a program or a figure, or has no real title.",
           ~both(c.is_text) | ~both_have("letters") | either_is("is_placeholder")),
    refuse("generic-title", "A title such as Editorial, unless journal, volume, issue and pages all agree.",
           either_is("is_generic"),
           ~(agree("letters") & c.same_issue & (c.same_pages | agree("roman_page")) & both_have("surnames"))
           | c.same_registrant),
    refuse("other-kind", "One is a book, a report, a thesis, a preprint or an erratum, and the other is not.",
           one_way(lambda a, _: is_a(a, c.MONOGRAPHS)) & differ("type") | c.other_stage | differ("is_notice")),
    # Proceedings come out the year after their conference, and issues the year after their articles were online.
    refuse("other-year", "The years are not the same, nor one apart in one issue or at the same pages.",
           ~agree("year"), c.years_differ | ~(c.same_issue | c.same_place & (agree("volume") | c.same_range))),
    refuse("other-venue", "They are in different venues, as a talk and its later article are.",
           ~(_same_venue_if_any | c.same_place | c.same_numbering | c.both_talks)),
    refuse("other-place", "Volume, issue or page differ, and neither is a reprint of the other.",
           differ("volume") & ~(c.volume_is_supplement & c.long_title) | differ("issue")
           | differ("page") & ~c.numbered_article | differ("roman_page"),
           ~_is_reprint),
    refuse("supplement-page", "One page has a letter that the other lacks: S214 is not 214.",
           both_have("page"), col("page_letter").ne_missing(col("page_letter_b")), col("page") < 10_000),
    refuse("other-part", "They are different parts, editions or sections of a journal.",
           differ("part") | differ("edition") | differ("section")
           | (col("part").is_null() != col("part_b").is_null()) & ~c.same_place),
    refuse("lookalike", "They differ in a plus sign, in Chinese characters or in the name of a collaboration.",
           differ("title_has_plus") & ~c.same_place | differ("han_title") | differ("han_name") | differ("body")),
    refuse("one-publishers-dois", "One publisher's two DOIs, without an issue or telling pages in common.",
           c.same_registrant, ~c.same_item,
           ~holds(agree("issue") & (c.same_range | ~differ("article_number"))
                  | c.same_range & (col("page") >= c.FIRST_PAGES)
                  | agree("volume") & (c.is_long | (col("page") >= c.PAGES_OF_AN_ISSUE)))),
    refuse("first-chapters", "Two DOIs at page 1 of different books or journals.",
           both_have("doi"), col("page") == 1, ~c.same_venue, ~c.same_numbering, ~c.same_item),
    refuse("short-title", "The title has under three significant words, and no pages, issue or team agree.",
           ~c.same_place, ~c.distinct_title, ~(c.same_issue & agree("letters") & ~c.same_registrant),
           ~(_one_venue & ~both_have("doi") & agree("author_count") & (col("author_count") > 1))),
    refuse("recurring-title", "The title recurs in that venue and year, like a column's, and no page or issue agrees.",
           col("recurs"), ~c.same_place, ~c.same_numbering),
    refuse("two-identifiers", "Each has an identifier of its own, and no issue, pages or archive explains that.",
           _registered_twice, ~(c.same_place | c.same_numbering | c.other_registrant & _same_venue_if_any)),
    refuse("other-title", "The titles differ by more than spelling, a label or, at the same pages, a few words.",
           ~_titles_fit),
    refuse("other-authors", "The authors differ. With one title in one venue, or at the same pages, most would do.",
           ~_authors_fit),
    accept("same-title-and-pages", "They have one title and the same pages.", c.same_place, agree("letters")),
    accept("same-pages", "They have the same pages, and nearly the same title.", c.same_place),
    accept("same-description", "Title, authors and year agree, and nothing conflicts.", agree("letters")),
    accept("similar-description", "Authors and year agree, the titles nearly do, and nothing conflicts."),
)

PREPRINTS = RuleTable(
    "A preprint and a published paper that nothing declares to be one work", FEATURES,
    refuse("not-a-full-paper", "The published one is a book, a thesis, an erratum, a digest or a meeting abstract.",
           differ("is_notice") | either_is("is_digest") | one_way(lambda a, _: ~c.is_preprint(a) & (
               is_a(a, (*c.MONOGRAPHS, "review-book", "editorial")) | ~c.is_text(a)
               | (a("page") == a("last_page")) & (a("page") > 1) | (a("page_letter") == "s")))),
    refuse("preprint-out-of-time", "The paper is over a year older than the preprint, or over four years younger.",
           ~one_way(lambda a, b: c.is_preprint(a) & (b("year") - a("year")).is_between(-1, c.MAX_PREPRINT_YEARS))),
    refuse("preprint-title-says-little", "The title is generic, too short for one author, or another part's.",
           either_is("is_generic") | ~c.distinct_title | ~c.long_title & ~c.several_authors
           | col("part").ne_missing(col("part_b")) | differ("han_title") | differ("title_has_plus")),
    refuse("preprint-of-other-team", "They lack a majority of authors, a whole name or their first authors in common.",
           ~(c.most_authors & c.same_person & (c.same_first_author | agree("letters") & (col("shared_authors") >= 3)))),
    accept("preprint-with-same-title", "They have one title, spelling aside.", agree("letters") | c.respelled_title),
    accept("preprint-with-edited-title", "A long title gained or lost up to three words that mark no sequel.",
           c.long_title, c.several_authors, c.added_words <= 3, ~c.telling_words, ~c.years_differ),
    refuse("preprint-with-other-title", "The titles differ by more."),
)

VERSIONS = RuleTable(
    "Two releases whose DOIs differ only in a version's number", FEATURES,
    refuse("next-item", "They differ in title, authors, type, volume, issue or page, or the title is generic.",
           ~agree("letters") | either_is("is_generic") | ~c.same_team
           | pl.any_horizontal(map(differ, ("type", "volume", "issue", "page")))),
    refuse("numbered-papers", "The number has no `v`, and they are published papers with no page in common.",
           both(lambda side: c.is_text(side) & ~c.is_preprint(side) & ~side("doi").str.contains("v[0-9]+$")),
           ~agree("page")),
    accept("doi-version", "They have one title and one team."),
)

_PUBLISHED = ("article-journal", *c.TALKS, *c.MONOGRAPHS, "review", "letter")

THROUGH_A_RELEASE = RuleTable(
    "Two releases that are connected only through a third", FEATURES,
    accept("placeholder-or-reprint", "One is a placeholder, or they share their pages and an author.",
           ~both_have("letters") | either_is("is_placeholder") | c.same_pages & c.some_author & ~c.titles_differ),
    refuse("no-versions", "They would stay apart even if a source declared them versions.", _any_fires(*_NO_VERSIONS)),
    # A preprint or a dataset may change its title, but one author's two papers are two works.
    refuse("two-papers", "Both are published papers, with other titles or authors.",
           both(lambda side: side("type").is_in(_PUBLISHED).fill_null(True) & ~c.is_preprint(side)),
           ~c.versions_of_one_doi, ~c.titles_alike | c.other_words & c.place_differs | c.authors_differ),
    accept("compatible-releases", "Nothing sets them apart."),
)
# fmt: on

TABLES = (SHARED_IDENTIFIER, THROUGH_A_RECORD, DECLARED, VERSIONS, TWINS, PREPRINTS, THROUGH_A_RELEASE)
