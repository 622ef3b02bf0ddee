"""The journal, book or conference, under any of its names and abbreviations.

From strict to loose: it is `named` word for word; the `same` by how its words start; `alike`; or only `related`.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

from refcat.normalize import text
from refcat.normalize.journals import ACRONYM_MARK, SEPARATOR, initials
from refcat.normalize.text import evaluate_where
from refcat.verify import thresholds as t
from refcat.verify.evidence import IS_STRING, Features, col, either, has, holds, record, similarity
from refcat.verify.features.place import at_its_page

# One of the record's names, inside `_best_of_names`.
_NAME, _STARTS, _IS_ACRONYM = col("name"), col("name_starts"), col("is_acronym")


def _best_of_names(when: pl.Expr, test: pl.Expr) -> pl.Expr:
    """The highest result of a test, from 0 to 255, over the names of the record's journal."""
    given = sorted(set(test.meta.root_names()) - {"name", "name_starts", "is_acronym"})

    def best(columns: Sequence[pl.Series]) -> pl.Series:
        names = columns[0].str.split(SEPARATOR)
        counts = names.list.len().to_numpy().astype(np.int64)
        each = pl.DataFrame(dict(zip(given, columns[1:], strict=True)))[np.repeat(np.arange(len(names)), counts)]
        marked = names.explode()
        name = marked.str.strip_prefix(ACRONYM_MARK)
        each = each.with_columns(name=name, name_starts=text.clipped(name, 2), is_acronym=name != marked)
        results = each.lazy().select(test.cast(pl.UInt8).fill_null(0)).collect(engine="in-memory").to_series()
        return pl.Series(np.maximum.reduceat(results.to_numpy(), np.cumsum(counts) - counts))

    wanted = when & record("journals").is_not_null()
    return evaluate_where(wanted, pl.map_batches([record("journals"), *given], best, pl.UInt8), pl.UInt8)


def _any_name(when: pl.Expr, test: pl.Expr) -> pl.Expr:
    return holds(_best_of_names(when, test) > 0)


def _letters(spaced: pl.Expr) -> pl.Expr:
    return text.view(spaced, text.letters)


def _is_within(short: pl.Expr, long: pl.Expr, when: pl.Expr) -> pl.Expr:
    """Whether the letters of one are all in the other, in order, as those of an abbreviation are."""
    return holds(similarity(LCSseq.similarity, short, long, when) == short.str.len_bytes())


def _abbreviates(word: pl.Expr, name: pl.Expr) -> pl.Expr:
    """As AJ, ApJ and JASIST do: with all the name's initials, and perhaps a few more of its letters."""
    letters = word.str.strip_chars()
    may_be = (
        word.str.contains("^ [a-z]{2,7} $") & (name.str.count_matches(" ") > 2) & (word.str.head(2) == name.str.head(2))
    )
    return holds(
        evaluate_where(
            may_be, _is_within(initials(name), letters, may_be) & _is_within(letters, _letters(name), may_be)
        )
    )


_cited = col("journal")
_IS_FIELD = col("container").is_not_null()
_has_author = holds(col("_first_author_found"))
_no_other_section = col("section_same").fill_null(True)
_has_several_words = _STARTS.str.len_bytes() > 4
_can_be_sought = ~_IS_ACRONYM | (_NAME.str.len_bytes() > 4)

# A name of several words is recognised by the first two letters of each. A one-word name needs four letters.
_in_string = _can_be_sought & has(
    pl.when(_has_several_words).then("raw_starts").otherwise("raw_journal"),
    pl.when(_has_several_words).then(_STARTS).when(_IS_ACRONYM).then(_NAME).otherwise(_NAME.str.head(5)),
)
_same_word = _NAME.str.starts_with(_cited.str.head(7).str.strip_chars_end())
_in_field = (col("journal_starts") == _STARTS) & (_has_several_words | _same_word & ~_IS_ACRONYM | (_cited == _NAME))
_is_equal = holds(_cited == record("journal"))

# In a string, the journal's name ends just before the volume, or before the year in front of that.
_volume = " " + record("volume").cast(pl.String) + " "
_before_volume = col("raw_journal").str.head(col("raw_journal").str.find(_volume, literal=True).cast(pl.Int64))
_letter_before_volume = _before_volume.str.extract("[a-z]{2}(?: j)?(?: [0-9]{4})? ([a-h])(?: [0-9]{4}| v| vol)*$")
_from_volume = col("raw").str.slice(col("raw").str.find(_volume.str.slice(1), literal=True))
_letter_at_volume = pl.coalesce(_letter_before_volume, _from_volume.str.extract("^[0-9]+ ([a-h])[.,-]"))  # 95B

# In a string with authors, what was taken for a section may be an initial.
_given_section = pl.when(_IS_FIELD | ~IS_STRING | ~_has_author).then("section")

_cited_section = pl.coalesce(
    _given_section, evaluate_where(IS_STRING & record("section").is_not_null(), _letter_at_volume, pl.String)
)
_length = _STARTS.str.len_bytes().clip(0, 255)

FEATURES: Features = {
    "section_same": _cited_section == record("section"),
    # The length of the longest name found, so that Angew. Chem. Int. Ed. is preferred to Angew. Chem.
    "journal_length": pl.coalesce(
        pl.when(_is_equal).then(record("journal_starts").str.len_bytes().clip(0, 255).cast(pl.UInt8)),
        _best_of_names(~_is_equal & IS_STRING, (holds(_in_string) | holds(_in_field)) * _length),
        _best_of_names(~_is_equal & ~IS_STRING & _IS_FIELD, _in_field * _length),
    ),
    "journal_same": (col("journal_length") > 0) & _no_other_section,
}

