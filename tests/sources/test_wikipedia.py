import io
import random

import polars as pl
import pytest
from refcat.tasks.read import ReadWikipedia

from refcat.errors import RefcatError
from refcat.sources.wikipedia import dataset as wikipedia_dataset
from refcat.sources.wikipedia.source import SOURCE as WIKIPEDIA
from tests.sources.reader import gz

CITING = {"source_article": "en:Inner sea", "provenance": "wikipedia"}
MWCITES = """\
page_id\tpage_title\trev_id\ttimestamp\ttype\tid
1\tInner_sea\t2\t2014-01-01T00:00:00Z\tdoi\t10.5555/a,b
1\tInner sea\t2\t2014-01-01T00:00:00Z\tpmc\t123
3\t"Tides" (song)\t4\t2014-01-01T00:00:00Z\tissn\t1000-0000
"""


def parquet(*rows):
    saved = io.BytesIO()
    pl.DataFrame([{"page_title": "Inner_sea", **row} for row in rows]).write_parquet(saved)
    return saved.getvalue()


def test_the_full_table_of_2020(read):
    row = {
        **{"Title": r"The [[Tide|tides]] of Jos\xe9\u2013''Bay''", "Periodical": "Sea", "Date": "April 1998"},
        **{"Authors": "[{link=P, last=Orlen, Jr., first=Pia}, {last=Tor Vask}]", "Pages": r"1\u20139", "Volume": "3"},
        "ID_list": r"{PMID=30, PMC=61, DOI=\n10.5555/a, b{c}, OCLC=9, JSTOR=12345}",
    }
    assert read(WIKIPEDIA, parquet(row)).references == [
        CITING
        | {"title": "The tides of José–Bay", "authors": ["Pia Orlen, Jr.", "Tor Vask"], "year": 1998}
        | {"container": "Sea", "volume": "3", "pages": "1–9", "doi": "10.5555/a, b{c}", "pmid": "30", "pmcid": "PMC61"}
        | {"jstor": "12345"}
    ]


def test_a_chapter_is_cited_within_its_book(read):
    found = read(WIKIPEDIA, gz(parquet({"Title": "The Ledger", "Chapter": "Debts", "ID_list": "{ISBN=0-306-40615-2}"})))
    assert found.references == [CITING | {"title": "Debts", "container": "The Ledger", "isbn": "0-306-40615-2"}]


def test_the_minimal_table_without_its_guesses(read):
    row = {"Title": "Tides", "ID_list": None, "updated_identifier": ["10.5555/guess"]}
    assert read(WIKIPEDIA, parquet(row)).references == [CITING | {"title": "Tides"}]


def test_the_later_layout_without_its_guesses(read):
    row = {
        **{"Title": r"On \\nu tides\n", "URL": "", "actual_label": "journal", "ID_list": "{'PMID': '30', 'PMC': '61'}"},
        "Authors": """{'last': "O'Lund", 'first': 'A.'}, {'last': 'Vask'}""",
        "citations": "{{cite journal |title=x |journal=[[Sea Notes|Sea]] |access-date=2020 | year = 1998|volume=3}}",
        "acquired_ID_list": "[['DOI', '10.5555/guess']]",
    }
    assert read(WIKIPEDIA, parquet(row), label="de").references == [
        CITING
        | {"source_article": "de:Inner sea", "title": r"On \nu tides", "authors": ["A. O'Lund", "Vask"], "year": 1998}
        | {"container": "Sea", "volume": "3", "pmid": "30", "pmcid": "PMC61"}
    ]


