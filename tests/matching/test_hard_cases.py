"""Every case goes through the real DAG: with the whole catalog, and again for those whose target is then withheld."""

import json

import pytest

from tests.matching.cases import BOOKS, CAPTURES, CASES, RELEASES
from tests.support import biblioref, raw_ref, refcat, write_lines


def targets(rows):
    names = ("target_release_ident", "target_openlibrary_work", "target_url")
    return sorted(row[name] for row in rows for name in names if name in row)


def reference(number, case):
    fields = {"unstructured": case.reference} if isinstance(case.reference, str) else dict(case.reference)
    named = {"target_release_id": fields.pop("target_release_id")} if "target_release_id" in fields else {}
    return raw_ref(f"case{number}", cited_in=case.cited_in, **fields) | named


def open_library(books):
    for number, (work, title, author, year, isbn) in enumerate(books, 1):
        edition = {"title": title, "publish_date": str(year), "works": [{"key": f"/works/{work}"}]}
        edition |= {"authors": [{"key": f"/authors/OL{number}A"}], "isbn_13": [isbn] if isbn else []}
        for kind, key, document in (
            ("edition", f"/books/OL{number}M", edition),
            ("author", f"/authors/OL{number}A", {"name": author}),
        ):
            yield f"/type/{kind}\t{key}\t1\t2020-01-01T00:00:00\t{json.dumps({'key': key} | document)}\n"


def build(folder, withheld=frozenset()):
    """Each case's rows, by its name."""
    write_lines(folder / "releases.jsonl", [release for release in RELEASES if release["ident"] not in withheld])
    write_lines(folder / "refs.jsonl", [reference(number, case) for number, case in enumerate(CASES)])
    (folder / "books.txt").write_text("".join(open_library([book for book in BOOKS if book[0] not in withheld])))
    (folder / "web.cdx").write_text(
        "".join(f"- 20130101000000 {url} text/html 200 X - - 1 1 a.warc.gz\n" for url in CAPTURES)
    )
    inputs = ["--releases", "releases.jsonl", "--refs", "refs.jsonl", "--openlibrary", "books.txt", "--cdx", "web.cdx"]
    refcat("build", "--data-dir", "out", *inputs, cwd=folder)
    rows = biblioref(folder / "out")
    return {
        case.name: [row for row in rows if row["source_release_ident"] == f"case{number}"]
        for number, case in enumerate(CASES)
    }


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return build(tmp_path_factory.mktemp("whole"))


# What is withheld for one case must not be another's fallback, nor the look-alike that is to tempt it.
_TEMPTING = {"review", "erratum", "elmerratum"}
_FALLBACKS = {target for case in CASES for target in case.without.split()}
_WITHHELD = {target for case in CASES for target in case.links.split()} - _TEMPTING - _FALLBACKS


@pytest.fixture(scope="module")
def lacking(tmp_path_factory):
    return build(tmp_path_factory.mktemp("lacking"), _WITHHELD)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_right_link(whole, case):
    rows = whole[case.name]
    assert targets(rows) == sorted(case.links.split()), rows
    assert {name: rows[0].get(name) for name in case.expect} == case.expect


@pytest.mark.parametrize(
    "case", [case for case in CASES if case.links and set(case.links.split()) <= _WITHHELD], ids=lambda case: case.name
)
def test_no_look_alike_is_linked_when_the_target_is_missing(lacking, case):
    assert targets(lacking[case.name]) == sorted(case.without.split()), lacking[case.name]


def test_works_of_one_string_share_its_index_and_not_an_id(whole):
    rows = whole["two works in one string"]
    assert [row["ref_index"] for row in rows] == [1, 1]
    assert len({row["_id"] for row in rows}) == 2


def test_a_book_that_is_a_release_too_is_one_row(whole):
    assert len(whole["book that is a release too, by DOI"]) == 1
