"""Normalises records for matching."""

from collections.abc import Callable, Iterator

import polars as pl

from refcat.normalize import characters, editions, identifiers, journals, numbers, text, titles
from refcat.normalize.fields import filled_list
from refcat.normalize.names import normalize_authors, publisher_word
from refcat.normalize.schemes import RECORD_SCHEMES, SCHEMES
from refcat.normalize.text import evaluate_where
from refcat.normalize.tokens import count_content_words, count_phrases, tokenize

col = pl.col

MAX_TITLE_CHARACTERS = 600

# Text is in the normal form. Each form of `letters` is that title without gaps, and without its leading article.
NORMAL_RECORD = pl.Schema(
    {
        **dict.fromkeys(("ident", "work", "type", "stage", "issn", *RECORD_SCHEMES), pl.String()),
        "isbns": pl.List(pl.String),
        "related_dois": pl.List(pl.String),
        "year": pl.Int32(),
        "other_year": pl.Int32(),
        "title": pl.String(),  # with its subtitle
        "main_title": pl.String(),  # without its subtitle, footnote, edition or volume; null if it has none of them
        "original_title": pl.String(),  # in its own language; for a digest, the title of the abstracted article
        **dict.fromkeys(("letters", "main_letters", "head_letters", "original_letters"), pl.String()),
        "han_title": pl.String(),
        "title_words": pl.Int32(),
        "title_numbers": pl.Int32(),
        "title_digits": pl.String(),
        "part": pl.String(),  # of a series, or the volume that a book's title names, in digits
        "edition": pl.String(),  # or version: 2, 3.4.1
        **dict.fromkeys(("other_script", "is_generic", "is_placeholder", "is_notice"), pl.Boolean()),
        "is_digest": pl.Boolean(),  # an abstracting service's entry for an article
        "surnames": pl.List(pl.String),
        "author_keys": pl.List(pl.String),  # each a surname and an initial
        "people": pl.List(pl.String),  # each a surname and the first given name, or its initial if that is all
        "author_count": pl.Int32(),
        "names": pl.String(),  # all the authors' whole names
        "first_name": pl.String(),  # the first author's whole name
        "first_surname": pl.String(),
        "han_name": pl.String(),
        "body": pl.String(),  # the name of the first corporate author
        **dict.fromkeys(("volume", "issue", "page", "last_page", "article_number"), pl.UInt32()),
        "other_volumes": pl.List(pl.UInt32),  # other numbers that references give as its volume
        "page_letter": pl.String(),
        "container": pl.String(),
        "container_letters": pl.String(),
        "journal": pl.String(),  # the container's significant words
        "journal_starts": pl.String(),
        "journals": pl.String(),  # all its names, as `journals.SEPARATOR` describes
        "section": pl.String(),
        "journal_phrases": pl.Int32(),
        "in_proceedings": pl.Boolean(),
        "publisher": pl.String(),  # only a book's, and only its first significant word
    }
)

_MAX_ALIASES = 8
_BETWEEN_NAMES = "\x1e"
_RELATED_DOI = pl.when(~pl.element().struct["kind"].is_in(["retracts", "reinstates"])).then(
    pl.element().struct["ident"]
)
_IS_BOOK = col("type").eq_missing("book")


def normalize_records(records: pl.DataFrame) -> pl.DataFrame:
    """From RECORD to NORMAL_RECORD, row by row."""
    normal = records.select(
        *("ident", "work", "type", "stage", "year", "issn"),
        *_titles(records),
        *normalize_authors(records),
        *_identifiers(records),
        *_place(records),
        isbns=_each(records["isbns"], identifiers.isbn),
        related_dois=_each(records["relations"].list.eval(_RELATED_DOI), identifiers.doi),
        author_count=col("authors").list.len().cast(pl.Int32).replace(0, None),
        han_name=characters.han_name(col("authors").list.first()),
        publisher=publisher_word(pl.when(_IS_BOOK).then("publisher")),
    )
    named = _journal(records)
    normal = normal.with_columns(*named.drop("section"), section=pl.coalesce(named["section"], "section"))
    # A book's record often gives its own title as the container, and front matter is often titled like its journal.
    named_like_journal = (col("title") == col("container")) | (col("letters") == col("container_letters"))
    named_like_journal = named_like_journal.fill_null(False)
    own_title = _IS_BOOK & col("title").str.starts_with(col("container").str.strip_suffix(text.STOP)).fill_null(False)
    return normal.with_columns(
        *(pl.when(~own_title).then(name) for name in ("container_letters", "journal", "journal_starts", "journals")),
        is_digest=col("is_digest") | col("in_digests").fill_null(False),
        is_generic=col("is_generic") | named_like_journal & ~_IS_BOOK,
    ).select(NORMAL_RECORD.names())


