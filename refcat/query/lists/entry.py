"""One entry of a list, whatever the list's format."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from refcat.normalize.schemes import SCHEMES
from refcat.normalize.text import without_surrogates

MAX_CHARACTERS = 100_000
MAX_DOCUMENT_BYTES = 64 << 20  # of XML, which is parsed whole
_EXCERPT_CHARACTERS = 200

BIBTEX_START = re.compile(r"^[ \t]*@[A-Za-z]+\s*[{(]", re.MULTILINE)
YEAR = re.compile(r"(?<![0-9])(?:1[5-9]|20)[0-9]{2}(?![0-9])")
# Google Scholar writes `arXiv preprint arXiv:1706.03762` as the journal, and dblp `abs/1706.03762` as the volume.
_ARXIV_AS_VENUE = re.compile(r"(?i)(?:arxiv:|\babs/) ?([a-z.-]*/?[0-9.]{7,10}(?:v[0-9]+)?)")
_LINK_RESOLVER = re.compile(r"[?&](?:rft\.)?atitle=|[?&](?:url|ctx)_ver=Z39|[?&]id=(?:doi|pmid)(?::|%3A)")  # OpenURL
_RESOLVED_DOI = re.compile(r"[?&](?:id=doi:|rft_id=info:doi/)(10\.[^&\s]+)")


class Entry(NamedTuple):
    input: str  # the string as it was given, or the fields in a line
    key: str | None  # what the list itself calls it: a citation key, an id or a number
    fields: Mapping[str, Any]  # of REFERENCE
    fault: str | None = None  # why it can't be read


def from_string(text: str, key: str | None = None) -> Entry:
    text = without_surrogates(text)
    if len(text) > MAX_CHARACTERS:
        return unreadable(text, f"it is longer than {MAX_CHARACTERS:,} characters", key)
    if not text or text.isspace():
        return unreadable(text, "it is empty", key)
    return Entry(text, key, {"unstructured": text})


def from_fields(key: str | None, authors: Iterable[str], given: Mapping[str, str | None], line: int = 0) -> Entry:
    """`given` has fields of REFERENCE as text. `year` may be any date, and `last_page` completes `pages`."""
    fields: dict[str, Any] = {name: text.strip() for name, text in given.items() if text and not text.isspace()}
    if year := YEAR.search(fields.pop("year", "")):
        fields["year"] = int(year[0])
    if (last := fields.pop("last_page", None)) and fields.get("pages", "").isalnum():
        fields["pages"] += f"-{last}"
    if names := [name for name in map(str.strip, authors) if name and name not in ("others", "et al.")]:
        fields["authors"] = names
    if _LINK_RESOLVER.search(fields.get("url", "")):
        # It is no cited page, and it repeats the title, in which an erratum has the DOI of its article.
        resolved = _RESOLVED_DOI.findall(unquote(fields.pop("url")))
        fields = {"doi": resolved[0]} | fields if resolved else fields
    if arxiv := _ARXIV_AS_VENUE.search(f"{fields.get('container')} {fields.get('volume')}"):
        fields.setdefault("arxiv", arxiv[1])
    text = fields.get("unstructured") or as_reference_string(fields)
    if len(text) > MAX_CHARACTERS:
        return unreadable(text, f"it is longer than {MAX_CHARACTERS:,} characters", key, line)
    if not text:
        return unreadable("", "none of its fields describes a work", key, line)
    return Entry(text, key or None, fields)


def unreadable(text: str, cause: str, key: str | None = None, line: int = 0) -> Entry:
    shown = " ".join(text[:_EXCERPT_CHARACTERS].split())
    return Entry(shown, key or None, {}, f"line {line}: {cause}" if line else cause)


def as_reference_string(fields: Mapping[str, Any]) -> str:
    """`Imre, Kay (2010). Mosses on basalt. Plant Notes 12:345-360. doi:10.5555/a`"""
    names = fields.get("authors", [])
    credit = "; ".join(names[:3]) + " et al." * (len(names) > 3)
    place = ":".join(fields[name] for name in ("volume", "pages") if name in fields)
    clauses = (
        f"{credit} ({fields['year']})" if "year" in fields else credit,
        fields.get("title", ""),
        f"{fields.get('container') or fields.get('publisher', '')} {place}",
        *(f"{name}:{fields[name]}" for name in SCHEMES if name in fields),
        "" if "doi" in fields else fields.get("url", ""),
    )
    return ". ".join(filter(None, (" ".join(clause.split()).removesuffix(".") for clause in clauses)))
