"""Writes columns as JSON text, leaving out what is null, which Polars' own writer cannot.

A member is a list of pieces that are all null where its value is, so that one concatenation writes a whole row.
"""

import orjson
import polars as pl

from refcat.normalize.text import buffer, where

Pieces = list[pl.Expr]

_ESCAPES = {chr(code): orjson.dumps(chr(code)).decode()[1:-1] for code in (*range(32), *b'"\\')}
_PLAIN = bytes(code for code in range(256) if chr(code) not in _ESCAPES)
_NEEDS_ESCAPE = r'(?-u)["\\\x00-\x1f]'


def escaped(text: pl.Series) -> pl.Series:
    # Most columns need no escape, and many repeat the row before.
    distinct = text.filter(text.ne_missing(text.shift(1))).drop_nulls()
    if not buffer(distinct, "").translate(None, _PLAIN):
        return text
    return where(text, text.str.contains(_NEEDS_ESCAPE), lambda some: some.str.replace_many(_ESCAPES))


def list_items(texts: pl.Series, separator: str) -> pl.Series:
    """The items, escaped and joined. An empty list is null."""
    joined = texts.list.join(separator)
    quotes = separator.count('"') * (texts.list.len() - 1)
    awkward = (joined.str.count_matches('"', literal=True) != quotes) | joined.str.contains(r"(?-u)[\\\x00-\x1f]")
    rows = awkward.arg_true()
    mended = texts.gather(rows).list.eval(pl.element().str.replace_many(_ESCAPES)).list.join(separator)
    return joined.scatter(rows, mended).set(joined == "", None)


def around(before: str, value: pl.Series, after: str = "") -> Pieces:
    if value.null_count() == len(value):
        return []
    present = pl.lit(value.is_not_null())
    marks = [pl.when(present).then(pl.lit(mark)) if value.has_nulls() else pl.lit(mark) for mark in (before, after)]
    return [marks[0], pl.lit(value), *marks[1 : 2 if after else 1]]


def member(name: str, value: pl.Series) -> Pieces:
    """With a comma in front."""
    if value.dtype.is_integer():
        return around(f',"{name}":', value)
    if value.dtype == pl.List:
        return around(f',"{name}":["', list_items(value, '","'), '"]')
    return around(f',"{name}":"', escaped(value), '"')


def concatenated(*pieces: pl.Expr | str) -> pl.Expr:
    return pl.concat_str((pl.lit(piece) if isinstance(piece, str) else piece for piece in pieces), ignore_nulls=True)
