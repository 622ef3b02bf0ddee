"""Exports with a tag before each field: RIS, MEDLINE, and the formats of Web of Science, EndNote and RefWorks.

rispy drops a record that lacks its last line, so each record is cut out here and handed to it whole.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import rispy

from refcat.query.lists.entry import BIBTEX_START, Entry, from_fields, unreadable
from refcat.query.lists.plain import begins_like_reference, is_dated, read_loose

_MAX_RECORD_LINES = 20_000
_END = "end of record"
_RUN_IN_TAG = re.compile(r"(?<=\S)\s{2,9}(?=[A-Z][A-Z0-9]  - )")  # Rayyan's RIS loses some of its line breaks
_NOTES = ("N1", "CR", "Z", "NO")  # the tags under which databases list what a work cites
_BOOKS = ("book", "ebook", "edbook", "edited book", "electronic book", "book, whole", "book, edited")


@dataclass(frozen=True)
class Dialect:
    tagged: re.Pattern[str]  # matches the start of a line with a tag, which is its group
    sign: str  # a pattern for a line that only this format has
    tags: Mapping[str, str]  # for each field, its tags in order of preference
    first: str = ""  # the tag that begins a record. By default it is the first tag of the file
    last: str | None = None


DIALECTS = {
    "ris": Dialect(
        # The standard has two spaces before the dash, which an editor or a web page may have changed.
        re.compile(r"\s*([A-Z][A-Z0-9])\s{1,2}[-–](?:\s+|$)"),
        r"[^\S\n]*TY\s{1,2}[-–]\s",
        {"kind": "TY", "key": "ID LB", "authors": "AU A1 ED A2", "title": "TI T1 CT", "year": "PY Y1 DA"}
        | {"container": "T2 JF JO JA J2 J1 BT", "publisher": "PB", "edition": "ET", "book": "BT"}
        | {"volume": "VL", "issue": "IS", "pages": "SP C7", "last_page": "EP"}
        | {"doi": "DO DI L3 M3", "url": "UR", "isbn": "SN", "accession": "AN", "database": "DB DP"},
        "TY",
        "ER",
    ),
    "medline": Dialect(
        re.compile(r"([A-Z]{2,4}) {0,2}[-–](?: +|$)"),
        r"PMID[-–] *[0-9]",
        {"key": "PMID", "authors": "FAU AU CN FED", "title": "TI BTI TT", "year": "DP", "container": "TA JT BTI"}
        | {"publisher": "PB", "edition": "EN", "volume": "VI", "issue": "IP", "pages": "PG"}
        | {"doi": "AID LID", "pmid": "PMID", "pmcid": "PMC", "isbn": "ISBN"},
    ),
    "wos": Dialect(
        re.compile(r"(?!FN|VR|EF)([A-Z][A-Z0-9])(?: +|$)"),
        r"FN .*\n+VR |PT [A-Z] *\n+[A-Z]{2} ",
        {"key": "UT", "authors": "AU AF CA BA BE", "title": "TI", "year": "PY EA", "container": "SO JI J9"}
        | {"volume": "VL", "issue": "IS", "pages": "BP AR", "last_page": "EP", "doi": "DI", "pmid": "PM"},
        "PT",
        "ER",
    ),
    "endnote": Dialect(
        re.compile(r"%([!-~])(?: +|$)"),
        r"%[0A] .*\n(?:.*\n){0,30}?%T ",
        {"kind": "0", "key": "F", "authors": "A E", "title": "T", "year": "D 8", "container": "J B", "book": "B"}
        | {"publisher": "I", "edition": "7", "volume": "V", "issue": "N", "pages": "P"}
        | {"doi": "R", "url": "U", "isbn": "@", "accession": "M", "database": "~ W"},
    ),
    "refworks": Dialect(
        re.compile(r"([A-Z][A-Z0-9]|PMID)(?: +|$)"),
        r"RT (?:Journal|Book|Conference|Report|Web|Dissertation|Generic|Magazine|Newspaper).*\n+[A-Z][A-Z0-9] ",
        {"kind": "RT", "key": "ID", "authors": "A1 A2", "title": "T1", "year": "YR FD", "container": "JF JO T2"}
        | {"publisher": "PB", "edition": "ED", "volume": "VO", "issue": "IS", "pages": "SP", "last_page": "OP"}
        | {"doi": "DO", "pmid": "PMID", "url": "UL LK", "isbn": "SN"},
        "RT",
    ),
}


class _Parser(rispy.RisParser):
    START_TAG, END_TAG = "", _END

    def __init__(self, dialect: Dialect) -> None:
        known = " ".join(dialect.tags.values()).split()
        repeated = f"{dialect.tags['authors']} {dialect.tags['doi']}".split()
        mapping = {tag: tag for tag in (self.START_TAG, *known)}
        super().__init__(mapping=mapping, list_tags=repeated, delimiter_tags_mapping={}, skip_unknown_tags=True)
        self.tagged = dialect.tagged

    def parse_line(self, line: str) -> Any:
        if tagged := self.tagged.match(line):
            return tagged[1], line[tagged.end() :].strip()
        return _END if line == _END else None, line.strip()


def read_tagged(lines: Iterable[str], dialect: Dialect) -> Iterator[Entry]:
    parser = _Parser(dialect)
    for line, group in _records(lines, dialect):
        if not (tagged := dialect.tagged.match(group[0])):
            yield from _between_records(group, line)
        elif dialect.first not in ("", tagged[1]):
            yield unreadable(" ".join(group), f"the record has no {dialect.first} line", line=line)
        elif len(group) > _MAX_RECORD_LINES:
            yield unreadable(" ".join(group), f"the record has over {_MAX_RECORD_LINES:,} lines", line=line)
        else:
            fields = (field for text in group if text.strip() for field in _RUN_IN_TAG.split(text))
            yield _entry(parser.parse_lines(iter(["", *fields, _END]))[0], dialect, line)


def _between_records(lines: list[str], first_line: int) -> Iterator[Entry]:
    if not any(map(BIBTEX_START.match, lines)):
        return read_loose(lines)
    from refcat.query.lists.bibtex import read_bibtex  # its library takes a while to load

    return read_bibtex(lines, first_line)


def _records(lines: Iterable[str], dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """The lines of each record, or of the text between two, with the number of the first."""
    group: list[str] = []
    first_line, first_tag, previous_tag, in_record = 1, dialect.first, "", False
    for number, line in enumerate(lines, 1):
        if tag := (tagged := dialect.tagged.match(line)) and tagged[1]:
            first_tag = first_tag or tag
            is_next_author = tag == previous_tag and tag in dialect.tags["authors"].split()
            if (tag == first_tag and not is_next_author) or tag == dialect.last or not in_record:
                if tag == dialect.last and group:
                    yield first_line, group
                else:
                    yield from _split_unclosed(first_line, group, dialect)
                in_record = tag != dialect.last
                group, first_line = [], number if in_record else number + 1
            previous_tag = tag
        if in_record or not tag:
            group.append(line)
    yield from _split_unclosed(first_line, group, dialect)


def _split_unclosed(first_line: int, group: list[str], dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Separates a record without a closing line from the plain references that follow its last field."""
    end = len(group)
    for number in reversed(range(len(group))):
        if tagged := dialect.tagged.match(group[number]):
            if tagged[1] not in _NOTES and any(map(is_dated, group[end:])):
                yield from ((first_line, group[:end]), (first_line + end, group[end:]))
                return
            break
        if not group[number][0].isspace() and begins_like_reference(group[number]):
            end = number
    if group:
        yield first_line, group


