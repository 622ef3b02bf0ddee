"""CSV and TSV, with a column of reference strings or with columns of fields."""

import collections
import csv
import functools
import html
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from refcat.formats.lists.entry import YEAR, Entry, from_fields, unreadable
from refcat.normalize.schemes import SCHEMES

DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"  # for a single column, whose commas may well be unquoted
_MAX_ROWS_ABOVE_HEADER = 20
_MAX_HEADER_CELL = 60
_MAX_LINES_IN_ROW = 1000

# The names that Zotero, Scopus, Web of Science, PubMed and people give their columns, without spaces or punctuation.
# Of two columns for one field, the first here that is filled counts.
_STRING_COLUMNS = (
    "reference unstructured referencestring referencetext rawreference fullreference citationstring citationtext "
    "fullcitation citation ref bibliography"
)
_COLUMNS = {
    "unstructured": _STRING_COLUMNS,
    # Beside a title, these hold something else, such as the work's own references.
    "loose_string": "references citations refs citedreferences string strings text raw input query",
    "key": "key citationkey citekey bibtexkey id refid referenceid identifier no number nr",
    "title": "title articletitle documenttitle itemtitle papertitle titel",
    "subtitle": "subtitle",
    "authors": "authors author authorfullnames authornames creators creator firstauthor",
    "year": "year publicationyear pubyear yearpublished date publicationdate issued published",
    "container": "journal journaltitle journalname container containertitle containername publicationtitle "
    "sourcetitle journalbook booktitle venue publication",
    "publisher": "publisher",
    "volume": "volume vol",
    "issue": "issue",
    "pages": "pages page firstpage startpage pagestart",
    "last_page": "lastpage endpage pageend",
    "edition": "edition",
    **{name: f"{name} {name}id {name}s" for name in SCHEMES},
    "pmid": "pmid pmids pubmedid pubmed",
    "url": "url link",
}
_NAMES = {field: names.split() for field, names in _COLUMNS.items()}
_KNOWN = {name for names in _NAMES.values() for name in names}
_SUFFICIENT = {
    name for field in ("unstructured", "loose_string", "title", "container", *SCHEMES) for name in _NAMES[field]
} | {"url"}
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "-")
_INITIALS = re.compile(r"(?:[A-Z]\.?[ -]?){1,4}|[JS]r\.?")


class Header(NamedTuple):
    line: int  # from 0
    delimiter: str
    names: list[str]


def find_header(head: Sequence[str], column: str | None = None) -> Header | None:
    """The first row that is a header. Titles and notes may stand above it."""
    lone = None
    for number, line in enumerate(head[:_MAX_ROWS_ABOVE_HEADER]):
        readings = [Header(number, delimiter, _cells(line, delimiter)) for delimiter in DELIMITERS]
        headers = [header for header in readings if _is_header(header.names, column)]
        if not headers:
            continue
        best = max(headers, key=lambda header: (len(_KNOWN.intersection(header.names)), len(header.names)))
        if column:
            best = best._replace(names=_with_string_column(best.names, _plain(column)))
        if sum(map(bool, best.names)) > 1:
            return best
        # `References` alone may be a title above the real header.
        lone = lone or (best if len(best.names) > 1 else best._replace(delimiter=NO_DELIMITER))
    return lone


def read_table(lines: Iterable[str], header: Header) -> Iterator[Entry]:
    for line, cells in _rows(itertools.islice(lines, header.line + 1, None), header):
        if not "".join(cells).strip(f" \t{DELIMITERS}") or cells[0].lower() == header.names[0] != "":
            continue  # an empty row, or the header again where files were joined
        if any(cell.strip() for cell in cells[len(header.names) :]):
            cells = _with_last_cell_whole(cells, header)
        if any(cell.strip() for cell in cells[len(header.names) :]):
            cause = f"it has {len(cells)} cells, and the header {len(header.names)}"
            yield unreadable(header.delimiter.join(cells), cause, line=line)
        else:
            yield from_columns(dict(zip(header.names, cells, strict=False)), line)


def _rows(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. A quotation mark that is left open costs no row but its own."""
    taken: list[str] = []
    again: collections.deque[str] = collections.deque()

    def feed() -> Iterator[str]:
        while len(taken) < _MAX_LINES_IN_ROW and (text := again.popleft() if again else next(lines, None)):
            taken.append(text)
            yield text

    line = header.line + 2
    while True:
        try:
            for cells in csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=True, strict=True):
                yield line, cells
                line += len(taken)
                taken.clear()
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            yield line, _loosely(taken[0], header.delimiter)
            line += 1
            taken.clear()


def _loosely(line: str, delimiter: str) -> list[str]:
    if delimiter in (NO_DELIMITER, "\t") or len(line) >= csv.field_size_limit():
        return line.rstrip("\n").split(delimiter)
    return next(csv.reader([line.rstrip("\n")], delimiter=delimiter, skipinitialspace=True))


def from_columns(row: Mapping[str, str], line: int = 0) -> Entry:
    filled = {_plain(name): cell for name, cell in row.items() if cell.strip() not in _MISSING}
    given = {field: next(filter(None, map(filled.get, names)), None) for field, names in _fields_in(tuple(row))}
    loose = given.pop("loose_string", None)
    if "title" not in given:
        given["unstructured"] = given.get("unstructured") or loose
    key, authors = given.pop("key", None), given.pop("authors", None)
    return from_fields(key and key.strip(), _split_authors(authors or ""), given, line)


@functools.lru_cache(maxsize=64)
def _fields_in(columns: tuple[str, ...]) -> list[tuple[str, list[str]]]:
    present = set(map(_plain, columns))
    return [(field, names) for field, names in _NAMES.items() if present.intersection(names)]


@functools.lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def _cells(line: str, delimiter: str) -> list[str]:
    return [_plain(cell) for cell in next(csv.reader([line[:20_000].strip("\r\n")], delimiter=delimiter), [])]


def _is_header(names: list[str], column: str | None) -> bool:
    if column:
        return _plain(column) in names
    is_prose = any(len(name) > _MAX_HEADER_CELL or YEAR.search(name) for name in names)
    return not _SUFFICIENT.isdisjoint(names) and (len(_KNOWN.intersection(names)) > 2 or not is_prose)


def _with_string_column(names: list[str], column: str) -> list[str]:
    """Only that column is matched, and the key is kept."""
    return ["reference" if name == column else name if name in _NAMES["key"] else "other" for name in names]


def _with_last_cell_whole(cells: list[str], header: Header) -> list[str]:
    """`7,Imre K, Tarn G. Mosses...` under `id,reference` was typed without quotes, and can mean only one thing."""
    if header.names[-1] not in _NAMES["unstructured"] + _NAMES["loose_string"]:
        return cells
    last = len(header.names) - 1
    return [*cells[:last], f"{header.delimiter} ".join(cells[last:])]


def _split_authors(names: str) -> list[str]:
    if ";" in names or "|" in names:
        return re.split("[;|]", html.unescape(names))
    people: list[str] = []
    for listed in re.split(r",? (?:and|&) ", names):
        parts = [part.strip() for part in listed.split(",")]
        if len(parts) == 2 and " " not in parts[0]:  # Imre, Kay
            people.append(listed)
            continue
        for part in parts:  # Imre K, Tarn G; or Imre, K., Tarn, G.
            if people and _INITIALS.fullmatch(part):
                people[-1] += f", {part}"
            else:
                people.append(part)
    return people
