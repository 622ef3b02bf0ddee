"""--crossref-budget: what is asked, what is kept, and what a build makes of it."""

import json

import polars as pl
import pytest
from refcat.tasks.commands.launch import launch
from refcat.tasks.publish import Build

from refcat.catalog.replies import records_of
from refcat.fetch.client import Client
from refcat.fetch.crossref_api import CrossrefApi
from refcat.fetch.replies import Asker, open_store, slices, work_lines
from refcat.matching.questions import searches
from refcat.schema import REFERENCE, conform
from tests.archive_server import status
from tests.living_services import recorded_exchanges, replayed
from tests.support import biblioref, stats, write_lines

TITLES = {
    "tides": "Tides of the inner sea",
    "kelp": "Kelp forests after a warm winter",
    "eels": "Where the eels of the delta spawn",
    "silt": "Silt in dredged harbours",
    "dunes": "How fast young dunes wander",
}


def work(name, *references, **fields):
    described = {"title": [TITLES.get(name, f"Paper {name}")], "issued": {"date-parts": [[1990]]}}
    described |= {"type": "journal-article", "author": [{"given": "Tora", "family": "Vask"}]}
    listed = [{"key": str(number), **reference} for number, reference in enumerate(references)]
    return {"DOI": f"10.5555/{name}", **described, "reference": listed, **fields}


def cited(name):
    return {"unstructured": f"Vask, T. (1990). {TITLES[name]}. Coastal Notes."}


def questions(server):
    """What was asked since the last call, apart from a harvest."""
    queries = [request.query for request in server.requests if "index-date" not in request.query.get("filter", "")]
    server.requests.clear()
    return [query.get("filter") or query["query.bibliographic"] for query in queries]


@pytest.fixture
def asker(server, tmp_path):
    api = CrossrefApi(Client(1, 0.001), server.url)
    api.interval = 0  # an error states no rate
    with open_store(tmp_path / "store") as store:
        yield Asker(api, store, "2031-01", 100, lambda *progress: None)


def stored(folder, column):
    return sorted(each for some in slices(folder / "store") for (text,) in some.read(column) for each in text.split())


def test_dois_go_in_batches_that_fit_a_url(server, asker, tmp_path):
    dois = [f"10.5555/{number}" for number in range(150)] + [f"10.5555/{'<' * 150}{number}" for number in range(40)]
    asker.ask_for_dois(dois)
    assert stored(tmp_path, "answered") == sorted(dois) and len(server.requests) == 4


def test_a_short_page_and_a_malformed_doi_cost_no_other_doi_its_answer(server, asker, tmp_path):
    server.index("2030-01-01T00:00:00", *map(work, TITLES))
    known = [f"10.5555/{name}" for name in TITLES]
    asker.ask_for_dois(["10.5555/!", "10.5555/unknown", *known])
    assert stored(tmp_path, "found") == sorted(known)
    assert stored(tmp_path, "answered") == sorted([*known, "10.5555/unknown"])
    assert stored(tmp_path, "refused") == ["10.5555/!"]


@pytest.mark.parametrize("fault", [status(503), status(429), status(404), status(400), status(200)])
def test_an_error_is_no_answer_and_an_outage_ends_the_asking(server, asker, tmp_path, fault):
    server.fail("/works", fault, always=True)
    asker.search({f"words{number}": "words" for number in range(20)})
    assert asker.is_down and asker.requests <= 3 + 2  # another may be under way
    assert not stored(tmp_path, "answered")


def test_crossrefs_recorded_replies(server, asker, tmp_path, shared):
    """A batch leaves out an unknown DOI, an empty search is an answer, and the four errors are none."""
    exchanges = recorded_exchanges(shared)
    server.fail("/works", *(replayed(exchanges[number]) for number in (28, 6, 29, 20, 27, 14, 22)))
    asker.api._note_limits = lambda response: None  # or the test would wait a second for each request
    asker.ask_for_dois(["10.1093/scan/nsw123", "10.9999/no-such-work"])
    for words in ("nonsense", "climate", "lost"):
        asker.search({words: words})
    assert stored(tmp_path, "answered") == ["10.1093/scan/nsw123", "10.9999/no-such-work", "climate", "nonsense"]
    [some] = slices(tmp_path / "store")
    records = records_of(line for (works,) in some.read("works") for line in work_lines(works))
    assert sorted(records["doi"]) == stored(tmp_path, "found") and records.height == 26 and records["on_demand"].all()


