import csv
import io
import json
import os
import pty
import subprocess

import refcat as package
from refcat.query import match
from refcat.query.rows import Match
from tests.query.conftest import BOOK, FERN, LICHEN, MOSS, OTHER_EDITION, PEAT, REFS
from tests.support import BIN, biblioref, refcat

TARGETS = ("target_release_ident", "target_openlibrary_work", "target_url")


def target(row):
    return next(filter(None, map(row.get, TARGETS)), None)


def test_it_gives_the_links_of_the_build(graph, out):
    built = {(row["source_release_ident"], row["ref_index"]): row for row in biblioref(out)}
    given = [ref for ref in REFS if (ref["release_ident"], ref["index"]) in built]
    compared = (*TARGETS, "target_work_ident", "match_status", "match_reason", "match_conflict")
    assert len(given) == len(REFS) - 1
    for ref, row in zip(given, graph.match(ref["biblio"] for ref in given), strict=True):
        assert [row[name] for name in compared] == [*map(built[ref["release_ident"], ref["index"]].get, compared)]


def test_every_entry_appears_in_order_whatever_the_batches(graph, monkeypatch):
    entries = [FERN, "", f"{MOSS}; {PEAT}", None, "Nobody. Nothing at all. 1900", BOOK, FERN, {"ISBN": OTHER_EDITION}]
    rows = graph.match(entries)
    assert [(row["entry"], row["doi"] or target(row) or row["match_reason"]) for row in rows] == [
        *((1, "10.5555/fern"), (2, "unreadable"), (3, "10.5555/moss"), (3, rows[3]["doi"]), (4, "unreadable")),
        *((5, "nocandidate"), (6, "OL7W"), (7, "10.5555/fern"), (8, "OL7W")),
    ]
    assert rows[3]["title"].startswith("Peat cutting")
    assert all(row.keys() >= Match.__required_keys__ for row in rows)
    monkeypatch.setattr(match, "BATCH_ENTRIES", 3)
    assert graph.match(iter(entries)) == rows
    assert graph.match([]) == []


def test_it_points_out_another_works_doi_and_a_retraction(graph):
    found, lost, retracted, plain = graph.match(
        [f"{MOSS} doi:10.5555/peat", "Elm D. Salt in the wells of low islands. 1961. doi:10.5555/peat", LICHEN, MOSS]
    )
    assert (found["doi"], lost["match_status"]) == ("10.5555/moss", "unmatched")
    assert found["warning"] == lost["warning"]
    assert found["warning"].startswith("Its DOI 10.5555/peat belongs to another work: Peat cutting")
    assert (retracted["retracted"], retracted["warning"]) == (True, "It cites a retracted work.")
    assert (plain["retracted"], plain["warning"]) == (False, None)


def test_json_lines_and_nothing_changes(out):
    def files():
        return {path: path.stat().st_mtime_ns for path in out.rglob("*")}

    before = files()
    done = refcat(
        "match",
        "-",
        "--json",
        "--data-dir",
        out,
        input=f"1. {MOSS}\n2. Nobody. Nothing at all. 1900\n3. www.example.org/a\n",
    )
    linked, unmatched, _ = map(json.loads, done.stdout.splitlines())
    wanted = {"entry": 1, "input": MOSS, "doi": "10.5555/moss", "target_release_ident": "moss", "volume": "12"}
    assert wanted.items() <= linked.items()
    assert (unmatched["match_status"], "doi" in unmatched) == ("unmatched", False)
    assert done.stderr == "3 entries: 1 confirmed, 2 not covered\n"
    assert files() == before


def test_a_file_gets_csv_that_is_safe_in_a_spreadsheet(out, tmp_path):
    (tmp_path / "list.csv").write_text("id,doi,reference\n=1+1,10.5555/formula,\nb,,@Nobody café\n")
    with (tmp_path / "answer.csv").open("w") as answer:
        subprocess.run([BIN / "refcat", "match", tmp_path / "list.csv", "--data-dir", out], stdout=answer, check=True)
    written = (tmp_path / "answer.csv").read_text()
    first, second = csv.DictReader(io.StringIO(written.removeprefix("\ufeff")))
    assert written.startswith("\ufeffentry,key,input,")
    assert (first["key"], first["title"][:3], first["authors"]) == ("'=1+1", "'=H", "'@Bo Rell")
    assert second["input"] == "'@Nobody café"


def test_a_terminal_gets_a_table(out):
    ours, theirs = pty.openpty()
    command = [BIN / "refcat", "match", "--data-dir", out]
    subprocess.run(command, input=f"{MOSS}\n{LICHEN}\x1b[2J\n".encode(), stdout=theirs, check=True)
    lines = os.read(ours, 1 << 16).decode().splitlines()
    os.close(ours)
    os.close(theirs)
    assert lines[0].split() == ["#", "Verdict", "Reference", "Record", "Cited"]
    assert lines[1].endswith("10.5555/moss")
    assert lines[2].strip() == "The reference has the record's title and all of its authors."
    assert (lines[3].split()[:2], lines[-1].strip()) == (["2", "RETRACTED"], "It cites a retracted work.")
    assert "\x1b" not in "".join(lines)


def test_a_graph_stays_with_its_snapshot_when_a_build_prunes_its_files(rebuilt):
    out, used, unused = rebuilt
    assert target(package.open(out).match(FERN)[0]) is None
    for graph in (used, unused, package.open(out, used.snapshot.name)):
        assert (target(graph.match(FERN)[0]), graph.snapshot.name) == ("fern", used.snapshot.name)
