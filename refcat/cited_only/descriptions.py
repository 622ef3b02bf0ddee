"""Reduces a reference, be it a string, fields or an identifier, to the few facts by which references are compared."""

import numpy as np
import polars as pl

from refcat.candidates.clues import position
from refcat.candidates.sketches import title_words
from refcat.cited_only.strings import split_strings
from refcat.normalize import text, titles
from refcat.normalize.mentions import find_mentions
from refcat.normalize.numbers import first_number, named_part
from refcat.normalize.numbers import volume as volume_number
from refcat.normalize.tokens import BEFORE_RANGE_END, IS_NAME, IS_YEAR, numbers, token, tokenize
from refcat.schema import FLAG, KEY, NUMBER, TEXT
from refcat.verify.evidence import holds

col = pl.col

DESCRIPTION = pl.Schema(
    {
        "doi": TEXT,
        "identifier": TEXT,  # of another scheme
        "name": KEY,  # the last word of the first author's name, as a token
        "other_name": KEY,  # and its first word, since either may be the surname
        "title": TEXT,  # its letters and digits
        "part": pl.UInt32(),  # the 2 of `Tides, Part II`. A first part has none, since it is often cited without
        "is_container": FLAG,  # the title is from the container field, so it may be that of the book around a chapter
        "year": NUMBER,
        "volume": pl.UInt32(),
        "page": pl.UInt32(),
        "venue": KEY,  # a sketch of the words that say where it appeared. Only a description with a page has it
        "venue_initial": pl.UInt8(),
    }
)

LONG_TITLE = 24  # letters. Two works hardly share so long a title by chance
_FIELD_CHARACTERS, _TITLE_LETTERS = 300, 100
_HASHED_BYTES = 160
_SERIAL = (
    r"(?-u)\b(?:j|journal|rev|review|quart|quarterly|bull|bulletin|proc|proceedings|conf|conference|symposium|workshop|"
    r"meeting|trans|transactions|letters|magazine|times|news|week|working paper|arxiv|preprint|thesis|dissertation)\b"
)
_NO_TITLE = r"^\.(?:(?:personal|private) (?:communication|correspondence|interview)|unpublished|working paper\.|mimeo)"


def describe(references: pl.DataFrame, use_identifiers: pl.Series | bool = True) -> pl.DataFrame:
    """DESCRIPTION and its `key` for each row of REFERENCE. The key is null if the reference says too little."""
    given = references.with_row_index("piece").cast({"piece": pl.UInt32})
    normal = _normal_fields(given)
    found = (normal, _first_author(normal["authors"]), _numbers_in(normal["raw"]), _identifiers(given, use_identifiers))
    facts = pl.concat(found, how="horizontal").with_columns(
        pl.coalesce(name, f"string_{name}") for name in ("year", "volume", "page")
    )
    book = pl.when(col("volume").is_null(), ~col("container").str.contains(_SERIAL)).then("container")
    facts = facts.with_columns(
        title=pl.coalesce("title", book),
        is_container=col("title").is_null() & book.is_not_null(),
        # A citation without a title seldom has a last page either.
        page=pl.coalesce("page", pl.when(col("title").is_null()).then("last_number")),
        source=pl.coalesce("container", "raw"),
    )
    title = col("title")
    is_generic = titles.is_generic(text.view(title, text.words)) | title.str.contains(_NO_TITLE)
    described = (
        facts.hstack(_venues(facts.select(pl.when(col("page").is_not_null()).then("source")).to_series()))
        .with_columns(
            title=titles.comparable(pl.when(~is_generic).then(title)).str.head(_TITLE_LETTERS),
            part=named_part(title).cast(pl.UInt32, strict=False).replace(1, None),
        )
        .select(DESCRIPTION.names())
    )
    return described.with_columns(key=pl.when(_says_enough()).then(_stable_hash(described)))


def _normal_fields(given: pl.DataFrame) -> pl.DataFrame:
    """The fields in the normal form, with the string's first author and title among them, and its rest as `raw`."""
    parsed = split_strings(given["unstructured"])
    own_title = col("title") + (": " + col("subtitle")).fill_null("")
    # Beside a whole citation, the title field is often that of the book or the proceedings.
    in_citation = pl.when(parsed["authors"].is_not_null()).then(parsed["title"])
    title = pl.coalesce(in_citation, own_title, pl.when(col("container").is_null()).then(parsed["title"]))
    authors = pl.coalesce(col("authors").list.first(), parsed["authors"])

    def normal(field: pl.Expr) -> pl.Expr:
        return text.view(field.str.head(_FIELD_CHARACTERS), text.normalize)

    return given.select(
        "year",
        title=normal(title),
        authors=normal(authors.str.strip_chars_start(" ,;.").str.replace("(?s)(?:[,;(]| &|& | and ).*", "")),
        container=text.per_distinct(col("container"), normal),
        raw=text.from_ascii(parsed["rest"]),
        volume=volume_number(col("volume")),
        page=first_number(col("pages")),
    )


