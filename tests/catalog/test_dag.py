"""Works in the published graph, through the real DAG."""

import json

import polars as pl
import pytest

from refcat.query.graph import Graph
from tests.support import biblioref, refcat, release, write_lines

TITLE = "The cross-section of expected tides"
ORCID = "https://orcid.org/0000-0002-1825-0097"


def work(doi, title, family, year, cites=(), orcid=None, **fields):
    return {
        "DOI": doi,
        "type": "journal-article",
        "title": [title],
        "author": [{"given": "Tova", "family": family, "ORCID": orcid}],
        "issued": {"date-parts": [[year]]},
        "container-title": ["Journal of Coastal Tides"],
        "reference": [{"key": f"r{n}"} | cited for n, cited in enumerate(cites)],
        **fields,
    }


def link(kind, doi):
    return {kind: [{"id": doi, "id-type": "doi", "asserted-by": "subject"}]}


CITES_BOTH = [{"DOI": "10.2307/archive"}, {"DOI": "10.5555/publisher"}, {"DOI": "10.5555/preprint"}]
CROSSREF = [
    work("10.5555/publisher", TITLE, "Vask", 1992, orcid=ORCID, volume="47", page="427-465"),
    work("10.2307/archive", TITLE, "Vask", 1992, volume="47", page="427"),
    work("10.5555/article", "Marsh edges", "Orlen", 2020, relation=link("has-preprint", "10.5555/PREPRINT")),
    work("10.5555/preprint", "The edge of a marsh", "Orlen", 2019, type="posted-content"),
    work(
        "10.5555/notice", "Retraction", "Ash", 2021, **{"update-to": [{"DOI": "10.5555/article", "type": "retraction"}]}
    ),
    work("10.5555/one", "Who cites all three DOIs", "Vask", 2022, CITES_BOTH),
    work("10.5555/two", "Who gives no DOI", "Berg", 2022, [{"unstructured": f"Vask T. {TITLE}. 1992."}], orcid=ORCID),
    work("10.5555/three", "Who cites a deleted release", "Zorn", 2022, [{"DOI": "10.5555/dunes"}]),
    *(work(f"10.555{n}/atlas", "An atlas of tidal flats", "Rell", 2001, **{"edition-number": n}) for n in "23"),
]
EXPORT = [release("dunes", "Dunes", doi="10.5555/dunes", refs=[{"extra": {"doi": "10.5555/one"}}])]


def build(folder, *options):
    inputs = {
        "crossref": write_lines(folder / "crossref.jsonl", CROSSREF),
        "releases": write_lines(folder / "fatcat/1-export.jsonl", EXPORT).parent,
    }
    write_lines(folder / "fatcat/2-update.jsonl", [{"ident": "dunes", "state": "deleted"}])
    named = (part for name, path in inputs.items() for part in (f"--{name}", path))
    return refcat("build", "--data-dir", folder / "out", *named, "--workers", 1, "--export", "opencitations", *options)


