"""Splits a reference string into its authors, its title and the rest.

Matching never needs this, since it looks for a record's title in the string. Here there is no record to look for.
"""

import polars as pl

from refcat.normalize import text
from refcat.normalize.references import description_in

col = pl.col

_MAX_CHARACTERS = 1500

_PARTICLES = r"(?:(?i:van|von|de[nrl]?|della|d[aiu]|dos|la|le|te[nr]|el|al|bin) ){0,2}"
_WORD = r"(?:[A-Zd]')?(?:[A-Z][a-z][A-Za-z']*(?:-[A-Za-z][a-z']*)*|[A-Z]{4,}(?:-[A-Z]+)?)"
_SURNAME = f"{_PARTICLES}{_WORD}"
_SUFFIX = r"(?:,? ?(?:Jr|Sr|II|III)\b)?"
_DOTTED = r"(?:[A-Z]-)?[A-Z]\.(?: ?-?[A-Z]\.|-[a-zA-Z]\b\.?)*"
_INITIALS = rf"(?:{_DOTTED}(?:[A-Z]\b)?|[A-Z](?:-?[A-Z]){{0,2}}\b)"

# The ways to write one name: A. B. Vask; Vask, A. B. or Vask AB; Ada B. Vask; Vask, Ada B.
_INITIALS_FIRST = rf"(?:{_DOTTED} ?|[A-Z]{{1,3}} ){_SURNAME}(?: {_SURNAME})?{_SUFFIX}"
_INITIALS_LAST = rf"{_SURNAME}(?: {_SURNAME})?{_SUFFIX},? {_INITIALS}{_SUFFIX}"
_IN_FULL = rf"(?:{_DOTTED} ?)?{_WORD}(?: {_WORD})?(?: {_INITIALS} ?| ){_SURNAME}{_SUFFIX}"
_SURNAME_FIRST = rf"{_SURNAME}, {_WORD}(?: {_INITIALS})?"
_ANY_NAME = f"(?:{_IN_FULL}|{_INITIALS_FIRST}|{_INITIALS_LAST}|{_SURNAME_FIRST})"
_AND = r"\.?[,;]? (?:and|AND|&|und) "
_NEXT = r"\.?[,;] ?"
_NAME_LISTS = (
    # A name in full looks like a short title, so a list of them counts only if "and" or a full stop ends it.
    rf"{_ANY_NAME}(?:{_NEXT}{_ANY_NAME})*{_AND}{_ANY_NAME}",
    rf"{_INITIALS_LAST}(?:{_NEXT}(?:{_INITIALS_LAST}|{_INITIALS_FIRST}))*",
    rf"{_ANY_NAME}(?:{_NEXT}{_ANY_NAME})*(?:[.:] |,? et al|,? [(\"])",
    rf"{_INITIALS_FIRST}(?:{_NEXT}{_INITIALS_FIRST})*",
    rf"{_IN_FULL}(?:, {_IN_FULL})*,|{_SURNAME_FIRST}|{_SURNAME},? et al",
)
_NAMES = f"(?-u)^(?:{'|'.join(_NAME_LISTS)})"
_YEAR = r"(?:1[5-9]|20)[0-9]{2}"
# All that stands before an early year is the authors, unless it reads like a sentence.
_BEFORE_YEAR = rf"^[^0-9\":?]{{2,}}?[ (\[]{_YEAR}[a-z]?(?:[^-0-9A-Za-z]|$)"
_SENTENCE = r" [a-z]{4,}\b|[A-Za-z]{3}\. ?[A-Za-z]{2}|\. [A-Z][a-z]+ [A-Za-z]+ [A-Za-z]+ [A-Za-z]{2}"
_YEAR_OF_JOURNAL = rf"^[^0-9]*{_YEAR}[^.;]{{0,12}}; ?[0-9]"
_HAS_INITIALS = r"(?-u)\b[A-Z]\.|^[A-Za-z]+,? [A-Z]{1,2}\b"
# A journal and numbers, with no title: `Phys. Rev. D 24 (1974) 101`. After a long word, a full stop ends a title.
_ONLY_JOURNAL = (
    r"(?-u)^(?:[A-Z][a-z]*\. ?)?(?:[A-Z][a-z]{0,4}\. ?|(?:[A-Z][A-Za-z&]*|of|the|and|&) ){0,6}"
    r"(?:[A-Z][A-Za-z&]*)?[,. ]*"
    r"\(?[0-9]+[ -/:-~]{1,9}[0-9](?:[ -@\[-`]|[A-Za-z]{1,3}\b)*(?:$|(?i:doi|arxiv|http))"
)
# What stands between the authors and the title.
_DATE = rf"^(?:[ .,:;(]|et\.? al\b|(?i:eds?|editors?)\b\)?|\[?{_YEAR}[a-z]?\b(?:(?:, [^()]{{1,20}})?[)\]])?)*"
# A title that is cut too early still agrees with the whole one, but one that runs on into the journal may not.
_TITLE_END = (
    rf"(?:[a-z0-9)+]|[A-Za-z][A-Z])(?:[.?!,]['\"]|[.?!] ?(?:[^0-9 ]|{_YEAR})|\"|' [Ii]n |, [Ii]n\b| ?\({_YEAR})"
)
_COMMA_BEFORE_SOURCE = r", (?:[A-Z][a-z]|[A-Z]{3}|[0-9]|pp|vol)"
# The number of a part belongs to the title, though a full stop or a comma may stand before it.
_PART = r"[.,] ?((?i-u:part [0-9ivxot]|(?:ii|iii|iv)[.:,]))"
_SHORTEST_TITLE, _SHORTEST_BEFORE_COMMA = 6, 18