# Word for word: `Phys. Rev.` is not Pharmacological Reviews, and `Cell` is not Cellulose.
_word_by_word = _has_several_words & (col("journal_starts") == _STARTS)
_is_named = ~_IS_ACRONYM & (
    (_cited == _NAME)
    | (_cited.str.len_bytes() >= 8) & ~_has_several_words & _NAME.str.starts_with(_cited.str.strip_chars_end())
    | _is_within(_letters(_cited), _letters(_NAME), _word_by_word)
    | _is_within(_letters(_NAME), _letters(_cited), _word_by_word)
    | _abbreviates(_cited, _NAME)
    | _abbreviates(_NAME, _cited)
)

_words = pl.coalesce(
    pl.when(_IS_FIELD).then(_cited),
    _before_volume.str.replace("(?: (?:[0-9]+|[a-h]|v|vol|volume))+$", "").str.extract("[a-z ]+$", 0) + " ",
)
# ApJL and Ap. J. Lett. are the pages of ApJ that have an L.
_without_letters = (
    pl.when(record("page_letter") == "l").then(_words.str.replace("(?: ?l| lett[a-z]*) $", " ")).otherwise(_words)
)
_name_letters = _letters(_NAME)
_ending, _last_word = col("_journal_ending"), col("_journal_last_word")


def _opens_name(letters: pl.Expr) -> pl.Expr:
    return letters.str.head(1) == _name_letters.str.head(1)


_all_but_one_initial = col("_journal_initials").str.tail(_name_letters.str.len_bytes().cast(pl.Int64) - 1)  # JASIST

# If the volume and page agree, any abbreviation will do: ApJ, A&A, Acta Cryst., or Br Med J for the BMJ.
_is_shortened = (
    _is_within(
        _ending, _name_letters, (_ending.str.len_bytes() >= 5) | (_ending.str.len_bytes() >= 2) & _opens_name(_ending)
    )
    | _is_within(_last_word, _name_letters, _last_word.str.len_bytes().is_between(2, 5) & _opens_name(_last_word))
    | (_name_letters.str.len_bytes() >= 3) & col("_journal_initials").str.ends_with(_name_letters)
    | _is_within(
        _all_but_one_initial, _name_letters, _NAME.str.contains("^ [a-z]{5,7} $") & _opens_name(_all_but_one_initial)
    )
)
_needs_spelling = at_its_page & holds(col("_volume_found")) & ~col("journal_same")

_other_field = _IS_FIELD & ~col("journal_same")
_holds_other = (
    _has_several_words & has(col("journal_starts"), _STARTS)
    | has(_STARTS, col("journal_starts")) & (col("journal_starts").str.len_bytes() > 4)
    | _can_be_sought & has(_cited, _NAME)
    | has(_NAME, _cited.str.strip_chars_end()) & ~_IS_ACRONYM
    | _NAME.str.contains("^ [a-z]{4,7} $") & ~_IS_ACRONYM & has(initials(_cited), _name_letters)  # VLDB, written out
)
_has_other_support = col("_first_page_found") | col("_first_author_found") & (
    record("title_words") < t.DISTINCT_TITLE_WORDS
)
_may_be_mistyped = (
    IS_STRING & ~col("journal_same") & _has_other_support & (record("container_letters").str.len_bytes() >= 6)
)

# Words that many unrelated journals have.
_COMMON = "inte jour proc tran revi rese scie stud lett anna acta bull amer euro repo arch adva soci".split()


def _stems(spaced: pl.Expr) -> pl.Expr:
    return text.view(spaced, text.clipped, 4).str.extract_all("[a-z]{4}")


_last_words = col("_journal_words").str.extract("(?:[a-z]+ ){1,5}$", 0)
_shares_a_word = (
    _stems(" " + _last_words)
    .list.set_difference(_COMMON)
    .list.set_intersection(_stems(record("journals").str.replace_all("[|*]", "")))
    .list.len()
    > 0
)

_may_be_named = at_its_page & ~_is_equal & _cited.is_not_null() & ~(_has_author & holds(col("journal_same")))
_is_mistyped = (similarity(fuzz.ratio, _cited, record("journal"), _other_field) >= t.JOURNAL_ALIKE) | (
    similarity(fuzz.partial_ratio, col("raw_letters"), record("container_letters"), _may_be_mistyped) >= t.JOURNAL_ALIKE
)
_is_alike = either(
    col("journal_same"),
    col("journal_named"),
    _any_name(_needs_spelling, _is_shortened),
    _any_name(_other_field, _holds_other),
    _is_mistyped,
)
_opens_alike = _has_several_words & (col("journal_starts").str.head(5) == _STARTS.str.head(5))
_string_opens_with_name = _has_several_words & col("raw_starts").str.starts_with(_STARTS)

FEATURES |= {
    "_journal_words": evaluate_where(_needs_spelling, _without_letters, pl.String),
    "_journal_ending": _letters(col("_journal_words").str.extract("(?:[a-z]+ ){1,2}$", 0)),
    "_journal_last_word": col("_journal_words").str.extract("([a-z]+) $"),
    "_journal_initials": initials(col("_journal_words")),
    "journal_named": _no_other_section & (_is_equal | _any_name(_may_be_named, _is_named)),
    "journal_alike": _no_other_section & _is_alike,
    "journal_opens_alike": _any_name(_cited.is_not_null() & col("journal_alike") & ~_has_author, _opens_alike),
    # A renamed journal mostly keeps a word of its name.
    "journal_related": holds(evaluate_where(_needs_spelling & ~col("journal_alike"), _shares_a_word)),
    "_opens_with_journal": IS_STRING & ~_IS_FIELD & (col("journal_named") | col("journal_opens_alike"))
    | _any_name(IS_STRING & col("journal_same") & ~_has_author, _string_opens_with_name),
}