def edges(folder):
    rows = (row for row in biblioref(folder / "out") if "target_work_ident" in row)
    return [
        tuple(
            row[name].rpartition("/")[2]
            for name in ("source_release_ident", "target_release_ident", "target_work_ident")
        )
        for row in rows
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    build(folder := tmp_path_factory.mktemp("works"))
    return folder


def test_there_is_one_edge_for_each_citing_release_and_cited_work(built):
    assert edges(built) == [
        ("one", "archive", "publisher"),
        ("one", "preprint", "article"),
        ("two", "publisher", "publisher"),
    ]


def test_both_dois_of_a_work_give_its_citations(built):
    for doi in ("10.2307/archive", "10.5555/publisher"):
        lines = refcat("refs-in", doi, "--json", "--data-dir", built / "out").stdout.splitlines()
        assert sorted(json.loads(line)["source_release_ident"] for line in lines) == [
            "doi:10.5555/one",
            "doi:10.5555/two",
        ]


@pytest.fixture(scope="module")
def supplement(tmp_path_factory):
    """Three abstracts under the DOI of their supplement, two of them by one author."""
    folder, doi = tmp_path_factory.mktemp("supplement"), "10.5555/supplement"
    titles = {"kelp": "Kelp in winter storms", "crabs": "How crabs find their burrows", "silt": "Silt behind old dams"}
    abstracts = [
        release(ident, title, ["Ada Lenk" if ident == "silt" else "Tova Vask"], 2001, doi=doi)
        for ident, title in titles.items()
    ]
    cited = {"bare": {}, "author": {"authors": ["Vask"]}, "titled": {"title": titles["silt"], "authors": ["Lenk"]}}
    citing = [release(ident, ident, refs=[{"extra": {"doi": doi} | more}]) for ident, more in cited.items()]
    (folder / "paper.xml").write_text(
        f'<article><front><article-meta><article-id pub-id-type="doi">{doi}</article-id><title-group>'
        "<article-title>Tax reform</article-title></title-group></article-meta></front></article>"
    )
    releases = write_lines(folder / "r.jsonl", abstracts + citing)
    refcat("build", "--data-dir", folder / "out", "--releases", releases, "--jats", folder / "paper.xml")
    return folder


def test_a_doi_of_several_works_links_only_where_the_reference_tells_which(supplement):
    assert [edge[:2] for edge in edges(supplement)] == [("titled", "silt")]


def test_a_paper_that_is_named_only_by_the_doi_of_others_is_listed_as_rejected(supplement):
    (row,) = pl.read_ndjson(supplement / "out/current/rejected/*.jsonl").to_dicts()
    assert (row["setting"], row["excerpt"]) == ("jats", "Tax reform")
    assert "doi:10.5555/supplement" in row["cause"]


def test_a_look_up_by_a_doi_of_several_works_lists_them_and_does_not_add_them_up(supplement):
    refused = refcat("refs-in", "10.5555/supplement", "--data-dir", supplement / "out", check=False)
    assert refused.returncode
    assert "3 different works" in refused.stderr and "silt  Silt behind old dams" in refused.stderr
    assert "titled" in refcat("refs-in", "silt", "--data-dir", supplement / "out").stdout


def test_explain_names_the_rule_that_joined_two_releases_or_kept_them_apart(built):
    graph = Graph(built / "out")
    assert graph.explain("10.2307/archive")["releases"][0]["joined"][0]["rule"] == "same-title-and-pages"
    joined = graph.explain_pair("10.5555/preprint", "10.5555/article")
    assert (joined["same_work"], joined["rule"]) == (True, "declaration")
    text = refcat("explain", "10.5555/one", "--versus", "10.5555/two", "--data-dir", built / "out").stdout
    assert text.startswith("Two works. Rule one-publishers-dois: ")
    assert "If a source declared them versions: two. Rule no-resemblance: " in text
    assert graph.explain_pair("10.5552/atlas", "10.5553/atlas")["rule"] == "other-part"  # works/ has no edition


def test_a_retraction_marks_the_work(built):
    works = pl.read_parquet(built / "out/current/works/*.parquet")
    assert sorted(works.filter("retracted")["doi"]) == ["10.5555/article", "10.5555/preprint"]


def test_the_doi_export_has_the_cited_doi_and_takes_an_orcid_for_the_same_author(built):
    rows = pl.read_csv(built / "out/current/opencitations/*.csv").sort("citing", "cited")
    assert rows.select("citing", "cited", "author_sc").rows() == [
        ("10.5555/one", "10.2307/archive", "no"),
        ("10.5555/one", "10.5555/preprint", "no"),
        ("10.5555/two", "10.5555/publisher", "yes"),
    ]


def test_overrides_split_works_and_survive_a_merge(built):
    overrides = built / "overrides.csv"
    overrides.write_text("action,source,target\nsplit,10.2307/archive,10.5555/publisher\n")
    build(built, "--overrides", overrides)
    assert edges(built)[:2] == [("one", "archive", "archive"), ("one", "publisher", "publisher")]

    # These lines were typed when the preprint and the article were two works.
    with overrides.open("a") as file:
        file.write(
            "force,10.5555/article,10.5555/preprint\nforbid,10.5555/one,10.5555/preprint\nforce,10.5555/one,10.5555/article\n"
        )
    log = build(built, "--overrides", overrides).stderr
    assert "JoinWorks" not in log
    assert "line 3 is not applied: 10.5555/article and 10.5555/preprint are one work" in log
    assert "line 4 is not applied: 10.5555/preprint is one work with a release that another line links to" in log
    assert [edge for edge in edges(built) if edge[2] == "article"] == [("one", "preprint", "article")]
