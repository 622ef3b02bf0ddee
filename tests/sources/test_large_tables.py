"""Cutting a table into blocks, in encodings other than UTF-8."""

import pytest

from refcat.formats.headers import Header
from refcat.formats.large_tables import split_table
from refcat.formats.streams import bytes_read
from refcat.reading.inputs import identify


def blocks_of(folder, data):
    (folder / "table").write_bytes(data)
    [file] = identify([folder / "table"], folder / "hashes.json")
    return split_table(file, 1 << 16, lambda lines: (0, Header(lines[0], ",", ["id", "title"])))


@pytest.mark.parametrize(("encoding", "word"), [("utf-16", "é\f"), ("utf-16", "🌊\u2028"), ("cp1252", "café ")])
def test_blocks_end_only_at_a_line_feed(tmp_path, encoding, word):
    text = "id,title\r\n" + f"1,{word * 99}\r\n" * 2000
    blocks = [block.data for block in blocks_of(tmp_path, text.encode(encoding))]
    assert len(blocks) > 1 and all(block.endswith(b"\n") for block in blocks)
    assert b"".join(blocks) == text.encode()


def test_the_first_block_reads_little_ahead(tmp_path):
    blocks = blocks_of(tmp_path, ("id,title\n" + "1,Tidal bores\n" * 100_000).encode("utf-16"))
    next(blocks)
    assert 0 < bytes_read(str(tmp_path / "table")) < 1 << 19
