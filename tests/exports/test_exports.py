import csv
import random
import re
from collections import Counter
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

from refcat.catalog.tables import WORKS
from refcat.engine.storage import Output
from refcat.publish.exports.citation_counts import CITATION_COUNTS, export_citation_counts
from refcat.publish.exports.doi_tables import timespans
from refcat.publish.exports.indexes import CITATION_INDEX
from refcat.schema import conform
from tests.publish.world import FORMULA, SCRIPT, doi, paper, releases
from tests.support import biblioref


def edges(world):
    return [row for row in biblioref(world.data_dir) if row["match_status"] != "unmatched"]


def lines(folder):
    return [line for path in sorted(folder.iterdir()) for line in pa.input_stream(path).read().decode().splitlines()]


def records(folder):
    return [row for path in folder.iterdir() for row in csv.DictReader(path.read_text("utf-8-sig").splitlines())]


def doi_pairs(world):
    dois = {record["ident"]: record["ext_ids"].get("doi") for record in releases()}
    pairs = [
        (dois.get(row.get("source_release_ident")), dois.get(row.get("target_release_ident"))) for row in edges(world)
    ]
    return sorted(pair for pair in pairs if all(pair))


def test_the_parquet_edges_are_those_of_the_json_lines(world):
    assert len(list(world.current.glob("edges/*"))) > 1
    rows = pl.read_parquet(world.current / "edges/*.parquet").drop("bucket").sort("_id").to_dicts()
    assert [{name: value for name, value in row.items() if value is not None} for row in rows] == edges(world)


def test_the_works_are_the_releases_and_the_books(world):
    works = dict(pl.read_parquet(world.current / "works/*.parquet").select("ident", "title").rows())
    assert works == {record["ident"]: record["title"] for record in releases()} | {"OL7W": "The ledger of towns"}


def test_the_doi_table(world):
    assert sorted(tuple(line.split("\t")) for line in lines(world.current / "doi-table")) == doi_pairs(world)


def test_the_opencitations_csv(world):
    rows = {(row.pop("citing"), row.pop("cited")): row for row in records(world.current / "opencitations")}
    assert sorted(rows) == doi_pairs(world)
    own = {"creation": "2010-03-01", "timespan": "P9Y1M1D", "journal_sc": "yes", "author_sc": "yes"}
    assert rows[doi(paper(0)), doi("tides")] == own
    early = {"creation": "2010", "timespan": "-P2Y", "journal_sc": "no", "author_sc": "no"}
    assert rows[doi(paper(10)), doi("formula")] == early


def test_timespans():
    cases = [
        ("2003-10-24", "2001-01", "P2Y9M"),
        ("2018-06", "2017-12-19", "P0Y6M"),
        ("2018-06", "2017", "P1Y"),
        ("2020-02-29", "2019-03-31", "P0Y11M0D"),
        ("2020-03-10", "2019-03-11", "P0Y11M28D"),
        ("2019-12", "2020-01", "-P0Y1M"),
        ("2020", "2020-05", "P0Y"),
        ("2020", None, None),
        ("2020-02-31", "2019-01-01", None),
    ]
    citing, cited, spans = zip(*cases, strict=True)
    assert tuple(timespans(pl.Series(citing), pl.Series(cited))) == spans


def test_citation_counts_keep_a_formula_as_text(world):
    rows = {row["work"]: row for row in records(world.current / "citation-counts")}
    cited = Counter(row["target_work_ident"] for row in edges(world) if "target_work_ident" in row)
    assert {work: int(row["citations"]) for work, row in rows.items()} == cited
    assert (rows["wtides"]["title"], rows["wtides"]["from_wikipedia"]) == (SCRIPT, "1")
    assert rows["wformula"]["title"] == f"'{FORMULA}"
    assert not any(cell.startswith(("=", "@", "+", "-")) for row in rows.values() for cell in row.values())


def test_citation_counts_are_in_order_across_their_files(tmp_path, runner):
    chance = random.Random(1)
    counts = {f"work{number}": chance.choice([1] * 20 + [2, 3, 10, 100]) for number in range(600)}
    cited = [(work, f"citing{number}") for work, count in counts.items() for number in range(count)]
    edges = pl.DataFrame(cited, ["cited", "source_release_ident"], orient="row").with_columns(alias=False)
    works = pl.DataFrame({"ident": list(counts), "work": list(counts), "preferred": True})
    out = Output(tmp_path, "graph")
    for table, rows in ((CITATION_INDEX, edges), (WORKS, works)):
        out.write(table, conform(rows, table.schema))
    files = export_citation_counts(runner(partition_rows=40), out.product, out.product)[CITATION_COUNTS]
    assert len(files) > 2 and max(part.rows for part in files) < 2 * len(counts) / len(files)
    listed = [row for part in files for row in pl.read_csv(part.path).select("work", "citations").rows()]
    assert listed == sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def documented(language):
    page = (Path(__file__).parents[2] / "docs/guides/analyse.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_documented_queries_run(world, monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    monkeypatch.chdir(world.current)
    most_cited, *others = (
        duckdb.sql(query).fetchall() for query in documented("sql")[:-2]
    )  # test_works has the last two
    assert most_cited[0][0] == 38 and others and all(others)
    names = {}
    exec("\n".join(documented("python")), names)
    assert names["most_cited"]["citations"][0] == 42
