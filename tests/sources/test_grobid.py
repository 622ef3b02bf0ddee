import re

import pytest

import refcat as package
from refcat.errors import RefcatError
from refcat.sources import grobid
from refcat.sources.grobid import SOURCE as GROBID
from refcat.sources.jats import SOURCE as JATS
from tests.sources.reader import gz, tar, write_files
from tests.sources.test_jats import article, ids
from tests.support import refcat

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


@pytest.mark.parametrize(
    "name", ["SmithJonesTidalMixingStudy", "on_smithjonestidalmixingpaper", "Jones27TidalMixingAndSilts"]
)
def test_words_as_long_as_an_ident_do_not_hide_the_doi(read, name):
    assert read(GROBID, tei(BOOK), name=f"{name}.tei.xml").references[0]["source_ident"] == "doi:10.5555/citing"


@pytest.mark.parametrize(
    "other",
    [
        '<analytic><author><affiliation><idno type="DOI">10.5555/institute</idno></affiliation></author></analytic>',
        '<idno type="DOI">10.13039/501100000001</idno>',
    ],
)
def test_the_doi_of_an_institution_beside_the_papers_own_is_passed_over(read, other):
    header = HEADER.replace("<biblStruct>", f"<biblStruct>{other}")
    assert read(GROBID, tei(BOOK, header=header)).references[0]["source_ident"] == "doi:10.5555/citing"


def test_a_file_without_an_identifier_gets_a_name_of_its_own(read):
    files = [tei(entry, header="<teiHeader/>") for entry in (ARTICLE, BOOK)]
    found = read(
        GROBID,
        *files,
        tar({"b/My paper.tei.xml": files[0].encode(), "Other": files[0].encode()}),
        name="My paper.tei.xml",
    )
    first, second, copy, renamed = (each["source_ident"] for each in found.references)
    assert re.fullmatch("local:my-paper~[0-9a-f]{16}", first) and renamed.startswith("local:other~")
    assert first == copy != second and not found.rejected


@pytest.mark.parametrize("doi", ["10.1145/nnnnnnn.nnnnnnn", "10.3390/xxxxx", "10.1109/ACCESS.2017.DOI"])
def test_neither_a_templates_doi_nor_a_long_word_names_a_manuscript(read, doi):
    paper = tei(BOOK, header=HEADER.replace("10.5555/Citing", doi))
    (cited,) = read(GROBID, paper, name="SmithJonesTidalMixingPaper_Mu\u0308ller.tei.xml").references
    assert cited["source_ident"].startswith("local:smithjonestidalmixingpaper_müller~")
    (cited,) = read(JATS, article(ids(doi=doi), ["<mixed-citation>Ferns</mixed-citation>"])).references
    assert cited["source_ident"].startswith("local:")


def test_an_input_of_failed_pdfs_alone_fails(read):
    with pytest.raises(RefcatError, match=r"--grobid: everything was rejected .*status 500"):
        read(GROBID, "", name="paper_500.txt")


def test_look_ups_take_the_names_of_papers_without_an_identifier(tmp_path):
    cites = BOOK.replace("</monogr>", '<idno type="DOI">10.5555/cited</idno></monogr>')
    papers = {"2101.00001.tei.xml": [cites], "a/draft.tei.xml": [cites], "b/draft.tei.xml": [ARTICLE, cites]}
    write_files(tmp_path / "tei", {name: tei(*each, header="<teiHeader/>") for name, each in papers.items()})
    manuscript = article(ids(**{"publisher-id": "MS/17"}), ["<mixed-citation>doi:10.5555/cited</mixed-citation>"])
    write_files(tmp_path, {"jats.xml": manuscript, "works": '{"DOI": "10.5555/cited", "title": ["The Ledger"]}'})
    refcat("build", "--data-dir", "out", "--grobid", "tei", "--jats", "jats.xml", "--crossref", "works", cwd=tmp_path)
    graph = package.open(tmp_path / "out")
    citing = sorted(row["source_release_ident"] for row in graph.refs_in("10.5555/cited"))
    assert [name.partition("~")[0] for name in citing] == ["local:2101.00001", *["local:draft"] * 2, "local:ms-17"]
    for name in (*citing, "local:2101.00001.tei.xml", "LOCAL:MS/17"):
        assert [row["doi"] for row in graph.refs_out(name)] == ["10.5555/cited"]
    with pytest.raises(RefcatError, match=f"(?s)shared by 2 documents.*{citing[1]}"):
        graph.refs_out("local:draft")


