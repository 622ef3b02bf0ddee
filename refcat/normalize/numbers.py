"""Volumes, pages and the numbers in titles."""

import polars as pl

from refcat.normalize.text import GAP, evaluate_where, only_digits, view

_UNITS = ["", *"i ii iii iv v vi vii viii ix".split()]
_TENS = ["", *"x xx xxx xl l lx lxx lxxx".split()]
ROMAN = {tens + units: str(10 * t + u) for t, tens in enumerate(_TENS) for u, units in enumerate(_UNITS) if t or u}
NUMERALS = ROMAN | {word: str(value) for value, word in enumerate("one two three four five six".split(), 1)}
# The Roman numerals that can't be mistaken for an initial or a name.
_PLAIN_ROMAN = "|".join(numeral for numeral in ROMAN if len(numeral) > 1 and numeral not in ("xi", "li", "lv", "liv"))
_NAMED = f"(?:part|teil|paper) (?:{'|'.join(NUMERALS)}|[0-9]{{1,2}})"

CENTURY = "secol[oi]|secc?|siecles?|siglos?|seculos?|century|centuries"
PART_MARK = f"{GAP}(?:{_NAMED}|{_PLAIN_ROMAN}){GAP}"
_LONE_PART = "[a-z]{2}(?:[.,$-][ivx][.-]|[.,-][0-9]{1,2}[.-]| [iv][.-]| [1-9][.-][a-z]{3})"
MAX_JOINED_VOLUMES = 12  # the most volumes that are bound as one, such as 475-479


def first_number(text: pl.Expr) -> pl.Expr:
    """The 50 of `A50`, the 269 of `269-76` and the 61304 of `061304`."""
    tidy = text.cast(pl.UInt32, strict=False)
    return pl.coalesce(tidy, pl.when(tidy.is_null()).then(text).str.extract("[0-9]+", 0).cast(pl.UInt32, strict=False))


def second_number(text: pl.Expr) -> pl.Expr:
    """The 479 of `475-479`."""
    return _unless_plain_number(text).str.extract("[0-9][-–/] ?([0-9]+)").cast(pl.UInt32, strict=False)


def volume(text: pl.Expr) -> pl.Expr:
    """The volume number, which may be a Roman numeral. Publishers write volume 0 for none, so that gives null."""
    roman = _unless_plain_number(text).str.to_lowercase().replace_strict(ROMAN, default=None).cast(pl.UInt32)
    return pl.coalesce(first_number(text), roman).replace(0, None)


def legible_volume(text: pl.Expr) -> pl.Expr:
    """Null for the `1)` that is left where an export cut `55 (Suppl. 1)` at the wrong place."""
    return pl.when(~text.str.contains(r"^[0-9]\)$")).then(text)


def issue_in_volume(text: pl.Expr) -> pl.Expr:
    """The 8 of `9 (8)`."""
    return _unless_plain_number(text).str.extract(r"^[0-9]+ ?\(([0-9]{1,2})\)").cast(pl.UInt32)


def legible_pages(text: pl.Expr) -> pl.Expr:
    """Null where the first page is lost: a spreadsheet turns `9-11` into `11-Sep`, and Ovid writes `Suppl-87`."""
    month = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    return pl.when(~text.str.contains(f"^(?:(?i:(?:suppl|pt|{month})-[0-9]+|[0-9]+-(?:{month}))|t-[0-9]+)$")).then(text)


def section(volume: pl.Expr) -> pl.Expr:
    """The `d` of `D95` and of `95D`."""
    return (
        _unless_plain_number(volume)
        .str.extract("^(?:[A-H] ?[0-9]+|[0-9]+[ -]?[A-H])$", 0)
        .str.extract("[A-H]", 0)
        .str.to_lowercase()
    )


def page_letter(pages: pl.Expr) -> pl.Expr:
    """The `l` of `L45`, and the `s` of `S214` and of `214S`. A `p` only says that it is a page."""
    lettered = _unless_plain_number(pages).str.to_lowercase().str.extract(r"^(?:[a-oq-z]-?[0-9]|[0-9]+s\b)", 0)
    return lettered.str.extract("[a-z]", 0)


def _unless_plain_number(text: pl.Expr) -> pl.Expr:
    """Null for a plain number. Most values are one, and the slower patterns then skip them."""
    return pl.when(text.cast(pl.UInt32, strict=False).is_null()).then(text)


def last_page(pages: pl.Expr) -> pl.Expr:
    """The 276 of `269-276` and of `269-76`."""

    def written_out(ranges: pl.Series) -> pl.Series:
        first, last = ranges.str.extract_groups("^[^0-9]*([0-9]+)[^0-9]+([0-9]+)$").struct.unnest()
        dropped = (first.str.len_bytes().cast(pl.Int64) - last.str.len_bytes()).clip(0)
        whole = (first.str.head(dropped) + last).cast(pl.UInt32, strict=False)
        return whole.set(~(whole >= first.cast(pl.UInt32, strict=False)).fill_null(False), None)

    return pages.map_batches(written_out, pl.UInt32)


def named_part(normal: pl.Expr) -> pl.Expr:
    """The 3 of `Part 3` or `. III.`, which can be told from initials and volumes even inside a whole citation."""
    return _as_digits(normal.str.extract(f"(?:{GAP}{_NAMED}|[a-z]{{4}}{GAP}(?:{_PLAIN_ROMAN})){GAP}", 0))


def title_part(normal: pl.Expr) -> pl.Expr:
    """Which part of a series a title is. In a bare title, a lone `I` or `2` before punctuation is one too."""
    lone = normal.str.replace(f"{GAP}(?:{CENTURY})(?:{GAP}[0-9]{{2}})+", "").str.extract(_LONE_PART, 0)
    part = pl.coalesce(named_part(normal), _as_digits(lone.str.replace("[a-z]{3}$", "")))
    return evaluate_where(normal.str.contains(f"{PART_MARK}|{_LONE_PART}"), part, pl.String)


def _as_digits(ending_in_numeral: pl.Expr) -> pl.Expr:
    return ending_in_numeral.str.extract("([a-z0-9]+).$").replace(NUMERALS)


def digits(normal: pl.Expr) -> pl.Expr:
    return view(normal, only_digits).replace("", None)
