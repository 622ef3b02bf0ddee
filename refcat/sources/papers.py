"""What the readers of papers have in common."""

import hashlib
import re
from collections import Counter
from typing import Any

import polars as pl
import pyarrow as pa

from refcat.formats.blocks import Rejection
from refcat.normalize.schemes import local_name
from refcat.normalize.text import view, where
from refcat.schema import RECORD, RECORDS, REFERENCE, REFERENCES, conform
from refcat.sources.source import Parsed

# The shape of RELATIONS, for a reader that builds its rows in Python.
RELATED = pa.list_(pa.struct({"kind": pa.string(), "ident": pa.string()}))
HAS_DOI = r"10\.[0-9.]+(?:/|%2[Ff])\S"

# What the templates of ACM, IEEE, MDPI, RSC, Wiley and others print until a paper has its DOI.
TEMPLATE_DOI = re.compile(
    r"(?i)\b(?:x{4,}|n{5,}|x0xx00000x|b000000x)\b|[0-9]\.doi\b|/\(*please\b|10\.1145/1122445\.1122456|10\.475/123_4"
)

_BETWEEN_NAMES = re.compile(r"\s*;\s*|,?\s+(?:and|&|und|et(?! al)|и)\s+")
_INITIALS = r"(?:[^\W\d_]\.[ -]?)+|[A-Z]{1,3}"
_ET_AL = re.compile(r"[,;]?\s*(?:\bet\.? ?al\b\.?|\betal\b|\bu\. ?a\.|и др\.)\s*$")

Row = dict[str, Any]


def frame_of(rows: list[Row], shape: pa.StructType) -> pl.DataFrame:
    """pyarrow converts nested Python values many times faster than Polars."""
    return pl.DataFrame(pa.RecordBatch.from_struct_array(pa.array(rows, shape)))


def listed_by(papers: pl.DataFrame, provenance: str) -> pl.DataFrame:
    """A row for each item of the papers' `references`, with its position and the citing paper's fields."""
    listed = papers.select(
        "references",
        "entry",
        index=pl.int_ranges(1, pl.col("references").list.len() + 1),
        source_ident="ident",
        source_year="year",
        source_stage="stage",
        provenance=pl.lit(provenance),
    )
    return listed.explode("references", "index", empty_as_null=False, keep_nulls=False)


def parsed(
    lines: int,
    rejections: list[Rejection],
    papers: pl.DataFrame,
    references: pl.DataFrame,
    citing: pl.DataFrame | None = None,
) -> Parsed:
    """Counts the references in the lists of the papers, or of `citing`, so that a lost row is noticed."""
    tables = {RECORDS: conform(papers, RECORD), REFERENCES: conform(references, REFERENCE)}
    counts = Counter(
        records=papers.height, references=int((papers if citing is None else citing)["references"].list.len().sum())
    )
    return Parsed(lines, tables, rejections, counts)


def local_ident(file_name: str, content: bytes, publishers_id: str | None = None) -> str:
    """The ident of a citing document without an identifier. The checksum keeps documents of the same name apart."""
    checksum = hashlib.sha256(local_name(file_name).encode() + b"\0" + content).hexdigest()[:16]
    return f"{local_name((publishers_id or '').strip() or file_name)}~{checksum}"


def one_line(text: pl.Expr) -> pl.Expr:
    """Collapses line breaks and indentation. Blank text becomes null."""
    return view(text, _on_one_line)


def _on_one_line(text: pl.Series) -> pl.Series:
    is_spread = text.str.contains_any(["  ", "\t", "\r", "\n"])
    stripped = where(text, is_spread, lambda some: some.str.replace_all(r"(?-u)\s\s+|[\t\r\n]", " ")).str.strip_chars()
    return stripped.set(stripped == "", None)


def page_range(first: pl.Expr, last: pl.Expr) -> pl.Expr:
    return pl.when(last != first).then(first + "-" + last).otherwise(first)


def iso_date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """As much of `1999-09-30` as is known. The month may be a name, and a season is no month."""
    names = {name: number for number, name in enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}
    named = month.str.strip_chars().str.head(3).str.to_lowercase().replace_strict(names, default=None)
    month, day = pl.coalesce(month.cast(pl.Int32, strict=False), named), day.cast(pl.Int32, strict=False)
    month = pl.when(month.is_between(1, 12)).then(month)
    day = pl.when(month.is_not_null(), day.is_between(1, 31)).then(day)
    numbers = (number.cast(pl.String).str.zfill(2) for number in (year, month, day))
    return pl.when(year.is_not_null()).then(pl.concat_str(*numbers, separator="-", ignore_nulls=True))


def seconds(moment: pl.Expr) -> pl.Expr:
    """Seconds since 1970, from `2025-05-01` or `2025-05-01T23:30:50.308281Z`, or else 0."""
    day = moment.str.head(10).str.to_date("%Y-%m-%d", strict=False).dt.epoch("s")
    time = moment.str.slice(11, 8).str.to_time("%H:%M:%S", strict=False).cast(pl.Int64) // 10**9
    return (day + time.fill_null(0)).fill_null(0)


def arxiv_in(doi: pl.Expr) -> pl.Expr:
    """arXiv registers `10.48550/arXiv.ID` for each of its papers."""
    return doi.str.extract(r"(?i)10\.48550/arxiv\.(\S+)")


def split_names(text: str) -> list[str]:
    """`Orlen P, Vask T` and `Pia Orlen and Tor Vask` are two names each. `Orlen, Pia` and `Orlen, P. A.` are one."""
    names: list[str] = []
    for group in _BETWEEN_NAMES.split(_ET_AL.sub("", text)):
        parts = [part.strip() for part in group.split(",") if part.strip()]
        if len(parts) == 2 and (" " not in parts[0] or " " not in parts[1]):
            names.append(", ".join(parts))
            continue
        for position, part in enumerate(parts):
            if position and re.fullmatch(rf"{_INITIALS}|[JS]r\.?", part):
                names[-1] += f", {part}"
            else:
                names.append(part)
    return names
