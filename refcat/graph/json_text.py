"""Writes columns as JSON text, leaving out what is null, which Polars' own writer cannot."""

from collections.abc import Mapping

import orjson
import polars as pl

from refcat.normalize.text import where

_ESCAPES = {chr(code): orjson.dumps(chr(code)).decode()[1:-1] for code in (*range(32), *b'"\\')}


def escaped(text: pl.Expr) -> pl.Expr:
    def escape(column: pl.Series) -> pl.Series:
        return where(column, column.str.contains(r'(?-u)["\\\x00-\x1f]'), lambda some: some.str.replace_many(_ESCAPES))

    return text.map_batches(escape, pl.String, is_elementwise=True)


def text_member(name: str, text: pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit(f'"{name}":"'), escaped(text), pl.lit('"'))


def texts_member(name: str, texts: pl.Expr, before: str = '"', after: str = '"') -> pl.Expr:
    items = texts.list.eval(escaped(pl.element())).list.join(f"{after},{before}")
    return pl.when(items != "").then(pl.concat_str(pl.lit(f'"{name}":[{before}'), items, pl.lit(f"{after}]")))


def members(frame: pl.DataFrame, columns: Mapping[str, str]) -> list[pl.Expr]:
    """A member for each name, from its column, unless that is null throughout."""
    found = []
    for name, column in columns.items():
        if frame[column].null_count() == frame.height:
            continue
        if frame.schema[column] == pl.String:
            found.append(text_member(name, pl.col(column)))
        elif frame.schema[column] == pl.List:
            found.append(texts_member(name, pl.col(column)))
        else:
            found.append(pl.concat_str(pl.lit(f'"{name}":'), column))
    return found


def joined(*parts: pl.Expr) -> pl.Expr:
    """Members with commas between them; empty if all are null."""
    return pl.concat_str(pl.lit(None, pl.String), *parts, separator=",", ignore_nulls=True)
