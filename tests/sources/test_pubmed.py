import random

import polars as pl
import pytest

from refcat.catalog.newest import pick_newest
from refcat.catalog.records import normalize_sources
from refcat.catalog.tables import OUTDATED
from refcat.engine.storage import scan
from refcat.errors import RefcatError
from refcat.schema import RECORDS
from refcat.sources.pubmed import SOURCE
from tests.sources.reader import gz, write_files

PREPRINT = '<PublicationTypeList><PublicationType UI="D000076942">Preprint</PublicationType></PublicationTypeList>'


def article(pmid, inside="<ArticleTitle>Tides.</ArticleTitle>", links="", data="", version=1):
    return (
        f'<PubmedArticle><MedlineCitation><PMID Version="{version}">{pmid}</PMID><Article>{inside}</Article>'
        f"<CommentsCorrectionsList>{links}</CommentsCorrectionsList></MedlineCitation>"
        f"<PubmedData>{data}</PubmedData></PubmedArticle>\n"
    )


def link(kind, pmid, source="J Coast Tides. 2020;1:2"):
    named = f"<RefSource>{source}</RefSource><PMID>{pmid}</PMID>"
    return f'<CommentsCorrections RefType="{kind}">{named}</CommentsCorrections>'


def ids(**given):
    listed = "".join(f'<ArticleId IdType="{kind}">{value}</ArticleId>' for kind, value in given.items())
    return f"<ArticleIdList>{listed}</ArticleIdList>"


def file(*articles):
    return f"<PubmedArticleSet>\n{''.join(articles)}</PubmedArticleSet>\n"


def test_a_record_has_all_its_fields(read):
    whole = """<PubmedArticle><MedlineCitation><PMID Version="1">7</PMID><Article>
      <Journal><ISSN>5555-1111</ISSN><Title>Coastal tides (Skerry, England)</Title>
        <ISOAbbreviation>Coast. Tides</ISOAbbreviation>
        <JournalIssue><Volume>12</Volume><Issue>3</Issue><PubDate><Year>2020</Year><Month>Mar</Month></PubDate>
        </JournalIssue></Journal>
      <ArticleTitle>[CO<sub>2</sub> in <i>Zostera</i>
        beds].</ArticleTitle>
      <Pagination><MedlinePgn>1057-83</MedlinePgn></Pagination>
      <ELocationID EIdType="doi" ValidYN="Y">10.5555/a</ELocationID>
      <ELocationID EIdType="doi" ValidYN="N">10.5555/wrong</ELocationID><ELocationID EIdType="pii">e17</ELocationID>
      <AuthorList><Author><LastName>van Holm</LastName><ForeName>Åsa</ForeName><Initials>A</Initials>
          <Identifier Source="ORCID">https://orcid.org/000000005555001X</Identifier></Author>
        <Author ValidYN="N"><LastName>Misspelt</LastName></Author>
        <Author><CollectiveName>The <i>Tide</i> Group</CollectiveName></Author></AuthorList>
      <VernacularTitle>CO2 in Seegraswiesen.</VernacularTitle><ArticleDate><Year>2019</Year></ArticleDate></Article>
      <MedlineJournalInfo><MedlineTA>Coast Tides</MedlineTA><ISSNLinking>5555-0011</ISSNLinking></MedlineJournalInfo>
      </MedlineCitation><PubmedData><ArticleIdList><ArticleId IdType="pmc">PMC9</ArticleId></ArticleIdList>
      </PubmedData></PubmedArticle>"""
    (record,) = read(SOURCE, file(whole)).records
    del record["revised"]
    assert record == {
        **{"ident": "pmid:7", "pmid": "7", "doi": "10.5555/a", "pmcid": "PMC9"},
        **{"type": "article-journal", "stage": "published", "year": 2020, "other_year": 2019, "date": "2020-03"},
        **{"print_year": 2020, "online_year": 2019},
        **{"author_orcids": ["0000-0000-5555-001X", None], "issns": ["5555-0011", "5555-1111"]},
        **{"title": "CO2 in Zostera beds", "original_title": "CO2 in Seegraswiesen"},
        **{"authors": ["Åsa van Holm", "The Tide Group"], "surnames": ["van Holm", None]},
        **{"container": "Coastal tides (Skerry, England)", "container_abbrev": "Coast. Tides", "issn": "5555-0011"},
        **{"volume": "12", "issue": "3", "pages": "1057-1083", "article_number": "e17"},
        "orcids": ["0000-0000-5555-001X"],
        "container_aliases": ["Coast Tides", "Coastal tides"],
    }


