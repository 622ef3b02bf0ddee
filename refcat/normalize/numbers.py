"""Volumes, pages and the numbers in titles."""

import polars as pl

from refcat.normalize.text import GAP, only_digits, view

_ROMAN = "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx".split()
_SPELLED = "one two three four five six".split()
_DIGITS = {word: str(value) for words in (_ROMAN, _SPELLED) for value, word in enumerate(words, 1)}
_LONG_ROMAN = "|".join(numeral for numeral in _ROMAN if len(numeral) > 1 and numeral != "xi")
_ANY_NUMERAL = "|".join([*_DIGITS, "[0-9]{1,2}"])
PART_MARK = rf"{GAP}(?:(?:part|teil|paper) (?:{_ANY_NUMERAL})|{_LONG_ROMAN}){GAP}"


def first_number(text: pl.Expr) -> pl.Expr:
    """The 50 of `A50`, the 269 of `269-76` and the 61304 of `061304`."""
    tidy = text.cast(pl.UInt32, strict=False)
    return pl.coalesce(tidy, pl.when(tidy.is_null()).then(text).str.extract("([0-9]+)").cast(pl.UInt32, strict=False))


def last_page(pages: pl.Expr) -> pl.Expr:
    return pages.str.extract(r"^\D*[0-9]+\D+([0-9]+)$").cast(pl.UInt32, strict=False)


def named_part(normal: pl.Expr) -> pl.Expr:
    """The 3 of `Part 3` or `. III.`, which can be told from initials and volumes even inside a whole citation."""
    found = normal.str.extract(rf"({GAP}(?:part|teil|paper) (?:{_ANY_NUMERAL})|[a-z]{{4}}{GAP}(?:{_LONG_ROMAN})){GAP}")
    return found.str.extract("([a-z0-9]+)$").replace(_DIGITS)


def title_part(normal: pl.Expr) -> pl.Expr:
    """Which part of a series a title is. In a bare title, a lone `I` or `2` between punctuation is one too."""
    lone = normal.str.extract(r"[a-z]{2}(?:[.,$-]([ivx]|[0-9]{1,2})[.-]| ([iv])[.-])", 0).str.extract(rf"{GAP}(\w+)")
    return pl.coalesce(named_part(normal), lone.replace(_DIGITS))


def digits(normal: pl.Expr) -> pl.Expr:
    return view(normal, only_digits).replace("", None)