def test_a_paper_may_cite_nothing(read):
    assert read(GROBID, tei()).counts == {"lines": 1, "references": 0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE TEI [<!ENTITY e SYSTEM "beside.txt">]>' + tei("&e;"), "declares entities"),
        ('<!DOCTYPE TEI [<!ENTITY e "ha">]>' + tei("&e;"), "declares entities"),
        (tei("&undeclared;"), "'undeclared' not defined"),
        (tei(ARTICLE)[:-30], r"truncated .*line \d"),
        (tei("<a>" * 100_000), "nested over 256"),
        ('<?xml version="1.0" encoding="unheard-of"?>' + tei(), "not XML"),
        ("<html/>", "its root element is html"),
        (tei("<a/>" * grobid.MAX_ELEMENTS), "over 1,000,000 elements"),
        (tei(BOOK).replace("Ledger", "\0"), "not XML"),
        ("", "is empty"),
        (gz(tei(BOOK).encode())[:-9], "truncated or corrupt"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_file_is_set_aside_like_a_bad_line(read, text, message):
    found = read(GROBID, tei(BOOK), text, tei(ARTICLE))
    ((_, line, cause),) = found.rejected
    assert (len(found.references), line) == (2, 1) and re.search(message, cause)
    with pytest.raises(RefcatError, match=rf"1/input: 1 of 3 papers .*{message}"):
        read(GROBID, tei(BOOK), text, tei(ARTICLE), max_rejected=0)


def test_a_damaged_archive_is_not_taken_for_one_bad_paper(read):
    whole = gz(tar({"a": tei(BOOK).encode()}))
    with pytest.raises(RefcatError, match=r"papers\.tar\.gz: .*truncated"):
        read(GROBID, whole, whole[:40], whole, name="papers.tar.gz")


def test_a_funder_cites_nothing_and_a_free_copy_is_not_cited(read):
    funder = '<titleStmt><funder><idno type="DOI">10.13039/1</idno></funder></titleStmt>'
    book = BOOK.replace("<ptr", '<ptr type="open-access" target="http://example.org/free"/><ptr')
    free = CHAPTER.replace("</analytic>", '<ptr type="open-access" target="http://example.org/free"/></analytic>')
    header = HEADER.replace("<fileDesc>", f"<fileDesc>{funder}")
    found = read(GROBID, tei(book, free, header=header)).references
    assert [(each["source_ident"], each.get("url")) for each in found] == [
        ("doi:10.5555/citing", "http://example.org/l"),
        ("doi:10.5555/citing", None),
    ]
    (without_doi,) = read(GROBID, tei(book, header=header.replace("10.5555/Citing", ""))).references
    assert without_doi["source_ident"].startswith("local:")


@pytest.mark.parametrize(
    "saved",
    [
        tei(ARTICLE).encode("utf-16"),
        tei(ARTICLE).replace('"', "'"),
        re.sub("<(/?)", r"<\1t:", tei(ARTICLE)).replace("xmlns", "xmlns:t"),
    ],
    ids=["utf-16", "single quotes", "prefix"],
)
def test_how_the_xml_is_written_changes_nothing(read, saved):
    assert read(GROBID, saved).references == read(GROBID, tei(ARTICLE)).references


def test_a_file_past_the_size_limit_fails(read):
    with pytest.raises(RefcatError, match="larger than 64 MiB"):
        read(GROBID, gz(b" " * (grobid.MAX_FILE_BYTES + 1)))


def test_no_real_reference_is_lost(read, shared):
    for path in (shared / "samples/grobid").iterdir():
        references = read(GROBID, path).references
        assert len(references) == path.read_text().count("<biblStruct")
        assert sum("title" in each for each in references) >= len(references) - 2
