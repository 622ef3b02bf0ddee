import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import polars as pl
import pytest

from tests.operations.support import INPUTS
from tests.support import biblioref, refcat, stats

PROJECT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Someone's working directory, with their own configuration."""
    folder = tmp_path_factory.mktemp("demo")
    (folder / "luigi.cfg").write_text("[refcat]\ndata_dir = theirs\nrefs = missing.jsonl\nmax_rejected = 0\n")
    return folder


@pytest.fixture(scope="module")
def printed(folder):
    return refcat("demo", cwd=folder).stdout


@pytest.fixture(scope="module")
def data_dir(folder, printed):
    return folder / "refcat-demo"


def test_it_ends_by_saying_what_it_found_and_where_the_files_are(printed, data_dir):
    assert f"{stats(data_dir)['references']['linked']} linked" in printed
    named = [word for word in printed.split() if word.startswith("refcat-demo/")]
    assert "refcat-demo/current/report.html" in named
    assert all((data_dir.parent / path).exists() for path in named)


def test_it_reads_every_kind_of_input_and_nothing_from_the_configuration(data_dir):
    assert {given["setting"] for given in stats(data_dir)["inputs"] if given["lines"]} >= set(INPUTS)
    assert not (data_dir.parent / "theirs").exists()


def test_it_shows_every_outcome_and_every_kind_of_link(data_dir):
    rows, references = biblioref(data_dir), stats(data_dir)["references"]
    assert all(references[outcome] for outcome in ("unmatched", "duplicates", "self_loops", "rejected"))
    assert references["linked"] >= 200
    assert {row["match_reason"] for row in rows} >= {"doi", "pmid", "arxiv", "isbn", "titleauthormatch", "override"}
    assert {row["match_provenance"] for row in rows} >= {"fatcat-crossref", "fatcat-pubmed", "crossref", "grobid"}
    for field in ("source_wikipedia_article", "target_openlibrary_work", "target_wayback_url", "target_unstructured"):
        assert any(field in row for row in rows)


@pytest.fixture(scope="module")
def works(data_dir):
    """Each release by the idents of its records."""
    releases = pl.read_parquet(data_dir / "current/works/*.parquet").to_dicts()
    return {record.split()[1]: release for release in releases for record in release["records"] or ()}


def test_a_paper_of_five_sources_is_one_release_with_one_list(data_dir, works):
    paper, cited = works["pmid:99000136"], works["openalex:W9900002"]
    sources = {record.split()[0] for record in paper["records"]}
    assert sources == {"crossref", "pubmed", "jats", "releases", "openalex"}
    listed = [row for row in biblioref(data_dir) if row.get("source_release_ident") == paper["ident"]]
    (edge,) = (row for row in listed if row.get("target_work_ident") == cited["work"])
    assert set(edge["match_provenances"]) == {"crossref", "pubmed", "jats", "fatcat-pubmed", "openalex"}


def test_it_shows_preprints_versions_and_a_retraction(works):
    assert works["pmid:99000135"]["work"] == works["pmid:99000136"]["work"]
    assert works["arxiv:1609.99902"]["work"] == works["kod7vuengb6mv6hh32w7ci5qle"]["work"]
    assert works["doi:10.5555/tidedata.101"]["work"] == works["doi:10.5555/tidedata.102"]["work"]
    retracted, notice = works["pmid:99000141"], works["pmid:99000150"]
    assert retracted["retracted"] and not notice["retracted"] and retracted["work"] != notice["work"]


def test_a_wikipedia_dump_gives_templates_and_plain_references_and_a_named_one_once(data_dir, works):
    rows = [row for row in biblioref(data_dir) if "Winter bathing" in row.get("source_wikipedia_article", "")]
    cited = [row.get("target_release_ident") for row in sorted(rows, key=lambda row: row["ref_index"])]
    assert cited[:2] == [works["pmid:99000136"]["ident"], works["pmid:99000141"]["ident"]]
    assert len(rows) == 3 and any("target_openlibrary_work" in row for row in rows)


def test_what_a_source_has_deleted_is_gone_with_its_references(data_dir, works):
    deleted = {"pmid:99000142", "doi:10.5555/tidedata.103", "openalex:W9900005"}
    assert not deleted & {*works, *(row.get("source_release_ident") for row in biblioref(data_dir))}


def test_a_second_run_publishes_nothing_new(data_dir):
    assert "Nothing has changed" in refcat("demo", cwd=data_dir.parent).stdout
    assert len(list((data_dir / "snapshots").iterdir())) == 1


def test_it_runs_from_an_installed_wheel_in_any_folder(tmp_path, data_dir):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("refcat", "tasks"):
        shutil.copytree(PROJECT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, source)
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", source], cwd=tmp_path, check=True)
    subprocess.run([*pip, "install", *offline, "--target", site, *tmp_path.glob("*.whl")], check=True)
    shutil.rmtree(source)
    # Without `site`, Python finds the libraries but not the editable install.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    command = [sys.executable, "-S", site / "bin/refcat", "demo", "--data-dir", "out"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert str(site) in done.stdout
    assert biblioref(tmp_path / "out") == biblioref(data_dir)


def test_the_python_page_and_the_reading_list_work_on_it(folder, data_dir, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", (PROJECT / "docs/reference/python.md").read_text())), names)
    rows = names["graph"].match_file(PROJECT / "refcat/demo/sample/reading-list.txt")
    assert [row["entry"] for row in rows if row["match_status"] == "unmatched"] == [7]
    assert [row["entry"] for row in rows if row["warning"]] == [5, 6]
