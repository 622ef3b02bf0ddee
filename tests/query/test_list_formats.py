"""Lists as they come out of PDFs, manuscripts, databases, LaTeX and Word."""

import contextlib
import json
import random
import re
import textwrap

import pyarrow as pa
import pytest

from refcat.errors import RefcatError
from refcat.query.lists.read import read_list
from tests.sources.reader import gz, zipped
from tests.sources.test_grobid import ARTICLE, BOOK, tei

WORKS = [
    (["Kay Imre", "Jo Müller", "Gus Tarn", "Ada Vask", "Pia Orlen"], 2010, "Seasonal growth of mosses on basalt"),
    (["Gus Tarn"], 2004, "Ferns of the upper valley in the summers of 1998 and 1999"),
    (["Kai Noor", "Ada Vask"], 1999, "Peat cutting. II. The silting of northern harbours"),
    (["Åsa Holm", "Ben O'Roe", "Lia Fen-Wick"], 2021, "Do crabs dig? A survey of Norway, Sweden, and Finland"),
    (["Sam Dray"], 1987, "Tides"),
]
STYLES = {
    "apa": ("{last}, {initial}.", ", ", "{names} ({year}). {title}. Journal of Tidal Studies, 12(3), 345–360."),
    "vancouver": ("{last} {initial}", ", ", "{names}. {title}. J Tidal Stud. {year};12:345-60."),
    "springer": (
        "{last} {initial}",
        ", ",
        "{names} ({year}) {title}. Plant Notes 12:345–360. https://doi.org/10.5555/a",
    ),
    "physics": ("{initial}. {last}", ", ", "{names}, {title}, Tidal Rev. B 12, 345 ({year})."),
    "chicago": ("{last}, {first}", "; ", "{names}. {year}. “{title}.” Harbour Review 12 (3): 345–60."),
}


def printed(style):
    name, between, whole = STYLES[style]
    people = ([name.format(first=a, initial=a[0], last=b) for a, b in map(str.split, names)] for names, *_ in WORKS)
    return [
        whole.format(names=between.join(names), year=w[1], title=w[2]) for names, w in zip(people, WORKS, strict=True)
    ]


def wrapped(texts, width):
    return [line for text in texts for line in textwrap.wrap(text, width, break_on_hyphens=False)]


def inputs(entries):
    return [entry.input for entry in entries]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("width", [45, 60, 75, 100])
def test_a_wrapped_list_without_numbers_or_indent(read, style, width):
    texts = printed(style)
    assert inputs(read("References\n" + "\n".join(wrapped(texts, width)))) == texts


def test_a_long_wrapped_list_with_double_spacing_and_a_single_wrapped_reference(read):
    texts = printed("apa") * 100
    assert inputs(read("\n\n".join(wrapped(texts, 60)))) == texts
    assert inputs(read("\n".join(wrapped(texts[:1], 60)))) == texts[:1]


def test_real_strings_from_pdfs_are_split_where_they_end(read, shared):
    lines = pa.input_stream(shared / "eval/pdf/refs.jsonl.zst").read().splitlines()[:400]
    texts = [json.loads(line)["biblio"]["unstructured"] for line in lines]
    found = {" ".join(text.split()) for text in inputs(read("\n".join(texts)))}
    assert sum(" ".join(text.split()) in found for text in texts) > 0.9 * len(texts)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("form", "step"), [("{n} {line}", 1), ("{line} {n}", 1), ("{n}\n{line}", 1), ("{n}\t{line}", 5), ("{line}  {n}", 5)]
)
def test_a_manuscripts_line_numbers_are_dropped(read, form, step, labelled):
    texts = printed("vancouver") * 3
    lines = ["References", *wrapped((f"{n}. " * labelled + text for n, text in enumerate(texts, 1)), 70)]
    numbered = (line if n % step else form.format(n=n, line=line) for n, line in enumerate(lines, 611))
    assert inputs(read("\n".join(numbered))) == texts


def test_numbers_that_belong_to_the_references_stay(read):
    texts = printed("apa")
    entries = read("\n".join(f"{n} {text}" for n, text in enumerate(texts, 1)))
    assert [(entry.key, entry.input) for entry in entries] == [(str(n), text) for n, text in enumerate(texts, 1)]
    for same in (
        [f"Tarn G. Annual report on the ferns of the valley, {year}" for year in range(2001, 2009)],
        list("45678"),
    ):
        assert inputs(read("\n".join(same))) == same


