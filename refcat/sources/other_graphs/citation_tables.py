"""Citations as a table: OpenCitations' CSV, or two columns of DOIs. Also OpenCitations Meta, which has its DOIs."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from refcat.errors import RefcatError
from refcat.formats.blocks import Rejection
from refcat.formats.headers import SEPARATORS, Header, possible_headers
from refcat.formats.large_tables import table_rows
from refcat.normalize import identifiers
from refcat.sources.other_graphs import graph_rows
from refcat.sources.source import Parsed

_CITING = re.compile(r"citing|source|(?<![a-z])(from|cited.?by)(?![a-z])")
_CITED = re.compile(r"cited(?!.?by)|target|reference|(?<![a-z])to(?![a-z])")
_DOI = re.compile(r"10\.\d{4,9}[./%]")
_OMID = r"(omid:br/[0-9]+)"
_NO_TABLE = (
    "no DOIs were found at its start. A graph to compare with is a CSV with the columns `citing` and `cited`, "
    "two columns of DOIs, or OpenAlex works"
)


def find_header(lines: Sequence[str]) -> tuple[int, Header]:
    """A table with no header gets one: the first of its two columns of DOIs cites the second."""
    with_dois: list[int] = []
    for above, line in enumerate(lines):
        if _DOI.search(line):
            with_dois.append(above)
        for header in possible_headers(line, SEPARATORS + " "):
            dois = [position for position, cell in enumerate(header.cells) if _DOI.search(cell)]
            if not dois and (_columns(header) or _is_meta(header) or lists_deletions(header)):
                return above + 1, header
            if len(dois) == 2:
                names = {dois[0]: "citing", dois[1]: "cited"}
                return with_dois[0], Header(header.separator, [names.get(n, "") for n in range(len(header.cells))])
    raise RefcatError(_NO_TABLE)


def lists_deletions(header: Header) -> bool:
    """Whether this is the header of OpenAlex's `deleted_ids.csv`."""
    return {"work_id", "deleted_date"} <= set(header.names)


def _is_meta(header: Header) -> bool:
    return header.names[:2] == ["id", "title"]


def _columns(header: Header) -> dict[str, int] | None:
    if header.separator == " " and header.text and len(header.cells) > 2:
        return None  # a sentence above the table
    names = [cell.lower() for cell in header.cells]
    citing, cited = _column(names, _CITING), _column(names, _CITED)
    if cited is None and "doi" in names:
        cited = names.index("doi")
    return None if citing is None or cited is None or citing == cited else {"citing": citing, "cited": cited}


def _column(names: list[str], pattern: re.Pattern[str]) -> int | None:
    """The column whose name fits the pattern. `citing_doi` is preferred to `citing_id`."""
    fitting = [position for position, name in enumerate(names) if pattern.search(name) and len(name.split()) <= 3]
    return min(fitting, key=lambda position: ("doi" not in names[position], len(names[position])), default=None)


def parse(data: bytes, header: Header) -> Parsed:
    if columns := _columns(header):
        return _parse_citations(table_rows(data, header, columns))
    return _parse_meta(table_rows(data, header, {"id": 0}), header.separator)


def _parse_citations(rows: pl.DataFrame) -> Parsed:
    dois = pl.DataFrame([_doi(rows["citing"]), _doi(rows["cited"])])
    has_dois = dois["citing"].is_not_null() & dois["cited"].is_not_null()
    others = rows.with_columns(one_doi=dois["citing"].is_not_null() | dois["cited"].is_not_null()).filter(~has_dois)
    others = others.with_columns(pl.col("citing", "cited").str.extract(_OMID), pl.col("fault").fill_null("no DOI"))
    has_ids = pl.col("citing").is_not_null() & pl.col("cited").is_not_null()
    unread = others.filter(~has_ids, ~pl.col("one_doi")).select("line", "fault", "text")
    rejections = [Rejection(line, fault, text, references=0) for line, fault, text in unread.iter_rows()]
    tables = {
        graph_rows.PAIRS: graph_rows.pairs(dois.filter(has_dois)),
        graph_rows.LINKS: graph_rows.links(others.filter(has_ids)),
    }
    return Parsed(rows.height, tables, rejections, Counter(without_dois=others.filter(~has_ids, "one_doi").height))


def _parse_meta(rows: pl.DataFrame, separator: str) -> Parsed:
    """A line with no OMID is passed over: it is the rest of a title with a line break."""
    # Such a title's first line fits no columns, but it still begins with the ids.
    names = pl.coalesce("id", pl.col("text").str.extract(rf'^("[^"]*|[^{separator}]*)'))
    named = rows.select(id=names.str.extract(_OMID), doi=names.str.extract_all(r'doi:[^\s"]+')).explode("doi")
    return Parsed(
        rows.height, {graph_rows.NAMINGS: graph_rows.namings(named.with_columns(identifiers.doi(named["doi"])))}
    )


def _doi(cells: pl.Series) -> pl.Series:
    """The DOI in a cell, which in OpenCitations' newer layouts may stand between other identifiers."""
    among_others = cells.str.extract(r"(?:^| )doi:(\S+) [a-z]+:")
    return identifiers.doi(among_others.fill_null(cells.str.strip_chars('"'))).alias(cells.name)
