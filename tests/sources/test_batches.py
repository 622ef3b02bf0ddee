"""Many small files, in folders and in archives."""

import json
import os
import random

import pytest

from refcat.engine.storage import scan
from refcat.errors import RefcatError
from refcat.reading.files import read_files
from refcat.reading.rejections import located
from refcat.schema import RECORDS, REFERENCES
from refcat.sources.crossref import SOURCE as CROSSREF
from refcat.sources.datacite import SOURCE as DATACITE
from refcat.sources.grobid import SOURCE as GROBID
from refcat.sources.jats import SOURCE as JATS
from refcat.sources.raw_refs import SOURCE as RAW_REFS
from tests.sources.reader import gz, json_lines, tar, write_files, zipped
from tests.sources.test_grobid import BOOK, HEADER, tei
from tests.support import biblioref, raw_ref, refcat, stats

COUNT = 1500
DOIS = [f"doi:10.5555/{number}" for number in range(COUNT)]


def work(number):
    return json.dumps({"DOI": f"10.5555/{number}", "reference": [{"key": "a"}]}, indent=number % 2 or None)


def article(number):
    meta = f'<article-meta><article-id pub-id-type="doi">10.5555/{number}</article-id></article-meta>'
    cited = "<ref-list><ref><mixed-citation>Tides.</mixed-citation></ref></ref-list>"
    return f"<article><front>{meta}</front><back>{cited}</back></article>"


def paper(number):
    return tei(BOOK, header=HEADER.replace("Citing", str(number)))


def files_of(make, count=COUNT):
    return {f"{number // 1000}/{number:05}.xml": make(number).encode() for number in range(count)}


@pytest.mark.parametrize(
    ("source", "make"), [(CROSSREF, work), (JATS, article), (GROBID, paper)], ids=["crossref", "jats", "grobid"]
)
def test_small_files_keep_their_order_and_leave_few_files(read, tmp_path, source, make):
    write_files(tmp_path / "in", files_of(make))
    found = read.folders(source, "in")
    assert [each["source_ident"] for each in found.references] == DOIS
    assert 1 < len(read.files) < 10 and len(list(read.run.stage_dir.rglob("*"))) < 40
    if source is not GROBID:
        records = scan(found.product[RECORDS]).collect()
        assert records["ident"].to_list() == DOIS and records["entry"].is_unique().all()
        assert records["entry"].equals(scan(found.product[REFERENCES]).collect()["entry"])


def test_a_changed_added_or_removed_file_costs_one_batch_and_a_move_none(read, tmp_path):
    write_files(tmp_path / "in", files_of(paper))
    read.folders(GROBID, "in")
    for change in ({"0/00700.xml": paper("changed")}, {"0/00010a.xml": paper("added")}, {}):
        write_files(tmp_path / "in", change) if change else (tmp_path / "in/1/01400.xml").unlink()
        found = read.folders(GROBID, "in")
        assert read.run.usage.units_run == 1
    assert set(DOIS) ^ {each["source_ident"] for each in found.references} == {
        f"doi:10.5555/{name}" for name in ("700", "changed", "added", "1400")
    }
    (tmp_path / "in").rename(tmp_path / "moved")
    read.folders(GROBID, "moved")
    assert read.run.usage.units_run == 0


@pytest.mark.parametrize("pack", [tar, zipped])
def test_the_members_of_a_large_archive_are_read_in_batches(read, pack):
    chance = random.Random(1)
    members = files_of(lambda number: f"{paper(number)}<!--{chance.randbytes(3000).hex()}-->")
    found = read(GROBID, pack(members))
    assert [each["source_ident"] for each in found.references] == DOIS
    assert 1 < read.run.usage.units_run < 10
    found = read(GROBID, pack(members | {"1/01200.xml": b"<TEI"}))
    assert (found.rejected[0][:2], read.run.usage.units_run) == (("1/01200.xml", 1), 1)


