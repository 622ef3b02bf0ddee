"""The text files of a snapshot."""

import io

import polars as pl
import pyarrow as pa

from refcat.engine.storage import Output, Table


def write_lines(out: Output, table: Table, lines: pl.DataFrame, suffix: str) -> None:
    """Write each row's values, tab-separated and unquoted, as a line of a zstd file."""
    text = io.BytesIO()
    lines.write_csv(text, include_header=False, separator="\t", quote_style="never")
    out.write_bytes(table, pa.compress(text.getbuffer(), "zstd", asbytes=True), f"{suffix}.zst", lines.height)
    out.counts["rows"] += lines.height


def write_csv(out: Output, table: Table, rows: pl.DataFrame) -> None:
    out.write_bytes(table, rows.write_csv().encode(), ".csv", rows.height)
    out.counts["rows"] += rows.height


def write_spreadsheet(out: Output, table: Table, rows: pl.DataFrame) -> None:
    """A CSV that spreadsheets read as UTF-8."""
    out.write_bytes(table, without_formulas(rows).write_csv().encode("utf-8-sig"), ".csv", rows.height)
    out.counts["rows"] += rows.height


def without_formulas(rows: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    return rows.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'$1"))
