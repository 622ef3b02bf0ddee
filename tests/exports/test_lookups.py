import json
import shutil

import pytest

from refcat.errors import RefcatError
from refcat.query.lookups import refs_in, refs_out
from refcat.snapshot.manifest import find_snapshot, read_snapshot
from refcat.terminal import table_lines
from tests.publish.world import LACKING, SCRIPT, doi, paper
from tests.support import biblioref, refcat


@pytest.fixture(scope="module")
def snapshot(world):
    return find_snapshot(world.data_dir)


def sources(rows):
    return sorted(row.get("source_release_ident") or row["source_wikipedia_article"] for row in rows)


@pytest.mark.parametrize(
    "given", ["tides", "wtides", "TIDES ", "release_tides", doi("tides.v1"), "https://doi.org/10.5555/TIDES"]
)
def test_any_name_of_a_work_finds_what_cites_it(world, snapshot, given):
    citing = [row for row in biblioref(world.data_dir) if row.get("target_work_ident") == "wtides"]
    assert sources(refs_in(snapshot, given).rows) == sources(citing)


@pytest.mark.parametrize("given", ["OL7W", "/works/ol7w", "https://openlibrary.org/works/OL7W/The_ledger", "book"])
def test_a_book_that_is_also_a_release_is_found_as_either(snapshot, given):
    assert sources(refs_in(snapshot, given).rows) == ["en:Tide pool", paper(0)]


@pytest.mark.parametrize("given", ["en:Tide pool", "en:tide_pool", "https://en.wikipedia.org/wiki/Tide%20pool#Life"])
def test_what_an_article_cites(snapshot, given):
    assert {row["title"] for row in refs_out(snapshot, given).rows} == {SCRIPT, "The ledger of towns"}


def test_no_citations_is_an_answer_but_an_unknown_id_is_an_error(snapshot):
    assert refs_in(snapshot, paper(7)).edges == refs_in(snapshot, "uncatalogued").edges == 0
    assert refs_out(snapshot, "uncatalogued").edges == 1
    with pytest.raises(RefcatError, match="'nonesuch' is not in snapshot"):
        refs_in(snapshot, "nonesuch")


def test_only_the_parts_that_can_hold_the_answer_are_read(world, snapshot, tmp_path):
    shutil.copytree(world.current, tmp_path / "copy")
    index = snapshot.parts("cited-by")
    needless = [part for part in index if "wformula" not in part.read("cited")["cited"]]
    assert len(needless) == len(index) - 1 > 0
    for part in needless:
        (tmp_path / "copy/cited-by" / part.path.rpartition("/")[2]).unlink()
    for folder in ("edges", "biblioref"):
        shutil.rmtree(tmp_path / "copy" / folder)
    assert len(list(refs_in(read_snapshot(tmp_path / "copy"), "formula").rows)) == 20


def test_refs_out_as_a_table(world):
    printed = refcat("refs-out", doi(paper(0)), "--unmatched", "--data-dir", world.data_dir).stdout
    _, count, _, _, *rows = printed.splitlines()
    assert count == "Cites 5, and has 1 unmatched"
    assert [row.split()[0] for row in rows] == list("123456")
    assert LACKING in rows[1] and "HYPERLINK" in rows[2] and "http://kept.example.org/page" in rows[5]
    assert "\x1b" not in printed


def test_refs_in_as_json_and_with_a_limit(world):
    printed = refcat("refs-in", doi("formula"), "--json", "--data-dir", world.data_dir).stdout
    rows = [json.loads(line) for line in printed.splitlines()]
    assert {row["title"] for row in rows} == {f"Paper {number}" for number in range(0, 40, 2)}
    assert [row["source_year"] for row in rows] == sorted((row["source_year"] for row in rows), reverse=True)
    table = refcat("refs-in", "formula", "--limit=3", "--snapshot", world.current).stdout.splitlines()
    assert table[1].startswith("Cited by 20 (the first 3") and len(table) == 7


def test_wide_letters_keep_a_table_straight():
    assert list(table_lines(("Title", "Year"), [("潮汐表", 1), ("a\nb\u202e", 2)]))[1:] == ["潮汐表  1", "a b     2"]
