import json
import random
import shutil
from pathlib import Path

import polars as pl
import pytest

import refcat as package
from refcat.query import releases
from refcat.query.reader import buckets_of
from refcat.query.rows import Citation
from refcat.query.terminal import table_lines
from refcat.storage import stable_bucket
from tests.query.conftest import ISBN, OTHER_EDITION
from tests.support import refcat

FORMAT_1 = Path(__file__).parents[1] / "publish/released/format-1"


def sources(rows):
    return sorted(row["source_release_ident"] for row in rows)


@pytest.mark.parametrize(
    "given",
    [
        *("moss", "wmoss", " MOSS ", "release_moss", "oldmoss", "https://fatcat.wiki/release/moss"),
        *("10.5555/moss", "https://doi.org/10.5555/MOSS", "doi: 10.5555/moss.", "<http://dx.doi.org/10.5555%2Fmoss>"),
        *(123456, "PMID: 123456", "https://pubmed.ncbi.nlm.nih.gov/123456/", "PMC7654", "pmcid:7654"),
        *("arXiv:1001.00001", "1001.00001v1", "https://arxiv.org/pdf/1001.00001v2.pdf", "10.48550/arXiv.1001.00001"),
        *("jstor:42424", "https://www.jstor.org/stable/42424", "hdl:2027.42/77", "http://hdl.handle.net/2027.42/77"),
        *("https://www.ncbi.nlm.nih.gov/pmc/articles/PMC7654/", "https://europepmc.org/article/MED/123456"),
    ],
)
def test_any_name_of_a_work_finds_what_cites_it(graph, given):
    assert sources(graph.refs_in(given)) == ["s", "t"]


@pytest.mark.parametrize(
    "given", ["OL7W", "https://openlibrary.org/works/OL7W/x", f"ISBN {ISBN}", OTHER_EDITION, "0306406152"]
)
def test_a_book_is_found_by_the_isbn_of_any_edition(graph, given):
    assert [(row["source_release_ident"], row["target_openlibrary_work"]) for row in graph.refs_in(given)] == [
        ("s", "OL7W")
    ]


@pytest.mark.parametrize(
    "given",
    ["lab.example.org", "HTTPS://www.Lab.example.org/#top", "https://web.archive.org/web/2020/http://lab.example.org/"],
)
def test_a_page_is_found_in_any_spelling(graph, given):
    assert [row["target_url"] for row in graph.refs_in(given)] == ["http://lab.example.org/"]


def test_both_ends_count_by_work(graph):
    rows = graph.refs_in("10.5555/peat")
    assert rows == graph.refs_in("10.5555/archive.peat")
    assert [row["source_year"] for row in rows] == [2020, 2001]  # s and its copy are one paper


def test_a_release_without_a_list_stands_for_its_work(graph):
    assert set(sources(graph.refs_out("10.5555/archive.s"))) == {"scopy"}
    assert set(sources(graph.refs_out("10.5555/bare.s"))) == {"s", "scopy"}


def test_a_doi_that_the_catalog_lacks_lists_the_works_that_name_it(graph, out):
    rows = graph.refs_in("https://doi.org/10.5555/Lacking")
    assert [(row["match_status"], row["target_in_catalog"]) for row in rows] == [("unmatched", False)] * 2
    assert sources(rows)[1] == "x"
    assert sources(graph.refs_in("10.5555/unlisted")) == ["u"]  # though its title linked it
    assert "Not in the catalog" in refcat("refs-in", "10.5555/lacking", "--data-dir", out).stdout


def test_format_1_is_scanned_for_such_a_doi(out, graph, tmp_path):
    shutil.copytree(out / "current", tmp_path / "copy")
    manifest = json.loads((tmp_path / "copy/manifest.json").read_text())
    manifest["files"] = [file for file in manifest["files"] if not file["path"].startswith("missing-dois/")]
    (tmp_path / "copy/manifest.json").write_text(json.dumps(manifest | {"format_version": 1}))
    for doi in ("10.5555/lacking", "10.5555/unlisted"):
        assert package.open(tmp_path / "copy").refs_in(doi) == graph.refs_in(doi)


