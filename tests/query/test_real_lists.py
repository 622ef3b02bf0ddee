"""`match` on real data, where that is present."""

import json

import pyarrow as pa

import refcat as package
from tests.support import biblioref, refcat


def test_strings_out_of_pdfs_get_the_links_of_a_build(shared, tmp_path):
    suite = shared / "eval/pdf"
    inputs = ("--releases", suite / "releases.jsonl.zst", "--refs", suite / "refs.jsonl.zst")
    refcat("build", "--data-dir", tmp_path, "--evaluation-sample", 0, *inputs)
    refs = [json.loads(line) for line in pa.input_stream(suite / "refs.jsonl.zst").read().splitlines()]
    rows = package.open(tmp_path).match(ref["biblio"]["unstructured"] for ref in refs)
    matched = {(refs[row["entry"] - 1]["release_ident"], row["target_release_ident"]) for row in rows}
    assert matched == {(row["source_release_ident"], row.get("target_release_ident")) for row in biblioref(tmp_path)}
    assert len(matched) > 5000
