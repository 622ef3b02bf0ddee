"""Invented catalogs in which one work, title or DOI dominates, with the rows that each must give."""

import base64
import hashlib
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import polars as pl
from isal import igzip

from .labels import Json

Citing = tuple[Json, list[str | None]]  # a release, and the ident that each of its references must link to

ROW = pl.Schema({"source_release_ident": pl.String, "ref_index": pl.Int64, "target_release_ident": pl.String})

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_JOURNALS, _VOLUMES, _PAGES_EACH = 200, 50, 12
_LIST_LENGTH = 20
_FIRST_YEAR = 1970


def cases(size: int) -> dict[str, Iterator[Citing]]:
    return {
        f"One work cited {10 * size:,} times": _much_cited(10 * size),
        f"One work with {size:,} references": _long_list(size),
        f"{size:,} records titled Editorial": _one_title(size, "Editorial"),
        f"{size:,} records with one specific title": _one_title(size, "Tidal mixing of sediment in shallow estuaries"),
        f"One DOI on {size // 10:,} records": _one_doi(size // 10),
    }


def write(releases: Iterator[Citing], path: Path) -> pl.DataFrame:
    """Returns the rows that a build must give."""
    rows: list[tuple[str, int, str | None]] = []
    with igzip.open(path, "wb", 1) as file:
        for release, targets in releases:
            file.write(orjson.dumps(release) + b"\n")
            rows += [(release["ident"], index, target) for index, target in enumerate(targets, 1)]
    return pl.DataFrame(rows, ROW, orient="row")


def _much_cited(citations: int) -> Iterator[Citing]:
    work = _article(0)
    yield work, []
    for number in range(citations):
        yield _citing(number, [_reference(work, number)]), [work["ident"]]


def _long_list(length: int) -> Iterator[Citing]:
    works = [_article(number) for number in range(length)]
    yield from ((work, []) for work in works)
    references = [_reference(work, number) for number, work in enumerate(works)]
    yield _citing(0, references), [work["ident"] for work in works]


def _one_title(records: int, title: str) -> Iterator[Citing]:
    """Each record is cited once, and each list ends with the bare title, which fits them all and so must not link."""
    for first in range(0, records, _LIST_LENGTH):
        works = [_article(number) | {"title": title} for number in range(first, min(first + _LIST_LENGTH, records))]
        yield from ((work, []) for work in works)
        references = [_reference(work, number) for number, work in enumerate(works)]
        bare = {"title": title, "year": works[0]["release_year"]}
        yield _citing(first, [*references, bare]), [*(work["ident"] for work in works), None]


def _one_doi(records: int) -> Iterator[Citing]:
    """The abstracts of a supplement. Each is cited once without the DOI, and each list ends with the bare DOI."""
    shared = {"doi": "10.5555/supplement"}
    for first in range(0, records, _LIST_LENGTH):
        numbers = range(first, min(first + _LIST_LENGTH, records))
        works = [_article(number) | {"ext_ids": shared} for number in numbers]
        yield from ((work, []) for work in works)
        references = [_reference(work, 1 + number % 3) for number, work in enumerate(works)]
        targets: list[Any] = [work["ident"] for work in works]
        yield _citing(first, [*references, {"extra": shared}]), [*targets, None]


def _article(number: int) -> Json:
    """No two share a journal, volume and page."""
    chance = random.Random(number)
    rest, journal = divmod(number, _JOURNALS)
    position, volume = divmod(rest, _VOLUMES)
    page, surname = 101 + position * _PAGES_EACH, _words(chance, 1).title()
    return {
        "ident": _ident(f"cited {number}"),
        "title": _words(chance, 7).capitalize(),
        "release_type": "article-journal",
        "release_year": _FIRST_YEAR + volume,
        "ext_ids": {"doi": f"10.5555/skew.{number}"},
        "volume": str(volume + 1),
        "pages": f"{page}-{page + _PAGES_EACH - 1}",
        "container": {"name": "Journal of " + _words(random.Random(f"journal {journal}"), 2).title()},
        "contribs": [{"role": "author", "raw_name": f"A. {surname}", "surname": surname}],
    }


def _citing(number: int, references: list[Json]) -> Json:
    ident, year = _ident(f"citing {number}"), _FIRST_YEAR + _VOLUMES
    return {
        "ident": ident,
        "release_year": year,
        "extra": {"crossref": {"type": "journal-article"}},
        "refs": references,
    }


def _reference(work: Json, number: int) -> Json:
    """In turn a DOI, a raw string, fields with a title, and fields without."""
    surname, journal, year = work["contribs"][0]["surname"], work["container"]["name"], work["release_year"]
    raw = f"{surname}, A. ({year}). {work['title']}. {journal}, {work['volume']}, {work['pages']}."
    fields = {"year": year, "container_name": journal, "locator": work["pages"].partition("-")[0]}
    fields["extra"] = {"authors": [surname], "volume": work["volume"]}
    forms = {"extra": work["ext_ids"]}, {"extra": {"unstructured": raw}}, fields | {"title": work["title"]}, fields
    return forms[number % len(forms)]


def _words(chance: random.Random, count: int) -> str:
    return " ".join("".join(chance.choices(_SYLLABLES, k=4)) for _ in range(count))


def _ident(name: str) -> str:
    return base64.b32encode(hashlib.blake2b(name.encode(), digest_size=16).digest()).decode().rstrip("=").lower()
