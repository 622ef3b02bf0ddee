import bz2
import random
import re

import pytest

from refcat.errors import RefcatError
from refcat.formats import bzip2
from refcat.reading.inputs import identify
from refcat.schema import REFERENCES
from refcat.sources.papers import split_names
from refcat.sources.wikipedia import articles, dump, templates
from refcat.sources.wikipedia.source import SOURCE as WIKIPEDIA
from tests.sources.reader import gz
from tests.wikipedia_dumps import page, wiki

TIDES = "{{cite journal |last=Orlen |first=Pia |title=Tides |journal=Sea |doi=10.5555/a}}"


def cited(wikitext, language="en"):
    rows = templates.as_frame(articles.citations(wikitext, language)).drop("date", "chapter").to_dicts()
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def titles(wikitext):
    return [citation.get("title") or citation["unstructured"] for citation in cited(wikitext)]


def test_the_fields_of_a_template():
    template = """{{Cite_Journal<!-- checked --> | title = The [[Tide|tides]] of ''Bay''{{!}} <nowiki>[sic|}}]</nowiki>
        | last1=Orlen | first1=Pia | author2-last=Vask | author2-first=Tor | author3=[[Sea Survey]] | editor-last=Roe
        | journal= | work={{lang|de|Meer}} | date=April 1998 | access-date=2020-01-01 | volume=3 | number=2
        | pp=1{{ndash}}9 | DOI=((10.5555/a.)) | pmc=61 | id={{PMID|30}} | url=http://example.org/?a=1&section=2
        | archive-url=https://web.archive.org/web/2010/http://example.org/ | url-status=dead }}"""
    assert cited(template) == [
        {"title": "The tides of Bay| [sic|}}]", "authors": ["Pia Orlen", "Tor Vask", "Sea Survey"], "container": "Meer"}
        | {"year": 1998, "volume": "3", "issue": "2", "pages": "1–9", "doi": "10.5555/a.", "pmid": "30"}
        | {"pmcid": "PMC61", "url": "http://example.org/?a=1&section=2"}
    ]


@pytest.mark.parametrize(
    ("template", "fields"),
    [
        (
            "{{cite book|title=Ledger|chapter=Debts|pages=4-9}}",
            {"title": "Debts", "container": "Ledger", "pages": "4-9"},
        ),
        (
            "{{cite book|title=Ledger|page=4|isbn=0306406152}}",
            {"title": "Ledger", "locator": "4", "isbn": "0306406152"},
        ),
        ("{{cite web|archiveurl=http://archive.example/a}}", {"url": "http://archive.example/a"}),
        ("{{cite web|title=[http://example.org/a Tides]}}", {"title": "Tides", "url": "http://example.org/a"}),
        ("{{cite arXiv|eprint=1703.10603}}", {"arxiv": "1703.10603"}),
        ("{{#invoke:Cite|journal|title=Tides|journal=Sea}}", {"title": "Tides", "container": "Sea"}),
        ("* {{ #invoke: cite journal ||title=Tides}}", {"title": "Tides"}),
        ("{{#invoke:citation/CS1|citation|CitationClass=book|title=Ledger}}", {"title": "Ledger"}),
        ("{{cite medRxiv|medrxiv=10.1101/2099.07.05.99900071}}", {"doi": "10.1101/2099.07.05.99900071"}),
        ("{{cite bioRxiv|biorxiv=900072}}", {"doi": "10.1101/900072"}),
        ("{{cite journal|biorxiv=10.1101/900072|doi=10.5555/a}}", {"doi": "10.5555/a"}),
        ("{{cite Q|Q71|page=4}}", {"wikidata": "Q71", "locator": "4"}),
        ("{{#invoke:Cite|Q|Q71}}", {"wikidata": "Q71"}),
        ("{{cite doi|10.5555/a}}", {"doi": "10.5555/a"}),
        ("<ref>{{cite book|title=Ledger}}. {{ISBN|0306406152}}</ref>", {"title": "Ledger", "isbn": "0306406152"}),
        ("<ref>{{Sea atlas|title=Bay|url=//example.org/a}}</ref>", {"title": "Bay", "url": "https://example.org/a"}),
        ("{{Книга|заглавие=Море|издание=2-е}}", {"title": "Море", "edition": "2-е"}),
        (
            "{{Literatur|Titel=Meer|Online=[http://example.org/a PDF]}}",
            {"title": "Meer", "url": "http://example.org/a"},
        ),
    ],
)
def test_kinds_of_template(template, fields):
    assert cited(template) == [fields]


