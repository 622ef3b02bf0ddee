"""Writes columns as JSON text, leaving out what is null, which Polars' own writer cannot.

A member is a list of fragments that are all null where its value is, so that one concatenation writes a whole row.
"""

import numpy as np
import orjson
import polars as pl

Fragments = list[pl.Expr]

_ESCAPES = {chr(code): orjson.dumps(chr(code)).decode()[1:-1] for code in (*range(32), *b'"\\')}


def escaped(text: pl.Series) -> pl.Series:
    """Few values need it, and a search of all their bytes at once finds those fastest."""
    if text.null_count() == len(text):
        return text
    codes = np.frombuffer(text.str.join().cast(pl.Binary).item(), np.uint8)
    awkward = np.flatnonzero((codes < 32) | (codes == ord('"')) | (codes == ord("\\")))
    if not len(awkward):
        return text
    ends = text.str.len_bytes().fill_null(0).cast(pl.Int64).cum_sum().to_numpy()
    rows = np.unique(np.searchsorted(ends, awkward, side="right"))
    return text.clone().scatter(rows, text.gather(rows).str.replace_many(_ESCAPES))


def list_items(texts: pl.Series, separator: str) -> pl.Series:
    """The items, escaped and joined. An empty list is null."""
    joined = texts.list.join(separator)
    quotes = separator.count('"') * (texts.list.len() - 1)
    awkward = (joined.str.count_matches('"', literal=True) != quotes) | joined.str.contains(r"(?-u)[\\\x00-\x1f]")
    rows = awkward.arg_true()
    mended = texts.gather(rows).list.eval(pl.element().str.replace_many(_ESCAPES)).list.join(separator)
    return joined.scatter(rows, mended).set(joined == "", None)


def around(before: str, value: pl.Series, after: str = "") -> Fragments:
    if value.null_count() == len(value):
        return []
    present = pl.lit(value.is_not_null())
    marks = [pl.when(present).then(pl.lit(mark)) if value.has_nulls() else pl.lit(mark) for mark in (before, after)]
    return [marks[0], pl.lit(value), *marks[1 : 2 if after else 1]]


def member(name: str, value: pl.Series) -> Fragments:
    """With a comma in front."""
    if value.dtype.is_integer():
        return around(f',"{name}":', value)
    if value.dtype == pl.List:
        return around(f',"{name}":["', list_items(value, '","'), '"]')
    return around(f',"{name}":"', escaped(value), '"')


def concatenated(*fragments: pl.Expr | str) -> pl.Expr:
    return pl.concat_str(
        (pl.lit(fragment) if isinstance(fragment, str) else fragment for fragment in fragments), ignore_nulls=True
    )
