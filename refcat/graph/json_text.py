"""Writes columns as JSON text, leaving out what is null, which Polars' own writer cannot.

A member is a list of fragments that are all null where its value is, so that one concatenation writes a whole row.
"""

import numpy as np
import orjson
import polars as pl

Fragments = list[pl.Expr]

_ESCAPES = {chr(code): orjson.dumps(chr(code)).decode()[1:-1] for code in (*range(32), *b'"\\')}


def end_to_end(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The values' bytes in one array, and where each ends. Arrow holds them so, which is much faster than a join."""
    values = text.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = values.buffers()
    bounds = np.frombuffer(offsets, np.int64)[values.offset :][: len(values) + 1]
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], bounds[1:] - bounds[0]


def escaped(text: pl.Series) -> pl.Series:
    """Few values need it, and a search of all their bytes at once finds those fastest."""
    if text.null_count() == len(text):
        return text
    codes, ends = end_to_end(text)
    awkward = np.flatnonzero((codes < 32) | (codes == ord('"')) | (codes == ord("\\")))
    if not len(awkward):
        return text
    rows = np.unique(np.searchsorted(ends, awkward, side="right"))
    return text.clone().scatter(rows, text.gather(rows).str.replace_many(_ESCAPES))


def list_items(texts: pl.Series, separator: str) -> pl.Series:
    """The items, escaped and joined. An empty list is null."""
    items = escaped(texts.list.first())
    if len(several := (texts.list.len() > 1).arg_true()):
        joined = texts.gather(several).list.eval(pl.element().map_batches(escaped, pl.String, is_elementwise=True))
        items = items.scatter(several, joined.list.join(separator))
    return items.set(items == "", None)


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