def _identifiers(records: pl.DataFrame) -> Iterator[pl.Series]:
    dois = identifiers.doi(records["doi"])
    for scheme in map(SCHEMES.__getitem__, RECORD_SCHEMES):
        given = records[scheme.name]
        if scheme.doi_prefix:
            in_doi = dois.str.strip_prefix(scheme.doi_prefix)
            given = given.fill_null(in_doi.set(in_doi.eq_missing(dois), None))
        yield dois if scheme.name == "doi" else text.where(given, given.is_not_null(), scheme.canonical)


def _titles(records: pl.DataFrame) -> pl.DataFrame:
    given, subtitle, original = (
        col(name).str.head(MAX_TITLE_CHARACTERS) for name in ("title", "subtitle", "original_title")
    )
    records = records.with_columns(titles.without_notes(given).alias("title"))
    is_running_head = given.str.to_lowercase().str.contains(subtitle.str.to_lowercase(), literal=True).fill_null(False)
    whole = pl.concat_str(given, pl.when(~is_running_head).then(subtitle), separator=": ", ignore_nulls=True)
    forms = records.select(
        *("type", "edition"),
        given=given,
        whole=whole,
        original=original,
        foreign=text.if_foreign(given),
        has_footnote=titles.has_footnote(given),
    )
    is_shorter = col("has_footnote") | (col("whole") != col("given"))
    forms = forms.select(
        "type",
        col("has_footnote").fill_null(False),
        title=_normal_title(col("whole")),
        main_title=evaluate_where(is_shorter, _normal_title(titles.without_footnote(col("given"))), pl.String),
        original_title=_normal_title(col("original")),
        edition=evaluate_where(
            col("edition").is_not_null(), editions.in_field(text.view(col("edition"), text.normalize)), pl.String
        ),
        other_script=text.is_other_script(col("foreign")),
        han_title=pl.coalesce(characters.han_title(col("foreign")), characters.han_title(col("original"))),
    )
    title, main = col("title"), col("main_title")
    # What follows a book's subtitle is a remark, such as `(with a foreword by...)`.
    main_of_book = editions.title_before(pl.coalesce(main, title)).str.replace(r"(-[^.-]*[a-z]{4})[.-].+", "$1.")
    part_of_book = pl.coalesce(editions.volume(title), numbers.title_part(editions.title_before(title)))
    forms = forms.with_columns(
        main_title=pl.coalesce(evaluate_where(_IS_BOOK, main_of_book, pl.String), main),
        edition=pl.coalesce(
            "edition",
            evaluate_where(_IS_BOOK, editions.edition(title), pl.String),
            evaluate_where(col("type").is_in(["software", "dataset"]), editions.version(title), pl.String),
        ),
        part=pl.coalesce(
            evaluate_where(_IS_BOOK, part_of_book, pl.String),
            numbers.title_part(pl.when(~_IS_BOOK).then(pl.when("has_footnote").then(main).otherwise(title))),
        ),
        original_title=pl.coalesce("original_title", titles.digested(title)),
        is_digest=titles.digested(title).is_not_null(),
        spaced=text.words(forms["title"]),
    ).with_columns(pl.when(main != title).then(main))
    return forms.with_columns(
        letters=titles.comparable(title),
        main_letters=titles.comparable(main),
        head_letters=titles.comparable(titles.head(pl.coalesce(main, title))),
        original_letters=titles.comparable(col("original_title")),
        title_words=count_content_words(forms["title"]),
        is_generic=titles.is_generic(col("spaced")).fill_null(False),
        is_placeholder=titles.is_placeholder(col("spaced")).fill_null(False),
        is_notice=titles.is_notice(title).fill_null(False),
        title_digits=numbers.digits(pl.coalesce(main, title)),
        title_numbers=title.str.count_matches("[0-9]+").fill_null(0).cast(pl.Int32),
    ).drop("type", "spaced", "has_footnote")


def _normal_title(title: pl.Expr) -> pl.Expr:
    return titles.without_status(text.view(text.view(title, text.normalize), titles.with_centuries_in_digits))