def split_strings(strings: pl.Series) -> pl.DataFrame:
    """For each string: its `authors`, its `title`, and the `rest` with its year."""
    plain = (
        description_in(text.to_ascii(strings.str.head(_MAX_CHARACTERS)))
        .str.replace_all(r"\s\s+|[\t\r\n]", " ")
        .str.replace_all(r" ([,.;:])", "$1")
        .str.replace_all(r",[, ]*([A-Z&]|and )", ", $1")
        .str.replace_all(r"(?:,? and others| ?et\.? ?al\b)", " et al")
        .str.replace("^[^A-Za-z]*", "")
    )
    whole, authors, after, dated = map(col, ("whole", "authors", "after", "dated"))
    # Without initials, `Inner Seas. Oslo: Fenn` opens with its title, and `J Coast Tides 1974;24:101` with its journal.
    may_have_names = whole.str.contains(_HAS_INITIALS) | whole.str.contains(_YEAR) & ~whole.str.contains(_ONLY_JOURNAL)
    is_names = ~dated.str.contains(_SENTENCE) & ~whole.str.contains(_YEAR_OF_JOURNAL) & may_have_names
    listed = pl.when(authors.is_null() & may_have_names).then(whole).str.extract(_NAMES, 0)
    end = pl.min_horizontal(
        after.str.slice(_SHORTEST_TITLE).str.find(_TITLE_END) + _SHORTEST_TITLE + 2,
        after.str.slice(_SHORTEST_BEFORE_COMMA).str.find(_COMMA_BEFORE_SOURCE) + _SHORTEST_BEFORE_COMMA,
        after.str.len_bytes(),
    )
    split = (
        plain.to_frame("whole")
        .with_columns(dated=whole.str.extract(_BEFORE_YEAR, 0))
        .with_columns(authors=pl.when(is_names).then(dated.str.replace("[0-9].*", "")))
        .with_columns(authors=pl.coalesce(authors, listed))
        .with_columns(after=whole.str.strip_prefix(authors.fill_null("")))
        .with_columns(date=after.str.extract(_DATE, 0))
        .with_columns(after=after.str.strip_prefix(col("date")).str.replace(_PART, ": $1"))
        .with_columns(end=pl.when(after.str.contains(_ONLY_JOURNAL)).then(0).otherwise(end))
    )
    rest = col("date") + ". " + after.str.slice("end")
    return split.select(authors, title=after.str.head("end").replace("", None), rest=rest)
