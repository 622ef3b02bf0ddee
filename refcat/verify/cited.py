"""The forms of a reference that the features compare, worked out once for all of its candidates."""

import polars as pl

from refcat.normalize import journals, text, titles
from refcat.normalize.numbers import digits, named_part, title_part
from refcat.normalize.text import GAP
from refcat.normalize.tokens import IS_CONTENT, IS_YEAR, numbers, tokenize

_PUBLISHER = (
    "press|publishers?|publishing|verlag|books|editions|editorial|edition|edn|wiley|routledge|blackwell|sage|"
    "mcgraw|prentice|addison|macmillan|palgrave|penguin|harper|norton|pergamon|erlbaum|dover|freeman|kaufmann"
)
_UNPUBLISHED = "thesis|dissertation|working paper|discussion paper|tech rep|technical report|mimeo"


def prepare_cited(pieces: pl.DataFrame) -> pl.DataFrame:
    """From PIECE."""
    raw, container = pl.col("raw"), pl.col("container")
    title_is_container = pl.col("title").is_null() & pl.col("volume").is_null() & container.is_not_null()
    prepared = pieces.with_columns(
        title=pl.when(title_is_container).then(container).otherwise("title"),
        title_is_container=title_is_container,
        raw_words=text.view(raw, text.words),
        raw_letters=text.view(raw, text.letters),
        raw_gaps=text.view(raw, text.gaps),
        author_words=text.view(pl.col("authors"), text.words),
        journal=journals.significant(container),
        raw_journal=journals.significant(raw),
    )
    title = pl.col("title")
    prepared = prepared.with_columns(
        letters=titles.comparable(title),
        head_letters=titles.comparable(titles.head(title)),
        journal_starts=text.view(pl.col("journal"), text.clipped, 2),
        raw_starts=text.view(pl.col("raw_journal"), text.clipped, 2),
        is_notice=titles.is_notice(pl.coalesce(title, raw)).fill_null(False),
        part=pl.coalesce(title_part(title), named_part(raw)),
        title_digits=digits(title),
        names_publisher=pl.col("has_publisher") | raw.str.contains(f"{GAP}(?:{_PUBLISHER}){GAP}").fill_null(False),
        is_unpublished=pl.concat_str(raw, container, ignore_nulls=True).str.contains(_UNPUBLISHED.replace(" ", GAP)),
    )
    return prepared.with_row_index("row").join(_string_facts(pieces["raw"]), on="row", how="left").drop("row")


def _string_facts(raw: pl.Series) -> pl.DataFrame:
    tokens = tokenize(raw)
    starts_range = pl.col("ends_range").shift(-1) & ~(IS_YEAR & (pl.col("number").shift(-1) - pl.col("number") > 99))
    found = numbers(tokens).with_columns(starts_range=starts_range.fill_null(False)).filter(~pl.col("ends_range"))
    number = pl.col("number")
    year = IS_YEAR & ~pl.col("starts_range")
    facts = found.group_by("row").agg(
        raw_numbers=number,
        raw_years=number.filter(year).cast(pl.Int32),
        raw_range=number.filter(pl.col("starts_range") & ~IS_YEAR).last(),
        raw_number_count=(~year).sum().cast(pl.Int32),
    )
    words = tokens.group_by("row").agg(raw_word_count=IS_CONTENT.sum().cast(pl.Int32))
    return words.join(facts, on="row", how="left")
