"""GROBID's TEI: the references that it found in one PDF."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl
import pyarrow as pa
from lxml import etree

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection
from refcat.formats.input_files import InputFile
from refcat.formats.json_lines import INTEGER, TEXTS, struct
from refcat.formats.streams import open_stream
from refcat.formats.xml import MAX_DEPTH, Element, children, excerpt_of, safe_parser, text_of
from refcat.normalize import fields
from refcat.schema import REFERENCE, REFERENCES, conform
from refcat.sources import papers
from refcat.sources.source import Parsed, Source

MAX_FILE_BYTES = 64 << 20
MAX_ELEMENTS = 1_000_000
_ENTRIES = ".//listBibl/biblStruct"

# This ends each file in a block. It is text that XML can't hold in any encoding.
_END = b"\1end of file\2"
_NAMESPACE = b' xmlns="http://www.tei-c.org/ns/1.0"'
XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_IDENT = re.compile(r"(?ai)(?<![a-z0-9])[a-z2-7]{26}(?![a-z0-9])")
# `SmithJonesTidalMixingPaper` has 26 letters too. An ident is 128 bits in base32, so few letters can be its last.
_MIXED_CASE = re.compile(r"(?=.*[a-z]).*[A-Z].*")
_UNLIKELY_IDENT = re.compile(r"(?i)[a-z]{25}[^aeimquy2-7]")
_FUNDER_PREFIX = "10.13039/"
_FAILURE = re.compile(r".*_([0-9]{3})\.txt")  # what GROBID's client writes for a PDF that failed, with the HTTP status
_SCHEMES = ("doi", "pmid", "pmcid", "arxiv", "isbn")
_TEXTS = ("unstructured", "title", "container", "publisher", "volume", "issue", "pages", *_SCHEMES)
_ROW = pa.schema(struct("source_ident", "source_year", "key", "year", "url", *_TEXTS, authors=TEXTS, index=INTEGER))


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    with open_stream(file.path) as stream:
        data = bytearray()
        while len(data) <= MAX_FILE_BYTES and (more := stream.read(1 << 17)):
            data += more
    if len(data) > MAX_FILE_BYTES:
        raise RefcatError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB, and so not the TEI of one PDF")
    yield Block(b"".join([data.replace(_END, b"\3"), _END]), terminator=_END, file_names=((0, file.name),))


def parse(block: Block) -> Parsed:
    parser = safe_parser()
    files = block.data.split(_END)[:-1]
    rows: list[dict[str, Any]] = []
    rejections = []
    for number, data in enumerate(files, 1):
        if failure := _FAILURE.fullmatch(name := block.file_name(number)):
            cause = f"GROBID failed on this PDF, with status {failure[1]}"
            rejections.append(Rejection(number, cause, excerpt_of(data), references=0, unreadable=False))
            continue
        try:
            document = load(data, parser)
        except ValueError as error:
            rejections.append(Rejection(number, str(error), excerpt_of(data)))
            continue
        citing = _citing(document, name, data)
        rows += [
            {**citing, "index": index, **cited(entry)} for index, entry in enumerate(document.iterfind(_ENTRIES), 1)
        ]
    references = pl.DataFrame(pa.Table.from_pylist(rows, _ROW)).with_columns(
        fields.year_in(pl.col("year")), fields.year_in(pl.col("source_year")), provenance=pl.lit("grobid")
    )
    return Parsed(len(files), {REFERENCES: conform(references, REFERENCE)}, rejections, Counter(references=len(rows)))


def load(data: bytes, parser: etree.XMLParser) -> Element:
    """The document, without namespaces in its tags. Raises ValueError with the cause."""
    if not (data := data.lstrip()):
        raise ValueError("the file is empty")
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise ValueError("the XML declares entities, which are never resolved; GROBID writes none")
    if len(data) > MAX_ELEMENTS and data.count(b"<") - data.count(b"</") > MAX_ELEMENTS:
        raise ValueError(f"the XML has over {MAX_ELEMENTS:,} elements")
    try:
        document = etree.fromstring(data.replace(_NAMESPACE, b""), parser)
    except etree.XMLSyntaxError as error:
        cause = f"nested over {MAX_DEPTH} deep" if "depth" in error.msg else f"truncated or not XML: {error.msg}"
        raise ValueError(cause) from None
    if document.tag != "TEI":
        for element in document.iter("{*}*"):
            element.tag = etree.QName(element).localname
    if document.tag != "TEI":
        raise ValueError(f"its root element is {document.tag!s}, not TEI")
    return document


def _citing(document: Element, file_name: str, data: bytes) -> dict[str, str | None]:
    doi = _own_doi(document)
    names = (name for name in _IDENT.findall(file_name) if not _MIXED_CASE.fullmatch(name))
    idents = (name.lower() for name in names if not (doi and _UNLIKELY_IDENT.fullmatch(name)))
    citing = next(idents, None) or (f"doi:{doi}" if doi else papers.local_ident(file_name, data))
    return {"source_ident": citing, "source_year": _date(document.find("teiHeader//date[@type='published']"))}


def _own_doi(document: Element) -> str | None:
    """The header also has the DOIs of funders and of the authors' institutions."""
    for tag in ("sourceDesc", "publicationStmt"):
        for idno in document.iterfind(f"teiHeader/fileDesc/{tag}//idno"):
            doi = re.search(r"10\.[0-9.]+/\S+", (_text(idno) or "").lower())
            of_another = next(idno.iterancestors("author", "funder", "affiliation"), None) is not None
            is_doi = idno.get("type", "").lower() == "doi" and not papers.TEMPLATE_DOI.search(_text(idno) or "")
            if doi and is_doi and not (of_another or doi[0].startswith(_FUNDER_PREFIX)):
                return doi[0].rstrip(".,;")
    return None


