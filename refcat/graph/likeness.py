"""Tells that two references of one citing work, from different lists, say the same in other words."""

import polars as pl
from rapidfuzz import fuzz

from refcat.candidates.clues import ReferenceClues, cross
from refcat.graph.cited import as_references
from refcat.matching.clean import clean
from refcat.normalize import text
from refcat.verify.evidence import Side, Sides, col, has, holds, similarity
from refcat.verify.rule import RuleTable, accept, refuse

# A clue that more of a work's references share says nothing, and pairing them all would be quadratic.
_CROWD = 12
_MIN_TITLE_LETTERS = 8

_pair, _by_place = Sides(), col("by_place")  # they share a year, volume and page; or else an author and a title word
_are_titled = _pair.both(lambda side: side("is_titled"))


def _title_agrees(a: Side, b: Side) -> pl.Expr:
    is_compared = ~_by_place & holds(a("title").str.len_bytes() >= _MIN_TITLE_LETTERS)
    as_fields = similarity(fuzz.ratio, a("title"), b("title"), is_compared) >= 92
    numbers_agree = a("title").str.extract("[0-9]+", 0).eq_missing(b("title").str.extract("[0-9]+", 0))
    # A container may be a journal, in which one author has many papers.
    in_string = a("is_titled") & b("title").is_null() & has(b("letters"), a("title"))
    return is_compared & (holds(as_fields) & numbers_agree | holds(in_string))


# fmt: off
SAME_REFERENCE = RuleTable(
    "Two references of one citing work, from different sources and with no identifier in common", {},
    refuse("other-year-or-page", "Their years or pages differ.",
           _pair.differ("page") | ~_by_place & _pair.differ("year")),
    # Two numbers of a string may as well be a volume and its issue, unless one is known to be the page.
    accept("same-cited-place", "Year, volume, page and an author agree, and the titles do not differ.",
           _by_place, _pair.one_way(lambda a, _: a("page").is_not_null()),
           _pair.one_way(lambda a, b: has(a("letters"), b("name")))
           | ~_pair.both(lambda side: side("has_authors")) & _pair.agree("page"),
           ~holds(similarity(fuzz.partial_ratio, col("title"), col("title_b"), _by_place & _are_titled) < 70)),
    accept("same-cited-title", "An author and the title agree.", _pair.one_way(_title_agrees)),
    refuse("other-reference", "Too little agrees."),
)
# fmt: on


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
    pairs = pl.concat(
        _sharing(described[found["row"]].with_columns(found["clue"])).with_columns(by_place=found is places)
        for found in (places, words)
    )
    pairs = pairs.join(facts, on="row").join(facts.select(pl.all().name.suffix("_b")), on="row_b")
    return pl.concat([by_identifier, SAME_REFERENCE.accepted(pairs).select("row", "row_b")])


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
