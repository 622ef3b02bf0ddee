"""One normal form for all text, and the views of it that matching needs.

The normal form is lower-case ASCII words and numbers, with exactly one gap before, between and after them. The gap
is the strongest punctuation that stood there: `Tides: the Inner-Sea (2000b)` is `.tides-the inner$sea.2000 b.`
So in patterns over it, `$` is a hyphen, `-` a colon or a dash, and `.` a full stop, semicolon, bracket or quote.
These five characters were chosen because they sort below the digits, and in order of strength.
The work is done on the bytes of a whole column at once, which is several times faster than regular expressions.
"""

import functools
import html
import re
import string
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
from unidecode import unidecode

from refcat.engine.hashes import factorize

_Rows = TypeVar("_Rows", pl.Series, pl.DataFrame)

# Gaps, from weakest to strongest.
SPACE, HYPHEN, COMMA, COLON, STOP = " ", "$", ",", "-", "."
GAP = r"[ $,.\-]"

# The gaps of the normal form, as a person would write them.
GAPS_AS_PUNCTUATION = {HYPHEN: "-", COMMA: ", ", COLON: ": ", STOP: ". "}
_SURROGATE = re.compile("[\ud800-\udfff]")

GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau upsilon phi "
    "chi psi omega"
).split()
_GREEK_SYMBOLS = {
    symbol: f" {name} "
    for letter, name in zip(
        "αβγδεζηθικλμνξοπρστυφχψωµ∆ϵϕ", [*GREEK_NAMES, "mu", "delta", "epsilon", "phi"], strict=True
    )
    for symbol in (letter, letter.upper())
}

_GREEK_LETTER = "[Α-ωµ∆ϵϕ]"
_OTHER_SCRIPT = r"[\u0370-\u1cff\u1f00-\u1fff\u3040-\ud7ff]"
_GARBLED_QUOTE = r"â(?:\?\?|[€\x80][^\x00-\x7f]?)"  # a UTF-8 quote or dash that was once decoded as Latin-1
_END = 127  # stands between the strings of a column while they are one buffer
_APOSTROPHE = ord("'")
_ENTITY = r"&(?:amp;|#38;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,10});"
_TAG = r"</?[A-Za-z][A-Za-z0-9:]*(?:\s+[\w:-]+=[^<>]*)?\s*/?>"
_TEX = r"""\\["'`^~=.]|\\(?:emph|text[a-z]{2}|math[a-z]{2,3}|it|bf|em|rm|newblock)\b|[{}]"""


def _table(other: str, *groups: tuple[str, str]) -> bytes:
    table = bytearray(other.encode() * 256)
    for characters, replacements in groups:
        for position, character in enumerate(characters):
            table[ord(character)] = ord(replacements[position % len(replacements)])
    return bytes(table)


_KEPT = string.ascii_lowercase + string.digits + "'" + chr(_END)
_TO_NORMAL = _table(
    SPACE,
    (_KEPT, _KEPT),
    (string.ascii_uppercase, string.ascii_lowercase),
    ("-", HYPHEN),
    (",", COMMA),
    (":", COLON),
    ('.;?!"()[]`*', STOP),
)


def replace_distinct(text: pl.Series, pattern: str, replacement: Callable[[str], str]) -> pl.Series:
    """Replace all matches of a pattern, calling Python once for each distinct one."""
    found = text.str.extract_all(pattern).explode().drop_nulls().unique().to_list()
    # Where one match starts like another, the longer must win, or a row's result would depend on the other rows.
    found.sort(key=len, reverse=True)
    return text.str.replace_many(found, list(map(replacement, found)), leftmost=True) if found else text


