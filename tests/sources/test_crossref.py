import gzip
import itertools
import json
from unittest.mock import ANY

import polars as pl
import pytest

from refcat.formats.blocks import Block
from refcat.formats.streams import open_stream
from refcat.schema import RECORDS, REFERENCES
from refcat.sources import crossref, fatcat
from refcat.sources.crossref import SOURCE as CROSSREF
from tests.sources.reader import gz, json_lines, tar

WORK = {
    **{"DOI": "10.5555/Tides", "type": "journal-article", "title": ["Tides"], "subtitle": [], "volume": "12"},
    **{"container-title": ["Sea Notes"], "ISSN": ["1000-0000"], "page": "1-9", "issued": {"date-parts": [[2002, 9]]}},
    "indexed": {"timestamp": 1500},
    "author": [{"given": "Pia", "family": "Orlen"}, {"name": "The Tide Group"}],
    "reference": [
        {"key": "b1", "DOI": "10.5555/Moon"},
        {"key": "b2", "author": "Vask", "year": "1999b", "journal-title": "Sea", "volume": "3", "first-page": "7"},
    ],
}
WORKS = [WORK | {"DOI": f"10.5555/{n}"} for n in range(4)]
ITEMS = json.dumps({"items": WORKS}, indent=2).encode()


def test_a_work_becomes_a_record_and_references(read):
    found = read(CROSSREF, json_lines([WORK]))
    assert found.records == [
        {
            **{
                "ident": "doi:10.5555/tides",
                "revision": ANY,
                "type": "article-journal",
                "stage": "published",
                "title": "Tides",
                "year": 2002,
            },
            **{"authors": ["Pia Orlen", "The Tide Group"], "surnames": ["Orlen", None], "date": "2002-09"},
            **{"container": "Sea Notes", "issn": "1000-0000", "volume": "12", "pages": "1-9", "doi": "10.5555/tides"},
            **{"issns": ["1000-0000"]},
        }
    ]
    citing = {
        "source_ident": "doi:10.5555/tides",
        "source_year": 2002,
        "source_stage": "published",
        "provenance": "crossref",
    }
    assert found.references == [
        citing | {"index": 1, "key": "b1", "doi": "10.5555/moon"},
        citing
        | {"index": 2, "key": "b2", "authors": ["Vask"], "year": 1999, "container": "Sea", "volume": "3"}
        | {"locator": "7", "pages": "7"},
    ]


@pytest.mark.parametrize(
    "content",
    [
        ITEMS,
        b"\xef\xbb\xbf" + ITEMS.replace(b"\n", b"\r\n"),
        gz(b'{"items":[' + json_lines(WORKS).replace(b"\n", b"\n,", 3) + b"]}"),
        json.dumps({"status": "ok", "message-type": "work-list", "message": {"total-results": 4, "items": WORKS}}),
        json_lines({"status": "ok", "message-type": "work", "message": work} for work in WORKS),
        tar({"0.jsonl.gz": gz(json_lines(WORKS[:1])), "1.json.gz": gz(json.dumps({"items": WORKS[1:]}).encode())}),
        gz(tar({"0.json": ITEMS})),
    ],
    ids=["items", "windows", "a work a line", "work-list", "work replies", "tar", "tar.gz"],
)
def test_every_layout_gives_the_same_rows(read, content):
    lines, found = read(CROSSREF, json_lines(WORKS)), read(CROSSREF, content)
    assert (found.records, found.references, found.counts) == (lines.records, lines.references, lines.counts)


@pytest.mark.parametrize("partition_rows", [1, 200_000])
def test_a_bad_item_is_rejected_with_the_line_where_it_begins(read, partition_rows):
    damaged = ITEMS.replace(b'"DOI": "10.5555/2"', b'"DOI": oops')
    found = read(CROSSREF, damaged, partition_rows=partition_rows)
    ((_, line, cause),) = found.rejected
    assert (len(found.records), line) == (3, damaged[: damaged.index(b"oops")].count(b"\n"))
    assert cause.startswith("not JSON")


def test_a_bare_work_and_unusable_fields_cost_nothing_else(read):
    odd = {"title": "Tides", "issued": {"date-parts": [[None]]}, "published-print": {"date-parts": [["1999"]]}}
    found = read(CROSSREF, json_lines([{"DOI": "10.5555/a"}, {"DOI": "10.5555/b", "type": "journal-issue", **odd}]))
    assert found.records[0] == {"doi": "10.5555/a", "ident": "doi:10.5555/a", "revision": ANY, "stage": "published"}
    assert [found.records[1][name] for name in ("title", "year", "type")] == ["Tides", 1999, "journal-issue"]


def test_lists_are_ordered_by_time_and_then_by_content(read):
    first, second = WORK["reference"]
    newer = WORK | {"indexed": {"date-time": "1970-01-01T00:00:02Z"}}
    works = [WORK, WORK | {"score": 1}, WORK | {"reference": [second, first]}, newer]
    version, same, reordered, later = (row["revision"] for row in read(CROSSREF, json_lines(works)).records)
    assert version == same != reordered
    assert later > max(version, reordered)


@pytest.mark.parametrize(
    ("titles", "title", "container"),
    [
        ({"volume-title": "Book"}, None, "Book"),
        ({"series-title": "Book"}, None, "Book"),
        ({"volume-title": "Book", "series-title": "Series"}, None, "Book"),
        ({"article-title": "Chapter", "volume-title": "Book"}, "Chapter", "Book"),
        ({"volume-title": "Paper", "journal-title": "Journal"}, "Paper", "Journal"),
    ],
)
def test_titles_of_volumes_and_series(read, titles, title, container):
    (found,) = read(CROSSREF, json_lines([WORK | {"reference": [titles]}])).references
    assert (found.get("title"), found["container"]) == (title, container)


def test_no_real_work_or_reference_is_lost(read, shared):
    for path in sorted((shared / "samples/crossref").iterdir()):
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        text = text[512:].rstrip(b"\0") if ".tar" in path.suffixes else text
        works = [json.loads(line) for line in text.splitlines()] if ".jsonl" in path.suffixes else json.loads(text)
        if isinstance(works, dict):
            message = works.get("message", works)
            works = message.get("items", [message])
        found = read(CROSSREF, path)
        assert [record["doi"] for record in found.records] == [work["DOI"].lower() for work in works]
        assert len(found.references) == sum(len(work.get("reference", [])) for work in works)


def test_crossref_and_fatcat_spell_the_same_real_references_alike(shared):
    with open_stream(str(shared / "corpus/release_export_expanded.json.gz")) as stream:
        ours = fatcat.parse(Block(b"".join(itertools.islice(stream, 0, None, 20)))).tables
    with open_stream(str(shared / "corpus/crossref-works.jsonl.zst")) as stream:
        theirs = crossref.parse(Block(b"".join(itertools.islice(stream, 0, None, 20)))).tables
    assert ours[REFERENCES].height > 50_000
    compared = {
        RECORDS: pl.col("doi", "title", "subtitle", "year", "container", "volume", "issue", "pages"),
        REFERENCES: pl.exclude("^source_.*$", "provenance", "entry", "isbn", "year"),
    }
    for name, columns in compared.items():
        assert ours[name].select(columns).equals(theirs[name].select(columns))
    # The export took the first four digits of years such as `11998`.
    assert ours[REFERENCES]["year"].ne_missing(theirs[REFERENCES]["year"]).mean() < 0.0002
