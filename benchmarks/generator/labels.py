"""What the corpus itself says of its references' targets. Nothing here uses refcat."""

import functools
import html
import re
from typing import Any

from .dialect import DOI_PREFIX
from .vocabulary import fold

Json = dict[str, Any]

FORMS = ("DOI", "title", "no title", "raw string")
UNKNOWN = -1
NO_LINK = -2

_NUMBER = re.compile(r"[0-9]+")
_NOT_LETTERS = re.compile(r"[^a-z0-9]+")


class Works:
    """Numbers the works of a corpus. Records that duplicate each other are one work, so either is a right answer."""

    def __init__(self) -> None:
        self.of_records: list[int] = []
        self._by_identity: dict[tuple[Any, ...], int] = {}
        self._by_doi: dict[str, int] = {}
        self._doi_letters: set[str] = set()
        self._by_place: dict[tuple[Any, ...], set[tuple[str, int]]] = {}

    def add(self, release: Json) -> None:
        first_author = (release.get("contribs") or [{}])[0]
        surname, title = _letters(first_author.get("surname")), _letters(release.get("title"))
        year, volume, page = release.get("release_year"), release.get("volume"), _first_page(release.get("pages"))
        identities = [(release.get("work_id"),), (surname, year, title), (surname, year, volume, page)]
        identities = [identity for identity in identities if all(identity)]
        known = (self._by_identity[identity] for identity in identities if identity in self._by_identity)
        work = next(known, len(self.of_records))
        self.of_records.append(work)
        self._by_identity.update(dict.fromkeys(identities, work))
        if doi := (release.get("ext_ids") or {}).get("doi"):
            self._by_doi[doi.lower()] = work
            self._doi_letters.add(_letters(doi))
        container = release.get("container") or {}
        for journal in (container.get("name"), (container.get("extra") or {}).get("abbrev")):
            if all(place := (_letters(journal), volume, page, year)):
                self._by_place.setdefault(place, set()).add((surname, work))

    def target(self, reference: Json) -> int:
        extra = reference.get("extra") or {}
        if doi := extra.get("doi"):
            is_damaged = _letters(html.unescape(doi)) in self._doi_letters
            return self._by_doi.get(doi.lower(), UNKNOWN if is_damaged or is_described(reference) else NO_LINK)
        journal, page = _letters(reference.get("container_name")), _first_page(reference.get("locator"))
        there = self._by_place.get((journal, extra.get("volume"), page, reference.get("year")), ())
        # Some publishers deposit one reference's fields beside another's string.
        if len(there) != 1 or not page or page not in (extra.get("unstructured") or page):
            return UNKNOWN
        ((surname, work),) = there
        return work if surname and surname in _letters((extra.get("authors") or [""])[0]) else UNKNOWN


def is_described(reference: Json) -> bool:
    extra = reference.get("extra") or {}
    return bool(reference.get("title") or reference.get("container_name") or extra.get("unstructured"))


def form(reference: Json) -> int:
    extra = reference.get("extra") or {}
    raw = extra.get("unstructured") or ""
    if extra.get("doi") or DOI_PREFIX.search(raw):
        return FORMS.index("DOI")
    if reference.get("title"):
        return FORMS.index("title")
    return FORMS.index("raw string" if raw and not reference.get("container_name") else "no title")


@functools.lru_cache(1 << 16)
def _letters(text: str | None) -> str:
    return _NOT_LETTERS.sub("", fold(text or "")).removeprefix("the")


def _first_page(pages: str | None) -> str | None:
    """Page 1 is what publishers write for an article without pages."""
    number = _NUMBER.match(pages or "")
    return number[0] if number and number[0] != "1" else None
