"""The columns of works/ that analysts count by, from every source, and the documented recipes that use them."""

import shlex

import polars as pl
import pytest

from tests.exports.test_exports import documented
from tests.support import refcat, release, stats, write_lines

ADA, BO = "0000-0002-1825-0097", "0000-0001-5109-3700"
PRINT, ONLINE = "1234-5679", "2049-363X"

PUBMED = f"""<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>1</PMID><Article PubModel="{{model}}">
<Journal><ISSN>{ONLINE}</ISSN><JournalIssue>{{volume}}<PubDate><Year>2002</Year></PubDate></JournalIssue></Journal>
<ArticleTitle>Kelp</ArticleTitle><ELocationID EIdType="doi">10.5555/{{name}}</ELocationID><AuthorList>
<Author><LastName>Lund</LastName><ForeName>Bo</ForeName></Author>
<Author><LastName>Vask</LastName><ForeName>Ada</ForeName><Identifier Source="ORCID">{ADA}</Identifier></Author>
</AuthorList><ArticleDate><Year>2001</Year></ArticleDate></Article>
<MedlineJournalInfo><ISSNLinking>{PRINT}</ISSNLinking></MedlineJournalInfo></MedlineCitation>
</PubmedArticle></PubmedArticleSet>"""
JATS = f"""<article><front><journal-meta>
<issn pub-type="epub">{ONLINE}</issn><issn pub-type="ppub">{PRINT}</issn>
</journal-meta><article-meta><article-id pub-id-type="doi">10.5555/jats</article-id>
<title-group><article-title>Ferns</article-title></title-group>
<contrib-group><contrib><name><surname>Lund</surname><given-names>Bo</given-names></name></contrib>
<contrib><contrib-id contrib-id-type="orcid">https://orcid.org/{ADA}</contrib-id>
<name><surname>Vask</surname><given-names>Ada</given-names></name></contrib></contrib-group>
<pub-date pub-type="epub"><year>2001</year></pub-date><pub-date pub-type="ppub"><year>2002</year></pub-date>
</article-meta></front></article>"""


def crossref(name, title, online, printed, cites=(), **more):
    people = [{"given": "Bo", "family": "Lund"}, {"given": "Ada", "family": "Vask", "ORCID": f"http://orcid.org/{ADA}"}]
    dates = {"issued": online, "published-online": online, "published-print": printed}
    return {
        **{"DOI": f"10.5555/{name}", "type": "journal-article", "title": [title], "author": people},
        **{"container-title": ["Tides"], "ISSN": ["0000-0000", PRINT, ONLINE.lower()]},
        **{field: {"date-parts": [[year]]} for field, year in dates.items()},
        "reference": [{"key": cited, "DOI": f"10.5555/{cited}"} for cited in cites],
        **more,
    }


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("works")
    journal = [
        crossref("crossref", 'Moss on "wet" basalt', 2001, 2002),
        crossref("early", "Lichen on limestone", 2009, 2011),
        crossref("late", "Reeds in winter", 2012, 2012),
        crossref("board", "Editorial Board and Publication Information", 2012, 2012, author=[]),
        crossref("erratum", "Erratum: Reeds in winter", 2012, 2012),
        crossref("unsigned", "Salt marshes of the western shelf after the storm", 1990, 1990, author=[]),
        crossref("citing1", "Harbours", 2012, 2013, ["early", "late", "crossref", "lacking", "rare"]),
        crossref("citing2", "Moorings and piers", 2013, 2013, ["early", "late", "crossref", "lacking"]),
        crossref("citing3", "Breakwaters", 2013, 2013, ["late", "early"]),
        crossref(
            "merged", "Dunes", 2001, 2002, author=[{"given": "Bo", "family": "Lund", "ORCID": BO}, {"family": "Vask"}]
        ),
    ]
    contribs = [
        {"raw_name": "Lund, B.", "given_name": "Bo", "surname": "Lund"},
        {"raw_name": "Vask, Ada", "surname": "Vask", "creator": {"orcid": ADA}},
    ]
    fatcat = {"contribs": contribs, "container": {"name": "Tides", "issnl": PRINT, "issne": ONLINE}}
    creators = [
        {"givenName": "Bo", "familyName": "Lund"},
        {"givenName": "Ada", "familyName": "Vask", "nameIdentifiers": [{"nameIdentifier": f"https://orcid.org/{ADA}"}]},
    ]
    openalex = {
        "authorships": [{"raw_author_name": "Bo Lund"}, {}, {"author": {"display_name": "Ada Vask", "orcid": ADA}}],
        "primary_location": {"source": {"type": "journal", "issn_l": PRINT, "issn": [ONLINE, PRINT]}},
    }
    inputs = {
        "crossref": journal,
        "releases": [
            release(name, title, year=2001, doi=f"10.5555/{name}", **fatcat)
            for name, title in (("fatcat", "Cliffs"), ("merged", "Dunes"))
        ],
        "datacite": [{"doi": "10.5555/datacite", "titles": [{"title": "Soundings"}], "creators": creators}],
        "openalex": [{"id": "W1", "doi": "10.5555/openalex", "title": "Eelgrass", **openalex}],
    }
    options = [f"--{name}={write_lines(folder / f'{name}.jsonl', lines)}" for name, lines in inputs.items()]
    (folder / "jats.xml").write_text(JATS)
    (folder / "pubmed").mkdir()
    kinds = [
        ("pubmed", "Print-Electronic", "<Volume>1</Volume>"),
        ("ahead", "Print-Electronic", ""),
        ("online", "Electronic", "<Volume>2</Volume>"),
    ]
    for pmid, (name, model, volume) in enumerate(kinds, 1):
        (folder / f"pubmed/{name}.xml").write_text(
            PUBMED.format(name=name, model=model, volume=volume).replace("<PMID>1", f"<PMID>{pmid}")
        )
    refcat(
        "build",
        "--data-dir",
        folder / "out",
        *options,
        f"--jats={folder}/jats.xml",
        f"--pubmed={folder}/pubmed",
        "--workers=1",
    )
    return folder / "out/current"


