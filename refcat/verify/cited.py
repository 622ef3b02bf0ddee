"""Precomputes the columns of a reference that the features compare, once for all of its candidates."""

import string

import numpy as np
import polars as pl
import pyarrow as pa

from refcat.normalize import editions, journals, text, titles
from refcat.normalize.numbers import PART_MARK, digits, named_part, title_part
from refcat.normalize.text import GAP
from refcat.normalize.tokens import BEFORE_RANGE_END, IS_YEAR, count_phrases, numbers, tokenize

_PUBLISHER = (
    "press|publishers?|publishing|verlag|books|editions|editorial|edition|edn|wiley|routledge|blackwell|sage|"
    "mcgraw|prentice|addison|macmillan|palgrave|penguin|harper|norton|pergamon|erlbaum|dover|freeman|kaufmann"
)
# These print journals and proceedings too, so they suggest a book only where nothing suggests an article.
_CITY_OR_LARGE_PUBLISHER = (
    "springer|elsevier|gruyter|london|oxford|cambridge|york|boston|chicago|princeton|berkeley|paris|berlin|munchen|"
    "frankfurt|stuttgart|leipzig|tubingen|wien|amsterdam|leiden|madrid|barcelona|roma|milano|moskva|beijing|tokyo"
)
IMPRINT = f"{_PUBLISHER}|{_CITY_OR_LARGE_PUBLISHER}|new"
MEETING = "proc|proceedings|conf|conference|symposium|workshop"
PERIODICAL = f"journal|{MEETING}|trans|transactions"
_LETTERS = {ord(letter): letter for letter in string.ascii_lowercase}
_LABELS = [ord(letter) for letter in "pvnt"]  # of a page, a volume, a number and a tome
_THESIS = "thesis|dissertation|diss|dissertats[a-z]+|avtoref[a-z]*|dis.(?:kand|dokt|d.ra)|xue wei lun wen|tesis"
_REPORT = f"(?:working|discussion) paper|tech(?:nical)?{GAP}rep(?:ort)?|mimeo"


def prepare_cited(pieces: pl.DataFrame) -> pl.DataFrame:
    """Add the derived columns to PIECE rows."""
    raw, container, title = pl.col("raw"), pl.col("container"), pl.col("title")
    title_is_container = (
        title.is_null() & (pl.col("volume").is_null() | pl.col("page").is_null()) & container.is_not_null()
    )
    # A title field with stray names or a venue is searched like a string. Records, which have no `piece`, are not.
    has_stray_text = raw.is_null() & pl.col("piece").is_not_null() & titles.has_stray_text(title)
    searched = pl.col("searched")
    prepared = pieces.with_columns(searched=pl.when(has_stray_text).then(title).otherwise(raw)).with_columns(
        pl.coalesce(
            "year", text.evaluate_where(pl.col("year").is_null() & title.is_not_null(), _stray_year(), pl.Int32)
        ),
        trimmed_title=text.evaluate_where(
            raw.is_null() & searched.is_not_null(), titles.without_stray_text(title), pl.String
        ),
        given_title=title,
        title=editions.title_before(
            titles.without_status(pl.when(title_is_container).then(container).otherwise(title))
        ),
        title_is_container=title_is_container,
        raw_words=text.view(searched, text.words),
        raw_letters=text.view(searched, text.letters),
        raw_gaps=text.view(searched, text.gaps),
        author_words=text.view(pl.col("authors"), text.words),
    )
    prepared = prepared.with_columns(
        letters=titles.comparable(title),
        trimmed_letters=titles.comparable(pl.col("trimmed_title")),
        head_letters=titles.comparable(titles.head(title)),
        journal_starts=text.view(pl.col("journal"), text.clipped, 2),
        raw_journal=text.view(pl.when(raw.is_not_null()).then("raw_words"), journals.significant_words),
        is_notice=titles.is_notice(title),
        part=pl.coalesce(title_part(pl.coalesce("trimmed_title", title)), named_part(searched)),
        notice_at=_letters_before(raw, titles.NOTICE),
        part_at=_letters_before(raw, PART_MARK),
        title_digits=digits(title),
        names_publisher=pl.col("has_publisher") | _has_word(raw, _PUBLISHER),
        names_periodical=_has_word(raw, PERIODICAL),
        names_city=_has_word(raw, _CITY_OR_LARGE_PUBLISHER),
        is_thesis=_has_word(pl.coalesce(raw, container), _THESIS),
        is_report=_has_word(pl.coalesce(raw, container), _REPORT),
    )
    prepared = prepared.with_columns(
        pl.coalesce("is_notice", pl.col("notice_at").is_not_null()),
        raw_starts=text.view(pl.col("raw_journal"), text.clipped, 2),
    )
    return prepared.hstack(_string_features(pieces["raw"]))


