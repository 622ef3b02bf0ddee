"""The answer to a look-up, as a table."""

from collections.abc import Iterator, Sequence
from typing import Any

from refcat.query.lookups import Answer
from refcat.report.lacking import citation_text
from refcat.terminal import fit, printable, table_lines


def citing_table(answer: Answer) -> Iterator[str]:
    rows = [_citing(row) for row in answer.rows]
    header = ("Year", "Author", "Title", "Match", "Citing")
    return _table(answer, f"Cited by {answer.edges:,}", header, rows)


def cited_table(answer: Answer) -> Iterator[str]:
    rows = [_cited(row) for row in answer.rows]
    unmatched = f", and has {answer.total - answer.edges:,} unmatched" if answer.total > answer.edges else ""
    header = ("Ref", "Year", "Author", "Title", "Match", "Cited")
    return _table(answer, f"Cites {answer.edges:,}{unmatched}", header, rows)


def _table(answer: Answer, count: str, header: Sequence[str], rows: list[tuple[Any, ...]]) -> Iterator[str]:
    yield printable(answer.label)
    yield count + (f" (the first {len(rows):,}; --limit 0 shows all)" if len(rows) < answer.total else "")
    if rows:
        yield ""
        yield from table_lines(header, rows, elastic="Title")


def _citing(row: dict[str, Any]) -> tuple[Any, ...]:
    article = row.get("source_wikipedia_article")
    name = "Wikipedia" if article else row.get("doi") or row["source_release_ident"]
    year = row.get("year") or row.get("source_year")
    return year, _author(row), article or row.get("title"), row["match_reason"], name


def _cited(row: dict[str, Any]) -> tuple[Any, ...]:
    if row["match_status"] == "unmatched":
        return row.get("ref_index"), "", "", citation_text(row), row["match_reason"], "unmatched"
    if url := row.get("target_url"):
        return row.get("ref_index"), "", "", url, row["match_reason"], f"web, {row.get('target_archive_status')}"
    name = row.get("doi") or row.get("target_openlibrary_work") or row["target_release_ident"]
    return row.get("ref_index"), row.get("year"), _author(row), row.get("title"), row["match_reason"], name


def _author(row: dict[str, Any]) -> str:
    return fit(printable(row.get("first_author")), 18)