def _entry(record: Mapping[str, Any], dialect: Dialect, line: int) -> Entry:
    found = {name: [record[tag] for tag in tags.split() if record.get(tag)] for name, tags in dialect.tags.items()}
    authors: list[str] = next(iter(found.pop("authors")), [])
    doi = _doi([value for values in found.pop("doi") for value in values])
    database = " ".join(found.pop("database", []))
    given = {name: values[0] for name, values in found.items() if values} | {"doi": doi}
    kind, key, book, accession = (given.pop(name, "") for name in ("kind", "key", "book", "accession"))
    if kind.lower() in _BOOKS or given.get("title", "") == given.get("container"):
        # For a book these are its series and its number of pages.
        given |= {"title": given.get("title") or book, "container": "", "pages": ""}
    if re.search("(?i)pubmed|medline|nlm", database):
        given["pmid"] = accession
    if not re.search(r"(?:[0-9][- ]?){9}", given.get("isbn", "")):  # the tag holds an ISSN too
        given["isbn"] = ""
    return from_fields(key, authors, given, line)


def _doi(values: Sequence[str]) -> str:
    """The tags of a DOI hold other things too: a publisher's id in MEDLINE, and an address or a type in RIS."""
    is_doi = re.compile(r"(?i)(?:doi:? *|\S*doi\.org/)?10\.[0-9.]+(?:/|%2F)(?!.*\[pii\])").match
    return next((value.removesuffix("[doi]") for value in values if is_doi(value)), "")