def test_a_missing_title_and_a_free_date(read):
    inside = """<Journal><JournalIssue><PubDate><MedlineDate>1998 Dec-1999 Jan</MedlineDate></PubDate></JournalIssue>
        </Journal><ArticleTitle>[Not Available].</ArticleTitle><VernacularTitle>Les marées.</VernacularTitle>"""
    named, bare = read(SOURCE, file(article(1, inside), article(2, "<ArticleTitle/>"))).records
    assert (named["title"], named["year"], "original_title" in named) == ("Les marées", 1998, False)
    assert "title" not in bare


def test_nested_lists_are_read_in_order_and_their_identifiers_stay_theirs(read):
    lists = f"""<ReferenceList><Title>References</Title>
        <Reference><Citation>Vask T. <i>Tides</i>. 1974</Citation>{ids(doi="10.5555/v", pmc="12", pubmed=3)}</Reference>
        <ReferenceList><Reference><Citation>Nested</Citation>{ids(pmcid="13")}</Reference></ReferenceList>
      </ReferenceList><ReferenceList><Reference><Citation>Second list</Citation></Reference></ReferenceList>"""
    found = read(
        SOURCE, file(article(1, links=link("Cites", 3), data=lists), article(2, links=link("Cites", 5, "Old")))
    )
    assert not {"doi", "pmcid"} & {*found.records[0]}
    said = ("source_ident", "index", "unstructured", "doi", "pmid", "pmcid")
    assert [tuple(map(reference.get, said)) for reference in found.references] == [
        ("pmid:1", 1, "Vask T. Tides. 1974", "10.5555/v", "3", "PMC12"),
        ("pmid:1", 2, "Nested", None, None, "PMC13"),
        ("pmid:1", 3, "Second list", None, None, None),
        ("pmid:2", 1, "Old", None, "5", None),
    ]


def test_only_preprints_and_retractions_are_relations(read):
    articles = [
        article(1, PREPRINT, link("UpdateIn", 2)),
        article(2, links=link("UpdateOf", 1, "bioRxiv. 2020 May 3:2020.05.01. doi: 10.5555/Pre.1.")),
        article(3, links=link("UpdateOf", 4, "Tide Rev. 2001;(2):CD1") + link("UpdateIn", 5) + link("ErratumIn", 6)),
        article(
            7,
            f'<ELocationID EIdType="pii">arXiv:2001.99901v2</ELocationID>{PREPRINT}',
            link("UpdateIn", 8) + link("UpdateIn", 9),
        ),
        article(10, links=link("RetractionOf", 11)),
        article(11, links=link("RetractionIn", 10)),
    ]
    records = {record["pmid"]: record for record in read(SOURCE, file(*articles)).records}
    relations = {
        pmid: [tuple(each.values()) for each in record.get("relations", ())] for pmid, record in records.items()
    }
    assert {pmid: listed for pmid, listed in relations.items() if listed} == {
        "1": [("preprint", "pmid:2")],
        "2": [("preprint", "pmid:1"), ("preprint", "doi:10.5555/pre.1")],
        "10": [("retracts", "pmid:11")],
    }
    assert [pmid for pmid, record in records.items() if record["stage"] == "submitted"] == ["1", "7"]
    assert records["7"]["arxiv"] == "2001.99901"
    assert [pmid for pmid, record in records.items() if record.get("retracted")] == ["11"]


def test_revisions_follow_version_year_and_number_in_whatever_order_the_files_come(read, tmp_path):
    ascending = {"pubmed25n0002": 1, "pubmed25n1300": 1, "pubmed26n0001": 1, "pubmed25n0001": 2}
    for name, version in ascending.items():
        titled = article(1, f"<ArticleTitle>{name}</ArticleTitle>", version=version)
        (tmp_path / f"{name}.xml.gz").write_bytes(gz(file(titled).encode()))
    records = read(SOURCE, *sorted(tmp_path.glob("*.gz"))).records
    assert [record["title"] for record in sorted(records, key=lambda record: record["revision"])] == list(ascending)


