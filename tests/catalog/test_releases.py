"""Which records are one release, and which of them gives each field."""

import polars as pl
import pytest

from refcat.catalog.naming import resolve
from refcat.catalog.tables import OUTDATED
from refcat.engine.runner import Runner
from refcat.engine.storage import total_rows
from tests.catalog.world import catalog, paper, related

MOSS, TAX = "Seasonal growth of mosses on basalt", "Tax reform and household debt"
ABSTRACTS = [
    paper(f"pmid:{100 + n}", f"{topic} in coastal towns", f"Al Ash{topic}", f"9 - S{n + 5}", doi="10.5555/supplement")
    for n, topic in enumerate(["Asthma", "Gout", "Scurvy"])
]
FILES = [
    (
        "crossref",
        [
            paper(
                "doi:10.5555/moss",
                MOSS,
                at="3 1 10-20",
                issn="1111-1111",
                orcids=["0000-0001"],
                relations=related("alias", "doi:10.5555/Old"),
            ),
            paper("doi:10.5555/supplement", "Abstracts of the spring meeting", "", "9 - S1-S90"),
            paper("doi:10.5555/tax", TAX, "Pia Zorn", revision=2),
            paper("doi:10.5555/tax", "An earlier title", "Pia Zorn", "1 1 1", revision=1),
            paper("doi:10.5555/kept", "Dunes of the north", "Gus Tarn"),
        ],
    ),
    (
        "pubmed",
        [
            paper(
                "pmid:1",
                "[Growth of moss by season].",
                doi="10.5555/MOSS",
                pmcid="PMC9",
                year=2002,
                issn="2222-2222",
                container="J Coast Tides",
                retracted=True,
            ),
            paper("pmid:2", "Kelp forests", "Ida Berg", "7 - 5", doi="10.5555/tax", year=1980),
            paper("pmid:3", "Withdrawn from the index", revision=1),
            {"ident": "pmid:3", "deleted": True, "revision": 2},
            *ABSTRACTS,
            *(
                paper(f"pmid:{n}", title, f"Al Ash{title}", doi="10.5555/unregistered")
                for n, title in ((7, "Gulls"), (8, "Terns"))
            ),
        ],
    ),
    (
        "openalex",
        [
            paper("openalex:W1", MOSS, pmcid="PMC9", orcids=["0000-0002"]),
            paper("openalex:W2", "Gout in coastal towns", "", pmid="101"),
        ],
    ),
    (
        "releases",
        [
            paper("moss", MOSS, doi="10.5555/moss", work="wmoss", type="review"),
            paper("gone", "Dunes of the north", "Gus Tarn", doi="10.5555/kept", work="wgone"),
            paper("merged", "Reeds", work="wmerged"),
            paper("fixed", "A title with a tpyo", work="wfixed"),
        ],
    ),
    (
        "releases",
        [
            {"ident": "gone", "deleted": True},
            {"ident": "merged", "redirect": "between"},
            {"ident": "between", "redirect": "moss"},
            paper("fixed", "A title with no typo", work="wfixed"),
        ],
    ),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory, pool):
    folder = tmp_path_factory.mktemp("releases")
    return catalog(lambda stage, rows: Runner(folder / stage, pool, rows, lambda *progress: None), FILES)


def test_four_sources_make_one_release(built):
    moss = built[1]["moss"]
    assert moss["records"] == ["crossref doi:10.5555/moss", "pubmed pmid:1", "releases moss", "openalex openalex:W1"]
    assert moss["joined"] == ["shared doi:10.5555/moss", "shared pmcid:PMC9"]
    shown = (
        "work",
        "title",
        "year",
        "type",
        "issn",
        "pages",
        "doi",
        "pmid",
        "pmcid",
        "openalex",
        "retracted",
        "orcids",
    )
    assert [moss[name] for name in shown] == [
        *("wmoss", MOSS, 2001, "review", "2222-2222", "10-20", "10.5555/moss", "1", "PMC9", "W1", True),
        ["0000-0001", "0000-0002"],
    ]


