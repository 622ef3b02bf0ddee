import json
import random

import pytest

from refcat.errors import RefcatError
from refcat.formats import json_documents
from refcat.formats.input_files import InputFile
from refcat.formats.json_documents import split_json

AWKWARD = ['"', "\\", '\\"', "]}", "{[", ",", "\n", '"items":[', "é", "\\\\", " " * 900]


def split(path, text, block_bytes=1 << 20):
    """Each record, with its line."""
    path.write_text(text)
    found = []
    for block in split_json(InputFile(str(path), 0, "", ()), block_bytes):
        lines = block.data.removesuffix(b"\n").split(b"\n")
        offsets = block.line_offsets or range(len(lines))
        found += [(block.first_line + offset, json.loads(line)) for offset, line in zip(offsets, lines, strict=True)]
    return found


@pytest.mark.parametrize("seed", range(40))
def test_records_and_their_lines_survive_any_layout_and_any_cut(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(json_documents, "_READ_BYTES", chance.randrange(3, 3000))
    texts = ["".join(chance.choices(AWKWARD, k=4)) for _ in range(30)]
    records = [{"number": n, "text": text, "items": [{"in": [text]}, []]} for n, text in enumerate(texts)]
    documents = [
        records,
        [records],
        [{"items": records[:7]}, {"items": []}, {"items": records[7:]}],
        [{"status": "ok", "message": record} for record in records],
        [{"status": "ok", "message": {"facets": {"items": [1]}, "items": records, "query": {"a": texts[0]}}}],
    ][seed % 5]
    indent = chance.choice([None, 0, 2])
    text = "\n".join(json.dumps(document, indent=indent) for document in documents)
    starts = [
        number - (indent is not None)
        for number, line in enumerate(text.split("\n"), 1)
        for _ in range(line.count('"number"'))
    ]
    assert split(tmp_path / "input", text, chance.randrange(1, 9000)) == list(zip(starts, records, strict=True))


@pytest.mark.parametrize("kept", ['{"items": [', '{"items": [{"a": 1}', '{"items": [{"a": 1},\n{"a', '{"items": [{}]'])
def test_a_truncated_document_fails(tmp_path, kept):
    with pytest.raises(RefcatError, match=rf"line {kept.count(chr(10)) + 1}: the JSON is truncated"):
        split(tmp_path / "input", kept)


def test_a_record_past_the_limits_fails(tmp_path, monkeypatch):
    with pytest.raises(RefcatError, match=r"line 2: .* nested over 1024"):
        split(tmp_path / "input", '{"items": [\n{"a":' + "[" * 3_000_000)
    monkeypatch.setattr(json_documents, "MAX_LINE_BYTES", 2 << 20)
    with pytest.raises(RefcatError, match=r"line 2: .* longer than 2 MiB"):
        split(tmp_path / "input", '{"items": [\n{"a":"' + "x" * 3_000_000 + '"}]}')


def test_a_large_document_comes_in_blocks_of_the_wanted_size(tmp_path):
    path = tmp_path / "input"
    path.write_text(json.dumps({"items": [{"text": "x" * 1000}] * 5000}))
    sizes = [len(block.data) for block in split_json(InputFile(str(path), 0, "", ()), 100_000)]
    assert len(sizes) > 50
    assert max(sizes) < 102_000
