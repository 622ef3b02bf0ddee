import bz2
import contextlib
import io
import itertools
import json
import lzma
import random
import tarfile
import zipfile

import pytest
from backports.zstd import CompressionParameter, ZstdCompressor

from refcat.errors import RefcatError
from refcat.formats import archives, streams, zips
from refcat.formats.json_values import why_too_large
from refcat.formats.lines import MAX_LINE_BYTES, line_blocks
from refcat.schema import REFERENCES
from refcat.sources.cdx import SOURCE as CDX
from refcat.sources.crossref import SOURCE as CROSSREF
from refcat.sources.fatcat import SOURCE as FATCAT
from refcat.sources.grobid import SOURCE as GROBID
from refcat.sources.openlibrary import SOURCE as OPENLIBRARY
from refcat.sources.raw_refs import SOURCE as RAW_REFS
from refcat.sources.wikipedia.source import SOURCE as WIKIPEDIA
from tests.sources.reader import gz, json_lines, tar, zipped, zstd
from tests.sources.test_grobid import tei
from tests.support import raw_ref, release

LINES = json_lines(raw_ref(f"r{n}", f"Reference {n}") for n in range(300))
HALF = len(LINES) // 2


def large_lines(count=2400):
    """Too large for one worker to be left with, even when compressed."""
    chance = random.Random(1)
    return json_lines(raw_ref(f"r{n}", chance.randbytes(2000).hex()) for n in range(count)).splitlines(keepends=True)


def long_zstd(data):
    """As `zstd --long=31` writes what comes through a pipe."""
    compressor = ZstdCompressor(options={CompressionParameter.window_log: 31})
    return compressor.compress(data) + compressor.flush()


SAVED = {
    "gzip": gz(LINES),
    "zstd": zstd(LINES),
    "long zstd": long_zstd(LINES),
    "gzip members": gz(LINES[:HALF]) + gz(b"") + gz(LINES[HALF:]),
    "zstd frames": zstd(LINES[:HALF]) + zstd(LINES[HALF:]),
    "bz2 streams": bz2.compress(b"") + bz2.compress(LINES[:HALF]) + bz2.compress(LINES[HALF:]),
    "xz streams": lzma.compress(LINES[:HALF]) + lzma.compress(LINES[HALF:]),
    "windows": b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n"),
    "no last newline": LINES.rstrip(),
    "tar": tar({"README": b"About this", "./data/refs.jsonl.gz": gz(LINES)}),
    "tar.zst": zstd(tar({"refs.jsonl": LINES})),
    "tar.xz": lzma.compress(tar({"refs.jsonl": LINES})),
    "zip": zipped({"d/": b"", "d/refs.jsonl": LINES, "__MACOSX/d/._refs.jsonl": b"junk"}),
    "zip by name": zipped({"b": LINES[LINES.index(b"\n") :], "a": LINES[: LINES.index(b"\n")]}),
    "nested": tar({"inner.zip": zipped({"refs.bz2": bz2.compress(LINES)})}),
    "odd names": tar({"caf\udce9" + "é" * 200: LINES}),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_how_a_file_was_saved_changes_nothing(read, saved):
    assert read(RAW_REFS, saved).references == read(RAW_REFS, LINES).references


def flipped(data, position):
    return data[:position] + bytes([data[position] ^ 0x10]) + data[position + 1 :]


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
        *(pack(LINES)[:-5] for pack in (bz2.compress, lzma.compress, long_zstd)),
        *(pack(LINES) + flipped(pack(LINES), 2) for pack in (bz2.compress, lzma.compress, zstd)),
        zipped({"a": LINES})[:-5],
        flipped(zipped({"a": LINES}), 500),
        *(LINES[:length] for length in (-2, -3, -20, LINES.index(b"\n") + 2)),
        gz(LINES[:-20]),
        LINES + bytes(4096),
    ],
    ids=itertools.count(),
)
def test_a_damaged_archive_fails_by_name(read, damaged):
    with pytest.raises(RefcatError, match=r"dump\.bin: .*truncated or corrupt"):
        read(RAW_REFS, damaged, name="dump.bin", max_rejected=1)


