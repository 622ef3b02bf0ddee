"""Detects a list's format from its first lines, and reads it an entry at a time."""

import contextlib
import io
import itertools
import logging
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from refcat.errors import RefcatError
from refcat.formats.headers import ONE_COLUMN
from refcat.formats.lines import MAX_LINE_BYTES, OVERLONG_CAUSE
from refcat.formats.streams import (
    PEEK_BYTES,
    ZIP,
    Stream,
    damage_explained,
    decompressed,
    encoding_of,
    open_file,
    open_stream,
    zip_faults_explained,
)
from refcat.query.lists import bibitems, csl, plain, table, tagged, word
from refcat.query.lists.entry import BIBTEX_START, MAX_DOCUMENT_BYTES, Entry

log = logging.getLogger("refcat")

STANDARD_INPUT = "-"

_JSON = re.compile(r'(?:\s*(?:#|//).*\n)*+\s*(?:\[\s*(?:[{"\]]|null|\Z)|\{\s*")')
_XML = re.compile(r"(?i)\s*<(?!(?:i|b|em|sup|sub)>)(?:[?!]|[a-z][\w.-]*(?::[a-z]+)?(?:\s[^<>]*)?>)")
# Formats that are refused, recognised by a member of their zip archive.
_ZIPPED = {
    "xl/workbook.xml": "it is an Excel workbook: save the sheet as CSV",
    "mimetype": "it is an OpenDocument or EPUB file: save it as .docx, plain text or CSV",
    "Index/Document.iwa": "it is a Pages or Numbers file: export it as .docx or CSV",
}
# Recognised by their first characters.
_NOT_TEXT = {
    r"%PDF-": "it is a PDF: copy its references into a text file, or give GROBID's TEI of it",
    r"PK\x03\x04": "it is a zip archive: unpack the list first",
    r"\{\\rtf": "it is RTF: save it as .docx or plain text",
    r"SQLite format": "it is a database, such as Zotero's or EndNote's: export the library as RIS, BibTeX or CSL-JSON",
    r"(?:[^\0]*+\0){10}": "it is not text",
}
# Recognised by patterns that must each begin some line.
_NOT_READ = {
    (r"% \$ biblatex|[ \t]*\\entry\{[^{}]*\}\{",): "it is biblatex's .bbl: give the .bib file instead",
    (r"[ \t]*\\bib\{[^{}]*\}\{",): "it is in the format of amsrefs: give the .bib file, or copy the printed references",
    (r"\\(?:bibcite|citation|abx@aux@cite)\{",): "it is LaTeX's .aux file: give the .bib or .bbl file instead",
    (r"=?(?:LDR|LEADER) ", r"=?245 "): "it is MARC: export the list as RIS",
    (r"@prefix \w*: *<",): "it is RDF: export the list as RIS, BibTeX or CSL-JSON",
    (r"PMID: [0-9]", r"Author information:"): "it is PubMed's format Abstract: save the list in the format PubMed",
    (r"EXPORT DATE:", r"(?i:source): Scopus"): "it is Scopus's plain text: export the list as RIS, BibTeX or CSV",
    (r"(?:TI|T1)(?: +-)? +\S|Title$|TITLE$", r"(?:AU|A1|FA)(?: +-)? +\S|Authors$|AUTHOR NAMES$"): (
        "it is a tagged export, such as Ovid's, Embase's or RIS without TY lines: export the list as RIS"
    ),
    (r"(?i:[ \t-]*title: )", r"(?i:[ \t-]*author(?:s|\(s\))?:)"): (
        "it has a labelled field on each line, as YAML has: export the list as RIS, BibTeX, CSL-JSON or CSV"
    ),
}


def read_list(path: str, kind: str | None = None, column: str | None = None) -> Iterator[Entry]:
    """`kind` names the format, where the first lines would mislead. `column` names a table's column of strings."""
    try:
        with _open(path) as stream, damage_explained():
            if stream.peek().startswith(b"\xd0\xcf\x11\xe0"):
                raise RefcatError("it is an old Word or Excel file: save it as .docx, plain text or CSV")
            if not ZIP.match(stream.peek()):
                yield from _read_text(stream, path, kind, column)
                return
            archive = (
                stream
                if isinstance(stream.raw, io.FileIO) and stream.seekable()
                else io.BytesIO(stream.read(MAX_DOCUMENT_BYTES))
            )
            if word.BODY in _members(archive):
                yield from word.read_word(archive)
            elif path == STANDARD_INPUT:
                raise RefcatError("it is a zip archive: unpack the list first")
            else:
                with open_stream(path) as only_member:
                    yield from _read_text(only_member, path, kind, column)
    except RefcatError as error:
        raise RefcatError(f"{'standard input' if path == STANDARD_INPUT else path}: {error}") from None


def _open(path: str) -> contextlib.AbstractContextManager[Stream]:
    if path == STANDARD_INPUT:
        return contextlib.nullcontext(decompressed(io.BufferedReader(io.FileIO(0, closefd=False), PEEK_BYTES)))
    if Path(path).is_dir() or not Path(path).exists():
        raise RefcatError("it is a folder, not a list" if Path(path).is_dir() else "no such file")
    return open_file(path)