@pytest.mark.parametrize(
    ("language", "template"),
    [
        ("de", "Literatur|Autor=Pia Orlen|Titel=Tides|Sammelwerk=Sea|Datum=1998-04"),
        ("fr", "Article|prénom1=Pia|nom1=Orlen|titre=Tides|périodique=Sea|année=1998"),
        ("es", "Cita publicación|apellidos=Orlen|nombre=Pia|título=Tides|publicación=Sea|fecha=4 de abril de 1998"),
        ("it", "Cita pubblicazione|cognome=Orlen|nome=Pia|titolo=Tides|rivista=Sea|anno=1998"),
        ("pt", "Citar periódico|último=Orlen|primeiro=Pia|titulo=Tides|jornal=Sea|ano=1998"),
        ("nl", "Citeer journal|achternaam=Orlen|voornaam=Pia|titel=Tides|journal=Sea|jaar=1998"),
        ("ru", "Статья|автор=Pia Orlen|заглавие=Tides|издание=Sea|год=1998"),
        ("ja", "Cite journal|和書|author=Pia Orlen|title=Tides|journal=Sea|date=1998年4月"),
    ],
)
def test_other_languages(language, template):
    fields = {"title": "Tides", "container": "Sea", "authors": ["Pia Orlen"], "year": 1998}
    assert cited(f"<ref>{{{{{template}}}}}</ref>", language) == [fields]


def test_a_french_citation_is_a_quotation():
    assert cited("{{Citation|La mer.|titre=Tides}}", "fr") == []


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("Orlen P, Vask TA, Roe B, etal", ["Orlen P", "Vask TA", "Roe B"]),
        ("Pia Orlen, Tor Vask and Ben Roe", ["Pia Orlen", "Tor Vask", "Ben Roe"]),
        ("Orlen, Pia Maria; de Vask, T.", ["Orlen, Pia Maria", "de Vask, T."]),
        ("Orlen, P. A., Vask, T., & Roe, B. et al.", ["Orlen, P. A.", "Vask, T.", "Roe, B."]),
    ],
)
def test_several_names_in_one_parameter(written, names):
    assert split_names(written) == names


def test_citations_are_in_the_order_of_first_use_and_named_ones_count_once():
    wikitext = """
        A<ref name=late/> B<ref name="a/b">{{cite web|title=Second}}</ref> C<ref name='a/b' /> D{{r|listed}}
        E<REF name="a/b">{{cite web|title=Defined again}}</REF>
        F<ref>{{cite web|title=Fourth}}; {{cite web|title=Fifth}}</ref>
        G<ref name=late>First</ref> H<ref name=undefined/> I{{efn|Note.<ref>Sixth</ref>}}
        {{reflist|refs=<ref name=listed>{{citation|title=Third}}</ref>}}
        * {{cite book|title=Seventh}}
    """
    assert titles(wikitext) == ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh"]
    assert [citation.get("key") for citation in cited(wikitext)[:4]] == ["late", "a/b", "listed", None]


def test_what_cites_nothing():
    wikitext = f"""{{{{sfn|Orlen|1998|p=4}}}} <ref>{{{{harvnb|Orlen|1998}}}}, p. 4.</ref> {{{{citation needed}}}}
        <!-- <ref>{TIDES}</ref> --> <nowiki><ref>{TIDES}</ref></nowiki> <ref> </ref>
        <references/> {{{{cite web|url=}}}} <ref>{{{{#invoke:Footnotes|sfn|Orlen|1998}}}}</ref> {{{{Bibliographie|x}}}}
        \n* A list item with [http://example.org a link]"""
    assert cited(wikitext) == []


