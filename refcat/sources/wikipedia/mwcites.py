"""The TSV that mwcites writes: an identifier a line, with the article that holds it."""

from collections.abc import Iterator

import polars as pl

from refcat.formats.blocks import Block, Rejection
from refcat.formats.headers import header_naming
from refcat.formats.input_files import InputFile
from refcat.formats.large_tables import header_of, split_table, table_rows
from refcat.normalize import fields

_NEEDED = ("page_title", "type", "id")
_NO_HEADER = "this is neither an XML dump, Parquet nor mwcites' TSV, whose header names page_title, type and id"
_FIELDS = {"doi": ["doi"], "pmid": ["pmid"], "pmcid": ["pmc", "pmcid"], "arxiv": ["arxiv"], "isbn": ["isbn"]}


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    return split_table(file, block_bytes, header_naming(_NEEDED, _NO_HEADER))


def citations(data: bytes, context: str) -> tuple[pl.DataFrame, list[Rejection]]:
    header = header_of(context)
    rows = table_rows(data, header, {name: header.names.index(name) for name in _NEEDED})
    rows = rows.with_columns(fields.ident(pl.col("type")), fields.filled(pl.col("id")))
    unnamed = pl.when(pl.col("type").is_null() | pl.col("id").is_null()).then(pl.lit("no type or no id"))
    rows = rows.with_columns(pl.coalesce("fault", unnamed))
    rejections = [Rejection(*row) for row in rows.drop_nulls("fault").select("line", "fault", "text").rows()]
    return _identifiers(rows.filter(pl.col("fault").is_null())), rejections


def _identifiers(rows: pl.DataFrame) -> pl.DataFrame:
    kind, value = pl.col("type"), pl.col("id")
    known = [name for names in _FIELDS.values() for name in names]
    return rows.select(
        "line",
        "page_title",
        *(pl.when(kind.is_in(names)).then(value).alias(field) for field, names in _FIELDS.items()),
        unstructured=pl.when(~kind.is_in(known)).then(kind.str.to_uppercase() + " " + value),
    ).with_columns(fields.pmcid(pl.col("pmcid")))
