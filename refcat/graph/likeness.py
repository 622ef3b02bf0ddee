"""Tells that two references of one citing work, from different lists, say the same in other words."""

import polars as pl
from rapidfuzz import fuzz

from refcat.candidates.clues import ReferenceClues, cross
from refcat.graph.cited import as_references
from refcat.matching.clean import clean
from refcat.normalize import text
from refcat.verify.evidence import col, has, holds, similarity

# A clue that more of a work's references share says nothing, and pairing them all would be quadratic.
_CROWD = 12
_MIN_TITLE_LETTERS = 8


def alike_pairs(rows: pl.DataFrame) -> pl.DataFrame:
    """`row` and `row_b`, both ways round. `rows` have `row`, `source`, `provenance_rank` and `cited`."""
    cleaned = clean(as_references(rows["cited"]))
    own = rows.select("row", "source", "provenance_rank").with_columns(cleaned.owners["piece"].head(rows.height))
    named = cleaned.mentions.filter(col("scheme") != "isbn", ~col("unsure")).select("piece", clue=col("value").hash())
    by_identifier = _sharing(own.join(named, on="piece"))
    described = own.join(cleaned.pieces, on="piece")
    clues = ReferenceClues(described.drop("row"))
    places = cross(clues.years, clues.places.filter(col("page") > 1)).select(
        "row", clue=pl.struct("year", "volume", "page").hash()
    )
    words = cross(clues.names, pl.concat([clues.title_words, clues.string_words])).select(
        "row", clue=pl.struct("name", "word").hash()
    )
    facts = _facts(described, clues)
    by_place, by_words = (
        _sharing(described[found["row"]].with_columns(found["clue"]))
        .join(facts, on="row")
        .join(facts.select(pl.all().name.suffix("_b")), on="row_b")
        for found in (places, words)
    )
    same_place = by_place.filter(_same_page(), _names_agree(), ~_titles_differ())
    same_title = by_words.filter(
        _title_agrees("", "_b") | _title_agrees("_b", ""),
        ~holds(col("year") != col("year_b")),
        ~holds(col("page") != col("page_b")),
    )
    return pl.concat(pairs.select("row", "row_b") for pairs in (by_identifier, same_place, same_title))


def _sharing(clued: pl.DataFrame) -> pl.DataFrame:
    distinct = clued.select("row", "source", "provenance_rank", "clue").unique()
    distinct = distinct.filter(pl.len().over("source", "clue").is_between(2, _CROWD))
    pairs = distinct.join(distinct, on=["source", "clue"], suffix="_b")
    return pairs.filter(col("provenance_rank") != col("provenance_rank_b")).select("row", "row_b").unique()


def _facts(described: pl.DataFrame, clues: ReferenceClues) -> pl.DataFrame:
    last_range = col("raw").str.extract(r"^.*[^0-9]([0-9]{1,6})\$[a-z]? ?[0-9]").cast(pl.UInt32)
    whole = pl.concat_str("authors", "title", "container", "raw", ignore_nulls=True)
    return described.select(
        "row",
        year=clues.only_year,
        page=pl.coalesce("page", last_range),
        name=pl.coalesce("authors", "raw").str.extract("[a-z]{3,}", 0),
        has_authors=col("authors").is_not_null(),
        title=text.letters(clues.titles),
        is_titled=col("title").is_not_null(),
        letters=text.view(whole, text.letters),
    )


def _same_page() -> pl.Expr:
    """Two numbers of a string may as well be a volume and its issue, unless one is known to be the page."""
    return holds(col("page") == col("page_b")) | (col("page").is_null() != col("page_b").is_null())


def _names_agree() -> pl.Expr:
    named = holds(has(col("letters"), col("name_b")) | has(col("letters_b"), col("name")))
    return named | ~(col("has_authors") & col("has_authors_b")) & holds(col("page") == col("page_b"))


def _titles_differ() -> pl.Expr:
    both = col("is_titled") & col("is_titled_b")
    return holds(similarity(fuzz.partial_ratio, col("title"), col("title_b"), both) < 70)


def _title_agrees(side: str, other: str) -> pl.Expr:
    title = col(f"title{side}")
    long_enough = holds(title.str.len_bytes() >= _MIN_TITLE_LETTERS)
    as_fields = similarity(fuzz.ratio, title, col(f"title{other}"), long_enough) >= 92
    # A container may be a journal, in which one author has many papers.
    in_string = col(f"is_titled{side}") & col(f"title{other}").is_null() & has(col(f"letters{other}"), title)
    numbers_agree = title.str.extract("[0-9]+", 0).eq_missing(col(f"title{other}").str.extract("[0-9]+", 0))
    return long_enough & (holds(as_fields) & numbers_agree | holds(in_string))
