import itertools
import json
import random

import pytest

from refcat.errors import RefcatError
from refcat.formats.lines import MAX_LINE_BYTES
from refcat.sources.crossref import SOURCE as CROSSREF
from refcat.sources.fatcat import SOURCE as FATCAT
from refcat.sources.grobid import SOURCE as GROBID
from refcat.sources.openlibrary import SOURCE as OPENLIBRARY
from refcat.sources.raw_refs import SOURCE as RAW_REFS
from refcat.sources.wikipedia.source import SOURCE as WIKIPEDIA
from tests.sources.reader import gz, json_lines, tar, zstd
from tests.support import raw_ref, release

LINES = json_lines(raw_ref(f"r{n}", f"Reference {n}") for n in range(300))
HALF = len(LINES) // 2


def large_lines(count=2400):
    """Too large for one worker to be left with, even when compressed."""
    chance = random.Random(1)
    return json_lines(raw_ref(f"r{n}", chance.randbytes(2000).hex()) for n in range(count)).splitlines(keepends=True)


@pytest.mark.parametrize(
    "saved",
    [
        gz(LINES),
        zstd(LINES),
        gz(LINES[:HALF]) + gz(b"") + gz(LINES[HALF:]),
        zstd(LINES[:HALF]) + zstd(LINES[HALF:]),
        b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n"),
        LINES.rstrip(),
        tar({"README": b"About this", "data/refs.jsonl.gz": gz(LINES)}),
        zstd(tar({"refs.jsonl": LINES})),
    ],
    ids=["gzip", "zstd", "gzip members", "zstd frames", "windows", "no last newline", "tar", "tar.zst"],
)
def test_how_a_file_was_saved_changes_nothing(read, saved):
    assert read(RAW_REFS, saved).references == read(RAW_REFS, LINES).references


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :]


TWO_MEMBERS = tar({"a": LINES, "b": LINES})
SECOND_HEADER = TWO_MEMBERS.rindex(b"ustar") - 257


@pytest.mark.parametrize(
    "damaged",
    [
        *(gz(LINES)[:length] for length in (2, 10, 500, -8, -1)),
        *(zstd(LINES)[:length] for length in (4, 300, -1)),
        flipped(gz(LINES), 600),
        flipped(gz(LINES), -6),
        gz(LINES) + gz(LINES)[:200],
        gz(LINES) + b"trailing junk",
        zstd(LINES) + b"trailing junk",
        *(TWO_MEMBERS[:length] for length in (2000, SECOND_HEADER, SECOND_HEADER + 100)),
        flipped(TWO_MEMBERS, SECOND_HEADER),
        gz(TWO_MEMBERS)[:-4],
        tar({"a.gz": gz(LINES)[:500]}),
    ],
    ids=itertools.count(),
)
def test_a_damaged_archive_fails_by_name(read, damaged):
    with pytest.raises(RefcatError, match=r"dump\.bin: .*truncated or corrupt"):
        read(RAW_REFS, damaged, name="dump.bin", max_rejected=1)


FORMATS = {
    FATCAT: json_lines([release("a", "Title")]),
    RAW_REFS: LINES,
    CROSSREF: json.dumps({"items": [{"DOI": "10.5555/a", "title": ["Title"]}]}, indent=1),
    GROBID: '<TEI xmlns="http://www.tei-c.org/ns/1.0"/>',
    WIKIPEDIA: "page_id\tpage_title\trev_id\ttimestamp\ttype\tid\n1\tA\t2\t2014\tpmid\t3\n",
    OPENLIBRARY: '/type/work\t/works/OL1W\t1\t2020\t{"title": "Title"}\n',
}