def test_every_name_of_a_release_leads_to_it(built):
    names = pl.Series(["10.5555/MOSS", "10.5555/old", "pmid:1", "W1", "merged", "between"])
    assert resolve(names, built[0])["ident"].to_list() == ["moss"] * 6
    assert built[1]["moss"]["aliases"] == ["between", "doi:10.5555/old", "merged"]


def test_newer_replaces_older_whole_and_a_deletion_is_an_update(built):
    product, works = built
    assert (works["doi:10.5555/tax"]["title"], works["doi:10.5555/tax"]["volume"]) == (TAX, None)
    assert works["fixed"]["title"] == "A title with no typo"
    assert not {"pmid:3", "gone", "merged"} & set(works)
    assert works["doi:10.5555/kept"]["records"] == ["crossref doi:10.5555/kept"]
    assert (product.counts["replaced"], product.counts["deleted"], total_rows(product[OUTDATED])) == (5, 4, 9)


def test_the_later_fatcat_file_wins(runner):
    assert catalog(runner, [FILES[4], FILES[3]])[1]["fixed"]["title"] == "A title with a tpyo"


def test_a_lying_identifier_joins_nothing(built):
    works = built[1]
    assert works["doi:10.5555/supplement"]["records"] == ["crossref doi:10.5555/supplement"]
    assert [works[f"pmid:{n}"]["doi"] for n in (2, 100, 101, 102)] == [None] * 4
    assert works["pmid:101"]["openalex"] == "W2"
    assert [works[f"pmid:{n}"]["work"] for n in (7, 8)] == ["pmid:7", "pmid:8"]


def test_records_are_accounted_for_by_source(built):
    counts = built[0].counts
    assert [counts[f"{name}:pubmed"] for name in ("records", "kept", "replaced", "deleted", "releases", "works")] == [
        9,
        7,
        1,
        1,
        7,
        7,
    ]
    assert counts["releases"] == counts["works"] == len(built[1]) == 11


def test_crowds_are_not_compared_pair_by_pair(runner):
    """At 3,000 each, all pairs would be nine million wide rows."""
    abstracts = [paper(f"pmid:{n + 1}", f"Abstract number {n}", at=f"9 - {n}", doi="10.5555/all") for n in range(3000)]
    columns = [paper(f"doi:10.5555/{n}", "News from the coastal branches", at="1 1 5") for n in range(3000)]
    product, works = catalog(runner, [("pubmed", abstracts), ("crossref", columns)])
    assert len(works) == product.counts["works"] == 6000


RATS = "Effects of salt on blood pressure in rats"
OWNER = paper("doi:10.5555/own", RATS, "Li Wang", "5 1 10-20", year=1980)
LIARS = {
    "only a surname in common": paper("pmid:1", "Kelp forests", "Bo Wang", "70 1 33", year=2016),
    "a sibling of another year": paper("pmid:1", RATS.replace("rats", "dogs"), "Li Wang", "9 1 55", year=1984),
    "its erratum": paper("pmid:1", f"Erratum: {RATS}", "Li Wang", "5 4 410", year=1980),
    "no authors and no place": paper("pmid:1", "Abstracts of the congress", "", year=1980),
}


@pytest.mark.parametrize("name", LIARS)
def test_a_record_that_contradicts_a_dois_own_stays_apart(runner, name):
    works = catalog(runner, [("crossref", [OWNER]), ("pubmed", [LIARS[name] | {"doi": "10.5555/own"}])])[1]
    assert {ident: row["doi"] for ident, row in works.items()} == {"doi:10.5555/own": "10.5555/own", "pmid:1": None}


def test_one_that_has_no_other_name_gives_way_with_its_list(runner):
    liar = paper("doi:10.5555/own", "An essay on volcanic ash", "Ida Berg", "70 1 33")
    product, works = catalog(runner, [("crossref", [OWNER]), ("jats", [liar])])
    assert works["doi:10.5555/own"]["records"] == ["crossref doi:10.5555/own"]
    assert (product.counts["replaced:jats"], product.counts["kept:jats"], total_rows(product[OUTDATED])) == (1, 0, 1)
