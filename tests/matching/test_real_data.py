"""Precision and recall on labelled suites, and the links of a real corpus."""

import csv
import json
import subprocess
import sys

import polars as pl
import pyarrow as pa
import pytest

from tests.support import BIN, biblioref, refcat, stats

# The least precision and recall of each suite.
FLOORS = {
    "journals": (99.8, 99.2),
    "computing": (99.7, 98.5),
    "styles": (99.8, 98.7),
    "pdf": (99.7, 98.8),
    "sciences": (99.8, 97.0),
    "biomed": (99.8, 98.0),
    "physics": (99.3, 97.0),
    "dblp": (99.6, 98.0),
}


@pytest.mark.parametrize("suite", FLOORS)
def test_precision_and_recall(shared, tmp_path, suite):
    folder = shared / "eval" / suite
    refcat(
        "build",
        "--data-dir",
        tmp_path,
        "--releases",
        folder / "releases.jsonl.zst",
        "--refs",
        folder / "refs.jsonl.zst",
    )
    with (folder / "truth.tsv").open(newline="") as file:
        truth = {case["source"]: case["targets"].split() for case in csv.DictReader(file, delimiter="\t")}
    links = [
        (row["source_release_ident"], row["target_release_ident"])
        for row in biblioref(tmp_path)
        if "target_release_ident" in row
    ]

    def rates(group_of):
        right = len({source for source, target in links if group_of(target) in map(group_of, truth[source])})
        return 100 * right / len(links), 100 * right / sum(map(bool, truth.values()))

    precision, recall = rates(lambda release: release)
    assert precision >= FLOORS[suite][0]
    assert recall >= FLOORS[suite][1]
    # `refcat evaluate` also accepts another release of the target's work.
    works = pl.read_parquet(tmp_path / "current" / "works" / "*.parquet", columns=["ident", "work"])
    precision, recall = rates(dict(works.rows()).get)
    scores = refcat("evaluate", "--data-dir", tmp_path, "--truth", folder / "truth.tsv").stdout.splitlines()
    assert next(line for line in scores if line.startswith("all ")).split()[4:6] == [
        f"{precision:.2f}",
        f"{recall:.2f}",
    ]


def test_the_labelled_cases_of_each_kind(shared):
    runner, cases = shared / "eval" / "run_cases.py", shared / "eval" / "cases.jsonl"
    done = subprocess.run([sys.executable, runner, BIN / "refcat", cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def unexplained_doi_links(crossref, data_dir):
    """How many links between its own DOIs a file states, and those with neither an edge nor a row that says why not."""
    works = [json.loads(line) for line in pa.input_stream(crossref).read().splitlines()]
    releases = pl.read_parquet(data_dir / "current/works").select("doi", "ident", "work")
    known = {doi: (ident, work) for doi, ident, work in releases.rows()}
    edges = pl.read_parquet(data_dir / "current/edges").select("source_release_ident", "target_work_ident")
    edges, doubts = set(edges.rows()), set()
    for file in (data_dir / "current/biblioref").iterdir():
        rows = (json.loads(line) for line in pa.input_stream(file).read().splitlines() if b'"match_conflict"' in line)
        doubts |= {
            (row["source_release_ident"], doubt.split()[0])
            for row in rows
            for doubt in row["match_conflict"].split("; ")
        }
    stated = {
        (work["DOI"].lower(), cited.get("DOI", "").lower()) for work in works for cited in work.get("reference", [])
    }
    stated = {(citing, cited) for citing, cited in stated if cited in known and cited != citing}
    return len(stated), [
        (citing, cited)
        for citing, cited in stated
        if known[citing][1] != known[cited][1]
        and (known[citing][0], known[cited][1]) not in edges
        and (known[citing][0], f"doi:{cited}") not in doubts
    ]


def test_the_corpus_and_the_same_works_from_crossref(shared, tmp_path):
    def build(*more):
        refcat(
            "build", "--data-dir", tmp_path, "--releases", shared / "corpus" / "release_export_expanded.json.gz", *more
        )
        edges = pl.read_parquet(tmp_path / "current" / "edges" / "*.parquet").drop_nulls("target_release_ident")
        return edges, stats(tmp_path)["rows"]["total"]

    edges, rows = build()
    by_doi = edges.filter(pl.col("match_reason") == "doi").height
    assert by_doi >= 119_387
    assert edges.height - by_doi >= 230_000

    again, more_rows = build("--crossref", shared / "corpus" / "crossref-works.jsonl.zst")
    assert unexplained_doi_links(shared / "corpus" / "crossref-works.jsonl.zst", tmp_path) == (119_387, [])
    links, links_again = (
        set(each.select("source_release_ident", "target_release_ident").rows()) for each in (edges, again)
    )
    assert len(links ^ links_again) < 0.005 * len(links)
    assert abs(more_rows - rows) < 0.01 * rows
    assert (again["match_provenances"].list.len() == 2).mean() > 0.99
