"""What an unmatched row cites, as a line of text."""

from typing import Any

from refcat.normalize.schemes import SCHEMES

_IDENTIFIERS = (*(scheme.csl for scheme in SCHEMES.values()), "URL", "fatcat")


def citation_text(row: dict[str, Any]) -> str:
    """The reference's own string, or its fields as `Vask (1974). Tides. J Coast Tides 24:101`."""
    if text := row.get("target_unstructured"):
        return " ".join(text.split())
    csl = row.get("target_csl", {})
    authors = ", ".join(filter(None, (_name(author) for author in csl.get("author", [])[:3])))
    year = next(iter(csl.get("issued", {}).get("date-parts", [])), [None])[0]
    place = ":".join(str(csl[name]) for name in ("volume", "page") if csl.get(name))
    venue = " ".join(filter(None, (csl.get("container-title"), place)))
    identifiers = [f"{name} {csl[name]}" for name in _IDENTIFIERS if csl.get(name)]
    fields = (f"{authors} ({year})".strip() if year else authors, csl.get("title"), venue, *identifiers)
    return " ".join(". ".join(field.rstrip(". ") for field in fields if field).split())


def _name(author: dict[str, str]) -> str | None:
    return author.get("literal") or author.get("name") or author.get("family")
