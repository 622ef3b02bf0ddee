"""Follows docs/adding-a-source.md to the letter, in a copy of the code."""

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
from tests.support import biblioref, refcat, stats

ROOT = Path(__file__).parents[1]
SAMPLE, READER = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/adding-a-source.md").read_text(), re.DOTALL)


def test_one_module_and_one_line_add_a_source(tmp_path):
    code = shutil.copytree(ROOT / "refcat", tmp_path / "code/refcat")
    shutil.copytree(ROOT / "tasks", code / "tasks")
    (code / "sources/shelf.py").write_text(READER)
    registry = code / "sources/registry.py"
    registry.write_text(registry.read_text().replace("_MODULES = (\n", '_MODULES = (\n    "shelf",\n'))
    older = {"pmid": "501", "title": "An older title", "updated": 1, "cites": ["Dropped since. 1970."]}
    nameless = {"title": "No identifier", "cites": ["Its only reference. 1980."]}
    (tmp_path / "shelf.jsonl").write_text(f"{SAMPLE}{json.dumps(older)}\n{json.dumps(nameless)}\n")

    options = ("--data-dir", "out", "--shelf", "shelf.jsonl", "--workers", 1)
    done = refcat("build", *options, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(code.parent)})

    assert "ReadShelf" in done.stderr
    (edge,) = biblioref(tmp_path / "out")
    assert (edge["_id"], edge["target_release_ident"], edge["match_provenance"]) == ("pmid:502_1", "pmid:501", "shelf")
    counts = stats(tmp_path / "out")["references"]
    assert [counts[name] for name in ("in", "linked", "duplicates", "rejected")] == [3, 1, 1, 1]
    (rejected,) = pl.read_ndjson(tmp_path / "out/current/rejected/*.jsonl").to_dicts()
    assert (rejected["line"], rejected["excerpt"]) == (4, "No identifier")
    manifest = json.loads((tmp_path / "out/current/manifest.json").read_text())
    assert manifest["credits"] == [{"source": "The library", "terms": "CC0"}]


@pytest.fixture(scope="module")
def shelf():
    module = {}
    exec(READER, module)
    return module["SOURCE"]


def spoiled(shelf, table, change):
    def parse(block):
        parsed = shelf.parse(block)
        parsed.tables[table] = change(parsed.tables[table])
        return parsed

    return parse_block(replace(shelf, parse=parse), Block(SAMPLE.encode()))


@pytest.mark.parametrize(
    ("table", "change", "fault"),
    [
        (RECORDS, lambda rows: rows.head(1), "counts 2 records, but gives 1"),
        (REFERENCES, lambda rows: rows.clear(), "counts 1 references, but gives 0"),
        (REFERENCES, lambda rows: rows.with_columns(entry=None), "gives references without their `entry`"),
        (REFERENCES, lambda rows: rows.with_columns(provenance=None), "gives references without a `provenance`"),
    ],
)
def test_a_reader_that_loses_something_fails_the_build(shelf, table, change, fault):
    with pytest.raises(MachineError, match=f"the reader of --shelf {fault}"):
        spoiled(shelf, table, change)


def test_a_table_that_is_not_declared_fails_the_build(shelf):
    with pytest.raises(MachineError, match="gives the table records, which it does not declare"):
        parse_block(replace(shelf, tables=(REFERENCES,)), Block(SAMPLE.encode()))


def test_references_that_nothing_cites_are_set_aside(shelf):
    parsed = spoiled(shelf, REFERENCES, lambda rows: rows.with_columns(source_ident=pl.lit(None, pl.String)))
    assert parsed.counts == Counter(records=2)
    assert [(each.references, each.cause[:14]) for each in parsed.rejections] == [(1, "no citing work")]
