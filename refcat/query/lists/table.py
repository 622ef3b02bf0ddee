"""CSV and TSV lists, which have either one column of reference strings or a column for each field."""

import csv
import functools
import html
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from refcat.errors import RefcatError
from refcat.formats.headers import ONE_COLUMN, Header, csv_reader, possible_headers
from refcat.formats.small_tables import cells_of, read_rows
from refcat.normalize.schemes import SCHEMES
from refcat.query.lists.entry import YEAR, Entry, from_fields, unreadable
from refcat.query.lists.tagged import DIALECTS
from refcat.sources.papers import split_names

_MAX_ROWS_ABOVE_HEADER = 20
_MAX_HEADER_CELL = 60

# The names that Zotero, databases and people give their columns, without spaces or punctuation.
# Of two columns for one field, the first here that is filled counts.
_STRING_COLUMNS = (
    "reference unstructured referencestring referencetext rawreference fullreference citationstring citationtext "
    "fullcitation citation ref bibliography"
)
_COLUMNS = {
    "unstructured": _STRING_COLUMNS,
    # Beside a title, these hold something else, such as the work's own references.
    "loose_string": "references citations refs citedreferences string strings text raw input query",
    "key": "key citationkey citekey bibtexkey id refid referenceid centralid identifier no number nr",
    "title": "title articletitle documenttitle itemtitle papertitle titleprimary primarytitle displayname titel",
    "subtitle": "subtitle",
    "authors": "authors author authorfullnames authornames creators creator authorsprimary "
    "authorshipsauthordisplayname authorshipsrawauthorname firstauthor",
    "year": "year publicationyear pubyear yearpublished publishedyear date publicationdate issued published",
    "container": "journal journaltitle journalname container containertitle containername publicationtitle "
    "sourcetitle journalbook booktitle venue publication periodicalfull periodicalabbrev "
    "primarylocationsourcedisplayname",
    "source": "source",  # the journal, unless another column has that or it names a database
    "publisher": "publisher",
    "volume": "volume vol bibliovolume",
    "issue": "issue biblioissue",
    "pages": "pages page firstpage startpage pagestart pagination bibliofirstpage articlenumber artno",
    "last_page": "lastpage endpage pageend otherpages bibliolastpage",
    "edition": "edition",
    **{name: f"{name} {name}id {name}s" for name in SCHEMES},
    "pmid": "pmid pmids pubmedid pubmed medlinepmid idspmid",
    "url": "url link",
}
_NAMES = {field: names.split() for field, names in _COLUMNS.items()}
_KNOWN = {name for names in _NAMES.values() for name in names}
_SUFFICIENT = {
    name for field in ("unstructured", "loose_string", "title", "container", *SCHEMES) for name in _NAMES[field]
} | {"url"}
# Web of Science's tab-delimited files have its tags for a header.
_WOS_COLUMNS = {tags.split()[0].lower(): _NAMES[field][0] for field, tags in DIALECTS["wos"].tags.items()}
_DATABASE = re.compile(
    r"(?i)scopus|pubmed|medline|embase|cinahl|psycinfo|crossref|web of science|wos|google.*|manual.*"
)
_NUMBERS = ("year", "volume", "issue", "pages", "last_page", "pmid")
_FORMATTED_NUMBER = re.compile(r"[0-9]{1,15}\.0+|[0-9]\.[0-9]{1,15}E\+0?[0-9]")
_YEAR_IN_THOUSANDS = re.compile(r"([12])[,. ]([09][0-9]{2})")
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "-")


def find_header(head: Sequence[str], column: str | None = None) -> tuple[int, Header] | None:
    """How many lines stand above the rows, and the header. Its cells are the normalised column names."""
    lone = None
    for above, line in enumerate(head[:_MAX_ROWS_ABOVE_HEADER], 1):
        written = possible_headers(line.strip("\r\n"))
        plain = (replace(header, cells=_column_names(header.cells)) for header in written)
        if not (headers := [header for header in plain if _is_header(header.cells, column)]):
            continue
        best = max(headers, key=lambda header: (len(_KNOWN.intersection(header.cells)), len(header.cells)))
        if column:
            best = replace(best, cells=_with_string_column(best.cells, _plain(column)))
        if sum(map(bool, best.cells)) > 1:
            return above, best
        # `References` alone may be a title above the real header.
        lone = lone or (above, best if len(best.cells) > 1 else replace(best, separator=ONE_COLUMN))
    return lone


