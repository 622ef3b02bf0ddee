"""Records in the form that matching reads."""

from collections.abc import Callable, Iterator

import polars as pl

from refcat.normalize import identifiers, journals, text, titles
from refcat.normalize.names import normalize_authors
from refcat.normalize.numbers import digits, first_number, last_page, title_part
from refcat.normalize.schemes import RECORD_SCHEMES, SCHEMES
from refcat.normalize.tokens import count_content_words, count_phrases, tokenize
from refcat.schema import FLAG, NUMBER, TEXT, TEXTS

MAX_TITLE_CHARACTERS = 600

# Text is in the normal form. Each form of `letters` is that title without gaps, and without its leading article.
NORMAL_RECORD = pl.Schema(
    {
        **dict.fromkeys(("ident", "work", "type", "stage", "issn", *RECORD_SCHEMES), TEXT),
        "isbns": TEXTS,
        "related_dois": TEXTS,
        "year": NUMBER,
        "title": TEXT,  # with its subtitle
        "main_title": TEXT,  # without its subtitle field or footnote; null if it has neither
        "original_title": TEXT,
        **dict.fromkeys(("letters", "main_letters", "head_letters", "original_letters"), TEXT),
        "title_words": NUMBER,
        "title_numbers": NUMBER,
        "title_digits": TEXT,
        "part": TEXT,  # of a series, in digits
        **dict.fromkeys(("other_script", "is_generic", "is_placeholder", "is_notice"), FLAG),
        "surnames": TEXTS,
        "author_keys": TEXTS,  # each a surname and an initial
        "author_count": NUMBER,
        "names": TEXT,  # all the authors' whole names
        "first_name": TEXT,  # the first author's whole name
        "first_surname": TEXT,
        **dict.fromkeys(("volume", "issue", "page", "last_page", "article_number"), pl.UInt32()),
        "container": TEXT,
        "container_letters": TEXT,
        **dict.fromkeys(("journal", "journal_abbrev", "journal_main", "journal_acronym"), TEXT),
        **dict.fromkeys(("journal_starts", "journal_abbrev_starts", "journal_main_starts"), TEXT),
        "journal_phrases": NUMBER,
        "in_proceedings": FLAG,
    }
)

_RELATED_DOI = pl.when(pl.element().struct["kind"] != "retracts").then(pl.element().struct["ident"])


def normalize_records(records: pl.DataFrame) -> pl.DataFrame:
    """From RECORD to NORMAL_RECORD, row by row."""
    title, subtitle = (pl.col(name).str.head(MAX_TITLE_CHARACTERS) for name in ("title", "subtitle"))
    # A subtitle that only repeats part of the title is a running head.
    subtitle = pl.when(
        ~title.str.to_lowercase().str.contains(subtitle.str.to_lowercase(), literal=True).fill_null(False)
    ).then(subtitle)
    texts = records.select(
        main_title=titles.without_footnote(title),
        title=pl.concat_str(title, subtitle, separator=": ", ignore_nulls=True),
        original_title=pl.col("original_title").str.head(MAX_TITLE_CHARACTERS),
        container=pl.col("container").str.head(MAX_TITLE_CHARACTERS),
        container_abbrev=pl.when(pl.col("container_abbrev").ne_missing(pl.col("container"))).then("container_abbrev"),
    )
    page = first_number(pl.col("pages"))
    normal = records.select(
        *("ident", "work", "type", "stage", "year", "issn"),
        *(text.normalize(column) for column in texts),
        *normalize_authors(records),
        *_identifiers(records),
        isbns=_each(records["isbns"], identifiers.isbn),
        related_dois=_each(records["relations"].list.eval(_RELATED_DOI), identifiers.doi),
        has_footnote=titles.has_footnote(title).fill_null(False),
        author_count=pl.col("authors").list.len().cast(pl.Int32),
        volume=first_number(pl.col("volume")),
        issue=first_number(pl.col("issue")),
        page=page,
        last_page=last_page(pl.col("pages")),
        other_script=text.is_other_script(title),
        article_number=pl.coalesce(first_number(pl.col("article_number")), _number_in_doi(page)),
    )
    return _with_journal_forms(_with_title_forms(normal)).select(NORMAL_RECORD.names())