def test_a_file_without_nlms_name_wins_only_where_it_was_revised_later(read, runner, tmp_path):
    def revised(pmid, title, day=None):
        date = "<DateRevised><Year>{}</Year><Month>{}</Month><Day>{}</Day></DateRevised>".format(*day) if day else ""
        return article(pmid, f"<ArticleTitle>{title}</ArticleTitle>").replace("<Article>", f"{date}<Article>")

    def deletion(pmid):
        return f'<DeleteCitation><PMID Version="1">{pmid}</PMID></DeleteCitation>'

    january, march, june = (2026, 1, 5), (2026, 3, 5), (2026, 6, 5)
    files = {
        "a-fresh.xml": [revised(3, "fresh", june), revised(5, "fresh", june), deletion(7)],
        "pubmed26n0001.xml": [revised(pmid, "baseline", (2020, 1, 1)) for pmid in range(1, 8)],
        "pubmed26n1400.xml": [revised(1, "update", march), revised(3, "update", march), deletion(2)],
        "pubmed26n1401.xml": [revised(6, "update", march)],
        "saved.xml": [*(revised(pmid, "old", january) for pmid in (1, 2, 3, 5)), revised(4, "undated"), deletion(6)],
    }
    write_files(tmp_path / "in", {name: file(*articles) for name, articles in files.items()})
    found = read.folders(SOURCE, "in")
    dropped = pick_newest(runner("Newest"), normalize_sources(runner("Normal"), pubmed=found.product))[OUTDATED]
    records = scan(found.product[RECORDS]).filter(~pl.col("entry").is_in(scan(dropped).collect()["key"].to_list()))
    assert dict(records.select("pmid", "title").collect().rows()) == {
        **{"1": "update", "3": "fresh", "4": "baseline", "5": "fresh", "6": "update"}
    }


def test_each_deleted_pmid_is_a_record_and_what_has_no_pmid_is_set_aside(read):
    deletion = '<DeleteCitation><PMID Version="1">1</PMID>\n<PMID Version="1">5</PMID></DeleteCitation>'
    found = read(SOURCE, file(article(1), article(""), deletion))
    assert [(record["ident"], record.get("deleted")) for record in found.records] == [
        ("pmid:1", None),
        ("pmid:1", True),
        ("pmid:5", True),
    ]
    assert found.rejected == [("", 3, "no PMID")]
    assert found.counts["lines"] == 4


def test_books_and_the_files_of_2016(read):
    book = """<PubmedBookArticle><BookDocument><PMID>4</PMID><Book><Publisher><PublisherName>Skerry Press
      </PublisherName></Publisher><BookTitle>Tide Notes</BookTitle><PubDate><Year>2010</Year></PubDate>
      <AuthorList Type="editors"><Author><LastName>Dray</LastName></Author></AuthorList><Edition>2nd</Edition></Book>
      {}</BookDocument></PubmedBookArticle>"""
    chapter = (
        "<ArticleTitle>Bores</ArticleTitle><ReferenceList><Reference><Citation>A</Citation></Reference></ReferenceList>"
    )
    old = "<MedlineCitation><PMID>6</PMID><Article><ArticleTitle>Old</ArticleTitle></Article></MedlineCitation>"
    found = read(SOURCE, file(book.format(""), book.format(chapter)), f"<MedlineCitationSet>{old}</MedlineCitationSet>")
    assert [
        tuple(map(record.get, ("type", "title", "container", "authors", "edition"))) for record in found.records
    ] == [
        ("book", "Tide Notes", None, ["Dray"], "2nd"),
        ("chapter", "Bores", "Tide Notes", None, "2nd"),
        ("article-journal", "Old", None, None, None),
    ]
    assert [reference["source_ident"] for reference in found.references] == ["pmid:4"]


def test_a_large_file_is_shared_among_the_workers_and_keeps_its_line_numbers(read):
    noise = random.Random(1)
    articles = [article(n, f"<Abstract>{noise.randbytes(2500).hex()}\n</Abstract>") for n in range(1, 1001)]
    articles[700] = articles[700].replace("</Article>", "")
    found = read(SOURCE, file(*articles), partition_rows=4000)
    assert len(found.records) == 999 and read.run.usage.units_run > 4
    assert [line for _, line, _ in found.rejected] == [2 + 2 * 700]
    with pytest.raises(RefcatError, match="line 1001: the XML is truncated"):
        read(SOURCE, file(*articles[:500]).removesuffix("</PubmedArticleSet>\n"), name="cut")
