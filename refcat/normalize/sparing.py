"""Spares most rows a costly expression."""

from collections.abc import Sequence

import polars as pl


def only(condition: pl.Expr, costly: pl.Expr, dtype: type[pl.DataType] = pl.Boolean) -> pl.Expr:
    """The expression where the condition holds, and null elsewhere. Unlike `pl.when`, it skips the other rows."""
    names = sorted(set(costly.meta.root_names()) - {""})  # which is the name of `pl.element()`

    def where_needed(columns: Sequence[pl.Series]) -> pl.Series:
        rows = columns[0].arg_true()
        result = pl.Series(dtype=dtype).extend_constant(None, len(columns[0]))
        if rows.is_empty():
            return result
        some = pl.DataFrame(dict(zip(names, columns[1:], strict=True)))[rows]
        return result.scatter(rows, some.lazy().select(costly.cast(dtype)).collect(engine="in-memory").to_series())

    return pl.map_batches([condition, *names], where_needed, dtype)
