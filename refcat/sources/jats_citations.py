"""The reference lists of a JATS article."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl
from lxml import etree

from refcat.formats.json_lines import TEXTS, struct
from refcat.formats.xml import XLINK, Element, text_of
from refcat.normalize import fields
from refcat.sources import papers
from refcat.sources.papers import Row

HREF = f"{{{XLINK}}}href"

_PRINTED = ("mixed-citation", "citation")  # these may have text between their fields
_CITATIONS = (*_PRINTED, "element-citation", "nlm-citation")
_STYLES = ("italic", "bold", "sc", "sub", "sup", "underline", "roman", "monospace", "styled-content")
_FIELDS = {
    **dict.fromkeys(("article-title", "chapter-title", "part-title", "data-title"), "title"),
    **dict.fromkeys(("edition", "version"), "edition"),
    **dict.fromkeys(("year", "string-date"), "year"),
    "source": "container",
    "conf-name": "conference",
    "publisher-name": "publisher",
    "volume": "volume",
    "issue": "issue",
    "fpage": "first_page",
    "lpage": "last_page",
    "page-range": "pages",
    "elocation-id": "article_number",
    "isbn": "isbn",
}
_SCHEMES = {"doi": "doi", "pmid": "pmid", "pubmed": "pmid", "medline": "pmid", "arxiv": "arxiv", "isbn": "isbn"}
_SCHEMES |= dict.fromkeys(("pmcid", "pmc"), "pmcid")
_DOI_URL = re.compile(r"\s*(?:https?://(?:dx\.|www\.)?doi\.org/|doi: ?|info:doi/)?10\.[0-9]{4}", re.IGNORECASE)
# Each tag becomes a space, since only tags separate `Haider`, `BA` and `Olofin` in some files. These spaces go again.
_UNSPACED = {spaced: spaced.strip() for spaced in (" – ", " - ", " ,", " .", " ;", " :", " )", "( ", " ]", "[ ")}
_WORD = re.compile(r"[^\W\d]+|[0-9]+")
_NUMBERS = ("year", "volume", "first_page")

_TEXTS = sorted({*_FIELDS.values(), *_SCHEMES.values()})
CITATION = struct(*_TEXTS, "key", "kind", "url", "unstructured", authors=TEXTS)


def citations(article: Element) -> list[Row]:
    """A row for each work in the article's reference lists, without those of its sub-articles."""
    found = []
    for section in article.iterchildren("front", "front-stub", "body", "back", "floats-group", "ref-list"):
        for listed in list(section.iter("ref-list")):
            strip_styles(listed)
        found += [row for ref in section.iter("ref") for row in cited_in(ref)]
    return found


def strip_styles(listed: Element) -> Element:
    etree.strip_tags(listed, *_STYLES)
    etree.strip_elements(listed, "tex-math", with_tail=False)  # a whole LaTeX document, beside the MathML
    return listed


def cited_in(ref: Element) -> list[Row]:
    """A row for each work that a `ref` cites, and at least one."""
    if cited := _with_forms_paired(list(_cited_by(ref))):
        return cited
    etree.strip_elements(ref, "label", with_tail=False)
    return [{"key": ref.get("id"), "unstructured": _printed(ref)}]


def _cited_by(ref: Element) -> Iterator[Row]:
    for child in ref:
        if child.tag in _CITATIONS:
            yield _citation(child, ref)
        elif child.tag == "citation-alternatives":
            if forms := [_citation(form, ref) for form in child.iterchildren(*_CITATIONS)]:
                yield _as_one(forms)
        elif child.tag == "note":
            yield from (_citation(citation, ref) for citation in child.iter(*_CITATIONS))


def _with_forms_paired(cited: list[Row]) -> list[Row]:
    """SciELO gives each work twice in its `ref`, as text and as fields. Other siblings are different works."""
    works = cited[:1]
    for row in cited[1:]:
        forms = {works[-1].get("form"): works[-1], row.get("form"): row}
        if forms.keys() == {"text", "fields"} and _is_printed_in(forms["fields"], forms["text"]["unstructured"]):
            works[-1] = _as_one([forms["text"], forms["fields"]]) | {"form": "both"}
        else:
            works.append(row)
    return works


def _is_printed_in(row: Row, text: str) -> bool:
    """Whether the text has most of the words of the title, and the year, volume and page, or all but one of three."""
    printed = set(_WORD.findall(text.lower()))
    words = _WORD.findall((row.get("title") or row.get("container") or row.get("unstructured") or "").lower())
    numbers = [found[0] for name in _NUMBERS if (found := re.search("[0-9]+", row.get(name) or ""))]
    missing_words, missing_numbers = (sum(each not in printed for each in some) for some in (words, numbers))
    return not printed or (missing_words <= len(words) / 3 and missing_numbers <= len(numbers) / 3)