def test_the_later_layout_is_escaped_once_and_its_lists_twice(read):
    def escaped(text):
        return repr(text)[1:-1]

    template = (
        "{{cite journal\n |vauthors=Orlen P, ((Sea, Tide Group)), etal\n |journal=\n |work=Sea Notes\n |year=1998\n}}"
    )
    row = {"Title": escaped('Pia\'s "tides"\n'), "URL": escaped("http://example.org/a\n"), "actual_label": "journal"}
    row |= {"ID_list": str({"DOI": escaped("10.1257/aer.89.4.703\n")}), "citations": escaped(template)}
    named = {"Authors": str({"last": escaped('O\'Lund\xa0"Jr"\n')})}
    cited = CITING | {"title": 'Pia\'s "tides"', "url": "http://example.org/a", "doi": "10.1257/aer.89.4.703"}
    cited |= {"container": "Sea Notes", "year": 1998}
    assert read(WIKIPEDIA, parquet(row | {"Authors": ""}, row | named)).references == [
        cited | {"authors": ["Orlen P", "Sea, Tide Group"]},
        cited | {"authors": ['O\'Lund "Jr"']},
    ]


def test_any_escaped_title_is_restored():
    chance = random.Random(1)
    titles = ["<" + "".join(chance.choices('\\\\xnu0e9aéß–中😀"', k=8)) + ">" for _ in range(500)]
    rows = pl.DataFrame({"page_title": "A", "Title": [title.encode("unicode_escape").decode() for title in titles]})
    assert wikipedia_dataset.citations(rows.with_row_index("line"))["title"].to_list() == titles


def test_a_row_with_no_article_is_rejected_with_its_number(read):
    rows = [{"Title": "Tides"}] * 4 + [{"Title": "Tides", "page_title": " "}]
    found = read(WIKIPEDIA, parquet(*rows), partition_rows=10)
    assert (len(found.references), found.rejected) == (4, [("", 5, "no page_title, so nothing cites it")])


@pytest.mark.parametrize(
    ("content", "message"),
    [(parquet({"Title": "Tides"})[:-9], "truncated or corrupt"), (parquet({"other": 1}), "has the columns")],
    ids=["truncated", "other columns"],
)
def test_other_parquet_fails(read, content, message):
    with pytest.raises(RefcatError, match=message):
        read(WIKIPEDIA, content)


SPREADSHEET = '''\
Citations of May,,
,,
Type,ID,Page Title
DOI,"10.5555/a,b",Inner_sea
,,
PMCID,PMC123,Inner sea
ISSN,1000-0000,"""Tides"" (song)"
'''


@pytest.mark.parametrize(
    "text", [MWCITES, "\ufeff" + MWCITES.replace("\n", "\r\n\r\n"), SPREADSHEET], ids=["tsv", "windows", "spreadsheet"]
)
@pytest.mark.parametrize("partition_rows", [1, 200_000])
def test_mwcites(read, text, partition_rows):
    assert read(WIKIPEDIA, text, partition_rows=partition_rows).references == [
        CITING | {"doi": "10.5555/a,b"},
        CITING | {"pmcid": "PMC123"},
        CITING | {"source_article": 'en:"Tides" (song)', "unstructured": "ISSN 1000-0000"},
    ]


def test_bad_lines_of_mwcites_are_rejected(read):
    found = read(WIKIPEDIA, MWCITES.encode() + b"1\tCut\n1\tBare\t2\t3\tpmid\t\n" + MWCITES.encode())
    assert len(found.references) == 6
    assert found.rejected == [("", 5, "not the columns of the other rows"), ("", 6, "no type or no id")]


def test_the_language_is_named_per_input():
    task = ReadWikipedia(wikipedia=("de=a.parquet", "zh-yue=b", "year=2020/c", "https://example.org/?d=e"))
    expected = [("de", "a.parquet"), ("zh-yue", "b"), ("", "year=2020/c"), ("", "https://example.org/?d=e")]
    assert task.patterns() == expected


def test_no_real_citation_is_lost(read, shared):
    path = shared / "samples/wikipedia/citations-2020-layout.parquet"
    given, references = pl.read_parquet(path), read(WIKIPEDIA, path).references
    assert references == read(WIKIPEDIA, path, partition_rows=5000).references
    assert len(references) == given.height
    for field in ("doi", "isbn", "pmid", "arxiv"):
        assert sum(field in each for each in references) == given["ID_list"].str.contains(f"{field.upper()}=").sum()
    assert not [each for each in references if "\\u" in each.get("title", "")]
