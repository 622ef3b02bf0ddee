"""Reads a citation template, such as `{{cite journal}}`, as the fields of a reference."""

import functools
import re
from typing import Any

import polars as pl

from refcat.normalize import fields
from refcat.normalize.schemes import SCHEMES
from refcat.schema import NUMBER, TEXT, TEXTS
from refcat.sources.papers import split_names
from refcat.sources.wikipedia import parameters, wikitext
from refcat.sources.wikipedia.wikitext import Template

Citation = dict[str, Any]

_TEXT_FIELDS = ("page_title", "key", "unstructured", "locator", *(name for name in parameters.FIELDS if name != "id"))
_COLUMNS = pl.Schema({**dict.fromkeys(_TEXT_FIELDS, TEXT), "authors": TEXTS, "index": NUMBER})
_SAYS_WHAT_IS_CITED = frozenset(("title", "chapter", "container", "url", *SCHEMES))
_RANKED = {name: (field, rank) for field, names in parameters.FIELDS.items() for rank, name in enumerate(names)}
_ROLES = {
    **dict.fromkeys(parameters.SURNAME, "surname"),
    **dict.fromkeys(parameters.GIVEN_NAME, "given"),
    **dict.fromkeys(parameters.AUTHORS + parameters.FURTHER_AUTHORS, "whole"),
}
# `{{doi|10.5555/a}}` and the like, by the field that they fill.
_IDENTIFIERS = {name: field for field in SCHEMES for name in parameters.FIELDS[field]}
del _IDENTIFIERS["wikidata"]  # `{{wikidata|...}}` prints a property of an item, and cites nothing
_CITES_ITEM = re.compile(r"(?:cite|cita|citar|citeer) q|bibliographie")  # these cite a work by its Wikidata item
_LABELS = {"doi": "doi:", "arxiv": "arXiv:", "pmcid": "PMC", "hdl": "hdl:", "ssrn": "SSRN:"}
_OTHER_NUMBERS = ("issn", "oclc", "bibcode", "lccn", "asin", "dnb")
_CHARACTERS = {"!": "|", "pipe": "|", "=": "=", "'": "'", "'s": "'s", "nbsp": " ", "p.": "p.", "pp.": "pp.", "·": "·"}
_DASHES = re.compile(r"(?:spaced )?(?:en ?|em ?|[nm])dash|snd|spnd")
_POINTER, _ARCHIVED_COPY = re.compile(parameters.POINTER), re.compile(parameters.ARCHIVED_COPY)
_ADDRESS = re.compile(r"(?:(?:https?|ftp):)?//(?:(?!\((?:\w+:)?//)[^\s\]<>])+", re.IGNORECASE)


def citation(template: Template) -> Citation:
    """The fields that the template gives. There are none if it does not say what is cited."""
    chosen: dict[str, tuple[int, str]] = {}
    for name, value in template.named.items():
        field, rank = _RANKED.get(name, ("", 0))
        if field and (field not in chosen or rank < chosen[field][0]):
            chosen[field] = rank, value
    given = {field: value for field, (_, value) in chosen.items()}
    cited = identifiers_in(given.pop("id", "")) | identifier(template)
    url = given.pop("url", "")
    if template.name == "cita web" and not url and template.positional:  # `{{Cita web|URL|title}}`, in Italian
        url, given["title"] = template.positional[0], given.get("title", "".join(template.positional[1:2]))
    cited |= {field: text for field, value in given.items() if (text := plain(value)) not in ("", "none")}
    _move_links(cited, url)
    if _SAYS_WHAT_IS_CITED.isdisjoint(cited):
        return {}
    if template.name == "книга" and "container" in cited:
        cited["edition"] = cited.pop("container")
    for scheme in SCHEMES.keys() & cited.keys():
        cited[scheme] = re.sub(r"^\(\((.*)\)\)$", r"\1", cited[scheme])  # which tells the template not to check it
    if re.fullmatch(r"[0-9][0-9.]{5,}(?:v[0-9]+)?", cited.get("doi", "")) and "doi" not in template.named:
        cited["doi"] = f"10.1101/{cited['doi']}"  # `biorxiv` used to be given without its prefix
    return cited | {"authors": _authors(template.named) or None}


