"""Cuts a corpus in two: an export that lacks one work in a hundred, and those works as Crossref would deliver them."""

from pathlib import Path
from typing import Any

import orjson
from isal import igzip

from .labels import Json

ONE_IN = 100

_TYPES = {"article-journal": "journal-article", "paper-conference": "proceedings-article", "chapter": "book-chapter"}


def hold_back(corpus: Path, export: Path, crossref: Path) -> int:
    """Returns how many works were held back. The rest cite them as often as any others."""
    count = 0
    with igzip.open(corpus) as lines, igzip.open(export, "wb", 2) as kept, crossref.open("wb") as new:
        for number, line in enumerate(lines):
            if number % ONE_IN or not (work := as_crossref(orjson.loads(line))).get("DOI"):
                kept.write(line)
            else:
                new.write(orjson.dumps(work) + b"\n")
                count += 1
    return count


def as_crossref(release: Json) -> Json:
    return _present(
        {
            "DOI": release.get("ext_ids", {}).get("doi"),
            "type": _TYPES.get(release.get("release_type", ""), release.get("release_type")),
            "title": _listed(release.get("title")),
            "author": list(map(_author, release.get("contribs") or [])),
            "issued": {"date-parts": [[release.get("release_year")]]},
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
