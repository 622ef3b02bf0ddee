"""The numbers of stats.json, worked out again from the biblioref files."""

import json
from collections import Counter

import pytest

from refcat.publish.report.charts import year_chart
from refcat.publish.report.page import margin, share
from refcat.verify.reasons import SENTENCES
from tests.publish.world import LACKING, PAPERS, SCRIPT, paper, references, releases
from tests.support import biblioref, refcat, stats, write_lines


@pytest.fixture(scope="module")
def numbers(world):
    return stats(world.data_dir)


@pytest.fixture(scope="module")
def rows(world):
    return biblioref(world.data_dir)


@pytest.fixture(scope="module")
def edges(rows):
    return [row for row in rows if row["match_status"] != "unmatched"]


def target(edge):
    return edge.get("target_work_ident") or edge.get("target_openlibrary_work") or edge["target_url_surt"]


def test_the_funnel(numbers, rows):
    funnel = numbers["references"]
    assert funnel["in"] == len(list(references())) + 2 + 1  # with Wikipedia's two, and the broken line
    assert [funnel[name] for name in ("unmatched", "duplicates", "self_loops", "rejected")] == [40, 1, 1, 1]
    steps = {step: count for step, count in funnel["linked_by_step"].items() if count}
    assert steps == {"doi": 62, "isbn": 2, "fuzzy": 10, "web": 3}
    assert funnel["linked"] == sum(steps.values())
    reasons = Counter(row["match_reason"] for row in rows if row["match_status"] == "unmatched")
    assert numbers["rows"] == {"total": len(rows), "edges": 77, "unmatched": 40, "unmatched_by_reason": reasons}


def test_every_reason_is_explained(numbers):
    assert {match["reason"] for match in numbers["matches"]} <= SENTENCES.keys()


def test_edges_and_documents(numbers, edges):
    fields = Counter(name for edge in edges for name in edge)
    exact = sum(edge["match_reason"] in ("doi", "isbn", "url") for edge in edges)
    assert numbers["edges"] == {
        "total": len(edges),
        "exact": exact,
        "fuzzy": len(edges) - exact,
        "to_papers": fields["target_release_ident"],
        "to_books": fields["target_openlibrary_work"],
        "to_both": 2,
        "to_web_pages": fields["target_url"],
        "from_wikipedia": fields["source_wikipedia_article"],
        "by_provenance": Counter(name for edge in edges for name in edge["match_provenances"]),
    }
    citing = {edge.get("source_release_ident") or edge["source_wikipedia_article"] for edge in edges}
    cited = set(map(target, edges))
    assert numbers["documents"] == {"citing": len(citing), "citing_wikipedia_articles": 1, "cited": len(cited)}
    pages = numbers["web_pages"]
    assert (pages["cited"], pages["archived"], pages["not_archived"] + pages["not_checked"]) == (2, 1, 1)


def test_match_counts(numbers, rows):
    listed = {(entry["provenance"], entry["status"], entry["reason"]): entry["rows"] for entry in numbers["matches"]}
    assert listed == Counter((row["match_provenance"], row["match_status"], row["match_reason"]) for row in rows)


def test_years(numbers, edges):
    listed = {entry["year"]: entry["exact"] + entry["fuzzy"] for entry in numbers["citations_by_year"]}
    assert listed == Counter(edge.get("source_year") for edge in edges)


def test_the_most_cited(numbers, edges):
    listed = numbers["most_cited"] + numbers["most_cited_web_pages"]
    assert {entry["cited"]: entry["citations"] for entry in listed} == Counter(map(target, edges))
    assert (listed[0]["release"], listed[0]["title"]) == ("tides", SCRIPT)
    assert [(entry["citations"], entry["text"]) for entry in numbers["most_cited_lacking"]] == [(12, LACKING)]


def test_the_first_citing_works_are_those_of_refs_in(world, numbers):
    printed = refcat("refs-in", "10.5555/tides", "--json", "--limit=5", "--data-dir", world.data_dir).stdout
    first = [(row["doi"], row["title"]) for row in map(json.loads, printed.splitlines())]
    assert [(work["doi"], work["title"]) for work in numbers["most_cited"][0]["cited_by"]] == first


