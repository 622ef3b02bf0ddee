"""The journal, book or conference, under any of its abbreviations."""

import polars as pl
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from refcat.normalize import text
from refcat.verify import thresholds as t
from refcat.verify.evidence import IS_STRING, Features, col, either, has, holds, only, record, similarity

FORMS = ("journal", "journal_abbrev", "journal_main")


def _has_several_words(form: str) -> pl.Expr:
    return record(f"{form}_starts").str.len_bytes() > 4


def _string_has(form: str) -> pl.Expr:
    """A name of several words is known by how each starts. One of a single word needs more of it."""
    several = _has_several_words(form)
    wanted = pl.when(several).then(record(f"{form}_starts")).otherwise(record(form).str.head(5))
    return has(pl.when(several).then("raw_starts").otherwise("raw_journal"), wanted)


def _field_is(form: str) -> pl.Expr:
    same_word = record(form).str.starts_with(col("journal").str.head(7).str.strip_chars_end())
    return (col("journal_starts") == record(f"{form}_starts")) & (_has_several_words(form) | same_word)


_acronym = pl.when(record("journal_acronym").str.len_bytes() > 4).then(record("journal_acronym"))

FEATURES: Features = {
    "journal_same": either(
        col("journal") == record("journal"),
        only(col("journal") != record("journal"), either(*map(_field_is, FORMS), col("journal") == _acronym)),
        only(IS_STRING, either(*map(_string_has, FORMS), has(col("raw_journal"), _acronym))),
    ),
}

_other_field = ~col("journal_same") & col("journal").is_not_null()
_one_holds_other = has(col("journal_starts"), record("journal_starts")) | has(
    record("journal_starts"), col("journal_starts")
)
_name = record("container_letters")
_has_other_support = col("_first_page_found") | col("_first_author_found") & (
    record("title_words") < t.DISTINCT_TITLE_WORDS
)
_mistyped = IS_STRING & ~col("journal_same") & _has_other_support & (_name.str.len_bytes() >= 6)

# In a string, the journal's name ends just before the volume, or before the year in front of that.
_volume = " " + record("volume").cast(pl.String) + " "
_before_volume = col("raw_journal").str.head(col("raw_journal").str.find(_volume, literal=True).cast(pl.Int64))
_words = pl.coalesce(
    "journal", _before_volume.str.replace("(?: (?:[0-9]+|v|vol|volume))+$", "").str.extract("[a-z ]+$", 0) + " "
)
_ending = text.view(_words.str.extract("(?:[a-z]+ ){1,2}$", 0), text.letters)
_last_word = _words.str.extract("([a-z]+) $")
_initials = text.view(text.view(_words, text.clipped, 1), text.letters)
# Beside the right volume and page, any shortening will do: ApJ, A&A, Acta Cryst., or Br Med J for the BMJ.
_needs_spelling = col("_first_page_found") & ((col("volume") == record("volume")) | col("_volume_in_string"))
_needs_spelling &= ~col("journal_same") | ~holds(col("_first_author_found"))


def _is_within_name(letters: pl.Expr) -> pl.Expr:
    length = letters.str.len_bytes()
    return (length >= 2) & (similarity(LCSseq.similarity, letters, _name, _name.is_not_null()) == length)


_is_shortened = (
    _is_within_name(_ending) & ((_ending.str.len_bytes() >= 5) | (_ending.str.head(1) == _name.str.head(1)))
    | _is_within_name(_last_word) & (_last_word.str.head(1) == _name.str.head(1)) & (_last_word.str.len_bytes() <= 5)
    | (_name.str.len_bytes() >= 3) & _initials.str.ends_with(_name)
)

FEATURES |= {"journal_shortened": holds(only(_needs_spelling, _is_shortened))}

FEATURES |= {
    "journal_alike": holds(col("journal_same"))
    | col("journal_shortened")
    | holds(only(_other_field, _one_holds_other))
    | holds(similarity(fuzz.ratio, col("journal"), record("journal"), _other_field) >= t.JOURNAL_ALIKE)
    | holds(similarity(fuzz.partial_ratio, col("raw_letters"), _name, _mistyped) >= t.JOURNAL_ALIKE),
}