def _members(file: IO[bytes]) -> list[str]:
    with zip_faults_explained(), zipfile.ZipFile(file) as archive:
        names = archive.namelist()
    if advice := next(filter(None, map(_ZIPPED.get, names)), None):
        raise RefcatError(advice)
    return names


def _lines(stream: Stream) -> Iterator[str]:
    text = io.TextIOWrapper(stream, encoding_of(stream.peek()), errors="replace")
    for number in itertools.count(1):
        if not (line := text.readline(MAX_LINE_BYTES)):
            return
        if len(line) == MAX_LINE_BYTES:
            raise RefcatError(f"line {number}: {OVERLONG_CAUSE}")
        if not line.isascii():  # text copied from a web page has no-break spaces, and from a PDF decomposed accents
            line = unicodedata.normalize("NFC", line).replace("\xa0", " ")
        # Files that were joined have a byte-order mark each, and a list that was pasted from Markdown has fences.
        yield "\n" if line.startswith("```") else line.removeprefix("\ufeff")


def _noting_lost_characters(lines: Iterator[str]) -> Iterator[str]:
    """The encoding is told from the first 64 KiB, so a later byte may not fit it."""
    for number, line in enumerate(lines, 1):
        yield line
        if "\ufffd" in line:
            log.warning("Line %s has a character that can't be read, as later ones may: save the list as UTF-8", number)
            yield from lines


def _detect(head: Sequence[str], path: str) -> str:
    text, suffixes = "".join(head), Path(path.lower()).suffixes

    def has_line(pattern: str) -> bool:
        return bool(re.search(f"^(?:{pattern})", text, re.MULTILINE))

    for symptom, advice in _NOT_TEXT.items():
        if re.match(symptom, text):
            raise RefcatError(advice)
    if _JSON.match(text):
        return "csl-json"
    if _XML.match(text):
        return "xml"
    if kind := next((name for name, dialect in tagged.DIALECTS.items() if has_line(dialect.sign)), None):
        return kind
    if has_line(rf"[ \t]*{bibitems.ITEM.pattern}"):
        return "bibitem"
    if BIBTEX_START.search(text) or ".bib" in suffixes:
        return "bibtex"
    is_table, header = ".csv" in suffixes or ".tsv" in suffixes or _has_header(head), table.find_header(head)
    if not header or header[1].separator == ONE_COLUMN:
        for symptoms, advice in _NOT_READ.items():
            if all(map(has_line, symptoms)):
                raise RefcatError(advice)
    if bibitems.LATEX.search(text) or bibitems.ITEM.search(text) or {".bbl", ".tex"} & set(suffixes):
        return "bibitem"
    return "csv" if is_table else "text"


def _has_header(head: Sequence[str]) -> bool:
    """One word on a line may as well be a heading such as `References`, or the `URL` of a wrapped reference."""
    if not (found := table.find_header(head)):
        return False
    above, header = found
    if header.separator != ONE_COLUMN or any(re.fullmatch(r'".*"\s*', line) for line in head[above:]):
        return True
    return not plain.HEADING.fullmatch(header.text) and not any(map(plain.is_dated, head[: above - 1]))


def _read_text(stream: Stream, path: str, kind: str | None, column: str | None) -> Iterator[Entry]:
    rest = _lines(stream)
    head = list(itertools.islice(rest, plain.HEAD_LINES))
    lines = _noting_lost_characters(itertools.chain(head, rest))
    match kind := kind or ("csv" if column else _detect(head, path)):
        case "text":
            return plain.read_text(lines)
        case _ if kind in plain.LAYOUTS:
            return plain.read_plain(lines, plain.LAYOUTS[kind])
        case _ if kind in tagged.DIALECTS:
            return tagged.read_tagged(lines, tagged.DIALECTS[kind])
        case "bibitem":
            return bibitems.read_bibitems(lines)
        case "bibtex":
            from refcat.query.lists.bibtex import read_bibtex  # its library takes a while to load

            return read_bibtex(lines)
        case "xml":
            from refcat.query.lists.articles import read_xml

            return read_xml(_whole(lines, MAX_DOCUMENT_BYTES, "copy its references to a file of their own"))
        case "csl-json":
            first = next(filter(None, map(str.strip, head)), "")
            if first[:1] + first[-1:] == "{}":
                return csl.read_lines(lines)
            return csl.read_document(_whole(lines, csl.MAX_DOCUMENT_CHARACTERS, "split it, or write an item a line"))
        case "csv":
            return table.read_entries(lines, *(table.find_header(head, column) or table.without_header(head, column)))
    raise RefcatError(f"no format is called {kind!r}")


def _whole(lines: Iterator[str], limit: int, advice: str) -> str:
    kept, size = [], 0
    for line in lines:
        kept.append(line)
        if (size := size + len(line)) > limit:
            raise RefcatError(f"it is over {limit >> 20} MiB: {advice}")
    return "".join(kept)
