"""Tells a list's format from its first lines, and reads it an entry at a time."""

import contextlib
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from refcat.errors import RefcatError
from refcat.formats.headers import ONE_COLUMN
from refcat.formats.lines import MAX_LINE_BYTES, OVERLONG_CAUSE
from refcat.formats.streams import PEEK_BYTES, Stream, damage_explained, decompressed, encoding_of, open_stream
from refcat.query.lists import csl, plain, ris, table
from refcat.query.lists.entry import Entry

STANDARD_INPUT = "-"

_BIBTEX = re.compile(r"^\s*@[A-Za-z]+\s*[{(]", re.MULTILINE)
_JSON = re.compile(r'(?:\s*(?:#|//).*\n)*+\s*(?:\[\s*(?:[{"\]]|null|\Z)|\{\s*")')
_OFFICE_FILES = (".doc", ".docx", ".odt", ".xls", ".xlsx", ".ods")
_NOT_LISTS = {
    r"%PDF-": "it is a PDF: copy its references into a text file",
    r"PK\x03\x04": "it is a zip archive, as Word and Excel files are: save the list as text or CSV",
    r"\{\\rtf": "it is RTF: save it as plain text",
    r"\s*<(?:\?xml|!DOCTYPE|html)": "it is XML or HTML: export the list as RIS, BibTeX, CSL-JSON or CSV",
    r"\s*(?:%0 \w|PMID- [0-9]|FN .*\nVR )": "it is in EndNote's, MEDLINE's or Web of Science's tags: export it as RIS",
    r"(?:[^\0]*+\0){10}": "it is not text",
}


def read_list(path: str, kind: str | None = None, column: str | None = None) -> Iterator[Entry]:
    """`kind` names the format, where the first lines would mislead. `column` names a table's column of strings."""
    try:
        with _open(path) as stream, damage_explained():
            lines = _lines(stream)
            head = list(itertools.islice(lines, plain.HEAD_LINES))
            kind = kind or ("csv" if column else _detect(head, path))
            yield from _read(itertools.chain(head, lines), head, kind, column)
    except RefcatError as error:
        raise RefcatError(f"{'standard input' if path == STANDARD_INPUT else path}: {error}") from None


def _open(path: str) -> contextlib.AbstractContextManager[Stream]:
    if path == STANDARD_INPUT:
        return contextlib.nullcontext(decompressed(io.BufferedReader(io.FileIO(0, closefd=False), PEEK_BYTES)))
    if Path(path).is_dir() or not Path(path).exists():
        raise RefcatError("it is a folder, not a list" if Path(path).is_dir() else "no such file")
    if Path(path).suffix.lower() in _OFFICE_FILES:
        raise RefcatError("save the list as plain text or CSV first")
    return open_stream(path)


def _lines(stream: Stream) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding_of(stream.peek()), errors="replace")
    for number in itertools.count(1):
        if not (line := text.readline(MAX_LINE_BYTES)):
            return
        if len(line) == MAX_LINE_BYTES:
            raise RefcatError(f"line {number}: {OVERLONG_CAUSE}")
        # Files that were joined have a byte-order mark each, and a list that was pasted from Markdown has fences.
        yield "\n" if line.startswith("```") else line.removeprefix("\ufeff")


def _detect(head: Sequence[str], path: str) -> str:
    text, suffixes = "".join(head), Path(path.lower()).suffixes
    for symptom, advice in _NOT_LISTS.items():
        if re.match(symptom, text):
            raise RefcatError(advice)
    if _JSON.match(text):
        return "csl-json"
    if any(tagged[1] == "TY" for tagged in map(ris.TAGGED.match, head) if tagged):
        return "ris"
    if _BIBTEX.search(text) or ".bib" in suffixes:
        return "bibtex"
    return "csv" if ".csv" in suffixes or ".tsv" in suffixes or _has_header(head) else "text"


def _has_header(head: Sequence[str]) -> bool:
    """One word on a line may as well be a heading such as `References`, or the `URL` of a wrapped reference."""
    if not (found := table.find_header(head)):
        return False
    above, header = found
    if header.separator != ONE_COLUMN or any(re.fullmatch(r'".*"\s*', line) for line in head[above:]):
        return True
    return not plain.HEADING.fullmatch(header.text) and not any(map(plain.is_dated, head[: above - 1]))


def _read(lines: Iterator[str], head: Sequence[str], kind: str, column: str | None) -> Iterator[Entry]:
    match kind:
        case "text":
            return plain.read_plain(lines, plain.choose_layout(head))
        case "lines":
            return plain.read_plain(lines, plain.by_line)
        case "paragraphs":
            return plain.read_plain(lines, plain.by_paragraph)
        case "bibtex":
            from refcat.query.lists.bibtex import read_bibtex

            return read_bibtex(lines)
        case "ris":
            return ris.read_ris(lines)
        case "csl-json":
            first = next(filter(None, map(str.strip, head)), "")
            return csl.read_lines(lines) if first[:1] + first[-1:] == "{}" else csl.read_document(lines)
        case "csv":
            return table.read_entries(lines, *(table.find_header(head, column) or table.without_header(head, column)))
    raise RefcatError(f"no format is called {kind!r}")