def _first_author(normal: pl.Series) -> pl.DataFrame:
    words = tokenize(text.without_umlaut_e(normal)).filter(IS_NAME | (col("length") == 2) & (position() == 0))
    # Two letters beside a longer word are initials, as in `Vask AB`.
    words = words.filter((col("length") > 2) | (col("length").max().over("row") == 2))
    return _by_row(len(normal), words.group_by("row").agg(name=col("word").last(), other_name=col("word").first()))


def _numbers_in(rest: pl.Series) -> pl.DataFrame:
    """The year, volume and page in what follows a title."""
    found = numbers(tokenize(rest)).with_columns(starts_range=holds(BEFORE_RANGE_END)).filter(~col("ends_range"))
    number, others = col("number"), found.filter(~IS_YEAR | col("starts_range"))
    years = found.filter(IS_YEAR, ~col("starts_range")).group_by("row").agg(string_year=number.first().cast(NUMBER))
    pages = others.filter("starts_range").group_by("row").agg(string_page=number.last())
    volumes = others.filter(position() == 0, ~col("starts_range")).select("row", string_volume=number)
    last = others.filter(position() > 0).group_by("row").agg(last_number=number.last())
    return _by_row(len(rest), years, pages, volumes, last)


def _venues(normal: pl.Series) -> pl.DataFrame:
    words = title_words(tokenize(normal).filter(col("word") != token("journal")), len(normal))  # often just `J`
    venues = words.group_by("row").agg(venue=col("sketch").last(), venue_initial=col("word").first() % 256)
    return _by_row(len(normal), venues.cast({"venue_initial": pl.UInt8}))


def _identifiers(given: pl.DataFrame, wanted: pl.Series | bool) -> pl.DataFrame:
    # An ISBN is left out because the chapters of a book share it.
    sure = (
        find_mentions(given.filter(wanted))
        .filter(~col("unsure"), col("scheme") != "isbn")
        .sort("scheme", "position", "reading")
    )
    is_doi = col("scheme") == "doi"
    dois = sure.filter(is_doi).select(row="piece", doi="value")
    others = sure.filter(~is_doi).select(row="piece", identifier=pl.format("{}:{}", "scheme", "value"))
    return _by_row(given.height, *(found.filter(col("row").is_first_distinct()) for found in (dois, others)))


def _by_row(count: int, *findings: pl.DataFrame) -> pl.DataFrame:
    """The findings' columns, with each value in its `row` and nulls in the others."""
    return pl.DataFrame(
        column.clear(count).scatter(found["row"], column) for found in findings for column in found.drop("row")
    )


def _says_enough() -> pl.Expr:
    """References with one description are one work, so it must be one that two works are unlikely to share."""
    name, title, year, volume, page, venue = (
        col(field).is_not_null() for field in ("name", "title", "year", "volume", "page", "venue")
    )
    return pl.any_horizontal(
        col("doi", "identifier").is_not_null(),
        title & name | holds(col("title").str.len_bytes() >= LONG_TITLE),
        page & (pl.sum_horizontal(name, year, volume, venue) >= 3),
    )


def _stable_hash(described: pl.DataFrame) -> pl.Series:
    """A work is named by this hash, so unlike Polars' own it is the same in every version of Polars."""
    texts = pl.concat_str(col(TEXT).fill_null(""), pl.lit(" " * _HASHED_BYTES), separator="|").cast(pl.Binary)
    as_words = texts.bin.head(_HASHED_BYTES).bin.reinterpret(dtype=pl.Array(KEY, _HASHED_BYTES // 8))
    others = described.select(pl.exclude(TEXT).cast(KEY).fill_null(0))
    mixed = np.zeros(described.height, np.uint64)
    for word in (*described.select(as_words).to_series().to_numpy().T, *others.to_numpy().T):
        mixed = (mixed ^ word) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return pl.Series(mixed)
