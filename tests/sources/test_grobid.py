import pytest

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.sources import grobid
from refcat.sources.grobid import SOURCE as GROBID
from tests.sources.reader import gz, tar

IDENT = "hcf7olx2ruz23tn7qhffsucv6i"
HEADER = """<teiHeader><fileDesc><publicationStmt><date type="published" when="2011-05"/></publicationStmt>
  <sourceDesc><biblStruct><idno type="DOI">10.5555/Citing</idno></biblStruct></sourceDesc></fileDesc></teiHeader>"""
ARTICLE = """<biblStruct xml:id="b0">
  <analytic><title level="a">Tides of <hi>inner</hi>
    seas</title><author><persName><forename>P</forename><forename>J</forename><surname>Orlen</surname></persName></author>
    <idno type="doi">10.5555/tides</idno><idno type="arXiv">arXiv:1501.00001</idno></analytic>
  <monogr><title level="j">Sea &amp; Sky</title><imprint><biblScope unit="volume">12</biblScope>
    <biblScope unit="page" from="1" to="9"/><date type="published" when="1998-04"/></imprint></monogr>
  <note type="raw_reference">Orlen PJ. Tides.</note></biblStruct>"""
BOOK = """<biblStruct xml:id="b1"><monogr><title level="m">The Ledger</title><ptr target="http://example.org/l"/>
  <author><persName><surname>Roan</surname></persName></author></monogr></biblStruct>"""
CHAPTER = """<biblStruct><analytic><title level="a">Debts</title></analytic><monogr><title level="m">The Ledger</title>
  <editor><persName><surname>Roan</surname></persName></editor></monogr></biblStruct>"""


def tei(*entries, header=HEADER):
    listed = f"<text><back><listBibl>{''.join(entries)}</listBibl></back></text>"
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{header}{listed}</TEI>'


def test_articles_books_and_chapters(read):
    citing = {"source_ident": "doi:10.5555/citing", "source_year": 2011, "provenance": "grobid"}
    assert read(GROBID, tei(ARTICLE, BOOK, CHAPTER, "<biblStruct/>")).references == [
        citing
        | {"index": 1, "key": "b0", "title": "Tides of inner seas", "authors": ["P J Orlen"], "year": 1998}
        | {"container": "Sea & Sky", "volume": "12", "pages": "1-9", "unstructured": "Orlen PJ. Tides."}
        | {"doi": "10.5555/tides", "arxiv": "arXiv:1501.00001"},
        citing | {"index": 2, "key": "b1", "title": "The Ledger", "authors": ["Roan"], "url": "http://example.org/l"},
        citing | {"index": 3, "title": "Debts", "container": "The Ledger"},
        citing | {"index": 4},
    ]


@pytest.mark.parametrize("name", [f"{IDENT}.tei.xml", f"release_{IDENT.upper()}.grobid.tei.xml"])
def test_an_ident_in_the_name_comes_before_the_doi(read, name):
    for found in (read(GROBID, tei(BOOK), name=name), read(GROBID, gz(tar({f"pdfs/{name}": tei(BOOK).encode()})))):
        assert found.references[0]["source_ident"] == IDENT


def test_a_file_with_no_citing_work_is_reported_and_its_references_counted(read):
    found = read(GROBID, tei(ARTICLE, BOOK, header="<teiHeader/>"), name="a" * 40 + ".tei.xml", max_rejected=0)
    assert (found.references, found.counts["rejected_references"]) == ([], 2)
    assert found.rejected[0][2].startswith("no citing work")


def test_a_paper_may_cite_nothing(read):
    assert read(GROBID, tei()).counts == {"lines": 1, "references": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE TEI [<!ENTITY e SYSTEM "beside.txt">]>' + tei("&e;"), "declares entities"),
        ('<!DOCTYPE TEI [<!ENTITY e "ha">]>' + tei("&e;"), "declares entities"),
        (tei("&undeclared;"), "undefined entity"),
        (tei(ARTICLE)[:-30], r"truncated .*line \d"),
        (tei("<a>" * 100_000), "nested over 256"),
        ('<?xml version="1.0" encoding="unheard-of"?>' + tei(), "not GROBID's TEI"),
        ("<html/>", "its root element is html"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_plain_tei_fails(text, message):
    with pytest.raises(RefcatError, match=message):
        grobid.parse(Block(text.encode()))


def test_a_file_past_the_size_limit_fails(read):
    with pytest.raises(RefcatError, match="larger than 64 MiB"):
        read(GROBID, gz(b" " * (grobid.MAX_FILE_BYTES + 1)))


def test_no_real_reference_is_lost(read, shared):
    for path in (shared / "samples/grobid").iterdir():
        references = read(GROBID, path.read_bytes(), name=f"{IDENT}.tei.xml").references
        assert len(references) == path.read_text().count("<biblStruct")
        assert sum("title" in each for each in references) >= len(references) - 2