def cited(entry: Element) -> dict[str, Any]:
    # One pass over the entry. Each tag is known by its one attribute that matters, and the first of a kind counts.
    found: dict[tuple[Any, ...], Element] = {}
    people: dict[tuple[Any, ...], list[Element]] = {}
    for element in entry.iter("title", "author", "editor", "biblScope", "date", "publisher", "note", "ptr"):
        tag = element.tag
        if tag in ("author", "editor"):
            people.setdefault((tag, _parent(element)), []).append(element)
        elif tag == "title":
            level = "a" if _parent(element) == "analytic" else element.get("level")
            found.setdefault((tag, level), element)
        elif tag == "ptr":  # consolidation adds a link to a free copy, which nobody cited
            found.setdefault((tag, element.get("type") == "open-access"), element)
        elif tag in ("biblScope", "note"):
            found.setdefault((tag, element.get("unit") or element.get("type")), element)
        elif _parent(element) == "imprint":
            found.setdefault((tag,), element)
    title, book, journal, series = (_text(found.get(("title", level))) for level in "amjs")
    authors = people.get(("author", "analytic")) or people.get(("author", "monogr"))
    authors = authors or (None if title else people.get(("editor", "monogr"))) or []
    pointer = found.get(("ptr", False))
    return {
        "key": entry.get(XML_ID),
        "unstructured": _text(found.get(("note", "raw_reference"))),
        "title": title or book,
        "container": journal or (title and book) or series,
        "authors": [name for person in authors if (name := _name(person))] or None,
        "year": _date(found.get(("date",))),
        "publisher": _text(found.get(("publisher",))),
        "volume": _scope(found.get(("biblScope", "volume"))),
        "issue": _scope(found.get(("biblScope", "issue"))),
        "pages": _scope(found.get(("biblScope", "page"))),
        "url": None if pointer is None else pointer.get("target"),
        **_identifiers(entry),
    }


def _parent(element: Element) -> Any:
    parent = element.getparent()
    return None if parent is None else parent.tag


def _text(element: Element | None) -> str | None:
    return None if element is None else " ".join((text_of(element) or "").split()) or None


def _name(person: Element) -> str | None:
    inside = children(person)
    if (name := inside.get("persName")) is None:
        return _text(inside.get("orgName")) or (person.text or "").strip() or None
    given: list[str] = []
    family: list[str] = []
    for part in name:
        if (tag := part.tag) in ("forename", "surname"):
            (given if tag == "forename" else family).append(text_of(part) or "")
    return " ".join(" ".join(given + family).split()) or _text(name)


def _date(date: Element | None) -> str | None:
    return None if date is None else date.get("when") or _text(date)


def _scope(scope: Element | None) -> str | None:
    return None if scope is None else "-".join(filter(None, (scope.get("from"), scope.get("to")))) or _text(scope)


def _identifiers(element: Element) -> dict[str, str]:
    """The first identifier of each scheme."""
    found = ((idno.get("type", "").lower(), _text(idno)) for idno in element.iter("idno"))
    return {scheme: text for scheme, text in reversed(list(found)) if text and scheme in _SCHEMES}


SOURCE = Source(
    setting="grobid",
    task="ReadGrobid",
    help="GROBID TEI files",
    description="GROBID's TEI",
    credit="References extracted from PDFs by GROBID",
    terms="those of the documents",
    tables=(REFERENCES,),
    split=split,
    parse=parse,
    # GROBID puts a PDF's figures in `NAME_assets/`, but `capital_assets/` may be a folder of papers.
    not_data=r".*\.(?:pdf|png|jpe?g|svg)|.*_assets/(?!.*\.(?:xml|tei|t?gz|tar|zst|bz2|xz|zip)$)[^/]+",
    paper_bytes=sys.maxsize,
)