def where(text: pl.Series, condition: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a costly change to just the few values that need it."""
    positions = condition.arg_true()
    return text.clone().scatter(positions, change(text.gather(positions))) if len(positions) else text


def mend(text: pl.Series, symptom: str, repair: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply a repair to just the values that match a pattern."""
    return where(text, text.str.contains(symptom), repair)


def evaluate_where(condition: pl.Expr, costly: pl.Expr, dtype: type[pl.DataType] = pl.Boolean) -> pl.Expr:
    """The expression where the condition holds, and null elsewhere. Unlike `pl.when`, it skips the other rows."""
    names = sorted(set(costly.meta.root_names()) - {""})  # the empty name is that of `pl.element()`

    def where_needed(columns: Sequence[pl.Series]) -> pl.Series:
        result = _null(dtype).new_from_index(0, len(columns[0]))
        if not columns[0].any():
            return result
        rows = columns[0].arg_true()
        some = pl.DataFrame(dict(zip(names, columns[1:], strict=True)))[rows]
        return result.scatter(rows, some.lazy().select(costly.cast(dtype)).collect(engine="in-memory").to_series())

    return pl.map_batches([condition, *names], where_needed, dtype)


@functools.cache
def _null(dtype: type[pl.DataType]) -> pl.Series:
    return pl.Series([None], dtype=dtype)


def once_each(values: pl.Series, change: Callable[[pl.Series], _Rows]) -> _Rows:
    """Apply a costly change once to each value of a column that repeats a few, such as the names of journals."""
    distinct, positions = factorize(values)
    return change(distinct).gather(positions)


def per_distinct(column: pl.Expr, change: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """`once_each`, for expressions."""
    return view(column, once_each, lambda distinct: distinct.to_frame("old").select(change(pl.col("old"))).to_series())


def unescape(text: pl.Series) -> pl.Series:
    """Resolve character entities, also those that were escaped again and again."""
    return replace_distinct(text, _ENTITY, lambda entity: html.unescape(html.unescape(html.unescape(entity))))


def to_ascii(text: pl.Series) -> pl.Series:
    """Text without entities, markup and hyphenation, and transliterated."""
    text = where(text, text.str.contains(r"[&<\\{\n\x7f]"), _without_markup)
    return where(text, text.str.len_bytes() != text.str.len_chars(), _in_ascii)


def _in_ascii(text: pl.Series) -> pl.Series:
    """Python is called once for each distinct character."""
    foreign = set(buffer(text, "").translate(None, bytes(range(128))).decode())
    if "â" in foreign:
        text = text.str.replace_all(_GARBLED_QUOTE, '"')
    if re.search(_GREEK_LETTER, "".join(foreign)):
        text = _name_symbols(text)
    return text.str.replace_many({character: _transliterate(character) for character in foreign})


def _name_symbols(text: pl.Series) -> pl.Series:
    """A Greek letter that is a symbol becomes its name, so that TGF-β is TGF-beta. Greek words are left alone."""
    return mend(text, _GREEK_LETTER, lambda some: where(some, ~some.str.contains(r"\p{Greek}{3}"), _spell_greek))


def _spell_greek(text: pl.Series) -> pl.Series:
    return text.str.replace_many(_GREEK_SYMBOLS)


def _without_markup(text: pl.Series) -> pl.Series:
    # An en dash from TeX can come out of a PDF as a brace.
    plain = unescape(text).str.replace_all(r"([0-9])\{([0-9])", "$1-$2").str.replace_all(rf"{_TAG}|{_TEX}|\x7f", "")
    return plain.str.replace_all(r"(\p{Ll})[-‐] *\r?\n\s*(\p{Ll})", "$1$2")


def _transliterate(character: str) -> str:
    # The soft and hard signs of Cyrillic come out as quotes, which would split a word.
    return unidecode(character).replace("'", "").replace('"', "") if character.isalpha() else unidecode(character)


def if_foreign(text: pl.Expr) -> pl.Expr:
    """Null for text in Latin letters, so that the patterns for other scripts need not run on it."""
    is_foreign = evaluate_where(text.str.len_bytes() != text.str.len_chars(), text.str.contains(_OTHER_SCRIPT))
    # `pl.when` would only mask the other values, and `str.contains` and `str.replace` read masked values too.
    return evaluate_where(is_foreign, text, pl.String)


def is_other_script(text: pl.Expr) -> pl.Expr:
    """Whether it has words that are not in Latin letters, which may be spelled in those in any number of ways."""
    return text.str.contains(_OTHER_SCRIPT + "{3}").fill_null(False)


def normalize(text: pl.Series) -> pl.Series:
    """The normal form. Text with no letter or digit is null."""
    return from_ascii(to_ascii(text))


def from_ascii(text: pl.Series) -> pl.Series:
    normal = _on_bytes(text, _normalize_bytes, around=STOP)
    return normal.set(normal.str.len_bytes() < 3, None)


def _normalize_bytes(given: np.ndarray) -> np.ndarray:
    codes = np.frombuffer(bytearray(given.data).translate(_TO_NORMAL), np.uint8)
    apostrophes = np.flatnonzero(codes == _APOSTROPHE)
    inside_word = (codes[apostrophes - 1] >= ord("a")) & (codes[apostrophes + 1] >= ord("a"))
    codes[apostrophes[~inside_word]] = ord(STOP)
    codes[_dashes(codes)] = ord(COLON)
    is_gap = codes < ord("0")
    run = is_gap[:-1] & is_gap[1:]
    keep = np.append(True, ~run)
    keep[apostrophes[inside_word]] = False
    for reach in (1, 2, 4, 8):  # carry the strongest of a run of gaps to its first
        np.maximum(codes[:-reach], codes[reach:] * run, out=codes[:-reach])
        run = run[:-reach] & run[reach:]
    codes = _kept(codes, keep)
    is_digit, is_letter = codes - np.uint8(ord("0")) < 10, codes - np.uint8(ord("a")) < 26
    glued = np.flatnonzero((is_digit[:-1] & is_letter[1:]) | (is_letter[:-1] & is_digit[1:]))
    return np.insert(codes, glued + 1, ord(SPACE))


def _kept(codes: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The same as `codes[keep]`, but four times as fast."""
    return pl.Series(codes).filter(pl.Series(keep)).to_numpy()


def _dashes(codes: np.ndarray) -> np.ndarray:
    """The positions of ` - ` and `--`, which open a subtitle unless they stand in a range such as `12 - E15`."""
    at = np.flatnonzero(codes == ord(HYPHEN))
    is_spaced = (codes[at - 1] == ord(SPACE)) & (codes[at + 1] == ord(SPACE))
    before = codes[at - 1 - (codes[at - 1] == ord(SPACE))]
    word_follows = is_spaced & (codes[at + 2] >= ord("a")) & (codes[at + 3] - np.uint8(ord("0")) >= 10)
    return at[(is_spaced | (codes[at + 1] == ord(HYPHEN))) & (before >= ord("a")) | word_follows]


def words(normal: pl.Series) -> pl.Series:
    """` tides the inner sea 2000 b `: for finding whole words."""
    return _on_bytes(normal, lambda codes: codes - (codes - ord(SPACE)) * (codes < ord("0")))


def letters(normal: pl.Series) -> pl.Series:
    """`tidestheinnersea2000b`: the same wherever words were split or glued."""
    return _on_bytes(normal, lambda codes: _kept(codes, codes >= ord("0")))


def only_digits(normal: pl.Series) -> pl.Series:
    return _on_bytes(normal, lambda codes: _kept(codes, (codes - ord("0") < 10) | (codes == _END)))


def gaps(normal: pl.Series) -> pl.Series:
    """For each position in `letters`, and for its end, the gap before it. Inside a word it is a letter or digit."""
    return _on_bytes(normal, lambda codes: _kept(codes, np.append(codes[1:] >= ord("0"), True) | (codes == _END)))


def clipped(spaced: pl.Series, length: int) -> pl.Series:
    """` ti th in se `: the start of each of the `words`, which is what abbreviations keep."""

    def starts(codes: np.ndarray) -> np.ndarray:
        outside = (codes < ord("0")) | (codes == _END)
        keep = outside.copy()
        for distance in range(1, length + 1):
            keep[distance:] |= outside[:-distance]
        return _kept(codes, keep)

    return _on_bytes(spaced, starts)


def without_umlaut_e(normal: pl.Series) -> pl.Series:
    """Mueller becomes Muller, as Müller does."""

    def shortened(codes: np.ndarray) -> np.ndarray:
        may_have_umlaut = (codes == ord("a")) | (codes == ord("o")) | (codes == ord("u"))
        return _kept(codes, np.append(True, ~(may_have_umlaut[:-1] & (codes[1:] == ord("e")))))

    return _on_bytes(normal, shortened)


def _on_bytes(text: pl.Series, change: Callable[[np.ndarray], np.ndarray], around: str = "") -> pl.Series:
    """Change the strings of an ASCII column as one buffer, in which each is followed by `_END`."""
    if text.null_count() == len(text):
        return text
    end = chr(_END)
    # The padding lets array shifts ignore how short the buffer is.
    changed = change(np.frombuffer(buffer(text, end, end * 16, around), np.uint8))
    bounds, validity = np.append(0, np.flatnonzero(changed == _END)[:-16] + 1), None
    if text.has_nulls():
        present = is_present(text)
        bounds = bounds[np.append(0, present.cumsum())]
        validity = pa.py_buffer(np.packbits(present, bitorder="little"))
    strings = pa.LargeStringArray.from_buffers(len(text), pa.py_buffer(bounds), pa.py_buffer(changed), validity)
    return pl.Series(text.name, strings).str.head(-1)


def is_present(values: pl.Series) -> np.ndarray:
    """The same as `is_not_null().to_numpy()`, but ten times as fast."""
    flags = values.is_not_null().rechunk().to_arrow()
    bits = np.unpackbits(np.frombuffer(flags.buffers()[1], np.uint8), bitorder="little")
    return bits[flags.offset : flags.offset + len(flags)].view(bool)


def buffer(text: pl.Series, terminator: str, padding: str = "", around: str = "") -> bytes:
    """Concatenate the non-null strings, each with `around` on both sides and then the terminator."""
    joined = text.str.join(around + terminator + around).to_arrow(compat_level=pl.CompatLevel.newest())
    return b"".join((around.encode(), joined[0].as_buffer(), (around + terminator + padding).encode()))


def view(column: pl.Expr, change: Callable[..., pl.Series], *arguments: object) -> pl.Expr:
    """Wrap one of this module's functions of a Series as an expression."""
    return column.map_batches(lambda text: change(text, *arguments), pl.String)


def without_surrogates(text: str) -> str:
    """Replace each lone surrogate, which JSON allows and UTF-8 does not, with U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
