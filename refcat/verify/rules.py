"""The rule table. The first rule that fires decides a pair, and only `exact` and `strong` verdicts are links.

The same table runs the pipeline, answers `refcat explain` and `refcat.compare`, and writes docs/rules.md.
"""

import enum
from dataclasses import dataclass

import polars as pl

from refcat.verify.evidence import col, fails, has, holds, record
from refcat.verify.features.versions import both, one_way, own, same

EXACT, STRONG, WEAK, AMBIGUOUS, DIFFERENT = "exact", "strong", "weak", "ambiguous", "different"
LINKING = (EXACT, STRONG)


class Scope(enum.Flag):
    IDENTIFIED = enum.auto()  # a reference, and the record that its identifier names
    DESCRIBED = enum.auto()  # a reference, and a record that shares a key with it
    RECORDS = enum.auto()  # two records


IDENTIFIED, DESCRIBED, RECORDS = Scope


@dataclass(frozen=True)
class Rule:
    reason: str
    status: str
    scope: Scope
    sentence: str
    when: pl.Expr


def _count(*conditions: pl.Expr) -> pl.Expr:
    return pl.sum_horizontal(holds(condition).cast(pl.Int8) for condition in conditions)


title_same, title_shortened, title_alike = col("title_same"), col("title_shortened"), col("title_alike")
title_fits = title_same | title_shortened | title_alike
first_author, some_author = col("first_author_alike"), col("authors_found") > 0
no_author_fits = fails(col("first_author_same")) & ~first_author & ~some_author
journal, volume, page, located = col("journal_alike"), col("volume_same"), col("page_same"), col("located")
year_gap = col("year_gap")
is_book = record("type") == "book"
is_journal_article = record("type").is_in(["article-journal", "review-book", "review", "stub"])
agreements = _count(journal, volume, page)
other_journal = fails(col("journal_same")) & ~journal
other_page = fails(page) & ~col("page_near")
conflicts = _count(other_journal, fails(volume), other_page)
elsewhere = fails(volume) | other_page  # unlike a journal's name, a number is plainly not the record's
is_letter = record("last_page") - record("page") <= 1
# A sibling paper has another word where a sloppy reference has a typo, or a word too few or too many.
same_words = (col("words_dropped") == 0) & (col("words_added").fill_null(0) == 0)
no_other_word = (col("words_dropped") + col("words_added") <= 2) & (col("words_dropped") * col("words_added") == 0)


def _by(scheme: str, reason: str, name: str, equal: pl.Expr | None) -> list[Rule]:
    rules = [Rule(reason, EXACT, IDENTIFIED, f"The reference gives the record's {name}.", col("scheme") == scheme)]
    return rules + ([] if equal is None else [Rule(reason, EXACT, RECORDS, f"The records have one {name}.", equal)])


def _registered(prefix: str) -> pl.Expr:
    return both(lambda side: side("doi").str.starts_with(prefix))