@pytest.mark.parametrize("source", FORMATS, ids=lambda source: source.description)
def test_a_file_of_another_format_fails_by_name(read, source):
    assert read(source, FORMATS[source]).counts["lines"]
    others = [content for other, content in FORMATS.items() if other != source]
    for content in (*others, random.Random(1).randbytes(5000)):
        with pytest.raises(RefcatError, match=r"wrong\.dat: this is (not|neither)"):
            read(source, content, name="wrong.dat")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (LINES.decode().encode("utf-16"), "in UTF-16"),
        (gz(gz(LINES)), "compressed twice"),
        (LINES.replace(b"\n", b"\r"), "CR alone"),
    ],
    ids=["empty", "utf-16", "twice", "cr"],
)
def test_a_file_that_is_no_text_says_why(read, content, message):
    with pytest.raises(RefcatError, match=message):
        read(RAW_REFS, content)


def test_a_few_bad_lines_pass_and_too_many_fail(read):
    found = read(RAW_REFS, LINES + b"bad\n" * 10)
    assert [line for _, line, _ in found.rejected] == list(range(301, 311))
    assert found.counts["references"] + found.counts["rejected_references"] == 310
    with pytest.raises(RefcatError, match=r"11 of 311 lines .* \(line 301: not JSON"):
        read(RAW_REFS, LINES + b"bad\n" * 11)
    with pytest.raises(RefcatError, match="1 of 301 lines"):
        read(RAW_REFS, LINES + b"bad\n", max_rejected=0)


def test_a_hopeless_file_is_not_read_to_its_end(read):
    with pytest.raises(RefcatError, match="this is not a file of raw reference lines"):
        read(RAW_REFS, gz(b"{}\n" * 2_000_000)[:-1], partition_rows=15_000)


def test_an_overlong_line_is_rejected_and_the_next_is_read(read):
    found = read(RAW_REFS, zstd(LINES + b'{"key": "%b"}\n' % (b"x" * MAX_LINE_BYTES) + LINES + b"bad"))
    assert found.rejected[0] == ("", 301, "the line is longer than 64 MiB")
    assert (len(found.references), found.rejected[1][1]) == (600, 602)


def test_rows_and_line_numbers_do_not_depend_on_the_size_of_blocks(read):
    lines = large_lines()
    lines[0] = lines[1500] = b"bad\n"
    whole, cut = (read(RAW_REFS, gz(b"".join(lines)), partition_rows=rows) for rows in (200_000, 2000))
    assert len(cut.product["references"]) > 5 * len(whole.product["references"])
    assert (whole.references, whole.rejected, whole.counts) == (cut.references, cut.rejected, cut.counts)
    assert [line for _, line, _ in cut.rejected] == [1, 1501]


def test_a_large_file_is_parsed_again_only_where_it_changed(read):
    lines = large_lines()
    read(RAW_REFS, b"".join(lines[:-20]), partition_rows=2000)
    assert read.run.usage.units_run > 10
    assert len(read(RAW_REFS, b"".join(lines), partition_rows=2000).references) == len(lines)
    assert read.run.usage.units_run <= 2


def test_only_the_changed_one_of_many_files_is_read_again(read):
    files = [json_lines([raw_ref(f"r{n}", "Text")]) for n in range(20)]
    read(RAW_REFS, *files)
    assert len(read(RAW_REFS, LINES, *files[1:]).references) == 319
    assert read.run.usage.units_run == 1


@pytest.mark.parametrize("count", [8, 2400], ids=["small", "large"])
def test_a_rejection_in_an_archive_names_its_member(read, count):
    lines = large_lines(count)
    members = {f"part/{n}.jsonl": b"".join(lines[n::4]) for n in range(4)}
    members["part/2.jsonl"] += b"bad\n"
    members["copy/0.jsonl"] = members["part/0.jsonl"]
    found = read(RAW_REFS, tar(members))
    assert len(found.references) == count + count // 4
    assert [place[:2] for place in found.rejected] == [("part/2.jsonl", count // 4 + 1)]
    assert read.run.usage.units_run == (1 if count == 8 else 4)
    assert not list(read.run.stage_dir.glob("*.partial"))