def test_a_gzip_file_that_has_a_thread_of_its_own_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_LARGE_BYTES", 0)

    def unpack(saved):
        (path := tmp_path / "dump.gz").write_bytes(saved)
        with streams.open_stream(str(path)) as stream:
            return stream.read()

    whole = gz(LINES * 50)
    assert unpack(whole + whole) == LINES * 100
    for damaged in (whole[:-1], whole[:9000], flipped(whole, -6), whole + whole[:20], whole + b"junk"):
        with pytest.raises(RefcatError, match="truncated or corrupt"):
            unpack(damaged)


FORMATS = {
    FATCAT: json_lines([release("a", "Title")]),
    RAW_REFS: LINES,
    CROSSREF: json.dumps({"items": [{"DOI": "10.5555/a", "title": ["Title"]}]}, indent=1),
    GROBID: tei(),
    WIKIPEDIA: "page_id\tpage_title\trev_id\ttimestamp\ttype\tid\n1\tA\t2\t2014\tpmid\t3\n",
    OPENLIBRARY: '/type/work\t/works/OL1W\t1\t2020\t{"title": "Title"}\n',
}


@pytest.mark.parametrize("source", FORMATS, ids=lambda source: source.description)
def test_a_file_of_another_format_fails_by_name(read, source):
    assert read(source, FORMATS[source]).counts["lines"]
    others = [content for other, content in FORMATS.items() if other != source]
    for content in (*others, random.Random(1).randbytes(5000)):
        with pytest.raises(RefcatError, match=r"wrong\.dat: this (is not|is neither|XML is no)"):
            read(source, content, name="wrong.dat")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (gz(b""), "is empty"),
        (zstd(b"\xef\xbb\xbf\r\n"), "is empty"),
        (zipped({"README": b"About"}), "holds no data file"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": LINES})})})}), "nested over 3 deep"),
        (LINES.decode().encode("utf-16"), "in UTF-16"),
        (gz(gz(LINES)), "compressed twice"),
        (LINES.replace(b"\n", b"\r"), "CR alone"),
    ],
    ids=["empty", "empty gzip", "blank", "no data", "nested", "utf-16", "twice", "cr"],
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
    assert len(cut.product[REFERENCES]) > 5 * len(whole.product[REFERENCES])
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
    assert [rejected[:2] for rejected in found.rejected] == [("part/2.jsonl", count // 4 + 1)]
    assert not list(read.run.stage_dir.glob("*.partial"))


def test_a_large_member_is_parsed_by_all_workers_in_its_turn(read):
    line = json_lines([raw_ref("large", "x" * 2000)])
    large = b"".join(large_lines()) + line * 14_000 + b"bad\n"
    found = read(RAW_REFS, zipped({"a": LINES, "b/large": large, "c": LINES + b"bad\n"}), partition_rows=40_000)
    assert found.counts["references"] == 17_000 and read.run.usage.units_run > 4
    assert [rejected[:2] for rejected in found.rejected] == [("b/large", 16_401), ("c", 301)]


def test_a_zip_of_any_size_is_listed_by_name_or_found_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(zips, "_WINDOW", 3)
    chance = random.Random(1)
    files = {f"{chance.choice(['a/', 'a-', 'é'])}{n}": chance.randbytes(n) for n in range(10)}
    expected = sorted(files.items(), key=lambda file: file[0].split("/"))

    def unpack(saved):
        (path := tmp_path / "files.zip").write_bytes(saved)
        return [(member.name, b"".join(member.content)) for member in archives.members(str(path), "", 0)]

    plain = zipped(files)
    with monkeypatch.context() as patched:
        patched.setattr(zipfile, "ZIP64_LIMIT", 100)
        large = zipped(files)
    assert b"PK\6\6" in large and unpack(plain) == unpack(large) == unpack(plain[:-2] + b"\2\0hi") == expected
    for saved in (plain, large):
        for position in chance.sample(range(4, len(saved)), 300):
            with contextlib.suppress(RefcatError):  # or else the byte is one that does not matter
                assert unpack(flipped(saved, position)) == expected


def test_a_hard_link_in_a_tar_is_read_and_a_symbolic_one_is_named(read):
    with tarfile.open(fileobj=(packed := io.BytesIO(tar({"a": LINES}))), mode="a") as archive:
        for name, kind in {"hard": tarfile.LNKTYPE, "a": tarfile.LNKTYPE, "soft": tarfile.SYMTYPE}.items():
            link = tarfile.TarInfo(name)
            link.type, link.linkname = kind, "a"
            archive.addfile(link)
    found = read(RAW_REFS, gz(packed.getvalue()))
    assert (len(found.references), found.skipped) == (600, ["soft", "a"])


def test_a_last_line_without_a_break_is_cut_off_only_if_its_json_is_open(read):
    assert len(read(RAW_REFS, LINES + rb'{"other": "\\\"{"}').rejected) == 1
    with pytest.raises(RefcatError, match="line 2: the file is truncated"):
        read(OPENLIBRARY, (FORMATS[OPENLIBRARY] * 2)[:-5])


CAPTURE = b"org,example)/a 20100101000000 http://example.org/a text/html 200 DIGEST 123\n"


@pytest.mark.parametrize(
    ("source", "header", "row", "cuts"),
    [
        (CDX, b" CDX N b a m s k S\n", CAPTURE, (5, 20, 40, 63, 68)),
        (WIKIPEDIA, b"page_title\ttype\tid\n", b"Tides\tdoi\t10.5555/a\n", (3, 8)),
        (OPENLIBRARY, b"", b'/type/work\t/works/OL1W\t1\t2010\t{"title": "Tides"}\n', (5, 15, 27)),
    ],
    ids=["cdx", "tsv", "openlibrary"],
)
def test_a_file_of_columns_that_ends_in_the_middle_of_a_row_fails(read, source, header, row, cuts):
    whole = header + row * 9
    for cut in cuts:
        with pytest.raises(RefcatError, match=f"input: line {whole.count(10) + 1}: the file is truncated"):
            read(source, whole, whole + row[:cut])
    assert not read(source, whole[:-1], header + row[:-1]).rejected
    assert len(read(source, whole + row[:3] + b"\n" + row[:-1]).rejected) == 1


@pytest.mark.parametrize(("item", "count"), [(b"{}", 10_000_000), (b"null", 600_000)])
@pytest.mark.parametrize("layout", [b"%b\n", b"[%b]"], ids=["lines", "array"])
def test_a_record_with_too_many_references_is_refused(read, item, count, layout):
    record = b'{"ident": "a", "refs": [%b%b]}' % ((item + b",") * count, item)
    with pytest.raises(RefcatError, match=r"line 1: the record .* over [0-9,]+ .* which is the limit"):
        read(FATCAT, gz(layout % record))


def test_commas_in_text_are_no_items_and_short_items_make_short_blocks():
    assert not why_too_large(b'{"refs": ["%b"]}' % (b"," * 600_000))
    dense = b'{"ident": "a", "refs": [%b{}]}\n' % (b"{}," * 10_000) * 100
    assert max(block.data.count(b",") for block in line_blocks(io.BytesIO(dense), 1 << 21)) < 400_000


def test_progress_can_be_asked_of_a_file_that_was_closed_meanwhile(tmp_path):
    (path := tmp_path / "input").write_bytes(LINES)
    assert streams.bytes_read(str(path)) == 0
    with streams.open_file(str(path)) as stream:
        stream.read()
        assert streams.bytes_read(str(path)) == len(LINES)
        stream.raw.close()  # as another thread may, while the file is still listed as open
        assert streams.bytes_read(str(path)) == 0