def _identifiers(records: pl.DataFrame) -> Iterator[pl.Series]:
    dois = identifiers.doi(records["doi"])
    for scheme in map(SCHEMES.__getitem__, RECORD_SCHEMES):
        given = records[scheme.name]
        if scheme.doi_prefix:
            in_doi = dois.str.strip_prefix(scheme.doi_prefix)
            given = given.fill_null(in_doi.set(in_doi.eq_missing(dois), None))
        yield dois if scheme.name == "doi" else scheme.canonical(given)


def _with_title_forms(records: pl.DataFrame) -> pl.DataFrame:
    title, spaced = pl.col("title"), text.words(records["title"])
    main = pl.when(pl.col("main_title") != title).then("main_title")
    records = records.with_columns(main_title=main, head=titles.head(pl.coalesce(main, title)), spaced=spaced)
    forms = {
        "letters": "title",
        "main_letters": "main_title",
        "head_letters": "head",
        "original_letters": "original_title",
    }
    has_footnote = pl.col("has_footnote")
    # Front matter is often titled with the journal's name, which every reference to that journal contains.
    named_like_journal = (title == pl.col("container")) & pl.col("type").ne_missing("book")
    return records.with_columns(
        **{form: titles.comparable(pl.col(name)) for form, name in forms.items()},
        title_words=count_content_words(records["title"]),
        is_generic=(titles.is_generic(pl.col("spaced")) | named_like_journal).fill_null(False),
        is_placeholder=titles.is_placeholder(pl.col("spaced")).fill_null(False),
        is_notice=titles.is_notice(title).fill_null(False),
        part=title_part(pl.coalesce(pl.when(~has_footnote).then(title), "main_title")),
        title_digits=digits(pl.coalesce("main_title", title)),
        title_numbers=title.str.count_matches("[0-9]+").fill_null(0).cast(pl.Int32),
    ).drop("spaced", "has_footnote", "head")


def _with_journal_forms(records: pl.DataFrame) -> pl.DataFrame:
    names = records.select("container", "container_abbrev").unique()
    forms = {"journal": pl.col("container"), "journal_abbrev": pl.col("container_abbrev")}
    forms["journal_main"] = journals.main_name(pl.col("container"))
    names = names.with_columns(**{form: journals.significant(name) for form, name in forms.items()})
    names = names.with_columns(
        **{f"{form}_starts": text.view(pl.col(form), text.clipped, 2) for form in forms},
        in_proceedings=pl.col("container")
        .str.contains("proceedings|conference|symposium|workshop|lecture notes")
        .fill_null(False),
        container_letters=text.view(pl.col("container").str.strip_prefix(".the"), text.letters).str.head(60),
        journal_phrases=count_phrases(tokenize(names["container"]), names.height),
        journal_acronym=" " + text.view(text.view(pl.col("journal"), text.clipped, 1), text.letters) + " ",
    )
    joined = records.join(
        names, on=["container", "container_abbrev"], how="left", nulls_equal=True, maintain_order="left"
    )
    return joined.drop("container_abbrev")


def _number_in_doi(page: pl.Expr) -> pl.Expr:
    """Journals that number their articles end the DOI with the number, and often give no page, or page 1."""
    return pl.when(page.fill_null(1) == 1).then("doi").str.extract("([0-9]{3,8})$").cast(pl.UInt32)


def _each(lists: pl.Series, clean: Callable[[pl.Series], pl.Series]) -> pl.Series:
    if not lists.list.len().sum():
        return lists.clear(len(lists))
    cleaned = lists.list.eval(pl.element().map_batches(clean, pl.String, is_elementwise=True))
    return cleaned.list.drop_nulls().list.unique(maintain_order=True)
