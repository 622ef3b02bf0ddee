"""CSL-JSON as Zotero and Pandoc write it: an array of items, or an item a line. An item may also be a string."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson

from refcat.errors import RefcatError
from refcat.normalize.schemes import SCHEMES
from refcat.query.lists.entry import Entry, from_fields, from_string, unreadable
from refcat.query.lists.table import from_columns

MAX_DOCUMENT_CHARACTERS = 256 << 20  # an array is parsed whole

_VARIABLES = {
    **{name: name for name in ("title", "subtitle", "publisher", "volume", "issue", "edition")},
    **{"container": "container-title", "pages": "page", "url": "URL"},
    **{name: scheme.csl for name, scheme in SCHEMES.items()},
}
_ONLY_IN_CSL = ("issued", "container-title")
_NAME_PARTS = ("given", "dropping-particle", "non-dropping-particle", "family")


def read_document(text: str) -> Iterator[Entry]:
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise RefcatError(f"line {error.lineno}: it is not valid JSON: {error.msg}") from None
    return _entries(document)


def read_lines(lines: Iterable[str]) -> Iterator[Entry]:
    for number, line in enumerate(lines, 1):
        try:
            yield from _entries(orjson.loads(line)) if line.strip() else ()
        except orjson.JSONDecodeError as error:
            yield unreadable(line, f"it is not valid JSON: {error.msg}", line=number)


def _entries(document: Any) -> Iterator[Entry]:
    if isinstance(document, dict) and "title" not in document:
        if isinstance(document.get("message"), dict):  # a reply of Crossref's API
            return _entries(document["message"])
        document = document.get("items") or document.get("references") or document
    return map(from_item, document if isinstance(document, list) else [document])


def from_item(item: Any) -> Entry:
    """A string, a CSL item, or a row with the column names of a table."""
    if isinstance(item, str):
        return from_string(item)
    if not isinstance(item, Mapping):
        return unreadable("" if item is None else str(item), "it is neither a string nor an object with fields")
    people = item.get("author") or item.get("editor") or item.get("authors") or []
    if isinstance(people, str) or not any(name in item for name in _ONLY_IN_CSL):
        names = people if isinstance(people, str) else ";".join(map(_name, _listed(people))) + ";"
        row = {str(name): _date(value) if name == "issued" else _text(value) for name, value in item.items()}
        return from_columns(row | {"authors": names})
    given = {name: _text(item.get(variable) or item.get(variable.lower())) for name, variable in _VARIABLES.items()}
    given["container"] = given["container"] or _text(item.get("container-title-short"))
    given["year"] = _date(item.get("issued") or item.get("year"))
    return from_fields(_text(item.get("citation-key") or item.get("id")), map(_name, _listed(people)), given)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _text(value: Any) -> str:
    """Crossref's own JSON has a list where CSL has a string. pandas has NaN for an empty cell, and 12.0 for 12."""
    value = next(iter(_listed(value)), None)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.0f}" if value.is_integer() else str(value)
    return str(value).encode(errors="replace").decode() if isinstance(value, str | int) else ""


def _name(person: Any) -> str:
    if not isinstance(person, Mapping):
        return _text(person)
    parts = " ".join(filter(None, (_text(person.get(part)) for part in _NAME_PARTS)))
    return parts or _text(person.get("literal") or person.get("name"))


def _date(issued: Any) -> str:
    if not isinstance(issued, Mapping):
        return _text(issued)
    first_date = next(iter(_listed(issued.get("date-parts"))), None)
    return _text(first_date) or _text(issued.get("raw") or issued.get("literal"))
