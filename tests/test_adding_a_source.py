"""Follows docs/contributing/adding-a-source.md to the letter."""

import json
import os
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from refcat.errors import MachineError
from refcat.formats.blocks import Block
from refcat.reading.contract import parse_block
from refcat.schema import RECORDS, REFERENCES
from tests.support import biblioref, refcat, release, stats, write_lines

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/contributing/adding-a-source.md").read_text()
SAMPLE, READER, EXPORT, _ = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_source_and_an_export_live_in_the_users_own_package(tmp_path):
    (tmp_path / "opac.py").write_text(READER)
    (tmp_path / "pairs.py").write_text(EXPORT)
    older = {"pmid": "501", "title": "An older title", "updated": 1, "cites": ["Dropped since. 1970."]}
    nameless = {"title": "No identifier", "cites": ["Its only reference. 1980."]}
    (tmp_path / "opac.jsonl").write_text(f"{SAMPLE}{json.dumps(older)}\n{json.dumps(nameless)}\n")

    def build(*options, **how):
        how |= {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
        return refcat("build", "--data-dir", "out", "--workers", 1, *options, **how)

    done = build("--own-source", "opac:SOURCE=opac.jsonl", "--export", "pairs:EXPORT")

    assert "ReadOpac" in done.stderr
    (edge,) = biblioref(tmp_path / "out")
    assert (edge["_id"], edge["target_release_ident"], edge["match_provenance"]) == ("pmid:502_1", "pmid:501", "opac")
    counts = stats(tmp_path / "out")["references"]
    assert [counts[name] for name in ("in", "linked", "duplicates", "rejected")] == [3, 1, 1, 1]
    (rejected,) = pl.read_ndjson(tmp_path / "out/current/rejected/*.jsonl").to_dicts()
    assert (rejected["line"], rejected["excerpt"]) == (4, "No identifier")
    manifest = json.loads((tmp_path / "out/current/manifest.json").read_text())
    assert manifest["credits"] == [{"source": "The library", "terms": "CC0"}]
    assert pl.read_csv(tmp_path / "out/current/pairs/*.csv").rows() == [("pmid:502", "pmid:501")]
    assert re.search(r"current/pairs/ +who cites what", done.stdout)

    (installed := tmp_path / "mine-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        "[refcat.sources]\nopac = opac:SOURCE\nunused = absent:SOURCE\n[refcat.exports]\npairs = pairs:EXPORT\n"
    )
    assert "no stage would run" in build("--own-source", "opac=opac.jsonl", "--export", "pairs", "--dry-run").stdout
    refused = build("--own-source", "unused=opac.jsonl", check=False)
    assert refused.returncode == 2 and "the source unused can't be loaded: ModuleNotFoundError" in refused.stderr


def test_one_line_registers_a_source_and_one_declaration_adds_a_field(tmp_path):
    code = shutil.copytree(ROOT / "refcat", tmp_path / "code/refcat")
    shutil.copytree(ROOT / "tasks", code / "tasks")
    reader = READER.replace('"pmid", "title",', '"pmid", "title", "language",')
    (code / "sources/opac.py").write_text(reader)
    edit(code / "sources/registry.py", "_MODULES = (\n", '_MODULES = (\n    "opac",\n')
    (declaration,) = re.findall(r'    "language": Field.*\n', PAGE)
    edit(code / "schema.py", "FIELDS = {\n", "FIELDS = {\n" + declaration)
    write_lines(tmp_path / "opac.jsonl", [{"pmid": "501", "title": "Double high water", "language": "en"}])
    write_lines(tmp_path / "releases.jsonl", [release("a" * 26, "Double high water", ids={"pmid": "501"})])

    def build(*options):
        inputs = ("--data-dir", "out", "--opac", "opac.jsonl", "--releases", "releases.jsonl", "--workers", 1)
        return refcat("build", *inputs, *options, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(code.parent)})

    build()
    (work,) = pl.read_parquet(tmp_path / "out/current/works/*.parquet").to_dicts()
    assert (work["language"], len(work["records"])) == ("en", 2)

    (code / "sources/unused.py").write_text(READER.replace("opac", "unused").replace("Opac", "Unused"))
    edit(code / "sources/registry.py", "_MODULES = (\n", '_MODULES = (\n    "unused",\n')
    assert re.findall(r"^(\w+): ", build("--dry-run").stdout, re.MULTILINE) == ["Build"]

    edit(code / "schema.py", '"edition": Field(TEXT)', '"edition": Field(TEXT, "Now published")')
    edit(code / "snapshot/columns.py", "_ROW_FIELDS = {", '_ROW_FIELDS = {"match_score": Field(NUMBER, "New"),')
    due = re.findall(r"^(\w+): ", build("--dry-run").stdout, re.MULTILINE)
    assert "ExportWorks" in due and not [task for task in due if task.startswith("Read")]


@pytest.fixture(scope="module")
def opac():
    module = {}
    exec(READER, module)
    return module["SOURCE"]


def spoiled(opac, table, change):
    def parse(block):
        parsed = opac.parse(block)
        parsed.tables[table] = change(parsed.tables[table])
        return parsed

    return parse_block(replace(opac, parse=parse), Block(SAMPLE.encode()))


@pytest.mark.parametrize(
    ("table", "change", "fault"),
    [
        (RECORDS, lambda rows: rows.head(1), "counts 2 records, but gives 1"),
        (REFERENCES, lambda rows: rows.clear(), "counts 1 references, but gives 0"),
        (REFERENCES, lambda rows: rows.with_columns(entry=None), "gives references without their `entry`"),
        (REFERENCES, lambda rows: rows.with_columns(provenance=None), "gives references without a `provenance`"),
    ],
)
def test_a_reader_that_loses_something_fails_the_build(opac, table, change, fault):
    with pytest.raises(MachineError, match=f"the reader of --opac {fault}"):
        spoiled(opac, table, change)


def test_a_table_that_is_not_declared_fails_the_build(opac):
    with pytest.raises(MachineError, match="gives the table records, which it does not declare"):
        parse_block(replace(opac, tables=(REFERENCES,)), Block(SAMPLE.encode()))


def test_references_that_nothing_cites_are_set_aside(opac):
    parsed = spoiled(opac, REFERENCES, lambda rows: rows.with_columns(source_ident=pl.lit(None, pl.String)))
    assert parsed.counts == Counter(records=2)
    assert [(each.references, each.cause[:14]) for each in parsed.rejections] == [(1, "no citing work")]