def test_match_rates(numbers, rows):
    def rate(wanted):
        statuses = Counter(row["match_status"] == "unmatched" for row in rows if wanted(row))
        return statuses[False], statuses[True]

    rates = numbers["match_rates"]
    journals = {entry["name"]: (entry["linked"], entry["unmatched"]) for entry in rates["journals"]["most_unmatched"]}
    odd, even = ({paper(number) for number in range(first, PAPERS, 2)} for first in (1, 2))
    assert list(journals.items()) == [
        ("Odd Notes", rate(lambda row: row.get("source_release_ident") in odd)),
        ("Even Letters", rate(lambda row: row.get("source_release_ident") in even)),
    ]
    assert rates["journals"]["lowest"] == []  # neither has references enough
    (publisher,) = rates["publishers"]["lowest"]
    assert (publisher["name"], publisher["references"]) == ("Harbour Press", sum(map(sum, journals.values())))
    for entry in rates["years"]:
        assert (entry["linked"], entry["unmatched"]) == rate(
            lambda row, entry=entry: row.get("source_year") == entry["year"]
        )
    assert sum(entry["linked"] for entry in rates["years"]) == numbers["references"]["linked"]


def test_the_catalog(numbers):
    records = len(list(releases()))
    counts = {
        "records": records,
        "kept": records,
        "replaced": 0,
        "deleted": 0,
        "releases": records,
        "works": records - 1,
    }
    assert numbers["catalog"].items() >= (counts | {"sources": [{"setting": "releases", **counts}]}).items()


def test_field_combinations(numbers):
    raw_strings = {"fields": "U", "references": 40, "linked": 0, "unmatched": 40, "match_rate": 0}
    assert numbers["field_combinations"]["unmatched"] == [raw_strings]
    assert [(entry["fields"], entry["match_rate"]) for entry in numbers["field_combinations"]["all"][:2]] == [
        ("DOI", 1),
        ("U", 0),
    ]


def test_every_stage_has_its_cost(numbers):
    costs = {entry["stage"]: entry for entry in numbers["stages"]}
    assert {"ReadRefs", "MergeReferences", "ExportEdges", "Build"} <= costs.keys()
    assert costs["ReadRefs"]["peak_bytes"] > 10**7


def test_the_numbers_do_not_depend_on_workers_or_partitions(world, numbers, tmp_path):
    refcat("build", "--data-dir", tmp_path, *world.options, "--workers=1", "--partition-rows=0")
    assert stats(tmp_path) | {"stages": None} == numbers | {"stages": None}


def test_a_graph_with_no_rows_is_published_with_every_export(world, tmp_path):
    catalog = write_lines(tmp_path / "releases.jsonl", [{"ident": "alone", "title": "Alone"}])
    options = [option for option in world.options if option.startswith(("--export", "--overlap"))]
    refcat("build", "--data-dir", tmp_path, "--releases", catalog, "--workers=1", *options)
    assert stats(tmp_path)["rows"]["total"] == 0
    assert "Cited by 0" in refcat("refs-in", "alone", "--data-dir", tmp_path).stdout


def test_stray_years_are_left_out_of_the_chart():
    counts = {1066: 1, 1990: 5000, 2000: 5000, 2199: 1, None: 3}
    chart = year_chart([{"year": year, "exact": count, "fuzzy": 0} for year, count in counts.items()])
    assert (chart.columns[0].year, chart.columns[-1].year, chart.left_out) == (1990, 2000, 5)


def test_shares_are_never_rounded_to_all_or_nothing():
    assert [share(part, 10**5) for part in (0, 1, 50_000, 99_999, 10**5)] == ["0%", "<0.1%", "50.0%", ">99.9%", "100%"]
    assert (margin(81, 263), margin(0, 10)) == ("25.5% to 36.6%", "0.0% to 27.8%")
