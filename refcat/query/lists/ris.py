"""RIS. The library drops a record that lacks its last line, so each is cut out here and handed to it whole."""

import re
from collections.abc import Iterable, Iterator

import rispy

from refcat.query.lists.entry import Entry, from_fields, unreadable
from refcat.query.lists.plain import read_loose

# The standard has two spaces before the dash, which an editor or a web page may have changed.
TAGGED = re.compile(r"\ufeff?\s*([A-Z][A-Z0-9])\s{1,2}[-–](?:\s+|$)")

_TAGS = {
    "title": ("TI", "T1", "CT"),
    "container": ("T2", "JF", "JO", "JA", "J2", "J1", "BT"),
    "publisher": ("PB",),
    "year": ("PY", "Y1", "DA"),
    "volume": ("VL",),
    "issue": ("IS",),
    "pages": ("SP", "C7"),
    "last_page": ("EP",),
    "edition": ("ET",),
    "doi": ("DO", "DI"),
    "url": ("UR",),
    "isbn": ("SN",),
}
_AUTHOR_TAGS = ("AU", "A1", "ED", "A2")
_READ = {"ID", "LB", "AN", "DB", "DP", *_AUTHOR_TAGS, *(tag for tags in _TAGS.values() for tag in tags)}
_BOOKS = ("BOOK", "EBOOK", "EDBOOK")
_PARSER = rispy.RisParser(mapping={tag: tag for tag in (*_READ, "TY")}, list_tags=list(_READ), skip_unknown_tags=True)


def read_ris(lines: Iterable[str]) -> Iterator[Entry]:
    for line, group in _records(lines):
        if not (tagged := TAGGED.match(group[0])):
            yield from read_loose(group)
        elif tagged[1] == "TY":
            yield _entry(_PARSER.parse_lines(iter([*_unwrapped(group), "ER  - "]))[0], line)
        else:
            yield unreadable(" ".join(group), "the record has no TY line", line=line)


def _records(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """The lines of each record, or of the text between two, with the number of the first."""
    group: list[str] = []
    first_line, in_record = 1, False
    for number, line in enumerate(lines, 1):
        tag = tagged[1] if (tagged := TAGGED.match(line)) else ""
        if tag in ("TY", "ER") or (tag and not in_record):
            if group:
                yield first_line, group
            group, first_line, in_record = [], number, tag != "ER"
        if tag != "ER":
            group.append(line)
    if group:
        yield first_line, group


def _unwrapped(record: list[str]) -> list[str]:
    fields: list[list[str]] = []
    for line in record:
        if tagged := TAGGED.match(line):
            fields.append([f"{tagged[1]}  -", line[tagged.end() :].strip()])
        else:
            fields[-1].append(line.strip())
    return [" ".join(field) for field in fields]


def _entry(record: dict[str, list[str]], line: int) -> Entry:
    def first(*tags: str) -> str:
        return next((value for tag in tags for value in record.get(tag, []) if value), "")

    given = {name: first(*tags) for name, tags in _TAGS.items()}
    if record["TY"] in _BOOKS:
        # For a book these are its series and its number of pages.
        given |= {"title": given["title"] or first("BT"), "container": "", "pages": ""}
    if re.search("pubmed|medline|nlm", f"{first('DB')} {first('DP')}", re.IGNORECASE):
        given["pmid"] = first("AN")
    if not re.search(r"(?:[0-9][- ]?){9}", given["isbn"]):  # the tag holds an ISSN too
        given["isbn"] = ""
    authors = next(filter(None, map(record.get, _AUTHOR_TAGS)), [])
    return from_fields(first("ID", "LB"), authors, given, line)