def test_references_in_words():
    wikitext = """<ref>Orlen, P. (1998). "[http://example.org/a Tides]". ''[[Sea (journal)|Sea]]''&nbsp;3.
        {{doi|10.5555/a}}</ref>
        <ref>http://example.org/b/ survey. {{webarchive|url=https://archive.example/c|date=2010}}</ref>
        <ref>{{cite web|title=Bay}} See also Vask, PMID 30.</ref> <ref>{{Census of 1900|2}}</ref>
        <ref>\n* Roe 2001\n* Dorr 2002</ref>\n== Literatur ==\n* Ben Roe: ''Ledger.'' 2001, ISBN 0-306-40615-2."""
    assert titles(wikitext) == [
        'Orlen, P. (1998). "Tides (http://example.org/a)". Sea 3. doi:10.5555/a',
        "(http://example.org/b/) survey. (https://archive.example/c)",
        *("Bay", "See also Vask, PMID 30.", "{{Census of 1900|2}}", "Roe 2001", "Dorr 2002"),
        "Ben Roe: Ledger. 2001, ISBN 0-306-40615-2.",
    ]


def test_broken_markup_costs_no_other_citation():
    chance = random.Random(3)
    bits = [
        *"|= \n*'",
        "{{",
        "}}",
        "[[",
        "]]",
        "[",
        "{{cite web|title=",
        "{{doi|",
        "<b>",
        "http://a.org",
        "<ref",
        "&#0;",
    ]
    for _ in range(300):
        junk = "".join(chance.choices(bits, k=chance.randint(1, 30)))
        assert titles(f"<ref>{junk}></ref> <ref>unclosed <ref>{TIDES}</ref>")[-1] == "Tides"
    assert titles("{{cite web|title=" * 20_000 + TIDES) == ["Tides"]


def test_only_articles_are_read(read):
    pages = [
        page("Inner sea", "<ref>Old</ref>", f"<ref>Vask 2001</ref> <ref>{TIDES}</ref>"),
        page("Talk:Inner sea", TIDES, namespace=1),
        page("Inland sea", TIDES, redirect=True),
        page("Empty", ""),
    ]
    found = read(WIKIPEDIA, bz2.compress(wiki(*pages)))
    assert [(each["source_article"], each["index"]) for each in found.references] == [
        ("en:Inner sea", n) for n in (1, 2)
    ]
    assert (found.counts["lines"], found.counts["articles"]) == (4, 2)


@pytest.mark.parametrize(
    ("header", "label", "language"),
    [
        ({"language": "de", "database": "dewiki"}, "", "de"),
        ({"language": "en", "database": "simplewiki"}, "", "simple"),
        ({"language": "yue", "database": "zh_yuewiki"}, "", "zh-yue"),
        ({"language": "fr", "database": "my_copy"}, "", "fr"),
        ({"language": "en", "database": "enwiki"}, "ru", "ru"),
    ],
)
def test_the_language_is_the_dumps_own_unless_one_is_named(read, header, label, language):
    [reference] = read(WIKIPEDIA, gz(wiki(page("Sea", TIDES), **header)), label=label).references
    assert reference["source_article"] == f"{language}:Sea"


@pytest.mark.parametrize("pack", [bytes, bz2.compress])
def test_a_damaged_page_is_set_aside_with_its_line(read, pack):
    good = page("Sea", TIDES)
    xml = wiki(good, good, good.replace("</title>", ""), good)
    line = xml[: xml.index(b"<title>Sea\n")].count(b"\n")
    found = read(WIKIPEDIA, pack(xml))
    assert (len(found.references), [rejected[:2] for rejected in found.rejected]) == (3, [("", line)])


@pytest.fixture(scope="module")
def long_pages():
    """A megabyte, which bzip2 at its lowest level packs as ten frames. One page is longer than two of them."""
    chance = random.Random(1)
    sizes = [*(chance.randint(0, 4000) for _ in range(100)), 120_000, *(chance.randint(0, 4000) for _ in range(100))]
    return [page(f"Page {n}", f"{chance.randbytes(size).hex()} <ref>Work {n}</ref>") for n, size in enumerate(sizes)]