def _as_one(forms: list[Row]) -> Row:
    """Merges the forms of one citation: the fullest, with the text, URL and identifiers that it lacks."""
    fullest = max(forms, key=len)
    shared = ("unstructured", "url", *_SCHEMES.values())
    return {name: form[name] for form in reversed(forms) for name in shared if name in form} | fullest


def _citation(citation: Element, ref: Element) -> Row:
    row: Row = {"key": ref.get("id"), "kind": citation.get("publication-type") or citation.get("citation-type")}
    authors: list[str] = []
    _read_fields(citation, row, authors)
    if authors:
        row["authors"] = authors
    is_printed = citation.tag == "mixed-citation" or (citation.tag == "citation" and _has_own_text(citation))
    if is_printed or not ("title" in row or "container" in row):
        row["unstructured"] = _printed(citation)
    row["form"] = "text" if is_printed else "fields"
    return row


def _read_fields(parent: Element, row: Row, authors: list[str]) -> None:
    """The first of each field counts."""
    for child in parent:
        tag: Any = child.tag
        if field := _FIELDS.get(tag):
            if field not in row:
                row[field] = text_of(child)
        elif tag == "person-group":
            # An edited book is cited by its editors, but a chapter is not.
            if child.get("person-group-type", "author") in ("author", "allauthors") or not (authors or "title" in row):
                authors += [name for person in child if (name := person_name(person)[0])]
        elif tag in ("name", "string-name", "collab", "name-alternatives"):
            if not (authors and "title" in row) and (name := person_name(child)[0]):
                authors.append(name)
        elif tag in ("pub-id", "object-id"):
            if scheme := _SCHEMES.get(child.get("pub-id-type", "").lower()):
                row.setdefault(scheme, child.text)
                if scheme in ("pmid", "pmcid"):  # PubMed Central appends these, and in the text one looks like a page
                    child.text = None
        elif tag in ("ext-link", "uri"):
            _read_link(child, row)
        elif len(child) and tag in ("comment", "date", "named-content"):
            # A comment may name an erratum or a reprint, so only its links are taken.
            if tag == "comment":
                for link in child.iter("ext-link", "uri", "pub-id"):
                    _read_link(link, row)
            else:
                _read_fields(child, row, authors)


def _read_link(link: Element, row: Row) -> None:
    if address := link.get(HREF) or link.text:
        kind = (link.get("ext-link-type") or link.get("pub-id-type") or "").lower()
        if _DOI_URL.match(address):
            row.setdefault("doi", address)
        elif kind in _SCHEMES:
            row.setdefault(_SCHEMES[kind], address)
        elif kind != "google-scholar" and ("://" in address or address.startswith("www.")):
            row.setdefault("url", address)


def person_name(person: Element) -> tuple[str | None, str | None]:
    """The whole name, and the surname if it is marked. Neither for what is not a name, such as `etal`."""
    tag = person.tag
    if tag in ("name", "string-name"):
        given = surname = None
        for child in person:
            if child.tag == "surname":
                surname = text_of(child)
            elif child.tag == "given-names":
                given = text_of(child)
        return (f"{given} {surname}" if given and surname else surname or text_of(person)), surname
    if tag == "collab":  # which may go on to list its members
        own = [person.text]
        for child in person:
            own += [None if child.tag == "contrib-group" else text_of(child), child.tail]
        return "".join(filter(None, own)).strip() or None, None
    if tag in ("name-alternatives", "collab-alternatives") and len(person):
        names = [person_name(form) for form in person]
        return next((name for name in names if (name[0] or "").isascii()), names[0])
    return None, None


def _has_own_text(citation: Element) -> bool:
    return any(text and not text.isspace() for text in (citation.text, *(child.tail for child in citation)))


def _printed(citation: Element) -> str:
    return " ".join(citation.itertext())


def references(listed: pl.DataFrame) -> pl.DataFrame:
    """Converts rows with the fields of CITATION to those of REFERENCE."""
    listed = listed.with_columns(
        papers.one_line(pl.col(_TEXTS)), papers.one_line(pl.col("unstructured")).str.replace_many(_UNSPACED)
    )
    # `source` is the journal, or the book around a chapter, or else the title of a whole book, thesis or page.
    kind = pl.col("kind").fill_null("other")
    is_whole = (kind != "journal") & pl.all_horizontal(pl.col("title", "first_page").is_null())
    is_whole &= kind.is_in(["book", "thesis", "report"]) | pl.col("volume").is_null()
    return listed.with_columns(
        title=pl.when(is_whole).then("container").otherwise("title"),
        container=pl.coalesce(pl.when(~is_whole).then("container"), "conference"),
        year=fields.year_in(pl.col("year")),
        pages=pl.coalesce(papers.page_range(pl.col("first_page"), pl.col("last_page")), "pages", "article_number"),
        pmcid=fields.pmcid(pl.col("pmcid")),
    )
