"""The reference section of a Word file.

Its XML is read directly, since python-docx passes over tracked insertions and over content controls, in which Word and
Mendeley put their bibliographies.
"""

import itertools
import re
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple

from lxml import etree

from refcat.errors import RefcatError
from refcat.formats.streams import open_zipped, zip_faults_explained
from refcat.formats.xml import Element, safe_parser
from refcat.query.lists import plain
from refcat.query.lists.entry import MAX_DOCUMENT_BYTES, YEAR, Entry

BODY = "word/document.xml"

_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "p": " "}
_HEADING_STYLE = re.compile(r"(?i)(?:heading|berschrift|titre|kop|ttulo|titolo|rubrik|overskrift) ?([1-9])")
_NO_LEVEL = 10
_NEXT_SECTION = re.compile(
    r"(?i)(?:appendi[xc]|annex|supplement(?:ary|al)|supporting information|acknowledge?ment|(?:foot|end)notes"
    r"|figure (?:legends|captions)|legends|author contributions|funding|conflicts? of interest"
    r"|(?:authors?['’s]* )?biograph|about the author|data availability|competing interests).{0,80}"
    r"|(?:tables?|figures?|fig\.)(?: S?[0-9]+\b.*| and \w+)?:?"
)


class _Paragraph(NamedTuple):
    text: str
    level: int  # of a heading, by its style
    is_row: bool


def read_word(file: IO[bytes]) -> Iterator[Entry]:
    paragraphs = [paragraph for paragraph in _paragraphs(_document(file)) if paragraph.text]
    sections = list(_reference_sections(paragraphs))
    if not sections:
        sections = [[paragraph.text for paragraph in paragraphs if paragraph.level == _NO_LEVEL]]
        if not _are_references(sections[0]):
            raise RefcatError(
                "the Word file has no heading such as References: add one, or copy the list to a text file"
            )
    for section in sections:
        yield from plain.read_text(f"{line}\n" for text in section for line in text.split("\n"))


def _document(file: IO[bytes]) -> Element:
    with zip_faults_explained():
        archive = zipfile.ZipFile(file)
    with archive, open_zipped(archive, archive.getinfo(BODY)) as body:
        xml = body.read(MAX_DOCUMENT_BYTES + 1)
    if len(xml) > MAX_DOCUMENT_BYTES:
        raise RefcatError(f"its text is over {MAX_DOCUMENT_BYTES >> 20} MiB of XML: copy the list to a file of its own")
    try:
        document = etree.fromstring(xml, safe_parser())
    except etree.XMLSyntaxError as error:
        raise RefcatError(f"the Word file is damaged: {error.msg}") from None
    etree.strip_elements(document, "{*}del", "{*}moveFrom", "{*}txbxContent", "{*}tabs", "{*}pPrChange")
    return document


def _paragraphs(document: Element) -> Iterator[_Paragraph]:
    """A row of a table counts as one paragraph, since Word's numbered bibliographies are tables."""
    for element in document.iter("{*}p", "{*}tr"):
        if next(element.iterancestors("{*}tr"), None) is None:
            parts = ((etree.QName(each).localname, each.text) for each in element.iter("{*}*"))
            text = "".join(text or "" if tag == "t" else _CHARACTERS.get(tag, "") for tag, text in parts)
            styles = (style for each in element.iterfind("{*}pPr/{*}pStyle") for style in each.values())
            heading = _HEADING_STYLE.search(" ".join(styles))
            level = int(heading[1]) if heading else _NO_LEVEL
            yield _Paragraph(text.replace("\xa0", " ").strip(), level, etree.QName(element).localname == "tr")


def _reference_sections(paragraphs: list[_Paragraph]) -> Iterator[list[str]]:
    """The references under each heading such as References. A manuscript's supplement may have its own."""
    starts = [
        number
        for number, (text, _, is_row) in enumerate(paragraphs)
        if not is_row and plain.HEADING.fullmatch(text[:100]) and re.search("[A-Za-z]", text)
    ]
    for start, stop in itertools.pairwise([*starts, len(paragraphs)]):
        section, *later = _sections(paragraphs[start + 1 : stop], min(paragraphs[start].level, _NO_LEVEL - 1))
        # A chapter called `Literature` is a review, and a table of contents names the references too.
        may_be_review = "literatur" in paragraphs[start].text.lower()
        likely = sum(
            plain.begins_like_reference(text) or (plain.is_dated(text) and not may_be_review) for text in section
        )
        # The list may go on under another heading, such as `Online sources`.
        continued = list(itertools.chain(*itertools.takewhile(_are_references, later)))
        if listed := (section if likely > len(section) / 4 else []) + continued:
            yield listed


def _sections(paragraphs: list[_Paragraph], rank: int) -> list[list[str]]:
    """The paragraphs between the headings of this rank or higher, and between those that only their words mark."""
    sections: list[list[str]] = [[]]
    for text, level, _ in paragraphs:
        if is_heading := level <= rank or bool(_NEXT_SECTION.fullmatch(text)):
            sections.append([])
        # `Annexstein F. Group action graphs. 1990` only begins like a heading.
        if level == _NO_LEVEL and (not is_heading or YEAR.search(text)):
            sections[-1].append(text)
    return sections


def _are_references(texts: list[str]) -> bool:
    return sum(map(plain.looks_like_reference, texts)) > len(texts) / 2