def test_a_released_snapshot_opens_for_look_ups():
    old = package.open(FORMAT_1)
    assert [(row["title"], row["volume"]) for row in old.refs_in("10.5555/moss")] == [("The citing paper", None)]
    assert old.explain("10.5555/moss")["cited_by"] == 1


@pytest.mark.parametrize(
    "given", ["nonesuch", "10.5555/nonesuch", "7654", "http://nowhere.example.org/42424", "en:None"]
)
def test_an_unknown_id_is_an_error(graph, given):
    for look_up in (graph.refs_in, graph.refs_out):
        with pytest.raises(package.RefcatError, match="is not in snapshot"):
            look_up(given)


def test_no_citations_is_an_answer(graph):
    assert graph.refs_in("letter") == graph.refs_in("x") == graph.refs_out("moss") == graph.refs_out("OL7W") == []


def test_rows_are_full_tidy_and_typed(graph):
    rows = graph.refs_out("s", unmatched=True)
    assert [row["ref_index"] for row in rows] == [2, 3, 4, 5, 6, 7, 8]
    wanted = {"container": "Harbour Review", "volume": "3", "pages": "20-44", "authors": ["Karim Noor", "Ada Vask"]}
    assert wanted.items() <= rows[2].items()
    assert [row["ref_index"] for row in rows if row["retracted"]] == [7]
    assert graph.refs_out("v")[0]["title"] == "Ferns of the upper valley"
    assert all(row.keys() >= Citation.__required_keys__ for row in [*rows, *graph.refs_in("moss")])
    assert pl.DataFrame(rows)["year"].to_list() == [row["year"] for row in rows]


def test_the_commands_print_tables_and_json(out):
    printed = refcat("refs-out", "10.5555/s", "--unmatched", "--data-dir", out).stdout
    _, count, _, _, *rows = printed.splitlines()
    assert count == "Cites 6, and has 1 unmatched"
    assert "Harbour Review 3:20-44" in rows[2]
    assert "[RETRACTED] Lichens" in rows[5]
    assert "[red]Tides" in rows[6]
    assert "\x1b" not in printed
    printed = refcat("refs-in", "moss", "--json", "--limit=1", "--snapshot", out / "current").stdout
    assert (json.loads(printed)["source_release_ident"], None in json.loads(printed).values()) == ("t", False)


def test_a_look_up_needs_only_the_indexes(out, tmp_path):
    shutil.copytree(out / "current", tmp_path / "copy", ignore=shutil.ignore_patterns("edges", "biblioref"))
    assert len(package.open(tmp_path / "copy").refs_in("moss")) == 2


@pytest.mark.parametrize("folder", ["names", "works", "edges", "biblioref"])
@pytest.mark.parametrize("damage", ["cut", "flipped", "gone"])
def test_a_damaged_file_is_named(out, tmp_path, folder, damage):
    shutil.copytree(out / "current", tmp_path / "copy")
    for path in (tmp_path / "copy" / folder).iterdir():
        data = path.read_bytes()
        path.unlink()
        if damage != "gone":
            path.write_bytes(data[:-9] if damage == "cut" else data[:40] + bytes([data[40] ^ 1]) + data[41:])
    with pytest.raises(package.RefcatError, match=f"is damaged: {folder}/"):
        package.open(tmp_path / "copy").refs_out("10.5555/s", unmatched=True)


def test_wide_letters_keep_a_table_straight():
    assert list(table_lines(("Title", "Year"), [("潮汐表", 1), ("a\nb\u202e", 2)]))[1:] == ["潮汐表  1", "a b     2"]


def test_only_elastic_columns_are_cut():
    _, row = table_lines(("Title", "In", "DOI"), [("t" * 500, "short", "d" * 300)], {"Title": 2, "In": 1})
    assert row.split() == ["t" * 23 + "…", "short", "d" * 300]


def test_few_and_many_values_fall_in_the_same_buckets(graph):
    chance = random.Random(1)
    values = ["".join(chance.choices("ab /é潮", k=chance.randint(0, 50))) for _ in range(500)]
    assert buckets_of(values).tolist() == sorted(pl.select(stable_bucket(pl.lit(pl.Series(values)))).to_series())
    few, many = (releases.releases(graph.reader, ["moss", *values * times]) for times in (0, 5))
    assert few.to_dicts() == many.to_dicts() != []