def test_each_file_of_a_batch_answers_for_its_own_lines(read, tmp_path):
    lines = json_lines(raw_ref("a", "Text") for _ in range(5))
    large = json_lines([raw_ref("large", "x" * (5 << 20))])
    write_files(tmp_path / "in", {f"{n:03}": lines.rstrip() for n in range(150)} | {"050": b"\nbad\n" + lines})
    write_files(tmp_path / "in", {"070": large, "090": gz(lines + b"bad\n")})
    found = read.folders(RAW_REFS, "in")
    assert [each["source_ident"] for each in found.references].index("large") == 70 * 5
    assert located(found.product).select("file", "line").rows() == [
        (f"{tmp_path}/in/050", 2),
        (f"{tmp_path}/in/090", 6),
    ]
    faults = {
        b"bad\n\n\n\n": ": this is not",
        lines + b"bad\n" * 3: ": 3 of 8",
        lines[:-9]: ": line 5",
        b"": ": .*empty",
    }
    for content, message in faults.items():
        write_files(tmp_path / "in", {"120": content})
        with pytest.raises(RefcatError, match=f"in/120{message}"):
            read.folders(RAW_REFS, "in")


def test_a_file_of_a_batch_that_changes_during_the_build_is_noticed(read, tmp_path):
    write_files(tmp_path / "in", files_of(paper, 120))
    read.folders(GROBID, "in")
    write_files(tmp_path / "in", {"0/00007.xml": paper(8)})
    with pytest.raises(RefcatError, match="changed during the build"):
        read_files(read.runner("Other"), GROBID, read.files, 0.01)


def test_an_empty_file_is_named_where_the_source_writes_such(read):
    record = json_lines([{"doi": "10.5555/a", "titles": [{"title": "Tides"}]}])
    found = read(DATACITE, tar({"part_0.jsonl": record, "part_1.jsonl": b"", "part_2.jsonl.gz": gz(b"")}))
    assert (len(found.records), found.skipped) == (1, ["part_1.jsonl", "part_2.jsonl.gz"])


def test_a_build_in_its_own_input_folder_names_all_that_it_leaves_out(tmp_path):
    """With GROBID's files as its client leaves them, and two files of overrides."""
    cites = BOOK.replace("</monogr>", '<idno type="DOI">10.5555/cited</idno></monogr>')
    papers = {f"{n}.tei.xml": tei(cites, header=HEADER.replace("Citing", str(n))) for n in range(120)}
    papers[os.fsdecode(b"caf\xe9.tei.xml")] = papers.pop("5.tei.xml")
    others = {"cut.tei.xml": paper(1)[:-9], "x_500.txt": "", "x_assets/1.png": "x", "x.pdf": "%PDF", "README": "x"}
    write_files(tmp_path / "in", papers | others | {"more.tar": tar({"LICENSE": b"x", "a": paper("a").encode()})})
    overrides = {f"{n}.csv": f"action,source,target\nforbid,10.5555/{n},10.5555/cited\n" for n in (1, 2)}
    write_files(tmp_path, overrides | {"works": json.dumps({"DOI": "10.5555/cited", "title": ["The Ledger"]})})
    build = ("build", "--data-dir", ".", "--grobid", ".", "--crossref", "../works", "--processes", 1)
    build += ("--overrides", "../1.csv", "--overrides", "../2.csv")
    refcat(*build, cwd=(folder := tmp_path / "in"))

    def listed(name):
        rows = [json.loads(line) for part in (folder / "current" / name).iterdir() for line in part.open()]
        return sorted(f"{row['file']}{row['member'] or ''}".removeprefix(f"{folder}/") for row in rows)

    assert listed("rejected") == ["cut.tei.xml", "x_500.txt"]
    assert listed("skipped") == ["", "README", "more.tarLICENSE", "x.pdf", "x_assets/1.png"]
    (numbers,) = (each for each in stats(folder)["inputs"] if each["setting"] == "grobid")
    assert [numbers[name] for name in ("files", "references", "rejected_lines", "skipped")] == [123, 121, 2, 5]
    assert sum(row.get("target_release_ident") == "doi:10.5555/cited" for row in biblioref(folder)) == 118
    inputs = json.loads((folder / "current/manifest.json").read_text())["inputs"]
    assert [each["files"] for each in inputs if each["setting"] == "grobid"] == [123]
    assert "Nothing has changed" in refcat(*build, cwd=folder).stdout
