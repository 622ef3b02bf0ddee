"""Turns a corpus into what a monthly build reads: Crossref and OpenAlex, each with every work and its references.

Each month Crossref sends a random quarter of its records again, with only `indexed` and the citation count changed. It
adds one work in a hundred, which the others cite as often as any, and corrects one in a thousand. OpenAlex deletes one
in five thousand. OpenAlex's references are the links that the corpus itself states, by DOI or by journal and place.
"""

import contextlib
import random
from collections import defaultdict
from pathlib import Path
from typing import Any

import orjson
from isal import igzip

from ..corpus import releases
from .labels import Json, Works

NEW_SHARE, RESENT_SHARE, CORRECTED_SHARE, DELETED_SHARE = 0.01, 0.25, 0.001, 0.0002
_FILE_RECORDS = 5000  # as in Crossref's yearly data file
_MONTH_MILLISECONDS = 30 * 24 * 3600 * 1000
_TYPES = {"article-journal": "journal-article", "paper-conference": "proceedings-article", "chapter": "book-chapter"}


class _Files:
    """Writes records into numbered gzip files."""

    def __init__(self, folder: Path, prefix: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.prefix, self.count, self.open_file = folder, prefix, 0, contextlib.ExitStack()

    def write(self, record: Json) -> None:
        if self.count % _FILE_RECORDS == 0:
            self.close()
            path = self.folder / f"{self.prefix}-{self.count // _FILE_RECORDS:05}.jsonl.gz"
            self.file = self.open_file.enter_context(igzip.open(path, "wb", 2))
        self.file.write(orjson.dumps(record) + b"\n")
        self.count += 1

    def close(self) -> None:
        self.open_file.close()


def write_months(corpus: Path, folder: Path, months: int, seed: int = 1) -> None:
    """`folder/N/crossref` and `folder/N/openalex` get the files that arrive in month N, and month 0 has the dumps.

    The last month's `openalex` is a whole new snapshot, in which every file differs but few records do.
    """
    works, chance = Works(), random.Random(seed)
    for release in releases(corpus):
        works.add(release)
    first_months = [int(chance.random() / NEW_SHARE) + 1 for _ in works.of_records]
    first_months = [month if month <= months else 0 for month in first_months]
    crossref = [_Files(folder / f"{month}/crossref", f"{month:02}") for month in range(months + 1)]
    snapshots = {month: _Files(folder / f"{month}/openalex", f"{month:02}") for month in (0, months)}
    deleted = defaultdict(list)
    for number, (release, first) in enumerate(zip(releases(corpus), first_months, strict=True)):
        work = _as_crossref(release)
        for month in range(first, months + 1):
            if is_corrected := month > first and chance.random() < CORRECTED_SHARE:
                work = _corrected(work, chance)
            if month == first or is_corrected or chance.random() < RESENT_SHARE:
                indexed = {"timestamp": (600 + month) * _MONTH_MILLISECONDS + number}
                crossref[month].write(work | {"indexed": indexed, "is-referenced-by-count": month})
        cited = dict.fromkeys(target for target in map(works.target, release.get("refs") or []) if target >= 0)
        is_deleted = first == 0 and (gone := int(chance.random() / DELETED_SHARE) + 1) < months
        if is_deleted:
            deleted[gone].append(number)
        for month, files in snapshots.items():
            if first <= month and not (month and is_deleted):
                known = [target for target in cited if first_months[target] <= month]
                files.write(_as_openalex(release, number, known) | {"updated_date": f"2020-01-{month + 1:02}"})
    for files in (*crossref, *snapshots.values()):
        files.close()
    for month, numbers in deleted.items():
        rows = "".join(f"{_openalex_id(number)},2020-01-{month + 1:02}\n" for number in numbers)
        (folder / f"{month}/openalex").mkdir()
        (folder / f"{month}/openalex/{month:02}-deleted_ids.csv").write_text(f"work_id,deleted_date\n{rows}")


def _corrected(work: Json, chance: random.Random) -> Json:
    """With a word more in its title, or without its first reference."""
    if work.get("reference") and chance.random() < 0.5:
        return work | {"reference": work["reference"][1:]}
    return work | {"title": [" ".join([*work.get("title", []), "revisited"])]}


def _openalex_id(number: int) -> str:
    return f"https://openalex.org/W{1_000_000_000 + number}"


def _as_openalex(release: Json, number: int, cited: list[int]) -> Json:
    container, (first_page, _, last_page) = release.get("container") or {}, (release.get("pages") or "").partition("-")
    venue = {"display_name": container.get("name"), "issn_l": container.get("issnl"), "type": "journal"}
    place = {"volume": release.get("volume"), "issue": release.get("issue")}
    return {
        "id": _openalex_id(number),
        "doi": f"https://doi.org/{_doi(release)}",
        "title": release.get("title"),
        "publication_year": release.get("release_year"),
        "type": "article",
        "type_crossref": _TYPES.get(release.get("release_type", "")),
        "authorships": [{"author": {"display_name": each.get("raw_name")}} for each in release.get("contribs") or []],
        "primary_location": {"source": _present(venue | {"host_organization_name": release.get("publisher")})},
        "biblio": _present(place | {"first_page": first_page, "last_page": last_page}),
        "referenced_works": list(map(_openalex_id, cited)),
    }


def _doi(release: Json) -> str:
    return (release.get("ext_ids") or {}).get("doi") or f"10.5555/{release['ident']}"


def _as_crossref(release: Json) -> Json:
    return _present(
        {
            "DOI": _doi(release),
            "type": _TYPES.get(release.get("release_type", ""), release.get("release_type")),
            "title": _listed(release.get("title")),
            "author": list(map(_author, release.get("contribs") or [])),
            "issued": {"date-parts": [[release.get("release_year")]]},
            "publisher": release.get("publisher"),
            "ISSN": _listed((release.get("container") or {}).get("issnl")),
            "container-title": _listed((release.get("container") or {}).get("name")),
            **{"volume": release.get("volume"), "issue": release.get("issue"), "page": release.get("pages")},
            "reference": list(map(_reference, release.get("refs") or [])),
        }
    )


def _author(contrib: Json) -> Json:
    return _present({"given": contrib.get("given_name"), "family": contrib.get("surname") or contrib.get("raw_name")})


def _reference(reference: Json) -> Json:
    extra = reference.get("extra") or {}
    return _present(
        {
            "key": reference.get("key"),
            "article-title": reference.get("title"),
            "journal-title": reference.get("container_name"),
            "year": str(reference.get("year") or ""),
            "first-page": reference.get("locator"),
            "author": next(iter(extra.get("authors") or []), None),
            "DOI": extra.get("doi"),
            **{name: extra.get(name) for name in ("unstructured", "volume", "issue")},
        }
    )


def _listed(value: Any) -> list[Any]:
    return [value] if value else []


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}