def _stray_year() -> pl.Expr:
    """The year in a meeting's name, as in `Proc. 1997 Conf.` and `Proc. VLDB '97`, or after names in a title field."""
    meeting = pl.when(_has_word(pl.col("container"), MEETING)).then("container")
    short = meeting.str.extract(r"[a-z]{3}[ .$]([089][0-9])[.,]").cast(pl.Int32)
    return pl.coalesce(
        meeting.str.extract(rf"\b({titles.YEAR})\b").cast(pl.Int32),
        pl.col("title").str.extract(rf"^.{{0,60}}[.,][a-z]{{1,2}}\.({titles.YEAR})\.").cast(pl.Int32),
        short + pl.when(short < 10).then(2000).otherwise(1900),
    )


def _letters_before(normal: pl.Expr, pattern: str) -> pl.Expr:
    """The position of a pattern's first match, as an offset into the text's `letters`."""
    return text.view(normal.str.head(normal.str.find(pattern).cast(pl.Int64)), text.letters).str.len_bytes()


def _has_word(normal: pl.Expr, words: str) -> pl.Expr:
    return normal.str.contains(f"{GAP}(?:{words}){GAP}").fill_null(False)


def _string_features(raw: pl.Series) -> pl.DataFrame:
    """Classify a string's numbers as possible years, volumes and pages, and count its title-length phrases."""
    tokens = tokenize(raw)
    number, ends_range = pl.col("number"), pl.col("ends_range")
    spans_years = IS_YEAR & (number.shift(-1) - number > 99)
    found = numbers(tokens).with_columns(starts_range=(BEFORE_RANGE_END & ~spans_years).fill_null(False))
    ends, found = found.filter(ends_range), found.filter(~ends_range)
    is_year = IS_YEAR & ~pl.col("starts_range")
    others = found.filter(~is_year)
    is_last = pl.col("row").ne_missing(pl.col("row").shift(-1))
    years = found.filter(is_year).with_columns(number.cast(pl.Int32))
    lists = {
        "raw_numbers": found,
        "raw_years": years,
        "raw_places": others,
        "raw_pages": others.filter(pl.col("starts_range") | pl.col("is_legal_page") | is_last),
    }
    lettered = others.filter(~pl.col("letter").is_in(_LABELS)).filter(is_last)
    singles = {
        "raw_range": found.filter("starts_range").filter(is_last),
        "raw_range_end": ends.filter(is_last),
        "raw_lettered": lettered,  # the last number that has a letter, as L45 has
    }
    letters = lettered["letter"].replace_strict(_LETTERS, return_dtype=pl.String)
    return pl.DataFrame(
        {name: _as_lists(rows, len(raw)) for name, rows in lists.items()}
        | {name: _scatter(rows["number"], rows["row"], len(raw)) for name, rows in singles.items()}
        | {"raw_letter": _scatter(letters, lettered["row"], len(raw)), "raw_phrases": count_phrases(tokens, len(raw))}
    ).select(pl.when(raw.is_not_null()).then(pl.all()).name.keep())


def _scatter(values: pl.Series, rows: pl.Series, count: int) -> pl.Series:
    return values.clear(count).scatter(rows, values)


def _as_lists(rows: pl.DataFrame, count: int) -> pl.Series:
    offsets = np.searchsorted(rows["row"].to_numpy(), np.arange(count + 1))
    return pl.Series(pa.LargeListArray.from_arrays(offsets, rows["number"].to_arrow()))