def without_header(head: Sequence[str], column: str | None) -> tuple[int, Header]:
    """One column of strings needs no header. Several columns do, since any might hold the strings."""
    if column:
        raise RefcatError(f"no header row has a column called {column!r}")
    lines = [line for line in head[:50] if line.strip()]
    widths: dict[str, list[int]] = {}
    for header in (header for line in lines for header in possible_headers(line.strip("\r\n"))):
        # In prose, a space follows each comma.
        if len(header.cells) > 1 and re.search(rf"{re.escape(header.separator)}\S", header.text):
            widths.setdefault(header.separator, []).append(len(header.cells))
    if any(len(cut) > max(1, 0.9 * len(lines)) and len(set(cut)) <= 2 for cut in widths.values()):
        raise RefcatError(
            "no header row names a column such as reference, title or doi: add one, name the column of strings "
            "with --column, or give --format lines"
        )
    return 0, Header(ONE_COLUMN, ["reference"])


def read_entries(lines: Iterator[str], above: int, header: Header) -> Iterator[Entry]:
    width = len(header.cells)
    # As the file has them, since `header.cells` are renamed.
    names = [name.lower() for name in cells_of(header.text, header.separator)]
    are_separate = functools.partial(_are_separate, header)
    for line, _, cells, _ in read_rows(itertools.islice(lines, above, None), header.separator, above + 1, are_separate):
        if not "".join(cells).strip(" \t,;|") or [cell.lower() for cell in cells] == names:
            continue  # an empty row, or the header again where files were joined
        if any(cells[width:]):
            cells = _with_last_cell_whole(cells, header)
        if any(cells[width:]):
            yield unreadable(
                header.separator.join(cells), f"it has {len(cells)} cells, and the header {width}", line=line
            )
        else:
            yield from_columns(dict(zip(header.cells, cells, strict=False)), line)


def _are_separate(header: Header, lines: list[str]) -> bool:
    """Whether lines that a quote holds together are rows: each has all the columns, or the quote closes mid-cell."""
    try:
        list(csv_reader(lines, header.separator, strict=True))
    except csv.Error:
        return True
    rows = (cells_of(line.replace('"', ""), header.separator) for line in lines)
    return len(header.cells) > 1 and all(len(cells) == len(header.cells) and cells[0] and cells[-1] for cells in rows)


def from_columns(row: Mapping[str, str], line: int = 0) -> Entry:
    filled = {_plain(name): cell for name, cell in row.items() if cell.strip() not in _MISSING}
    given = {field: next(filter(None, map(filled.get, names)), None) for field, names in _fields_in(tuple(row))}
    loose = given.pop("loose_string", None)
    if "title" not in given:
        given["unstructured"] = given.get("unstructured") or loose
    source = given.pop("source", None)
    if source and "container" not in given and not _DATABASE.fullmatch(source.strip()):
        given["container"] = source
    if pmid := given.get("pmid"):
        given["pmid"] = re.sub(r"(?i)^\s*pubmed\s+", "", pmid)  # as Cochrane writes it
    given |= {field: _whole_number(cell) for field in _NUMBERS if (cell := given.get(field))}
    key, authors = given.pop("key", None), given.pop("authors", None)
    return from_fields(key and key.strip(), _split_authors(authors or ""), given, line)


def _whole_number(cell: str) -> str:
    """Undoes the formats of spreadsheets and pandas: `38.0`, `3.8E+01`, and `2,019` for a year."""
    cell = unicodedata.normalize("NFKC", cell).strip()
    if year := _YEAR_IN_THOUSANDS.fullmatch(cell):
        return "".join(year.groups())
    return f"{float(cell):.0f}" if _FORMATTED_NUMBER.fullmatch(cell) else cell


@functools.lru_cache(maxsize=64)
def _fields_in(columns: tuple[str, ...]) -> list[tuple[str, list[str]]]:
    present = set(map(_plain, columns))
    return [(field, names) for field, names in _NAMES.items() if present.intersection(names)]


@functools.lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _column_names(cells: Sequence[str]) -> list[str]:
    names = list(map(_plain, cells))
    return [_WOS_COLUMNS.get(name, name) for name in names] if "ti" in names and {"pt", "au"} & set(names) else names


def _is_header(names: Sequence[str], column: str | None) -> bool:
    if column:
        return _plain(column) in names
    is_prose = any(len(name) > _MAX_HEADER_CELL or YEAR.search(name) for name in names)
    return not _SUFFICIENT.isdisjoint(names) and (len(_KNOWN.intersection(names)) > 2 or not is_prose)


def _with_string_column(names: Sequence[str], column: str) -> list[str]:
    """Only that column is matched, and the key is kept."""
    return ["reference" if name == column else name if name in _NAMES["key"] else "other" for name in names]


def _with_last_cell_whole(cells: list[str], header: Header) -> list[str]:
    """`7,Imre K, Tarn G. Mosses...` under `id,reference` was typed without quotes, and can mean only one thing."""
    if header.cells[-1] not in _NAMES["unstructured"] + _NAMES["loose_string"]:
        return cells
    last = len(header.cells) - 1
    return [*cells[:last], f"{header.separator} ".join(cells[last:])]


def _split_authors(names: str) -> list[str]:
    return re.split("[;|]", html.unescape(names)) if ";" in names or "|" in names else split_names(names)
