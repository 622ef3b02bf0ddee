"""Gives Parquet columns the shape that a reader asks of the same records in JSON."""

from typing import Any

import polars as pl
import pyarrow as pa


def leaf_columns(shape: pa.DataType, path: str = "") -> list[str]:
    """The paths of the shape's values in a Parquet file, however its writer spelled lists and objects."""
    if isinstance(shape, pa.StructType):
        as_map = [f"{path}key_value"] if path else []
        return as_map + [leaf for member in shape for leaf in leaf_columns(member.type, f"{path}{member.name}.")]
    if isinstance(shape, pa.ListType) and isinstance(shape.value_type, pa.StructType):
        return [leaf for item in ("element", "item") for leaf in leaf_columns(shape.value_type, f"{path}list.{item}.")]
    return [path.removesuffix(".")]


def shaped(rows: pl.DataFrame, shape: pa.StructType) -> pl.DataFrame:
    """`line` and the shape's fields. What the rows lack is null."""
    wanted = pl.Schema(pa.schema(shape))
    return rows.select(
        "line", *(_fit(pl.col(name), rows.schema.get(name), wanted[name]).alias(name) for name in wanted)
    )


def _fit(value: pl.Expr, given: Any, wanted: Any) -> pl.Expr:
    if isinstance(wanted, pl.Struct) and isinstance(given, pl.Struct):
        members = given.to_schema()
        return pl.struct(
            _fit(value.struct[name], members.get(name), dtype).alias(name) for name, dtype in wanted.to_schema().items()
        )
    if isinstance(wanted, pl.Struct) and isinstance(given, pl.Map):
        return pl.struct(value.map.get(name).cast(dtype).alias(name) for name, dtype in wanted.to_schema().items())
    if isinstance(wanted, pl.List) and isinstance(given, pl.List):
        return value.list.eval(_fit(pl.element(), given.inner, wanted.inner))
    if isinstance(given, pl.DataType) and not given.is_nested() and not wanted.is_nested():
        return value.cast(wanted, strict=False)
    return pl.lit(None, wanted)