def identifier(template: Template) -> Citation:
    """The identifier in a template such as `{{doi|10.5555/a}}` or `{{cite pmid|123}}`."""
    if _CITES_ITEM.fullmatch(template.name):
        item = "".join(template.positional[:1])
        return {"wikidata": item} if re.fullmatch("[Qq][0-9]+", item) else {}
    field = _IDENTIFIERS.get(template.name.removeprefix("cite "))
    values = template.positional or [value for name, value in template.named.items() if name == "id"]
    if not field or not values:
        return {}
    is_old_arxiv = field == "arxiv" and len(values) > 1 and values[1].isdecimal()  # `{{arXiv|hep-ph|9500001}}`
    return {field: plain("/".join(values[:2]) if is_old_arxiv else values[0])}


def identifiers_in(markup: str) -> Citation:
    """The identifiers in the markup's templates, and an ISBN in its plain text."""
    found: Citation = {}
    if isbn := re.search(r"\bISBN:? ?([0-9][0-9 -]{8,15}[0-9Xx])\b", markup):
        found["isbn"] = isbn[1]
    for opening in re.finditer(r"\{\{", markup[: wikitext.MAX_TEXT_LENGTH]):
        if template := wikitext.template_at(markup, opening.start()):
            found = identifier(template) | found
    return found


def plain(markup: str) -> str:
    return wikitext.as_text(markup, _expand)


def as_frame(citations: list[Citation]) -> pl.DataFrame:
    rows = pl.DataFrame(citations, _COLUMNS)
    title, chapter, pages = pl.col("title"), pl.col("chapter"), pl.col("pages")
    rows = rows.with_columns(
        fields.pmcid(pl.col("pmcid")),
        title=pl.coalesce(chapter, title),
        subtitle=pl.when(chapter.is_null()).then("subtitle"),
        container=pl.coalesce(pl.when(chapter.is_not_null()).then(title), "container"),
        year=fields.year_in(pl.col("date")),
    )
    # In a whole book, the pages say where to look, and not what is cited.
    is_part = pl.col("container").is_not_null()
    return rows.with_columns(pages=pl.when(is_part).then(pages), locator=pl.when(~is_part).then(pages))


def _move_links(cited: Citation, url: str) -> None:
    """`url` may be a link with a label, and a title may be one."""
    for field in ("title", "chapter", "container", "publisher", "pages"):
        if link := re.search(rf" ?\(({_ADDRESS.pattern})\)", cited.get(field, "")):
            cited[field] = cited[field].replace(link[0], "").strip()
            url = url or (link[1] if field in ("title", "chapter") else "")
    text = plain(url)
    if url.startswith(("[", "{{")) or "[http" in url:
        link = re.search(rf"\(({_ADDRESS.pattern})\)(?!\S)", text)
        text = link[1] if link else ""
    if text:
        cited["url"] = re.sub("^//", "https://", text)


def _expand(template: Template) -> str:
    """Approximately what a template inside a value or a footnote prints."""
    name, values = template.name, template.positional
    if found := identifier(template):
        [(field, value)] = found.items()
        return f" {_LABELS.get(field, field.upper() + ' ')}{value.removeprefix('PMC')} "
    if name in _OTHER_NUMBERS:
        return f" {name.upper()} {' '.join(values[:1])} "
    if _ARCHIVED_COPY.fullmatch(name):
        label = template.named.get("title") or template.named.get("text", "")
        return f"{label} ({template.named['url']})" if "url" in template.named else label
    if _DASHES.fullmatch(name):
        return " – " if name.startswith("s") else "–"
    if name.startswith("lang") and values:
        return values[-1]
    if _POINTER.fullmatch(name) or name == "citation":
        return ""
    return " ".join([_CHARACTERS[name], *values] if name in _CHARACTERS else values)


def _authors(named: dict[str, str]) -> list[str]:
    people: dict[int, dict[str, str]] = {}
    for name, value in named.items():
        if role := _role(name):
            people.setdefault(role[0], {})[role[1]] = plain(value)
    names = []
    for _, person in sorted(people.items()):
        surname = person.get("surname") or person.get("whole", "")
        if person.get("given"):
            names.append(f"{person['given']} {surname}".strip())
        else:
            names += split_names(surname) if "whole" in person else [surname]
    return [name for name in names if name]


@functools.lru_cache(maxsize=4096)
def _role(parameter: str) -> tuple[int, str] | None:
    """Which author a parameter is about, and which part of the name it holds."""
    number, bare = re.search("[0-9]{1,4}", parameter), re.sub("[0-9]", "", parameter)
    if bare not in _ROLES:
        return None
    return 10_000 if bare in parameters.FURTHER_AUTHORS else int(number[0]) if number else 1, _ROLES[bare]