def in_streams(xml, size):
    return b"".join(bz2.compress(xml[start : start + size], 1) for start in range(0, len(xml), size))


@pytest.mark.parametrize(("stream_bytes", "block_bytes"), [(1 << 30, 1), (150_001, 1), (3001, 40_000_000)])
def test_workers_unpack_a_file_between_them(tmp_path, monkeypatch, long_pages, stream_bytes, block_bytes):
    monkeypatch.setattr(dump, "_LOOKAHEAD_BYTES", 200_000)
    monkeypatch.setattr(bzip2, "_READ_BYTES", 10_007)
    (tmp_path / "dump").write_bytes(in_streams(wiki(*long_pages), stream_bytes))
    [file] = identify([tmp_path / "dump"], tmp_path / "hashes")
    parsed = [WIKIPEDIA.parse(block) for block in WIKIPEDIA.split(file, block_bytes)]
    assert len(parsed) > 4 and not any(each.rejections for each in parsed)
    works = [text for each in parsed for text in each.tables[REFERENCES]["unstructured"]]
    assert works == [f"Work {n}" for n in range(len(long_pages))]


def test_a_start_tag_may_span_two_blocks(tmp_path):
    xml = wiki(*(page(f"Page {n}", "<ref>Work</ref>") for n in range(8)))
    (tmp_path / "dump").write_bytes(in_streams(xml, 5))
    [file] = identify([tmp_path / "dump"], tmp_path / "hashes")
    assert sum(WIKIPEDIA.parse(block).counts["references"] for block in WIKIPEDIA.split(file, 4_000_000)) == 8


def flipped(data, byte):
    return data[:byte] + bytes([data[byte] ^ 1]) + data[byte + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda xml: in_streams(xml, 1 << 30)[:-100_000],
        lambda xml: in_streams(xml, 1 << 30)[:-2],
        lambda xml: in_streams(xml[: xml.rindex(b"<page>")], 150_000),
        lambda xml: in_streams(xml, 150_000) + b"BZh",
        lambda xml: flipped(in_streams(xml, 1 << 30), 300_000),
        lambda xml: in_streams(xml[:300_000], 1 << 30) + flipped(in_streams(xml[300_000:], 1 << 30), 6),
        lambda xml: xml[: xml.rindex(b"<page>")],
    ],
    ids=["in a frame", "in the checksum", "after a stream", "in a header", "a bit", "a mark", "plain"],
)
def test_a_cut_or_damaged_dump_fails(read, long_pages, damage):
    with pytest.raises(RefcatError, match="truncated or corrupt"):
        read(WIKIPEDIA, damage(wiki(*long_pages)))


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"<html><page/></html>", "no dump of Wikipedia"), (wiki(database="enwikibooks"), "a dump of enwikibooks")],
    ids=["other XML", "other project"],
)
def test_other_xml_fails(read, content, message):
    with pytest.raises(RefcatError, match=message):
        read(WIKIPEDIA, content)


def test_no_real_doi_is_lost(read, shared):
    path = shared / "samples/wikipedia/enwiki-pages-articles.xml.bz2"
    written = re.sub(r"(?s)&lt;!--.*?--&gt;", "", bz2.decompress(path.read_bytes()).decode())
    dois = set(re.findall(r"\|\s*doi\s*=\s*(10\.[\w./()-]+)\s*[|}]", written))
    found = read(WIKIPEDIA, path)
    assert len(dois) > 500 and not found.rejected
    assert not dois - {reference.get("doi") for reference in found.references}


@pytest.mark.parametrize("opener", ["<b ", "<b>", "{{a|", "[[a|", "[http://a ", "{{{", "{{harvard citation "])
def test_an_article_full_of_unclosed_markup_is_read(opener):
    """A parser that backtracks takes minutes for it."""
    footnote = f"<ref>Tides {opener * (5000 // len(opener))}</ref>"
    assert [title[:5] for title in titles(footnote * 100)] == ["Tides"] * 100