@pytest.mark.parametrize(
    ("reference", "text"),
    [
        (
            {"unstructured": "Vask T.\nTides of the sea. https://a.example/?token=1 doi:10.5555/a"},
            "Vask T. Tides of the sea.",
        ),
        ({"authors": ["Vask"], "year": 1990, "container": "J Tides", "volume": "4"}, "Vask. 1990. J Tides. 4"),
        ({"title": "潮汐的研究"}, "潮汐的研究"),
        ({"unstructured": "See https://example.org/a/long/address/with/no/other/words"}, None),
        ({"authors": ["Vask", "Olm"], "year": 1990}, None),
    ],
)
def test_what_is_sent_of_a_reference(reference, text):
    rows = conform(pl.DataFrame([reference]), REFERENCE).with_row_index("ref")
    assert searches(rows)["text"].to_list() == ([text] if text else [])


def test_a_journal_is_linked_within_its_budget_over_several_runs(server, tmp_path):
    settings = server.settings() | {"data_dir": tmp_path, "processes": 1, "evaluation_sample": 0}
    settings["crossref"] = ["crossref:filter=issn:1111-1111"]

    def build(month, budget):
        launch(Build, **settings, crossref_budget=budget, month=month)
        rows = biblioref(tmp_path)
        assert {row["source_release_ident"][12:] for row in rows} == {"a", "b"}
        return sorted(row.get("target_release_ident", "")[12:] or row["match_reason"] for row in rows)

    own, unknown = {"DOI": "10.5555/a"}, {"DOI": "10.5555/misprinted"} | cited("silt")
    first = work("a", {"DOI": "10.5555/Tides"} | cited("tides"), cited("eels"), cited("kelp"), ISSN=["1111-1111"])
    second = work("b", own, cited("kelp"), unknown, {"unstructured": "Olm B. An invention"}, ISSN=["1111-1111"])
    server.page_size = 1000
    server.index("2030-01-01T00:00:00", first, second, *(work(name, own) for name in TITLES))
    # Each search brings only its best hit, so that it serves no other reference.
    ranked = server._ranked
    server._ranked = lambda text: ranked(text)[:1]

    assert build("2031-01", 2) == ["a", "kelp", "kelp", "notasked", "notasked", "notasked", "tides"]
    assert questions(server) == ["doi:10.5555/misprinted,doi:10.5555/tides", cited("kelp")["unstructured"]]
    assert stats(tmp_path)["crossref_still_to_ask"] == {"dois": 0, "searches": 3, "references": 3}
    assert "0 DOIs and 3 searches" in (tmp_path / "current/report.html").read_text()

    server.fail("/works", status(503), always=True)
    assert build("2031-01", 3).count("notasked") == 3
    server.heal()
    questions(server)
    assert build("2031-01", 3) == ["a", "kelp", "kelp", "nocandidate", "notasked", "notasked", "tides"]
    assert questions(server) == ["Olm B. An invention"]

    # The references of a superseded copy are not asked about.
    old_copy = work("b", {"DOI": "10.5555/dunes"}, {"unstructured": "A reference that was later removed"})
    settings["crossref"] += [write_lines(tmp_path / "older.jsonl", [old_copy])]
    linked = ["a", "eels", "kelp", "kelp", "nocandidate", "silt", "tides"]
    assert build("2031-02", 5) == linked
    assert questions(server) == [cited("silt")["unstructured"], cited("eels")["unstructured"]]
    assert stats(tmp_path)["crossref_still_to_ask"]["references"] == 0

    # After a year, what was fetched is asked for again, and so a retraction is noticed.
    server.index("2031-06-01T00:00:00", work("kelp") | {"updated-by": [{"DOI": "10.5555/r", "type": "retraction"}]})
    assert build("2032-02", 5) == linked
    works = pl.read_parquet(tmp_path / "current/works/*.parquet")
    assert works.filter("retracted")["doi"].to_list() == ["10.5555/kelp"]
    questions(server)

    assert build("2032-02", 0) == linked and not questions(server)
    manifest = json.loads((tmp_path / "current/manifest.json").read_text())
    assert not [stage for stage in manifest["stages"] if "FirstPass" in stage]