def _place(records: pl.DataFrame) -> pl.DataFrame:
    volume, issue, year = col("volume"), col("issue"), col("year")
    pages = numbers.legible_pages(col("pages"))
    place = records.with_columns(pages=pages, volume=numbers.legible_volume(volume)).select(
        "year",
        "other_year",
        "doi",
        volume=numbers.volume(volume),
        last_volume=numbers.second_number(volume),
        section=numbers.section(volume),
        issue=pl.coalesce(numbers.issue_in_volume(volume), numbers.first_number(issue)),
        page=numbers.first_number(col("pages")),
        last_page=numbers.last_page(col("pages")),
        page_letter=numbers.page_letter(pl.coalesce("pages", "article_number")),
        article_number=numbers.first_number(col("article_number")),
    )
    # Journals that number their articles end the DOI with the number, and often give no page, or page 1.
    number_in_doi = pl.when(col("page").fill_null(1) == 1).then("doi").str.extract(r"([0-9]{3,8})\s*$").cast(pl.UInt32)
    # JHEP's issue of March 2015 is cited as volume 2015, 1503 or 3, and its records have either of the first two.
    is_year = (volume.cast(pl.Int32, strict=False) - year).abs() <= 1
    is_month = (volume // 100 == year % 100) & (volume % 100).is_between(1, 12) & (volume > 100) & issue.is_null()
    last = col("last_volume")
    is_double = (last > volume) & (last - volume <= numbers.MAX_JOINED_VOLUMES)
    others = (
        pl.when(is_year & (issue <= 12))
        .then(pl.concat_list(volume % 100 * 100 + issue, issue))
        .when(is_month)
        .then(pl.concat_list(year.cast(pl.UInt32), volume % 100))
        .when(is_double)
        .then(pl.int_ranges(volume + 1, pl.when(is_double).then(last + 1), dtype=pl.UInt32))
        .when(last.is_not_null() | volume.is_null() & (issue > 0))  # the 12 of `s3-12`; a report's number
        .then(pl.concat_list(pl.coalesce(last, issue)))
    )
    return place.with_columns(
        other_volumes=others,
        issue=pl.when(is_month).then(volume % 100).otherwise(issue),
        other_year=pl.coalesce("other_year", pl.when(is_year & (volume != year)).then(volume).cast(pl.Int32)),
        article_number=pl.coalesce("article_number", number_in_doi),
    ).drop("year", "doi", "last_volume")


def _journal(records: pl.DataFrame) -> pl.DataFrame:
    """The journal columns, computed once for each distinct journal."""
    container, abbreviation = (col(name).str.head(MAX_TITLE_CHARACTERS) for name in ("container", "container_abbrev"))
    aliases = col("container_aliases").list.head(_MAX_ALIASES).list.join(_BETWEEN_NAMES)
    given = records.select(
        container=pl.coalesce(container, abbreviation),
        names=pl.concat_str(container, abbreviation, aliases, separator=_BETWEEN_NAMES, ignore_nulls=True),
    )
    distinct = given.unique("names")
    plain = text.to_ascii(distinct["container"])
    distinct = distinct.with_columns(*journals.read_names(plain), container=text.from_ascii(plain))
    name = col("container")
    distinct = distinct.with_columns(
        journal_starts=text.view(col("journal"), text.clipped, 2),
        in_proceedings=name.str.contains("proceedings|conference|symposium|workshop|lecture notes").fill_null(False),
        in_digests=name.str.contains(journals.DIGESTS),
        container_letters=text.view(name.str.strip_prefix(".the"), text.letters).str.head(60),
        journal_phrases=count_phrases(tokenize(distinct["container"]), distinct.height),
    )
    each = distinct.select("names", name=col("names").str.split(_BETWEEN_NAMES)).explode("name")
    each = each.unique()
    each = each.with_columns(name=journals.all_names(text.to_ascii(each["name"]))).explode("name").drop_nulls()
    known = each.unique().sort("name").group_by("names").agg(journals=col("name").str.join(journals.SEPARATOR))
    distinct = distinct.join(known, on="names", how="left")
    return given.drop("container").join(distinct, on="names", how="left", maintain_order="left").drop("names")


def _each(lists: pl.Series, clean: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Each list's distinct cleaned items, or null."""
    if not lists.list.len().sum():
        return lists.clear(len(lists))
    cleaned = lists.list.eval(pl.element().map_batches(clean, pl.String, is_elementwise=True))
    return pl.select(filled_list(pl.lit(cleaned)).list.unique(maintain_order=True)).to_series()