@pytest.fixture(scope="module")
def works(snapshot):
    return {row["doi"].removeprefix("10.5555/"): row for row in pl.read_parquet(snapshot / "works").to_dicts()}


def test_print_and_online_years(works):
    years = {name: (row["print_year"], row["online_year"]) for name, row in works.items()}
    assert [years[name] for name in ("crossref", "pubmed", "jats", "merged")] == [(2002, 2001)] * 4
    assert [years[name] for name in ("ahead", "online", "openalex")] == [(None, 2001), (None, 2001), (None, None)]
    assert works["crossref"]["year"] == 2001


def test_each_author_has_a_surname_a_given_name_and_an_orcid(works):
    def people(name):
        return [(author["surname"], author["given_name"], author["orcid"]) for author in works[name]["author_details"]]

    for name in ("crossref", "pubmed", "jats", "datacite", "fatcat"):
        assert (people(name), works[name]["orcids"]) == ([("Lund", "Bo", None), ("Vask", "Ada", ADA)], [ADA]), name
    assert people("openalex") == [(None, None, None), (None, None, ADA)]
    assert [orcid for *_, orcid in people("merged")] == [BO, ADA]
    assert all(
        [author["name"] for author in row["author_details"] or []] == (row["authors"] or []) for row in works.values()
    )


def test_all_issns_and_no_placeholder(works):
    for name in ("crossref", "pubmed", "jats", "fatcat", "openalex", "merged"):
        assert (works[name]["issn"], works[name]["issns"]) == (PRINT, [PRINT, ONLINE]), name


def test_front_matter(works):
    assert {name for name, row in works.items() if row["front_matter"]} == {"board", "erratum"}


def test_without_the_export_the_report_lists_missing_dois(snapshot):
    numbers = stats(snapshot.parent)
    assert [(entry["doi"], entry["citations"]) for entry in numbers["most_cited_lacking"]] == [
        ("10.5555/lacking", 2),
        ("10.5555/rare", 1),
    ]
    page = (snapshot / "report.html").read_text()
    assert "Only references with a DOI" in page and "--export cited-only" in page


def test_the_recipes(snapshot, monkeypatch, tmp_path):
    duckdb = pytest.importorskip("duckdb")
    monkeypatch.chdir(snapshot)
    impact, network = documented("sql")[-2:]
    assert duckdb.sql(impact).fetchall()[0] == (PRINT, "Tides", 2013, 6, 2, 3.0)
    duckdb.sql(network.replace("~", str(tmp_path)))
    header, *vertices, separator, edge = (tmp_path / "cocitation.net").read_text().splitlines()
    assert (header, separator, edge) == ("*Vertices 2", "*Edges", "1 2 3")
    labels = ["Lund 2009 10.5555/early", "Lund 2012 10.5555/late"]
    assert list(map(shlex.split, vertices)) == [["1", labels[0]], ["2", labels[1]]]
