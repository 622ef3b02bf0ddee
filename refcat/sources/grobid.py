"""GROBID's TEI: the references that it found in one PDF."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

import polars as pl
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from refcat.errors import RefcatError
from refcat.formats.blocks import Block, Rejection
from refcat.formats.streams import open_stream
from refcat.inputs import InputFile
from refcat.normalize import fields
from refcat.schema import REFERENCE, REFERENCES, conform
from refcat.sources.source import Parsed, Source

MAX_FILE_BYTES = 64 << 20
MAX_DEPTH = 256
MAX_ELEMENTS = 1_000_000

_TEI = "{http://www.tei-c.org/ns/1.0}"
_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
_IDENT = re.compile(r"(?<![a-z0-9])[a-z2-7]{26}(?![a-z0-9])")
_COLUMNS = {**REFERENCE, "year": pl.String(), "source_year": pl.String()}


def split(file: InputFile, block_bytes: int) -> Iterator[Block]:
    with open_stream(file.path) as stream:
        data = b"".join(stream.read(1 << 20) for _ in range((MAX_FILE_BYTES >> 20) + 1) if stream.peek(1))
    if len(data) > MAX_FILE_BYTES:
        raise RefcatError(f"the file is larger than {MAX_FILE_BYTES >> 20} MiB, and so not the TEI of one PDF")
    yield Block(data, context=Path(file.path).name)


def parse(block: Block) -> Parsed:
    document = _load(block.data)
    entries = document.findall(".//listBibl/biblStruct")
    citing = _citing(document, file_name=block.context)
    if not citing["source_ident"]:
        cause = "no citing work: no DOI in the header, and no fatcat ident in the file's name"
        return Parsed(1, {}, [Rejection(1, cause, block.context, references=len(entries), unreadable=False)])
    rows = [{**citing, "index": index, **_cited(entry)} for index, entry in enumerate(entries, 1)]
    references = pl.DataFrame(rows, _COLUMNS).with_columns(
        fields.year_in(pl.col("year")), fields.year_in(pl.col("source_year")), provenance=pl.lit("grobid")
    )
    return Parsed(1, {REFERENCES: conform(references, REFERENCE)}, counts=Counter(references=len(entries)))


class _BoundedTree(TreeBuilder):
    """Leaves TEI's namespace off the tags, and stops at the limits."""

    depth = elements = 0

    def start(self, tag: Any, attributes: Any, /) -> Element:
        self.depth += 1
        self.elements += 1
        if self.depth > MAX_DEPTH or self.elements > MAX_ELEMENTS:
            raise RefcatError(f"the XML is nested over {MAX_DEPTH} deep, or has over {MAX_ELEMENTS:,} elements")
        return super().start(tag.removeprefix(_TEI), attributes)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag.removeprefix(_TEI))


def _load(data: bytes) -> Element:
    parser = DefusedXMLParser(target=_BoundedTree())
    try:
        parser.feed(data.lstrip())
        document = parser.close()
    except DefusedXmlException:
        raise RefcatError("the XML declares entities, which are never resolved; GROBID writes none") from None
    except (ParseError, LookupError, ValueError) as error:
        raise RefcatError(f"this is not GROBID's TEI, or it is truncated ({error})") from None
    if document.tag != "TEI":
        raise RefcatError(f"this is not GROBID's TEI (its root element is {document.tag})")
    return document


def _citing(document: Element, file_name: str) -> dict[str, str | None]:
    header = _child(document, "teiHeader")
    ident = _IDENT.search(file_name.lower())
    doi = re.search(r"10\.[0-9.]+/\S+", _identifiers(header).get("doi", "").lower())
    return {
        "source_ident": ident[0] if ident else f"doi:{doi[0].rstrip('.,;')}" if doi else None,
        "source_year": _date(_child(header, ".//date[@type='published']")),
    }


def _cited(entry: Element) -> dict[str, Any]:
    article, volume, imprint = _child(entry, "analytic"), _child(entry, "monogr"), _child(entry, "monogr/imprint")
    title, book = _text(_child(article, "title")), _text(_child(volume, "title[@level='m']"))
    journal = _text(_child(volume, "title[@level='j']"))
    series = _text(_child(entry, ".//title[@level='s']"))
    people = article.findall("author") or volume.findall("author") or ([] if title else volume.findall("editor"))
    identifiers = _identifiers(entry)
    return {
        "key": entry.get(_XML_ID),
        "unstructured": _text(_child(entry, "note[@type='raw_reference']")),
        "title": title or book,
        "container": journal or (title and book) or series,
        "authors": [name for person in people if (name := _name(person))] or None,
        "year": _date(_child(imprint, "date")),
        "publisher": _text(_child(imprint, "publisher")),
        "volume": _scope(entry, "volume"),
        "issue": _scope(entry, "issue"),
        "pages": _scope(entry, "page"),
        "url": _child(entry, ".//ptr").get("target"),
        **{name: identifiers.get(name) for name in ("doi", "pmid", "pmcid", "arxiv", "isbn")},
    }


def _child(element: Element, path: str) -> Element:
    """The first match, or an empty element."""
    found = element.find(path)
    return Element("") if found is None else found


def _text(element: Element) -> str | None:
    return " ".join("".join(element.itertext()).split()) or None


def _name(person: Element) -> str | None:
    if person.find("persName") is None:
        return _text(_child(person, "orgName")) or (person.text or "").strip() or None
    parts = [*person.findall("persName/forename"), *person.findall("persName/surname")]
    return " ".join(filter(None, map(_text, parts))) or _text(_child(person, "persName"))


def _date(date: Element) -> str | None:
    return date.get("when") or _text(date)


def _scope(entry: Element, unit: str) -> str | None:
    scope = _child(entry, f".//biblScope[@unit='{unit}']")
    return "-".join(filter(None, (scope.get("from"), scope.get("to")))) or _text(scope)


def _identifiers(element: Element) -> dict[str, str]:
    """The first identifier of each type."""
    found = reversed(element.findall(".//idno"))
    return {idno.get("type", "").lower(): text for idno in found if (text := _text(idno))}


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
)