FIELDS = {
    **{"authors": ["Müller, Jo", "Imre, Kay"], "title": "Salt and silt of a marsh", "container": "Plant Notes"},
    **{"year": 2010, "volume": "12", "pages": "5-9", "doi": "10.5555/a"},
}
EXPORTS = {
    "medline": "PMC - PMC7\nPMID- 71\nTI  - Salt and silt\n      of a marsh\nFAU - Müller, Jo\nAU  - Müller J\n"
    "FAU - Imre, Kay\nDP  - 2010 Apr\nTA  - Plant Notes\nVI  - 12\nPG  - 5-9\nAID - S01 [pii]\nAID - 10.5555/a [doi]\n"
    "AB  - Marshes.\n      TI - not a tag\nCIN - Other. doi: 10.5555/other\n\n",
    "wos": "FN Web of Science\nVR 1.0\nPT J\nAU Müller, Jo\n   Imre, Kay\nTI Salt and silt\n   of a marsh\n"
    "SO Plant Notes\nCR Tarn G, 2004, DOI 10.5555/b\n   Noor K, 1999, DOI 10.5555/c\nPY 2010\nVL 12\nBP 5\nEP 9\n"
    "DI 10.5555/a\nER\n\nEF\n",
    "endnote": "%0 Journal Article\n%A Müller, Jo\n%A Imre, Kay\n%T Salt and silt of a marsh\n%J Plant Notes\n"
    "%D 2010\n%V 12\n%P 5-9\n%@ 1234-5679\n%R 10.5555/a\n%X One.\n\nTwo.\n\n",
    "refer": "%A Müller, Jo\n%A Imre, Kay\n%T Salt and silt of a marsh\n%J Plant Notes\n%D 2010\n%V 12\n%P 5-9\n"
    "%R 10.5555/a\n\n",
    "refworks": "RT Journal Article\nA1 Müller, Jo\nA1 Imre, Kay\nT1 Salt and silt of a marsh\nJF Plant Notes\n"
    "YR 2010\nVO 12\nSP 5\nOP 9\nDO 10.5555/a\n\n",
    "ris with a link resolver": "TY  - JOUR\nAU  - Müller, Jo\nAU  - Imre, Kay\nT1  - Salt and silt of a marsh\n"
    "JO  - Plant Notes\nY1  - 2010///\nM3  - Article\nVL  - 12     SP  - 5-9\n"
    "UR  - https://example.org/?sid=E&id=doi:10.5555%2Fa&atitle=On+DOI%3A+10.5555%2Fb\nER  - \n"
    "Link to the full text: https://example.org/?id=doi:10.5555/a&year=2010\n",
    "wos table": "PT\tAU\tTI\tSO\tCR\tPY\tVL\tBP\tEP\tDI\n"
    "J\tMüller, Jo; Imre, Kay\tSalt and silt of a marsh\tPlant Notes"
    "\tTarn, DOI 10.5555/b\t2010\t12\t5\t9\t10.5555/a\t\n",
    "openalex table": "doi,display_name,publication_year,primary_location.source.display_name,"
    "authorships.author.display_name,biblio.volume,biblio.first_page,biblio.last_page,Source\n"
    '10.5555/a,Salt and silt of a marsh,2010,Plant Notes,"Müller, Jo|Imre, Kay",12,5,9,A search\n',
    "refworks table": "Authors, Primary\tTitle Primary\tPeriodical Full\tPub Year"
    "\tVolume\tStart Page\tOther Pages\tDOI\n"
    "Müller, Jo;Imre, Kay\tSalt and silt of a marsh\tPlant Notes\t2010\t12\t5\t9\t10.5555/a\n",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_own_fields_and_not_those_of_what_it_cites(read, name):
    fields = FIELDS | ({"pmid": "71", "pmcid": "PMC7"} if name == "medline" else {})
    twice = EXPORTS[name] * 2
    for data in (
        twice,
        twice.replace("\n", "\r\n").encode("utf-16"),
        twice.replace("\n", "\n\n"),
        twice.replace(" ", "\xa0"),
        zipped({"a": twice}),
    ):
        assert [entry.fields for entry in read(data)] == [fields] * 2


def test_numbers_as_spreadsheets_format_them(read):
    (entry,) = read('title,year,volume,issue,page start,page end,pmid\nTides,"2,019",3.8E+01,４,5.0,9.0,PUBMED 71\n')
    assert entry.fields == {"title": "Tides", "year": 2019, "volume": "38", "issue": "4", "pages": "5-9", "pmid": "71"}


BIBITEMS = {
    "plain": (
        r"{k} % old: Tarn 1999"
        "\n"
        r"J.~M{\"u}ller.\newblock Salt \& silt.\newblock {\em Plant Notes}, 12:\penalty0 5--9.",
        "J. Müller. Salt & silt. Plant Notes, 12:5–9.",
    ),
    "aastex": (
        r"[{{Imre} et~al.(2011){Imre}, {[Tarn]}}]{k} {Imre}, K. 2011, \apj, 7, 5",
        "Imre, K. 2011, Astrophysical Journal, 7, 5",
    ),
    "mnras": (
        r"[\protect\citeauthoryear{Imre}{2011}]{k} Imre K., 2011, \mn@doi [\nat] {10.5555/a}, \href "
        r"{http://example.org} {7, 5}",
        "Imre K., 2011, Nature, 7, 5 doi:10.5555/a",
    ),
    "revtex": (
        " [{\\citenamefont {Imre}(2010)}]{k}%\n \\BibitemOpen\n"
        r"\bibfield {author} {\bibinfo {author} {\bibfnamefont {K.}~\bibnamefont {Imre}},\ }\href "
        r"{\doibase 10.5555/"
        "%\n  a_b} "
        r"{\bibfield {journal} {\bibinfo {journal} {Tid. Rev.}\ }\textbf {\bibinfo {volume} {7}},\ "
        r"\bibinfo {pages} {5} "
        r"(\bibinfo {year} {2010})}\BibitemShut {NoStop}%",
        "K. Imre, Tid. Rev. 7, 5 (2010) doi:10.5555/a_b",
    ),
    "acm": (
        r"{k} \bibfield{author}{\bibinfo{person}{Kay Imre}.} \bibinfo{year}{2010}\natexlab{}. \newblock "
        r"\showarticletitle{Salt}. \urldef\tempurl"
        "%\n"
        r"\url{http://example.org/a%20b} \showDOI{\tempurl} \showeprint[arxiv]{2101.00001}",
        "Kay Imre. 2010. Salt. http://example.org/a%20b arxiv:2101.00001",
    ),
    "apacite": (
        r"{k} \APACinsertmetastar {k}\begin{APACrefauthors}Imre, K\BPBI A.\BCBT {}\ \BBA {} Tarn, "
        r"G.\end{APACrefauthors}"
        r"\unskip\ \newblock \APACrefYearMonthDay{2010}{}{}. {\BBOQ}\APACrefatitle {Salt} {Salt}.{\BBCQ} "
        r"\APACjournalVolNumPages{Plant Notes}{12}{3}{5--9}. \PrintBackRefs{\CurrentBib}",
        "Imre, K. A. & Tarn, G. 2010. Salt. Plant Notes 12 3 5–9.",
    ),
    "ieee": (
        r"{k}\BIBentryALTinterwordspacing \bysame, ``Salt,'' \emph{Tides}.\hskip 1em plus 0.5em "
        r"minus 0.4em\relax Polder, 2010.",
        "———, “Salt,” Tides. Polder, 2010.",
    ),
}


def test_each_bibitem_is_an_entry(read):
    items = "".join(f"\\bibitem{tex}\n\n" for tex, _ in BIBITEMS.values())
    listed = "\\begin{thebibliography}{9}\n\\let\\x\\bibitem\\relax\n"
    listed += f"%\\bibitem{{out}} Out\n{items}\\end{{thebibliography}}\n"
    for text in (items, listed, "\\documentclass{article}\n" + "Some prose.\n" * 600 + listed + "An appendix."):
        assert [(entry.key, entry.input) for entry in read(text)] == [("k", text) for _, text in BIBITEMS.values()]


def paragraph(text, style="Normal", run="<w:r><w:t>{}</w:t></w:r>"):
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr>{run.format(text)}</w:p>'


def docx(*paragraphs):
    body = f'<w:document xmlns:w="urn:w"><w:body>{"".join(paragraphs)}</w:body></w:document>'
    return zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": body})


PROSE = paragraph("Mosses grow on basalt, as a survey of the upper valley showed in 2010, and so do ferns.")


def test_a_word_files_reference_section(read):
    first, second, third, *_ = texts = printed("vancouver")
    edited = "<w:r><w:instrText>ADDIN</w:instrText></w:r><w:del><w:r><w:t>Old</w:t></w:r></w:del>"
    edited += "<w:ins><w:r><w:t>{}</w:t></w:r></w:ins>"
    before = [paragraph("Literature", "Heading1"), PROSE, PROSE, paragraph("References", "Heading1")]
    listed = [
        paragraph(first, run=edited),
        paragraph("Reports", "Heading2"),
        f"<w:sdt>{paragraph(second)}</w:sdt>",
        paragraph(third),
    ]
    for after in (paragraph("Discussion", "Heading1"), paragraph("Figure legends"), paragraph("Table 1. Ferns")):
        assert inputs(read(docx(*before, *listed, after, PROSE))) == texts[:3]
    rows = (
        f"<w:tr><w:tc>{paragraph(f'[{n}]')}</w:tc><w:tc>{paragraph(text)}</w:tc></w:tr>"
        for n, text in enumerate(texts, 1)
    )
    entries = read(docx(PROSE, paragraph("BIBLIOGRAPHY"), "<w:tbl>", *rows, "</w:tbl>"))
    assert (inputs(entries), [entry.key for entry in entries]) == (texts, list("12345"))
    assert inputs(read(docx(*map(paragraph, texts)))) == texts


def test_a_word_files_list_is_read_to_its_end(read):
    texts = printed("vancouver")
    texts.insert(2, "Annexstein F. Group action graphs. J Tidal Stud. 1990;19:544-69.")
    heading, listed = paragraph("References", "Heading1"), list(map(paragraph, texts))
    after = [paragraph("Author biographies"), PROSE]
    assert (
        inputs(read(docx(PROSE, heading, *listed[:4], paragraph("Reports", "Heading1"), *listed[4:], *after))) == texts
    )
    unnamed = ["“Mosses on basalt,” Plant Notes, vol. 3, pp. 5–9, 2010.", "王军. 苔藓研究. 植物学报, 2010, 3: 1-5."]
    assert inputs(read(docx(PROSE, heading, *map(paragraph, unnamed)))) == unnamed


def test_references_in_xml_without_the_usual_tags_keep_their_text(read):
    assert inputs(read('<ref-list><ref id="a"><label>1</label><p>Tarn G. Ferns</p></ref></ref-list>')) == [
        "Tarn G. Ferns"
    ]
    fields = "<author>Tarn G</author><title>Ferns</title>, <date>2004</date>"
    assert inputs(read(tei(f"<bibl>{fields}</bibl>", f"<biblFull>{fields}</biblFull>"))) == ["Tarn G Ferns, 2004"] * 2


def test_every_ref_of_a_jats_file_is_an_entry_under_its_id(read):
    refs = {
        "a": "<element-citation><article-title>On <italic>bores</italic></article-title><source>J Tides</source>"
        "<year>1974a</year></element-citation>",
        "b": "<mixed-citation>One &ndash; 1</mixed-citation><mixed-citation>Two</mixed-citation>",
        "c": "<label>3</label>",
        "d": "<mixed-citation>R & D</mixed-citation>",
        "e": '<mixed-citation>Café <pub-id pub-id-type="doi">10.5555/e</pub-id></mixed-citation>',
    }
    listed = "<ref-list>" + "".join(f'\n<ref id="{key}">{ref}</ref>' for key, ref in refs.items()) + "</ref-list>"
    whole = f'<?xml version="1.0" encoding="UTF-16"?><article><front/><back>{listed}</back></article>'
    for data in (listed, gz(whole.encode("utf-16"))):
        entries = read(data)
        assert [(entry.key, bool(entry.fault)) for entry in entries] == [(key, key in "cd") for key in "abbcde"]
        assert entries[0].fields == {"title": "On bores", "container": "J Tides", "year": 1974}
        assert entries[4].fault.startswith("line 5: ")
        assert entries[5].fields == {"unstructured": "Café 10.5555/e", "doi": "10.5555/e"}


def test_a_tei_files_references(read):
    entries = read(tei(ARTICLE, BOOK, '<bibl xml:id="b2">Tarn G. <title>Ferns</title></bibl>'))
    assert [entry.key for entry in entries] == ["b0", "b1", "b2"]
    assert (entries[1].fields["title"], entries[2].input) == ("The Ledger", "Tarn G. Ferns")


def test_real_articles_give_a_row_for_every_reference(shared):
    for path in (*(shared / "samples/grobid").iterdir(), shared / "samples/jats/elife.xml.gz"):
        ids = re.findall(r'<(?:ref|biblStruct)\s[^<>]*?\bid="([^"]*)"', pa.input_stream(path).read().decode())
        assert [entry.key for entry in read_list(str(path)) if not entry.fault] == ids != []


REFUSED = {
    "biblatex's .bbl": "% $ biblatex auxiliary file $\n\\refsection{0}\n  \\entry{a}{article}{}\n",
    "amsrefs": "\\begin{biblist}\n\\bib{a}{article}{\n title={Tides},\n}\n",
    ".aux file": "\\relax\n\\citation{a}\n\\bibcite{a}{1}\n",
    "LaTeX without": "\\documentclass{article}\n\\bibliography{refs}\n",
    "without a \\bibitem": "\\begin{enumerate}\n\\item Tarn G. Ferns. Plant Notes. 2004.\n\\end{enumerate}\n",
    "Crossref's": '<doi_batch><citation key="a"><doi>10.5555/a</doi></citation></doi_batch>',
    "RDF": "@prefix dc: <http://purl.org/dc/terms/> .\n",
    "format Abstract": "1. Notes. 2004;3:5.\n\nFerns.\n\nTarn G(1).\n\nAuthor information:\n(1)Oslo.\n\nPMID: 71\n",
    "EndNote's XML": '<?xml version="1.0"?><xml><records><record><ref-type>17</ref-type></record></records></xml>',
    "PubMed's XML": "<PubmedArticleSet><PubmedArticle/></PubmedArticleSet>",
    "root <modsCollection>": "<modsCollection><mods/></modsCollection>",
    "HTML": "<!DOCTYPE html>\n<html><body><p>Tarn G. Ferns. 2004.</p></body></html>",
    "truncated": "<article><back><ref-list><ref><mixed-citation>A</mixed-citation></ref>",
    "Ovid's": "<1>\nUI  - 71\nAU  - Tarn G\nTI  - Ferns\n",
    "tagged export": "<1>\nAuthors\n  Tarn G\nTitle\n  Ferns\n",
    "YAML": "references:\n- id: a\n  author:\n  - family: Tarn\n  title: Ferns\n",
    "MARC": "=LDR  00000nam\n=245  10$aFerns\n",
    "Scopus": "Scopus\nEXPORT DATE: 4 March 2021\n\nTarn, G.\nFerns\n(2004) Plant Notes\nSOURCE: Scopus\n",
    "Excel": zipped({"xl/workbook.xml": "<a/>", "b": ""}),
    "OpenDocument": zipped({"mimetype": "a", "content.xml": "<a/>"}),
    "old Word": b"\xd0\xcf\x11\xe0" + bytes(99),
    "no heading": docx(PROSE, PROSE),
    "Word file is damaged": docx("<w:p>"),
    "corrupt": docx(PROSE)[:-30],
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_form_that_is_not_read_is_refused_by_name(read, name):
    with pytest.raises(RefcatError, match=re.escape(name)):
        read(REFUSED[name])


def test_a_damaged_list_gives_entries_or_a_message(read):
    chance = random.Random(1)
    samples = [*EXPORTS.values(), *(f"\\bibitem{tex}" for tex, _ in BIBITEMS.values()), tei(ARTICLE)]
    samples.append("\n".join(f"{n} {line}" for n, line in enumerate(wrapped(printed("apa"), 50), 7)))
    read_count = 0
    for _ in range(400):
        text = chance.choice(samples)
        for _ in range(3):
            start = chance.randrange(len(text) + 1)
            text = text[:start] + chance.choice(["", "\n", "{", "}", " ", "\\"]) + text[start + chance.randrange(12) :]
        with contextlib.suppress(RefcatError):
            entries = read(text)
            assert all(bool(entry.fields) != bool(entry.fault) for entry in entries)
            read_count += bool(entries)
    assert read_count > 200
