import codecs
import gzip
import json
import random
from datetime import datetime

import pytest

from refcat.errors import RefcatError
from refcat.formats.blocks import Block
from refcat.reading.files import read_files
from refcat.reading.inputs import identify
from refcat.sources.cdx import LISTED_CAPTURES
from refcat.sources.cdx import SOURCE as CDX

ELEVEN = "org,example)/a 20140126200624 http://www.example.org/A text/html 200 ABC - - 2258 334 crawl.warc.gz\n"
CAPTURE = ("org,example)/a", datetime(2014, 1, 26, 20, 6, 24), "http://www.example.org/A")
AS_JSON = {"url": "http://www.example.org/A", "mime": "text/html", "status": "200", "digest": "ABC"}


def cdxj(**changes):
    return f"org,example)/a 20140126200624 {json.dumps(AS_JSON | changes)}\n"


@pytest.fixture
def parse(tmp_path):
    def run(data, block_bytes=1 << 20):
        path = tmp_path / "index.cdx"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return [CDX.parse(block) for block in CDX.split(identify([path], tmp_path / "memo")[0], block_bytes)]

    return run


def captures(blocks):
    return [row for block in blocks for row in block.tables[LISTED_CAPTURES]["surt", "time", "original"].rows()]


FORMS = {
    "no legend": ELEVEN,
    "legend": " CDX N b a m s k r M S V g\n" + ELEVEN,
    "nine fields": " CDX N b a m s k r V g\n" + ELEVEN.replace(" - 2258", ""),
    "seven fields": ELEVEN.replace(" - - 2258 334 crawl.warc.gz", " 2258"),
    "another order": "CDX a s b\nhttp://www.example.org/A 200 20140126200624\n",
    "plain keys": ELEVEN.replace("org,example)/a", "example.org/a"),
    "milliseconds": ELEVEN.replace("200624", "200624123"),
    "files joined": f" CDX N b a m s k r M S V g\n{ELEVEN} CDX N b a m s k r M S V g\n{cdxj()}",
    "windows": codecs.BOM_UTF8 + f"\r\n CDX N b a m s k r M S V g\r\n\r\n{ELEVEN.strip()}\r\n\r\n".encode(),
    "tabs": ELEVEN.replace(" ", "\t"),
    "gzip": gzip.compress(ELEVEN.encode()),
    "cdxj": cdxj(),
    "cdxj with a header": '!meta 0 {"format": "cdxj-gzip-1.0"}\n' + cdxj(status=200),
    "cdxj with escapes": cdxj(filename='"url": "x"').replace("/A", "\\/\\u0041"),
    "cdxj without a status": cdxj().replace('"status": "200", ', "") + cdxj(),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("block_bytes", [8, 1 << 20])
def test_every_form_gives_the_same_capture(parse, form, block_bytes):
    blocks = parse(FORMS[form], block_bytes)
    assert set(captures(blocks)) == {CAPTURE}
    assert not any(block.rejections for block in blocks)


def test_what_is_no_successful_capture_is_read_but_not_kept(parse):
    changes = [(" 200 ", " 404 "), (" 200 ", " 301 "), (" 200 ", " - "), ("20140126", "20000800"), ("http://", "dns:")]
    [block] = parse("".join(ELEVEN.replace(*change) for change in changes))
    assert (block.lines, block.rejections, captures([block])) == (5, [], [])


def test_a_bad_line_is_set_aside_with_its_number(parse):
    [block] = parse(f"{ELEVEN}\nnot a capture\n{ELEVEN[:45]}\n{cdxj()[:-9]}\n{ELEVEN.replace(' 200 ', ' OK ')}")
    assert captures([block]) == [CAPTURE]
    assert sorted((rejection.line, rejection.cause) for rejection in block.rejections) == [
        (3, "no timestamp"),
        (4, "no URL, or the line is cut short"),
        (5, "no URL, or the line is cut short"),
        (6, "no status code"),
    ]


def test_a_legend_must_name_what_is_needed(parse):
    with pytest.raises(RefcatError, match="legend lacks the field 's'"):
        parse(" CDX N b a\n" + ELEVEN)


def test_a_file_of_another_format_fails_by_name(runner, tmp_path):
    path = tmp_path / "refs.jsonl"
    path.write_text('{"biblio": {"title": "A b"}}\n')
    with pytest.raises(RefcatError, match=r"refs.jsonl: this is not a CDX or CDXJ file \(line 1: no timestamp"):
        read_files(runner(), CDX, identify([path], tmp_path / "memo"), 0.01)


def test_real_files_are_read_whole(parse, shared):
    found = {}
    for path in (shared / "samples/cdx_files").iterdir():
        [block] = parse(path.read_bytes())
        assert block.lines == sum(not line.startswith(" CDX") for line in path.read_text().splitlines())
        assert not block.rejections
        found[path.name] = captures([block])
    assert found["iana.cdx"] == found["iana.cdxj"]
    assert {row[0] for row in found["example-non-surt.cdx"]} == {"com,example)/?example=1"}


def test_damaged_lines_are_read_or_rejected_one_by_one():
    rng = random.Random(6)

    def damage(line):
        position = rng.randrange(1, len(line) - 1)
        return (
            line[:position]
            + bytes(rng.choices(b' "\\{}%\xff0/', k=rng.randint(0, 3)))
            + line[position + rng.randint(0, 9) :]
        )

    lines = [damage(rng.choice([ELEVEN, cdxj()]).strip().encode()) for _ in range(2000)]
    block = CDX.parse(Block(b"\n".join([*lines, ELEVEN.replace("/A", "/whole").encode()])))
    assert block.lines == 2001
    assert 0 < len(block.rejections) < 2000
    assert "org,example)/whole" in block.tables[LISTED_CAPTURES]["surt"]
