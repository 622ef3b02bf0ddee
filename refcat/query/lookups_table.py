"""Formats the result of `refs-in` and `refs-out` as a table or as CSV."""

import codecs
import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from refcat.publish.exports.files import without_formulas
from refcat.publish.report.citation_text import citation_text
from refcat.query import releases
from refcat.query.chasing import Chase, Direction
from refcat.query.lookups import Answer
from refcat.query.terminal import printable, table_lines

RETRACTED = "[RETRACTED] "


def citing_table(answer: Answer) -> Iterator[str]:
    rows = [_citing(row) for row in answer.rows]
    count = f"Cited by {answer.edges:,}"
    if any(row["target_in_catalog"] is False for row in answer.rows):
        count = f"Not in the catalog, so it has no edges. Named in the references of {answer.edges:,}"
    return _table(answer, count, ("Year", "Author", "Title", "In", "Match", "Citing"), rows)


def cited_table(answer: Answer) -> Iterator[str]:
    rows = [_cited(row) for row in answer.rows]
    unmatched = f", and has {answer.total - answer.edges:,} unmatched" if answer.total > answer.edges else ""
    header = ("Ref", "Year", "Author", "Title", "In", "Match", "Cited")
    return _table(answer, f"Cites {answer.edges:,}{unmatched}", header, rows)


def chase_table(chased: Chase, direction: Direction, limit: int | None) -> Iterator[str]:
    """Each thing that was found, once: by the hop that first reached it, and then with the most links first."""
    rows = chased.rows.with_columns(found=direction.found).drop_nulls("found")
    works = rows.with_columns(links=pl.len().over("found")).unique("found", keep="first", maintain_order=True)
    shown = works.sort("hop", "links", descending=[False, True], maintain_order=True)[:limit]
    cut = f" (the first {shown.height:,}; --limit 0 shows all)" if shown.height < works.height else ""
    yield f"IDs: {chased.seeds:,}. Found: {works.height:,}, through {rows.height:,} citations{cut}"
    cells = [
        (row["hop"], row["links"], row["year"], row["first_author"], marked_title(row), row["doi"] or row["found"])
        for row in shown.iter_rows(named=True)
    ]
    if cells:
        yield ""
        yield from table_lines(("Hop", "Links", "Year", "Author", "Title", "ID"), cells, {"Author": 1, "Title": 4})


def print_csv(rows: pl.DataFrame, with_header: bool = True) -> None:
    flat = without_formulas(rows.with_columns(pl.col(pl.List(pl.String)).list.join("; ")))
    sys.stdout.buffer.write(_byte_order_mark() * with_header + flat.write_csv(include_header=with_header).encode())


def _byte_order_mark() -> bytes:
    """Excel needs it to read a file as UTF-8. A program at the end of a pipe would take it for part of the header."""
    written = os.fstat(sys.stdout.fileno())
    return codecs.BOM_UTF8 if stat.S_ISREG(written.st_mode) and not written.st_size else b""


def marked_title(row: Mapping[str, Any]) -> str:
    return RETRACTED * bool(row["retracted"]) + (row["title"] or "")


def target_name(row: Mapping[str, Any]) -> str:
    return row["doi"] or row["target_openlibrary_work"] or row["target_release_ident"] or row["target_url"] or ""


def _table(answer: Answer, count: str, header: Sequence[str], rows: list[tuple[Any, ...]]) -> Iterator[str]:
    yield printable(RETRACTED * answer.subject.retracted + answer.subject.label)
    yield count + (f" (the first {len(rows):,}; --limit 0 shows all)" if len(rows) < answer.total else "")
    if rows:
        yield ""
        yield from table_lines(header, rows, elastic={"Author": 1, "Title": 4, "In": 2})


def _citing(row: dict[str, Any]) -> tuple[Any, ...]:
    if article := row["source_wikipedia_article"]:
        return row["source_year"], "", article, "", row["match_reason"], "Wikipedia"
    described = row["year"] or row["source_year"], row["first_author"], marked_title(row), releases.citation(row)
    return *described, row["match_reason"], row["doi"] or row["source_release_ident"]


def _cited(row: dict[str, Any]) -> tuple[Any, ...]:
    if row["match_status"] == "unmatched":
        words = citation_text({name: value for name, value in row.items() if value is not None})
        return row["ref_index"], "", "", words, "", row["match_reason"], "unmatched"
    if url := row["target_url"]:
        return row["ref_index"], "", "", url, "", row["match_reason"], f"web, {row['target_archive_status']}"
    described = row["year"], row["first_author"], marked_title(row), releases.citation(row)
    return row["ref_index"], *described, row["match_reason"], target_name(row)