RULES = (
    # An identifier holds unless the rest of the reference flatly contradicts it.
    Rule(
        "placeholder", DIFFERENT, IDENTIFIED, "The record only stands in for a deleted DOI.", record("is_placeholder")
    ),
    Rule(
        "containerdoi",
        DIFFERENT,
        IDENTIFIED,
        "The identifier is that of a whole issue or volume, and the reference is to an article.",
        record("type").is_in(["journal-issue", "journal-volume"])
        & ~title_fits
        & (col("cites_page") | col("has_title") & ~col("names_nobody") & ~col("title_is_container")),
    ),
    Rule(
        "contradicted",
        DIFFERENT,
        IDENTIFIED,
        "Title and authors both disagree with the record, or else author, volume and page all do. Where the record "
        "has no authors, a year more than two off stands in for them. An ISBN is exempt: chapters cite their book's.",
        ~located
        & ~title_fits
        & (col("scheme") != "isbn")
        & (
            col("title_differs")
            & (col("title").is_not_null() | year_gap.is_not_null() | (col("raw_phrases") >= 2))
            & (no_author_fits | record("surnames").is_null() & (year_gap > 2))
            | no_author_fits & fails(volume) & fails(page)
        ),
    ),
    Rule(
        "cutshort",
        WEAK,
        IDENTIFIED,
        "The DOI seems to go on in the next line, and nothing confirms that its first line is all of it.",
        col("cut_short") & ~title_fits & ~first_author & ~located,
    ),
    *_by("target", "targetid", "ident", same("ident")),
    *_by("doi", "doi", "DOI", same("doi")),
    *_by("pmid", "pmid", "PMID", same("pmid")),
    *_by("pmcid", "pmcid", "PMCID", same("pmcid")),
    Rule("workid", EXACT, RECORDS, "The catalog has both as releases of one work.", same("work")),
    *_by("arxiv", "arxiv", "arXiv identifier", same("arxiv")),
    *_by(
        "isbn",
        "isbn",
        "ISBN",
        is_book & same("type") & (own("isbns").list.set_intersection(record("isbns")).list.len() > 0) & title_fits,
    ),
    # Versions that identifiers reveal.
    Rule("arxivversion", STRONG, RECORDS, "The arXiv identifiers differ only in their version.", col("arxiv_versions")),
    Rule(
        "figshareversion",
        STRONG,
        RECORDS,
        "The figshare DOIs differ only in their version.",
        _registered("10.6084/") & col("doi_versions"),
    ),
    Rule(
        "versioneddoi", STRONG, RECORDS, "The DOIs differ only in a version suffix.", col("doi_versions") & title_fits
    ),
    Rule(
        "dataciterelatedid",
        STRONG,
        RECORDS,
        "One record's DataCite relations name the other's DOI as a version.",
        one_way(lambda a, b: a("related_dois").list.contains(b("doi")) & b("doi").is_not_null()),
    ),
    Rule(
        "custombsiundated",
        STRONG,
        RECORDS,
        "A British Standard and its undated form, whose DOI has a further `u`.",
        _registered("10.3403/") & one_way(lambda a, b: a("doi") + "u" == b("doi")),
    ),
    Rule(
        "custombsisubdoc",
        STRONG,
        RECORDS,
        "A British Standard and a part of it: one title, and only one has a subtitle.",
        _registered("10.3403/") & one_way(lambda a, b: (a("main_title") == b("title")) & b("main_title").is_null()),
    ),
    # Grounds for refusing two records.
    Rule(
        "component",
        DIFFERENT,
        RECORDS,
        "A figure or supplement is neither its article nor its sibling.",
        one_way(lambda a, _: a("type") == "component"),
    ),
    Rule(
        "datasetdoi",
        DIFFERENT,
        RECORDS,
        "Two datasets with DOIs of their own.",
        both(lambda side: (side("type") == "dataset") & side("doi").is_not_null()),
    ),
    Rule(
        "releasetype",
        DIFFERENT,
        RECORDS,
        "One is a book or a dataset, and the other an article, such as its review.",
        one_way(
            lambda a, b: (
                a("type").is_in(["book", "dataset"]) & b("type").is_in(["article-journal", "review-book", "entry"])
            )
        ),
    ),
    Rule(
        "generictitle",
        AMBIGUOUS,
        RECORDS,
        "A title such as Editorial says nothing of identity.",
        one_way(lambda a, _: a("is_generic")) & ~(located & journal & first_author),
    ),
    Rule(
        "subtitle",
        DIFFERENT,
        RECORDS,
        "One title with two different subtitles.",
        same("main_title") & ~title_same & ~title_alike,
    ),
    Rule(
        "shareddoiprefix",
        DIFFERENT,
        RECORDS,
        "Two items of one journal, in different volumes or on different pages, or with titles that differ.",
        col("same_venue") & col("same_registrant") & (fails(volume) | fails(page) & volume | ~title_same & ~located),
    ),
    Rule(
        "bookchapter",
        DIFFERENT,
        RECORDS,
        "Chapters of different books.",
        both(lambda side: side("type") == "chapter") & ~holds(col("same_venue")) & ~located,
    ),
    Rule(
        "firstauthor",
        DIFFERENT,
        RECORDS,
        "Two printed articles, neither of which has the other's first author: reviews of one book share only its author.",
        both(lambda side: side("page").is_not_null())
        & ~one_way(lambda a, b: has(a("names"), b("surnames").list.first()))
        & some_author,
    ),
    # Grounds for refusing a reference.
    Rule(
        "citedbefore",
        DIFFERENT,
        DESCRIBED,
        "The record is more than two years younger than the work that cites it.",
        (record("year") - col("cited_in") > 2) & ~is_book,
    ),
    Rule(
        "notarticle",
        DIFFERENT,
        DESCRIBED,
        "The record is a figure, a supplement, a whole issue or a peer review.",
        record("type").is_in(["component", "journal-issue", "journal-volume", "peer_review"]),
    ),
    Rule(
        "notbook",
        DIFFERENT,
        DESCRIBED,
        "The record is a book, and the reference is to an article or a thesis.",
        is_book & (col("cites_article") | holds(col("is_unpublished"))) & ~located,
    ),
    Rule(
        "bookreview",
        DIFFERENT,
        DESCRIBED,
        "The reference is to a book, and the record is an article of that title in a journal that it does not name.",
        is_journal_article & ~journal & ~located & (col("title_is_container") | col("names_publisher") & ~holds(page)),
    ),
    Rule(
        "notice",
        DIFFERENT,
        DESCRIBED | RECORDS,
        "Just one of the two is an erratum, a reply or a comment.",
        (col("is_notice") != record("is_notice")) & ~located & ~title_same,
    ),
    Rule(
        "numdiff",
        DIFFERENT,
        DESCRIBED | RECORDS,
        "The titles differ in a number, as the parts of a series do.",
        col("numbers_differ") & ~located & ~title_same,
    ),
    Rule(
        "contribintersectionempty",
        DIFFERENT,
        DESCRIBED,
        "No author in common, and too little else to put that down to a garbled name.",
        no_author_fits
        & ~(
            title_fits & (agreements >= 2) & ~elsewhere
            | title_same & page
            | (title_same | title_alike)
            & (record("title_words") >= 5)
            & (agreements > 0)
            & (year_gap == 0)
            & ~elsewhere
        ),
    ),
    Rule(
        "year",
        DIFFERENT,
        RECORDS,
        "Years more than two apart, and not the very same authors.",
        (year_gap > 2)
        & ~(col("same_authors") & (record("author_count") > 1))
        & (col("name_score") < 100).fill_null(True)
        | (year_gap > 5),
    ),
    Rule(
        "year",
        DIFFERENT,
        DESCRIBED,
        "Another year, with too little else that agrees. A book has editions, so its year is no veto.",
        ~is_book
        & (
            (year_gap == 1) & (agreements == 0) & elsewhere
            | (year_gap >= 2) & (agreements < 2) & (conflicts > 0)
            | (year_gap > 3) & ~(title_fits & (agreements >= 2) & ~elsewhere)
        ),
    ),
    Rule(
        "otherplace",
        DIFFERENT,
        DESCRIBED,
        "It was published somewhere else: in another volume on another page, or in another year in another journal.",
        ~is_book
        & ~holds(page)
        & (
            fails(volume)
            & other_page
            & ~(title_same & col("title_is_distinct") & (year_gap == 0) & ~journal & (col("authors_found") >= 2))
            | other_journal & elsewhere & (year_gap > 0) & ~holds(volume)
        ),
    ),
    Rule(
        "followup",
        DIFFERENT,
        DESCRIBED,
        "The record is a page or two elsewhere in the same journal, as a letter that repeats a title is.",
        journal & other_page & is_letter & (col("raw_range_end").is_null() | (col("raw_range_end") != record("page"))),
    ),
    Rule(
        "shorttitle",
        AMBIGUOUS,
        DESCRIBED,
        "A title of one or two words, without the year or the journal to back it.",
        ~is_book & ~col("title_is_distinct") & ~holds(year_gap <= 1) & (agreements == 0),
    ),
    # Title and authors.
    Rule(
        "preprintpublished",
        STRONG,
        RECORDS,
        "An arXiv preprint and a published work of the same title and authors.",
        title_same
        & (col("name_words_shared") >= 0.5)
        & one_way(lambda a, b: a("arxiv").is_not_null() & b("arxiv").is_null() & b("doi").is_not_null())
        & ~(col("same_authors") & same("surnames")),
    ),
    Rule(
        "customieeearxiv",
        STRONG,
        RECORDS,
        "An arXiv preprint and an IEEE paper of the same title and year, whose record lacks authors or shares one.",
        title_same
        & col("title_is_distinct")
        & (year_gap <= 1)
        & ~no_author_fits
        & one_way(lambda a, b: a("arxiv").is_not_null() & b("doi").str.starts_with("10.1109/")),
    ),
    Rule("titleauthormatch", EXACT, RECORDS, "The same title and the same authors.", title_same & col("same_authors")),
    Rule(
        "titleauthormatch",
        EXACT,
        DESCRIBED,
        "The reference has the record's title and all of its authors.",
        title_same & (col("authors_found") == record("author_count")),
    ),
    Rule(
        "slugtitleauthormatch",
        STRONG,
        RECORDS,
        "The same normalised title, and an author in common.",
        title_same & (own("surnames").list.set_intersection(record("surnames")).list.len() > 0),
    ),
    Rule(
        "slugtitleauthormatch",
        STRONG,
        DESCRIBED,
        "The same normalised title, and the first author; or another author, with more that agrees.",
        title_same
        & (
            col("first_author_same")
            | some_author & (is_book | (agreements > 0) | (col("authors_found") >= 2) & (year_gap == 0))
        ),
    ),
    Rule(
        "jaccardauthors",
        STRONG,
        RECORDS,
        "The same title, and authors that are alike as sets of words.",
        title_same & (col("name_words_shared") >= 0.5) & ~same("author_count"),
    ),
    Rule(
        "tokenizedauthors",
        STRONG,
        RECORDS,
        "The same title, and authors that are alike name by name.",
        (title_same | title_shortened & col("same_venue")) & (col("name_score") >= 85),
    ),
    Rule(
        "tokenizedauthors",
        STRONG,
        DESCRIBED,
        "The same title, and a first author who is spelled a little differently.",
        title_same & first_author,
    ),
    Rule(
        "contribintersectionempty",
        DIFFERENT,
        RECORDS,
        "No author in common.",
        no_author_fits,
    ),
    Rule(
        "pmiddoipair",
        STRONG,
        RECORDS,
        "The same title, year and journal; one record has only a PMID and the other a DOI.",
        title_same
        & col("title_is_distinct")
        & (year_gap == 0)
        & ~fails(col("same_venue"))
        & one_way(
            lambda a, b: a("pmid").is_not_null() & a("doi").is_null() & b("doi").is_not_null() & b("pmid").is_null()
        ),
    ),
    Rule(
        "titleartifact",
        STRONG,
        RECORDS,
        "The same authors, journal and year, and one title contains the other.",
        col("same_authors")
        & col("same_venue")
        & (year_gap == 0)
        & one_way(lambda a, b: has(a("letters"), b("letters"))),
    ),
    # The place of publication, with or without a title.
    Rule(
        "titleplace",
        STRONG,
        DESCRIBED,
        "A title that fits, at the record's page, in its volume or its year.",
        (title_fits | col("main_title_same") | (col("title_score") >= 75))
        & (located & (first_author | some_author | journal) | page & (year_gap == 0) & (first_author | some_author))
        | title_fits & (located | page & journal & (year_gap == 0)),
    ),
    Rule(
        "authorplace",
        STRONG,
        DESCRIBED,
        "Author, journal, volume and first page agree. With another title, so does the year, within one.",
        (first_author | some_author) & journal & located & (~col("title_differs") | (year_gap <= 1)),
    ),
    Rule(
        "genericplace",
        STRONG,
        DESCRIBED,
        "A title such as Introduction, with the first author, the journal or book, and the year.",
        col("generic_title_same")
        & first_author
        & journal
        & (year_gap == 0)
        & ~elsewhere
        & (volume | page | col("both_page_one")),
    ),
    Rule(
        "titleartifact",
        STRONG,
        DESCRIBED,
        "The first author, and the title but for a subtitle or a footnote, with the year or the journal.",
        title_shortened
        & first_author
        & (
            is_book
            | ~elsewhere
            & (
                (year_gap == 0)
                | (agreements > 0) & (year_gap <= 1).fill_null(True)
                | (year_gap == 1) & (conflicts == 0)
            )
        ),
    ),
    Rule(
        "similartitle",
        STRONG,
        DESCRIBED,
        "An author, and a title with typos, or with a word or two more or less but none exchanged, and the year.",
        (first_author | (col("authors_found") >= 2))
        & (
            title_alike
            & same_words
            & (is_book | (year_gap <= 1).fill_null(True) & (~elsewhere | (year_gap == 0) & (agreements > 0)))
            | title_alike & journal & volume & (year_gap <= 1) & (col("page_near") | col("both_page_one"))
            | (col("title_score") >= 80)
            & (no_other_word | same_words)
            & ~is_book
            & (year_gap == 0)
            & ~elsewhere
            & col("title_is_distinct")
        ),
    ),
    Rule(
        "titlejournal",
        STRONG,
        DESCRIBED,
        "The authors are missing or garbled, but a distinct title, the year and the journal or volume agree.",
        (title_same | title_alike & same_words)
        & col("title_is_distinct")
        & (journal | volume)
        & (year_gap == 0)
        & ~elsewhere,
    ),
    Rule("title", DIFFERENT, DESCRIBED | RECORDS, "The titles differ.", col("title_differs")),
    Rule(
        "journalplace",
        STRONG,
        DESCRIBED,
        "Journal, volume, first page and year agree, and the reference names no author, or the record is an article without any.",
        (
            col("names_nobody")
            | record("surnames").is_null() & ~record("is_generic") & (record("last_page") - record("page") >= 4)
        )
        & col("journal_same")
        & located
        & (year_gap == 0),
    ),
    Rule(
        "authorvolume",
        STRONG,
        DESCRIBED,
        "First author, journal and year agree, with the volume and no page but 1, or with the page and no volume.",
        first_author
        & journal
        & (year_gap <= 1)
        & ~fails(col("issue_same"))
        & (~col("has_title") | title_fits | (col("title_score") >= 75) & no_other_word | record("title").is_null())
        & (
            volume
            & page.is_null()
            & (~col("cites_page") | record("page").is_null() & record("article_number").is_null() & col("issue_same"))
            | page & volume.is_null()
        ),
    ),
    Rule("insufficient", WEAK, DESCRIBED | RECORDS, "Nothing rules it out, but too little agrees.", pl.lit(True)),
)
