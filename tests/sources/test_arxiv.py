from pylatexenc.latex2text import get_default_latex_context_db

from refcat.sources.arxiv import SOURCE
from tests.sources.reader import json_lines

TITLES = {
    'The Gr\\"obner basis of\n  $p$-adic tides': "The Gröbner basis of p-adic tides",
    r"Koll\'{a}r, {\v S}olt\'es, Erd\H os and Mart\'\i n": "Kollár, Šoltés, Erdős and Martín",
    r"S\o rensen and Wei{\ss} on {\em tides}": "Sørensen and Weiß on tides",
    r"$\alpha \in \mathbb{Z}_{2}^\infty$ in CO$_2$": "α ∈ Z2∞ in CO2",
    r"$\sqrt{s}$ and $\SU(3)$ at 5\% \& 7~TeV": "s and SU(3) at 5% & 7 TeV",
    r"\href{http://example.org}{Tides} \today\maketitle": "Tides",
    "100% plain_text": "100% plain_text",
    "Ends in \\": "Ends in \\",
}


def test_a_paper_is_one_record_and_the_journals_doi_is_a_version(read):
    paper = {
        "id": "0704.9990",
        "title": "Tidal bores",
        "doi": "10.5555/Paper 10.5555/erratum",
        "journal-ref": "Tides 3:7,2008",
        "update_date": "1970-01-02",
        "versions": [{"created": "Mon, 2 Apr 2007 19:18:42 GMT"}, {"created": "Thu, 24 Jul 2008 20:10:27 GMT"}],
        "authors_parsed": [["Holm", "Åsa", "Jr", "Skerry Institute"], ["Tide Collaboration", "", ""]],
    }
    assert read(SOURCE, json_lines([paper])).records == [
        {
            **{"ident": "arxiv:0704.9990", "arxiv": "0704.9990", "revision": 86400, "title": "Tidal bores"},
            **{"type": "article", "stage": "submitted", "year": 2007, "other_year": 2008, "date": "2007-04-02"},
            **{"online_year": 2007},
            **{"authors": ["Åsa Holm", "Tide Collaboration"], "surnames": ["Holm", None], "publisher": "arXiv"},
            "relations": [{"kind": "version", "ident": "doi:10.5555/paper"}],
        }
    ]


def test_tex_becomes_text(read):
    papers = [{"id": f"2001.9990{n}", "title": title} for n, title in enumerate(TITLES)]
    assert [record["title"] for record in read(SOURCE, json_lines(papers)).records] == list(TITLES.values())


def test_an_early_snapshot_has_bare_versions_and_one_string_of_authors(read):
    authors = 'T. V\\"ask (Skerry (North), Inner Sea),\n  P. Orlen, and S. Dray'
    papers = [{"id": id, "versions": ["v1"], "authors": authors} for id in ("math.GT/9901999v2", "2001.99901", "x")]
    found = read(SOURCE, json_lines(papers))
    assert [(record["ident"], record["year"]) for record in found.records] == [
        ("arxiv:math/9901999", 1999),
        ("arxiv:2001.99901", 2020),
    ]
    assert found.records[0]["authors"] == ["T. Väsk", "P. Orlen", "S. Dray"]
    assert found.rejected == [("", 3, "no arXiv id")]


def test_no_tex_command_fails_a_record(read):
    known = get_default_latex_context_db()
    titles = [rf"Tides \{macro.macroname}" for macro in known.iter_macro_specs()] + ["Tides " + r"\sqrt[" * 400]
    records = read(SOURCE, json_lines({"id": "2001.99901", "title": title} for title in titles)).records
    assert [record["title"][:5] for record in records] == ["Tides"] * len(titles)
