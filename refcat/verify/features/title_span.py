"""Finds the record's title in a reference string, and examines the text before and after it."""

import polars as pl

from refcat.normalize import text
from refcat.normalize.references import MONTH
from refcat.normalize.text import evaluate_where
from refcat.verify import thresholds as t
from refcat.verify.cited import IMPRINT
from refcat.verify.evidence import Features, col, has, holds, record

# The record's title with its subtitle, without that field, up to its first colon, and in its own language.
FULL, MAIN, HEAD, ORIGINAL = FORMS = ("letters", "main_letters", "head_letters", "original_letters")

_CONNECTIVES = (
    "a an and or of in on at to by for from with without using via the as among between during after under over "
    "through across versus vs"
).split()
_LABELS = "poster|demo|keynote|tutorial|abstract|article|retracted|withdrawn"
_NO_TITLE_WORDS = f"^(?:editors?|hrsg|authors?|trans|also|generally|{_LABELS}|{MONTH})$"
_TITLE_WORDS = "of in on to for from with without through between toward towards beyond".split()


_is_monograph = (record("type") == "book") | record("type").is_null() & record("container").is_null()


def _position(form: str) -> pl.Expr:
    found = col("raw_letters").str.find(record(form), literal=True)
    return evaluate_where(col("raw_letters").is_not_null() & record(form).is_not_null(), found, pl.UInt32)


FEATURES: Features = {f"_{form}_at": _position(form) for form in FORMS}


def _end(form: str) -> pl.Expr:
    return col(f"_{form}_at") + record(form).str.len_bytes()


def _closing_gap(form: str) -> pl.Expr:
    """The gap at which the title ends, if no word runs on into its start, but an article, a name or a year."""
    # In `raw_gaps` a word lacks its last letter: `th` is "the", `a` is "an", `i` is "in".
    before = col("raw_gaps").str.head(col(f"_{form}_at").cast(pl.Int64) + 1).str.tail(6)
    starts_cleanly = before.str.contains(r"(?:[.,-]|[0-9 .,][ $])(?:th |a | )?$")
    letters_before = col("raw_letters").str.head(col(f"_{form}_at").cast(pl.Int64))
    starts_cleanly |= before.str.ends_with(text.SPACE) & holds(
        letters_before.str.ends_with(record("surnames").list.last())
    )
    # After "In" it is the title of the book or the proceedings. "Id." has the same gaps.
    follows_in = before.str.contains(r"[.,]i[.-](?:th |a | )?$") & (letters_before != "id")
    gap = pl.when(starts_cleanly & ~follows_in).then(col("raw_gaps").str.slice(_end(form), 1))
    return evaluate_where(col(f"_{form}_at").is_not_null(), gap, pl.String)


_next_letters = col("raw_letters").str.slice(_end(FULL), 8)
_next_gaps = col("raw_gaps").str.slice(_end(FULL), 9)


def _venue_follows() -> pl.Expr:
    """Without punctuation, a title ends at a number, "Proc" or the journal; a long one at any word but a connective."""
    next_word = _next_letters.str.head(_next_gaps.str.slice(1).str.find(text.GAP).cast(pl.Int64) + 1)
    journal_initial = record("container_letters").str.head(1)
    return (
        _next_letters.str.contains("^(?:in)?(?:proc|[0-9]|$)")
        | col("journal_same") & _next_letters.str.strip_prefix("the").str.starts_with(journal_initial)
        | (record("title_words") >= t.LONG_TITLE_WORDS) & ~holds(next_word.is_in(_CONNECTIVES))
    )


def _part_follows() -> pl.Expr:
    lone_number = _next_gaps.str.contains(r"^\.[0-9]?\.[a-z]") & _next_letters.str.contains("^[0-9]{1,2}[a-z]{3}")
    return holds(col("part_at") == _end(FULL)) | lone_number & record("type").ne_missing("book")  # else an edition


def _ends_longer_title() -> pl.Expr:
    """Whether the title only ends a longer one, as "Democracy" ends "Beyond the state: Democracy" in a string."""
    start = col("_title_at").cast(pl.Int64)
    gaps = col("raw_gaps").str.head(start + 1)
    lead = gaps.str.extract_all(text.GAP).list.len()
    words = col("raw_words").str.split(" ").list.head(lead).list.slice(1)
    own = record("names").str.extract_all("[a-z0-9]+")
    strangers = words.list.slice(2).list.set_difference(own)  # the second word may be initials: Linares OF
    last = pl.coalesce(words.list.filter(~pl.element().is_in(["the", "a", "an"])).list.last(), pl.lit(""))
    last_is_word = last.str.contains("^[a-z]{4}") & ~own.list.contains(last) & ~last.str.contains(_NO_TITLE_WORDS)
    # Before a colon, after the year, or alone between commas, that word is nobody's name.
    is_no_name = gaps.str.contains("(?:[a-z]-|[0-9]{3}.*[a-z].|[a-z],[a-z]+,)(?:th |a | )?$")
    return holds(last_is_word & is_no_name) | (strangers.list.set_intersection(_TITLE_WORDS).list.len() > 0)


def _found_by_chance() -> pl.Expr:
    """Whether a short title is only part of a phrase ("Democracy, capitalism and...") or the author's name."""
    # Any one word before the book's year is taken for a city, as in `, Torino 1978` and `, Torino, Einaudi, 1978`.
    following = col("raw_gaps").str.slice(_end(FULL), 50)
    city_and_year = (col("year_gap") == 0) & following.str.contains("^,[a-z$]+(?:[,-][a-z $]+,|[ ,])[12][0-9]{2}")
    imprint_follows = (
        _next_letters.str.contains(f"^(?:[0-9]|$|in|ed|vol|pp|acura|acdi|hrsg|{IMPRINT})")
        | col("journal_same")
        | city_and_year & _is_monograph
    )
    begins_a_phrase = (
        (record("title_words") < t.DISTINCT_TITLE_WORDS)
        & _next_gaps.str.starts_with(text.COMMA)
        & ~holds(imprint_follows)
    )
    has_surname = has(record(FULL), record("first_surname").str.strip_chars())
    return holds(begins_a_phrase) | holds((col("_letters_at") <= 3) & (record("title_words") <= 3) & has_surname)


_nothing_else_agrees = ~(col("journal_alike") | holds(col("volume_same")) | holds(col("page_same")))
_may_end_longer_title = col("_title_at").is_not_null() & (_is_monograph | _nothing_else_agrees)
_is_found = col("_letters_at").is_not_null()

FEATURES |= {
    **{f"_{form}_ends": _closing_gap(form) for form in FORMS},
    "_title_at": pl.coalesce(f"_{form}_at" for form in FORMS),
    "ends_longer_title": holds(evaluate_where(_may_end_longer_title, _ends_longer_title())),
    "_venue_follows": evaluate_where(_is_found, _venue_follows()),
    "_part_follows": holds(evaluate_where(_is_found, _part_follows())),
    "_found_by_chance": holds(evaluate_where(_is_found, _found_by_chance())),
}
