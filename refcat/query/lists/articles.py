"""The references of an article in JATS or TEI, through the readers that a build uses."""

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from refcat.errors import RefcatError
from refcat.formats import xml
from refcat.query.lists.entry import Entry, from_fields, from_string, unreadable
from refcat.schema import CITED_FIELDS
from refcat.sources import grobid, jats_citations, papers

_JATS_CITATION = re.compile(rb"<ref-list[\s>]|<(?:ref|label|/label)\b[^<>]*+>\s*<(?:\w+-)?citation")
_NOT_READ = {
    "xml": "EndNote's XML: export the library as RIS or in EndNote's tags",
    "pubmedarticleset": "PubMed's XML: save the citations in the format PubMed",
    "b": "Word's list of sources: give the Word file itself, with its bibliography",
    "doi_batch": "Crossref's deposit XML: give the article's JATS, or copy its references into a text file",
    "html": "HTML: copy its references into a text file",
}


def read_xml(text: str) -> Iterator[Entry]:
    data = re.sub(r"\A\s*<\?xml[^<>]*>", lambda found: "\n" * found[0].count("\n"), text).encode(errors="replace")
    root = xml.root_name(data)
    if root.rpartition(":")[2] in ("TEI", "listBibl"):
        return _read_tei(data if root.endswith("TEI") else b"<TEI>%b</TEI>" % data)
    if _JATS_CITATION.search(data):
        return _read_jats(data, root)
    if root == "article":
        raise RefcatError("the article has no <ref-list>")
    other = f"XML with the root <{root}>, and neither JATS nor TEI: export the list as RIS, BibTeX, CSL-JSON or CSV"
    raise RefcatError(f"it is {_NOT_READ.get(root.lower().partition(':')[0], other)}")


def _read_tei(data: bytes) -> Iterator[Entry]:
    try:
        document = grobid.load(data, xml.safe_parser())
    except ValueError as error:
        raise RefcatError(str(error)) from None
    for item in document.iterfind(".//listBibl/*"):
        if item.tag == "biblStruct":
            yield _entry(grobid.cited(item))
        elif item.tag in ("bibl", "biblFull"):  # only tags may separate their fields
            text = " ".join(" ".join(item.itertext()).split())
            yield from_string(re.sub(r" (?=[,.;:)])|(?<=\() ", "", text), item.get(grobid.XML_ID))


def _read_jats(data: bytes, root: str) -> Iterator[Entry]:
    """Each `<ref>` is parsed alone, so a broken one costs no other."""
    for block in xml.element_blocks(io.BytesIO(data), 1 << 22, ["ref"], [root]):
        refs = xml.Elements(block.data)
        cited = [
            (number, row) for number, ref in refs for row in jats_citations.cited_in(jats_citations.strip_styles(ref))
        ]
        rows = jats_citations.references(papers.frame_of([row for _, row in cited], jats_citations.CITATION))
        entries = [(number, _entry(row)) for (number, _), row in zip(cited, rows.to_dicts(), strict=True)]
        for bad in refs.rejections:
            key = re.search(r"""\bid=["']([^"']*)""", bad.excerpt)
            entries.append((bad.line, unreadable(bad.excerpt, bad.cause, key and key[1], block.line_in_file(bad.line))))
        yield from (entry for _, entry in sorted(entries, key=lambda each: each[0]))


def _entry(row: Mapping[str, Any]) -> Entry:
    given = {name: str(row[name]) for name in CITED_FIELDS if name != "authors" and row.get(name)}
    return from_fields(row["key"], row["authors"] or [], given)
