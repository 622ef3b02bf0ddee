import json

import pytest

from refcat.schema import REFERENCES
from refcat.sources.fatcat import SOURCE as FATCAT
from refcat.sources.raw_refs import SOURCE as RAW_REFS
from tests.sources.reader import json_lines
from tests.support import raw_ref, release


def reference(read, ref, **fields):
    (found,) = read(FATCAT, json_lines([release("a", "Title", refs=[ref], **fields)])).references
    return found


def test_a_release_becomes_a_record(read):
    contribs = [
        {"raw_name": "Eda Tor", "role": "editor"},
        {"given_name": "Pia", "surname": "Orlen", "role": "author"},
        {"raw_name": "Vask, T."},
    ]
    given = release("A", "Tides", doi="10.5555/t", ids={"pmid": 12, "isbn13": "978-0-306-40615-7"}, volume=7)
    given |= {"contribs": contribs, "release_date": "1998-04-10", "extra": {"container_name": "Sea", "subtitle": "Low"}}
    assert read(FATCAT, json_lines([given])).records == [
        {
            **{"ident": "a", "work": "wa", "type": "article-journal", "title": "Tides", "subtitle": "Low"},
            **{"authors": ["Pia Orlen", "Vask, T."], "surnames": ["Orlen", None], "year": 1998, "date": "1998-04-10"},
            **{"given_names": ["Pia", None]},
            **{"container": "Sea", "volume": "7", "doi": "10.5555/t", "pmid": "12", "isbns": ["978-0-306-40615-7"]},
        }
    ]


def test_a_ref_becomes_a_reference(read):
    extra = {"authors": "Orlen", "volume": 12, "arxiv_id": "1501.00001", "isbn13": "9780306406157"}
    ref = {"index": 4, "key": "b5", "year": "2001a", "locator": "33", "container_name": "Sea", "extra": extra}
    assert reference(read, ref, year=2005, extra={"crossref": {"type": "journal-article"}}) == {
        **{"source_ident": "a", "source_work": "wa", "source_year": 2005, "provenance": "fatcat-crossref"},
        **{"index": 5, "key": "b5", "locator": "33", "authors": ["Orlen"], "year": 2001, "container": "Sea"},
        **{"volume": "12", "pages": "33", "arxiv": "1501.00001", "isbn": "9780306406157"},
    }


def test_an_early_import_keeps_its_fields_one_level_down(read):
    found = reference(
        read, {"extra": {"crossref": {"author": "Orlen", "unstructured": "Orlen, Sea 12", "volume": "12"}}}
    )
    assert (found["index"], found["authors"], found["unstructured"]) == (1, ["Orlen"], "Orlen, Sea 12")


@pytest.mark.parametrize(
    ("extra", "provenance"),
    [
        (None, "fatcat"),
        ({"crossref": {"type": "book"}, "pubmed": {"pub_types": ["Review"]}}, "fatcat-pubmed"),
        ({"crossref": {"type": "book"}, "pubmed": {"other": 1}}, "fatcat-pubmed"),
        ({"crossref": {"type": "book"}, "pubmed": {}}, "fatcat-crossref"),
        ({"datacite": {"license": []}}, "fatcat-datacite"),
        ({"datacite": {}}, "fatcat"),
    ],
)
def test_the_first_origin_that_is_not_empty_is_the_provenance(read, extra, provenance):
    assert reference(read, {"title": "Cited"}, extra=extra)["provenance"] == provenance


def test_a_deleted_release_says_so_and_a_redirect_says_where_to(read):
    given = [{"ident": "a", "state": "deleted"}, {"ident": "b", "state": "redirect", "redirect": "C"}]
    assert read(FATCAT, json_lines(given)).records == [
        {"ident": "a", "work": "a", "deleted": True},
        {"ident": "b", "work": "b", "redirect": "c"},
    ]


@pytest.mark.parametrize("last_year", [2001, "2001a"])
def test_a_work_may_have_100_000_references_and_thousands_of_authors(read, last_year):
    refs = [{"index": n, "year": 2001, "extra": {"authors": ["Orlen"]}} for n in range(99_999)] + [{"year": last_year}]
    found = read(FATCAT, json_lines([release("a", "Title", [f"Author {n}" for n in range(5000)], refs=refs)]))
    table = found.product[REFERENCES][0].read()
    assert (table["index"].to_list(), table["year"].unique().to_list()) == (list(range(1, 100_001)), [2001])
    assert len(found.records[0]["authors"]) == 5000


def test_pretty_printed_releases_and_arrays_are_read_like_lines(read):
    releases = [release(ident, "Title", refs=[{"title": "Cited"}]) for ident in "ab"]
    lines = read(FATCAT, json_lines(releases))
    for text in (json.dumps(releases), "\n".join(json.dumps(each, indent=2) for each in releases)):
        found = read(FATCAT, text)
        assert (found.records, found.references) == (lines.records, lines.references)


@pytest.mark.parametrize("first", ['{"ident": "cut', '{"ident": "cut",', "{", "[1, 2]", "Releases of May"])
def test_a_bad_first_line_does_not_hide_the_layout(read, first):
    found = read(FATCAT, first.encode() + b"\n" + json_lines(release(ident, "Title") for ident in "abc"))
    assert (len(found.records), found.rejected[0][1]) == (3, 1)


def test_raw_reference_lines(read):
    good = raw_ref("A", "Orlen, Sea 12", cited_in="2005", contrib_raw_names="Orlen", volume=12, year=99999)
    found = read(RAW_REFS, json_lines([good, {"biblio": {}}, {"release_ident": "a"}, *[good] * 5]))
    assert found.references[0] == {
        **{"source_ident": "a", "source_work": "wa", "source_year": 2005, "provenance": "crossref", "index": 1},
        **{"unstructured": "Orlen, Sea 12", "authors": ["Orlen"], "volume": "12"},
    }
    assert found.rejected == [("", 2, "no release_ident, so nothing cites it"), ("", 3, "no biblio object")]


def test_no_real_release_or_reference_is_lost(read, shared):
    paths = [path for path in sorted((shared / "samples/fatcat").iterdir()) if not path.name.startswith("container")]
    releases = [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]
    found = read(FATCAT, *paths)
    assert [record["ident"] for record in found.records] == [each["ident"] for each in releases]
    assert len(found.references) == found.counts["references"] == sum(len(each.get("refs", [])) for each in releases)
