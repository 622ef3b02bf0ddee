"""Writes columns as JSON text without their null values, which Polars' own writer cannot leave out."""

import numpy as np
import orjson
import polars as pl

from refcat.normalize.text import is_present

_ESCAPES = {chr(code): orjson.dumps(chr(code)).decode()[1:-1] for code in (*range(32), *b'"\\')}


def end_to_end(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The values' bytes in one array, and where each ends. Arrow holds them so, which is much faster than a join."""
    values = text.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = values.buffers()
    bounds = np.frombuffer(offsets, np.int64)[values.offset :][: len(values) + 1]
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], bounds[1:] - bounds[0]


def escaped(text: pl.Series) -> pl.Series:
    """Few values need escaping, and one search through all the bytes is the fastest way to find those."""
    if text.null_count() == len(text):
        return text
    codes, ends = end_to_end(text)
    special = np.flatnonzero((codes < 32) | (codes == ord('"')) | (codes == ord("\\")))
    if not len(special):
        return text
    rows = np.unique(np.searchsorted(ends, special, side="right"))
    return text.clone().scatter(rows, text.gather(rows).str.replace_many(_ESCAPES))


def list_items(texts: pl.Series, separator: str) -> pl.Series:
    """The items, escaped and joined. An empty list is null."""
    items = escaped(texts.list.first())
    if len(several := (texts.list.len() > 1).arg_true()):
        each = texts.gather(several).list.eval(pl.element().map_batches(escaped, pl.String, is_elementwise=True))
        items = items.scatter(several, each.list.join(separator))
    return items.set(items == "", None)


def joined(fragments: pl.DataFrame) -> pl.Series:
    return fragments.select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series()


class Objects:
    """Writes a JSON object for each row, member by member, with one concatenation at the end.

    What closes a value is written together with what opens the row's next, which halves the fragments.
    """

    def __init__(self, height: int, opening: str = "{") -> None:
        self._fragments: list[pl.Series | pl.Expr] = []
        self._closings = [opening]
        self._due = np.zeros(height, np.uint8)  # For each row, the position of the closing text that is due.

    def member(self, name: str, value: pl.Series) -> None:
        if value.dtype.is_integer():
            self.add(f'"{name}":', value, ",")
        elif value.dtype == pl.List:
            self.add(f'"{name}":["', list_items(value, '","'), '"],')
        else:
            self.add(f'"{name}":"', escaped(value), '",')

    def add(self, before: str, value: pl.Series, after: str) -> None:
        """In the rows that have the value. `after` ends in a comma if a member may follow."""
        if value.null_count() < len(value):
            present = is_present(value)
            self._fragments += [self._marks([closing + before for closing in self._closings], present), value]
            np.maximum(self._due, present * np.uint8(len(self._closings)), out=self._due)
            self._closings.append(after)

    def close(self, bracket: str, where: np.ndarray) -> None:
        """End an inner object, which `add` began in these rows."""
        self._due += where * np.uint8(len(self._closings))
        self._closings += [f"{closing.removesuffix(',')}{bracket}," for closing in self._closings]

    def text(self, ending: str = "}") -> pl.Series:
        return joined(self.fragments(ending))

    def fragments(self, ending: str) -> pl.DataFrame:
        """The text before it is `joined`. It shares the values' memory, so a caller may join a few rows at a time."""
        closings = [closing.removesuffix(",") + ending for closing in self._closings]
        fragments = [*self._fragments, self._marks(closings, np.ones(len(self._due), bool))]
        return pl.DataFrame(height=len(self._due)).with_columns(each.alias(str(n)) for n, each in enumerate(fragments))

    def _marks(self, choices: list[str], present: np.ndarray) -> pl.Series | pl.Expr:
        chosen = (self._due + np.uint8(1)) * present
        if len(chosen) and chosen.min() == chosen.max():
            return pl.lit(choices[chosen[0] - 1])
        return pl.Series(["", *choices])[chosen.astype(np.uint32)]
